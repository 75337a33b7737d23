from tests.fixtures.review import stamp
from tests.guarantees.routes import REVIEWERS, STAFF, Row


def claim(world):
    return {"memory_id": world.claim.pk}


def seen(world):
    return {"seen": stamp(world.claim)}


def ticked(world):
    return {"decision": "reject", "claim": f"{world.claim.pk}:{stamp(world.claim)}"}


ROWS = [
    Row("claims", "GET", STAFF),
    Row("claim_next", "GET", STAFF),
    Row("claim", "GET", STAFF, claim),
    Row("claims_bulk", "POST", REVIEWERS, data=ticked),
    Row("claim_preview", "POST", REVIEWERS, claim),
    Row("claim_approve", "POST", REVIEWERS, claim, seen),
    Row("claim_reject", "POST", REVIEWERS, claim, seen),
    Row("claim_ask", "POST", REVIEWERS, claim),
    Row("claim_hand_over", "POST", REVIEWERS, claim, lambda w: {"colleague": w.staff["admin"].pk}),
    Row("claim_note", "POST", REVIEWERS, claim, lambda w: {"note": "Rang her."}),
]
