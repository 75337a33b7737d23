from memadmin.review.memories.edit import retract_memory
from tests.guarantees.routes import ALL_STAFF, ANYONE, REVIEWERS, STAFF, Row


def owner(world):
    return {"owner_id": world.owner.pk}


def fact(world):
    return {"memory_id": world.fact.pk}


def retracted(world):
    return {"memory_id": retract_memory(world.reviewer, world.fact.pk).memory.pk}


def retraction(world):
    return {"operation_id": retract_memory(world.reviewer, world.fact.pk).operation}


def sender(world):
    return {"by": "sender", "example_id": world.claim.pk}


ROWS = [
    Row("asset_css", "GET", ANYONE),
    Row("asset_js", "GET", ANYONE),
    Row("overview", "GET", ALL_STAFF),
    Row("find", "GET", ALL_STAFF, data=lambda w: {"q": "email"}),
    Row("decisions", "GET", REVIEWERS),
    Row("decision", "GET", REVIEWERS, retraction),
    Row("undo", "POST", REVIEWERS, retraction),
    Row("owners", "GET", ALL_STAFF),
    Row("owner", "GET", ALL_STAFF, owner),
    Row("owner_timeline", "GET", ALL_STAFF, owner),
    Row("owner_runs", "GET", STAFF, owner),
    Row("memory_add", "GET", REVIEWERS, owner),
    Row("memory_add", "POST", REVIEWERS, owner, lambda w: {"text": "Has a dog", "kind": "semantic"}),
    Row("memory", "GET", ALL_STAFF, fact),
    Row("memory_correct", "GET", REVIEWERS, fact),
    Row("memory_correct", "POST", REVIEWERS, fact, lambda w: {"text": "Prefers post"}),
    Row("memory_readers", "GET", REVIEWERS, fact),
    Row("memory_readers", "POST", REVIEWERS, fact),
    Row("memory_pin", "POST", REVIEWERS, fact),
    Row("memory_decide", "POST", REVIEWERS, lambda world: {"memory_id": world.accepted.pk}),
    Row("memory_retract", "POST", REVIEWERS, fact),
    Row("memory_restore", "POST", REVIEWERS, retracted),
    Row("run", "GET", STAFF, lambda w: {"run_id": w.run.pk}),
    Row("sources", "GET", STAFF),
    Row("source", "GET", STAFF, sender),
    Row("source_revoke", "GET", REVIEWERS, sender),
    Row("source_revoke", "POST", REVIEWERS, sender),
    Row("source_block", "POST", REVIEWERS, data=lambda w: {"by": "domain", "name": "example.org"}),
]
