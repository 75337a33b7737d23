from dataclasses import astuple

from django.core import signing
from django.core.files.uploadedfile import SimpleUploadedFile

from memadmin.access.actors import system_actor
from memadmin.models import Playbook
from memadmin.transfer.skills import Skill, plan_import
from tests.fixtures.review import proposed, seen_of, start_playbook, start_procedure
from tests.guarantees.routes import ADMIN, READ, REVIEWERS, STAFF, WRITE, Row

NAMED = {"name": "refunds", "description": "For a refund.", "reason": "New."}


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


def unused(world):
    made = start_procedure("refunds")
    made.versions.update(finding="unused")
    return {"playbook_id": made.pk}


def skill_file(world):
    content = b"---\nname: refunds\ndescription: For a refund.\n---\nPay.\n"
    return {"agent": world.host.agent_id, "file": SimpleUploadedFile("SKILL.md", content)}


def previewed_skill(world):
    skill = Skill("SKILL.md", "refunds", "description: For a refund.\n\nPay.\n")
    carried = signing.dumps(["support", astuple(skill)], salt="skills")
    return {"skills": carried, "seen": plan_import(system_actor(), "support", [skill]).stamp}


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
    Row("procedures", "GET", STAFF),
    Row("procedure_write", "GET", ADMIN),
    Row("procedure_write", "POST", ADMIN, data=lambda w: {**new_rule(w), **NAMED, "body": "Pay."}),
    Row("procedures_import", "GET", ADMIN),
    Row("procedures_import", "POST", ADMIN, data=skill_file),
    Row("procedures_import_confirm", "POST", ADMIN, data=previewed_skill),
    Row("procedures_export", "GET", STAFF, data=lambda w: {**procedure(w), "agent": "support"}),
    Row("procedure_dismiss", "POST", REVIEWERS, unused, lambda w: {"number": 1, "kind": "unused"}),
    Row("playbook_move", "GET", ADMIN, playbook),
    Row("playbook_move", "POST", ADMIN, playbook, lambda w: {**NAMED, "base": 2, "first": 1, "last": 1}),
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
