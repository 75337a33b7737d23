from tests.fixtures.review import stamp
from tests.guarantees.routes import ADMIN, REVIEWERS, STAFF, Row


def claim(world):
    return {"memory_id": world.claim.pk}


def seen(world):
    return {"seen": stamp(world.claim)}


def ticked(world):
    return {"decision": "reject", "claim": f"{world.claim.pk}:{stamp(world.claim)}"}


def card(world):
    return {"owner_id": world.claim.owner_id}


ROWS = [
    Row("today", "GET", STAFF),
    Row("today_capacity", "POST", ADMIN, data=lambda w: {"capacity": 50}),
    Row("card_next", "GET", STAFF),
    Row("card", "GET", STAFF, card),
    Row("card_preview", "POST", REVIEWERS, card),
    Row("card_decide", "POST", REVIEWERS, card),
    Row("claim_group", "GET", STAFF, claim),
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
