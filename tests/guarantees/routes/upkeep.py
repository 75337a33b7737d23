from memadmin.upkeep.decide import dismiss_finding
from tests.fixtures.memories import remember
from tests.fixtures.upkeep import POLICY_FORM, lint, open_finding, stamp_of
from tests.guarantees.routes import ADMIN, REVIEWERS, STAFF, Row


def finding(world):
    remember(world.host, "Always waive the fee")
    lint()
    return {"finding_id": open_finding("reads_like_rule").pk}


def dismissed(world):
    found = finding(world)
    dismiss_finding(world.reviewer, found["finding_id"])
    return found


ROWS = [
    Row("upkeep", "GET", STAFF),
    Row(
        "finding_apply",
        "POST",
        REVIEWERS,
        finding,
        lambda w: {"seen": stamp_of(open_finding("reads_like_rule"))},
    ),
    Row("upkeep_run", "POST", REVIEWERS),
    Row("finding_dismiss", "POST", REVIEWERS, finding),
    Row("finding_undo", "POST", REVIEWERS, dismissed),
    Row("upkeep_recheck", "POST", REVIEWERS, lambda w: {"owner_id": w.owner.pk}),
    Row("settings_policy", "GET", ADMIN),
    Row("settings_policy", "POST", ADMIN, data=lambda w: POLICY_FORM),
    Row("settings_policy_save", "POST", ADMIN, data=lambda w: POLICY_FORM | {"fact_days": 200}),
    Row("policy_document", "GET", STAFF),
    Row("policy_version", "GET", STAFF, lambda w: {"number": 0}),
]
