import json
from io import StringIO
from uuid import uuid4

import pytest
from django.core.management import call_command
from django.urls import reverse

from memadmin.access.actors import system_actor
from memadmin.agent import proposals, recall, transcripts
from memadmin.agent.values import search_values
from memadmin.core.errors import Conflict, Erased, Forbidden, Invalid, PreviouslyRejected
from memadmin.core.sources import Source
from memadmin.models import Owner, Proposal
from memadmin.privacy.erasure.erase import erase_owner
from memadmin.privacy.export import export_owner
from memadmin.rules.playbooks import import_playbook
from memadmin.rules.preview import preview_proposal
from memadmin.store import lifecycle
from memadmin.store.derived.owner_counters import COUNTER_FIELDS
from memadmin.transfer.restore import restore_export
from tests.fixtures.cast import make_agent, make_staff
from tests.fixtures.imports import held
from tests.fixtures.memories import remember, take_step
from tests.fixtures.privacy import plant_owner
from tests.fixtures.triage import say

pytestmark = pytest.mark.django_db(transaction=True)
FIGURES = [name for name in COUNTER_FIELDS if name != "changed_at"]


@pytest.fixture
def export(host, reviewer):
    remember(host, "Works at A", subject="job", run="r1", evidence="I work at A")
    take_step(reviewer, lifecycle.set_pinned, remember(host, "Works at B", subject="job").memory, True)
    take_step(reviewer, lifecycle.reject, remember(host, "Lives in Porto", "email", ref="m1").memory)
    for _ in range(2):
        remember(host, "Prefers SMS", "email", sender="a@b.example", metadata={"n": [1.5, None]})
    remember(host, "# 茶\r\n", path="/memories/tea.md")
    remember(host, "Half done", kind="working", task="t")
    import_playbook(system_actor(), "support", "- Be kind\n")
    for shared in (False, True):
        proposals.propose(
            host, source=Source("agent"), reason="Asked", owner="ana", shared=shared, append="- Hi"
        )
    recall.recall(host, "ana", "job", run="r2")
    transcripts.append(host, "ana", "r2", [transcripts.Event("user", "I keep bees")])
    return export_owner(system_actor(), "ana")


@pytest.fixture
def restore(tmp_path):
    def run(export, actor=None, **options):
        (tmp_path / "export.json").write_text(json.dumps(export, indent=1))
        return restore_export(actor or system_actor(), tmp_path / "export.json", **options)

    return run


def start_afresh():
    call_command("flush", interactive=False, verbosity=0)


def test_restored_into_an_empty_installation_it_exports_the_same(export, restore):
    figures = Owner.objects.values(*FIGURES).get()
    start_afresh()
    assert restore(export, dry_run=True).counts == {"stored": 3, "claimed": 1, "history": 2}
    assert not Owner.objects.exists()
    restore(export)
    assert export_owner(system_actor(), "ana") == export
    assert Owner.objects.values(*FIGURES).get() == figures


@pytest.mark.parametrize("run", [None, "r1"])
@pytest.mark.parametrize("facts", [1, 2, 5])
def test_the_file_that_the_command_writes_is_read_as_it_stands(host, tmp_path, facts, run):
    for number in range(facts):
        remember(host, f"Owns lamp {number}", run=run)
    first, second, before = tmp_path / "first.json", tmp_path / "second.json", held()
    call_command("export", owner="ana", to=first, stdout=StringIO())
    start_afresh()
    call_command("import", first, restore=True, stdout=StringIO())
    call_command("export", owner="ana", to=second, stdout=StringIO())
    assert second.read_bytes() == first.read_bytes()
    start_afresh()
    call_command("import", first, trust=True, strict=True, stdout=StringIO())
    assert held() == before


def test_a_memory_that_has_lost_its_text_is_not_restored_empty(export, restore):
    start_afresh()
    del export["memories"][0]["text"]
    with pytest.raises(Invalid, match="'text' is missing"):
        restore(export)


def test_every_table_comes_back(restore):
    owner = plant_owner("zebra")
    export = export_owner(system_actor(), owner)
    start_afresh()
    restore(export)
    assert export_owner(system_actor(), owner) == export


