from memadmin.review.triage import spot_checks
from tests.fixtures.spot_checks import accept_facts, drawn
from tests.fixtures.triage import triage_rule, use_rules
from tests.guarantees.routes import ADMIN, REVIEWERS, STAFF, Row

FORM = {"name": "Mine", "action": "ask", "error_limit": 5, "position": 0, "state": "live", "unique": "abcdef"}


def rule(world):
    use_rules(triage_rule())
    return {"rule_id": "rule"}


def check(world):
    rule(world), accept_facts(world.host, 1)
    return {"check_id": drawn()[0].pk}


def answered(world):
    found = check(world)
    spot_checks.answer(world.reviewer, found["check_id"], wrong=False)
    return found


ROWS = [
    Row("triage_rules", "GET", STAFF),
    Row("triage_rule", "GET", STAFF, rule),
    Row("triage_rule_new", "GET", ADMIN),
    Row("triage_rule_new", "POST", ADMIN, data=lambda world: FORM),
    Row("triage_rule_edit", "GET", ADMIN, rule),
    Row("triage_rule_edit", "POST", ADMIN, rule, lambda world: FORM),
    Row("triage_change", "POST", ADMIN, data=lambda world: {"do": "sample", "spot_checks": 5, "based_on": 0}),
    Row("spot_check_next", "GET", STAFF),
    Row("spot_check", "GET", STAFF, check),
    Row("spot_check_answer", "POST", REVIEWERS, check, lambda world: {"answer": "right"}),
    Row("spot_check_undo", "POST", REVIEWERS, answered),
]
