import json

import pytest
from django.core.management import call_command

from memadmin.access.actors import system_actor
from memadmin.agent import procedures
from memadmin.models import Playbook, PlaybookVersion, Proposal, RuleReview
from memadmin.privacy.backups.create import write_backup
from memadmin.privacy.erasure.erase import erase_owner, erase_rule_line
from memadmin.privacy.export import export_owner
from memadmin.rules.propose import move_section
from memadmin.transfer.restore import restore_export
from tests.fixtures.memories import remember
from tests.fixtures.privacy import columns_holding
from tests.fixtures.review import adopt, proposed, start_playbook, start_procedure

pytestmark = pytest.mark.django_db(transaction=True)
SYSTEM = system_actor()


def shared(agent, name, owner="ana", body="Steps."):
    return proposed(agent, owner=owner, shared=True, procedure=name, description="When.", body=body)


def move_first_line(playbook, name):
    fields = {"base": playbook.version, "first": 1, "last": 1, "description": "When.", "reason": "Room."}
    adopt(SYSTEM, move_section(SYSTEM, playbook.pk, name=name, **fields))


def test_an_owners_own_go_and_so_does_a_name_that_only_their_run_proposed(agent):
    remember(agent, "Likes tea")
    start_procedure("visit-zorblat", body="Ring zorblat.", owner="ana")
    start_procedure("refunds")
    shared(agent, "refund-zorblat")
    shared(agent, "wanted-twice")
    shared(agent, "wanted-twice", owner="bo")
    procedures.get_procedure(agent, "ana", "refunds", run="zorblat")
    erase_owner(SYSTEM, "ana")
    assert not columns_holding("zorblat")
    assert set(Playbook.objects.values_list("name", flat=True)) == {"refunds", "wanted-twice"}
    assert PlaybookVersion.objects.get().uses == 1


def test_a_line_from_their_run_is_erased_from_the_procedure_that_it_was_moved_to(agent):
    playbook = adopt(SYSTEM, proposed(agent, owner="ana", shared=True, append="- Ring zorblat.")).playbook
    move_first_line(playbook, "calls")
    erase_owner(SYSTEM, "ana")
    erase_rule_line(SYSTEM, RuleReview.objects.get().pk)
    assert not columns_holding("zorblat")


def test_a_shared_procedure_still_loads_when_its_description_is_erased(agent):
    adopt(SYSTEM, shared(agent, "calls", body="Ring.\n\nWait."))
    erase_owner(SYSTEM, "ana")
    erase_rule_line(SYSTEM, RuleReview.objects.earliest("pk").pk)
    loaded = procedures.get_procedure(agent, None, "calls")
    assert (loaded["description"], loaded["body"]) == ("", "Ring.\n\nWait.\n")


def test_an_export_restores_them(agent, tmp_path):
    move_first_line(adopt(SYSTEM, proposed(agent, owner="ana", append="- Ring twice.")).playbook, "calls")
    shared(agent, "refunds")
    procedures.get_procedure(agent, "ana", "calls", run="r1")
    exported = export_owner(SYSTEM, "ana")
    (file := tmp_path / "ana.json").write_text(json.dumps(exported))
    call_command("flush", interactive=False)
    restore_export(SYSTEM, file)
    assert export_owner(SYSTEM, "ana") == exported
    assert Proposal.objects.get(status="pending").playbook.name == "refunds"


def test_a_backup_restores_them(agent, tmp_path):
    start_playbook()
    move_first_line(Playbook.objects.get(), "greeting")
    procedures.get_procedure(agent, None, "greeting")
    tables = (Playbook, PlaybookVersion, Proposal)
    before = [list(table.objects.order_by("pk").values()) for table in tables]
    write_backup(SYSTEM, tmp_path / "backup.zip")
    call_command("restore", tmp_path / "backup.zip", "--yes")
    assert [list(table.objects.order_by("pk").values()) for table in tables] == before