def test_an_edit_of_a_shared_playbook_that_is_not_here_can_still_be_looked_at(host, restore, client):
    import_playbook(system_actor(), "support", "- Be kind\n")
    proposals.propose(
        host, source=Source("agent"), reason="R", owner="ana", shared=True, old="kind", new="brief"
    )
    export = export_owner(system_actor(), "ana")
    start_afresh()
    restore(export)
    client.force_login(make_staff("admin", "Ada Admin"))
    for url in (reverse("rules"), reverse("proposal", args=[Proposal.objects.get().pk])):
        assert client.get(url).status_code == 200


def test_what_is_restored_works_as_before(export, restore):
    start_afresh()
    restore(export)
    host = make_agent()
    assert [row["text"] for row in recall.recall(host, "ana", "works")["memories"]] == ["Works at B"]
    assert [event["text"] for event in transcripts.search(host, "ana", "bee")["events"]] == ["I keep bees"]
    with pytest.raises(PreviouslyRejected):
        remember(host, "Lives in Porto", "email")
    assert all(
        preview_proposal(proposal).after.strip().endswith("- Hi") for proposal in Proposal.objects.all()
    )


def test_it_is_refused_for_an_owner_who_is_there_or_was_erased(export, restore, admin):
    with pytest.raises(Conflict, match="already here"):
        restore(export)
    erase_owner(admin, "ana")
    with pytest.raises(Erased):
        restore(export)
    with pytest.raises(Forbidden):
        restore(export, admin)
    assert not Owner.objects.exists()


def test_it_cannot_take_over_another_owners_ids(export, restore):
    export["owner"] |= {"external_id": "bo", "id": str(uuid4())}
    with pytest.raises(Conflict):
        restore(export)
    assert Owner.objects.count() == 1


@pytest.mark.parametrize(
    ("table", "change", "cause"),
    [
        ("memories", {"status": "trusted"}, "'status'"),
        ("memories", {"written_at": None}, "'written_at'"),
        ("memories", {"id": 3.5}, "'id'"),
        ("memories", {"text": "a\x00"}, "NUL"),
        ("memories", {"path": "/etc/passwd"}, "/memories"),
        ("transitions", {"memory": str(uuid4())}, "does not hold"),
    ],
)
def test_a_damaged_export_restores_nothing(export, restore, table, change, cause):
    start_afresh()
    export[table][0] |= change
    with pytest.raises(Invalid, match=cause):
        restore(export)
    assert not Owner.objects.exists()


def test_an_acceptance_is_restored_as_one_and_imported_as_a_claim(host, balanced, restore, load):
    say(host, "Likes jazz")
    export = export_owner(system_actor(), "ana")
    start_afresh()
    restore(export)
    assert export_owner(system_actor(), "ana") == export
    assert (held("status", "accepted_by"), Owner.objects.get().accepted_count) == (
        [("active", "low-risk-facts")],
        1,
    )
    start_afresh()
    load(export, trust=True)
    assert held("status", "accepted_by") == [("claimed", "")]


def test_without_restore_only_what_stands_comes_in_and_a_claim_stays_one(export, load):
    start_afresh()
    assert load(export, trust=True).format == "memadmin"
    assert dict(held("text", "status")) == {
        "Works at B": "active",
        "Prefers SMS": "claimed",
        "# 茶\r\n": "active",
        "Half done": "active",
    }


@pytest.mark.parametrize("how", [{"restore": True}, {"trust": True}, {"trust": True, "mode": "auto"}])
def test_values_come_back_under_their_keys(host, tmp_path, how):
    held = {"home..profile": {"age": 41}, "work..profile": {"desk": 7}, "gym..profile": {"age": 41}}
    for key, value in held.items():
        remember(host, "", key=key, value=value, subject="profile")
    call_command("export", owner="ana", to=tmp_path / "ana.json", stdout=StringIO())
    start_afresh()
    call_command("import", tmp_path / "ana.json", stdout=StringIO(), **how)
    assert {item["key"]: item["value"] for item in search_values(make_agent(), "ana")["items"]} == held
