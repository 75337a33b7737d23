from tests.fixtures.conflicts import ask, fold
from tests.fixtures.memories import remember
from tests.guarantees.routes import OWNER, REVIEWERS, STAFF, Row


def question(world):
    return {"memory_id": ask(world.host)[0].pk}


def replaced(world):
    remember(world.host, "Prefers post", subject="channel")
    return {"memory_id": world.fact.pk}


def wording(world):
    fact, repeat = fold(world.host)
    return {"memory_id": fact.pk, "repeat_id": repeat.pk}


def both(world):
    return {"answer": "both"}


ROWS = [
    Row("questions", "GET", STAFF),
    Row("question_answer", "POST", REVIEWERS, question, both),
    Row("claim_keep_both", "POST", REVIEWERS, lambda world: {"memory_id": world.claim.pk}),
    Row("portal_answer", "POST", OWNER, question, both),
    Row("memory_reinstate", "POST", REVIEWERS, replaced),
    Row("memory_unfold", "POST", REVIEWERS, wording),
]
