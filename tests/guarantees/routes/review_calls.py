from memadmin.access.actors import system_actor
from memadmin.access.personal_tokens import add_token
from memadmin.review.claims.decide import reject_claim
from tests.fixtures.review import stamp
from tests.guarantees.routes import ADMIN, DECIDING_TOKENS, STAFF, TOKENS, Row
from tests.guarantees.routes.questions import question


def claim(world):
    return {"memory_id": world.claim.pk}


def decision(world):
    return {"operation_id": reject_claim(world.reviewer, world.claim.pk, seen=stamp(world.claim)).operation}


def token(world):
    return {"token_id": add_token(system_actor(), world.staff["admin"].pk, "Helpdesk")[0].pk}


ROWS = [
    Row("api:list_claims", "GET", TOKENS),
    Row("api:get_claim", "GET", TOKENS, claim),
    Row("api:preview_claim", "POST", DECIDING_TOKENS, claim),
    Row("api:decide_claim", "POST", DECIDING_TOKENS, claim, lambda world: {"decision": "ask"}),
    Row("api:undo_decision", "POST", DECIDING_TOKENS, decision),
    Row("api:list_questions", "GET", TOKENS),
    Row("api:answer_question", "POST", DECIDING_TOKENS, question, lambda w: {"answer": "both", "seen": "0"}),
    Row("overview_target", "POST", ADMIN, data=lambda w: {"percent": 90, "hours": 4, "risky_only": "False"}),
    Row("account_tokens", "GET", STAFF),
    Row("account_tokens", "POST", STAFF, data=lambda world: {"name": "Helpdesk", "days": 30}),
    # Everyone may revoke their own. This one is the admin's.
    Row("account_token_revoke", "POST", ADMIN, token),
]
