from memadmin.models import Playbook
from tests.fixtures.review import proposed, seen_of, start_playbook, start_procedure
from tests.guarantees.routes import ADMIN, READ, STAFF, WRITE, Row


def proposal(world):
    return {"proposal_id": waiting(world).pk}


def waiting(world):
    """The same one each time, since a repeat is folded."""
    return proposed(world.host, append="- Be brief.")


def seen(world):
    return {"seen": seen_of(waiting(world))}


def playbook(world):
    start_playbook("- One.\n")
    start_playbook("- Two.\n")
    return {"playbook_id": Playbook.objects.get().pk}


def procedure(world):
    start_procedure("refunds")
    return {"name": "refunds"}


def new_rule(world):
    return {"agent": world.host.agent_id, "text": "- Be brief.", "reason": "Shorter."}


ROWS = [
    Row(
        "api:propose_rule",
        "POST",
        WRITE,
        data=lambda w: {"source": {"type": "agent"}, "reason": "Shorter.", "append": "- Be brief."},
    ),
    Row("api:get_proposal", "GET", READ, proposal),
    Row("api:list_procedures", "GET", READ, data=lambda w: {"owner": "ana"}),
    Row("api:get_procedure", "GET", READ, procedure, lambda w: {"owner": "ana"}),
    Row("rules", "GET", STAFF),
    Row("rules_decided", "GET", STAFF),
    Row("playbooks", "GET", STAFF),
    Row("rule_write", "GET", ADMIN),
    Row("rule_write", "POST", ADMIN, data=new_rule),
    Row("proposal", "GET", STAFF, proposal),
    Row("proposal_approve", "POST", ADMIN, proposal, seen),
    Row("proposal_reject", "POST", ADMIN, proposal, seen),
    Row("playbook", "GET", STAFF, playbook),
    Row("playbook_compare", "GET", STAFF, playbook),
    Row("playbook_edit", "GET", ADMIN, playbook),
    Row(
        "playbook_edit", "POST", ADMIN, playbook, lambda w: {"base": 2, "text": "- Three.", "reason": "More."}
    ),
    Row("playbook_roll_back", "POST", ADMIN, playbook, lambda w: {"to": 1, "seen": 2}),
]
