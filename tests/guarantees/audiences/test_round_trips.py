"""Who may read a memory comes back with it from an export, an import and a backup."""

import json

import pytest
from django.core.management import call_command

from memadmin.access.actors import system_actor
from memadmin.core.errors import Invalid
from memadmin.models import Agent, Memory, Owner, TranscriptEvent
from memadmin.privacy.erasure.delete import delete_owner
from memadmin.privacy.export import export_owner
from memadmin.transfer.restore import restore_export
from tests.fixtures.audiences import USER, believed, put_page
from tests.fixtures.imports import held

HELD = [("Is rude", None, True), ("Likes tea", None, False), ("Wants 15% off", ["sales"], False)]


def readers():
    return held("text", "audience", "internal")


@pytest.fixture
def written(sales):
    for text, audience, internal in HELD:
        sales.stored(text, audience=audience, internal=internal)
    sales.post(
        "/transcripts", owner="ana", run="r", events=[{"role": "user", "text": "Hi"}], audience=["sales"]
    )


@pytest.fixture
def exported(written, tmp_path):
    """The staff export of an owner who is then gone without a trace, as in another installation."""
    path = tmp_path / "export.json"
    path.write_text(json.dumps(export_owner(system_actor(), "ana")))
    delete_owner(Owner.objects.get(), None)
    return path


def test_a_restored_export(exported):
    restore_export(system_actor(), exported)
    assert (readers(), TranscriptEvent.objects.get().audience) == (HELD, ["sales"])


def test_an_imported_export(exported, load):
    load(exported.read_text(), trust=True)
    assert readers() == HELD


def test_a_damaged_audience_is_not_taken_for_everyone(exported, load):
    exported.write_text(exported.read_text().replace('["sales"]', '"sales"'))
    with pytest.raises(Invalid, match="audience"):
        restore_export(system_actor(), exported)
    assert (len(load(exported.read_text(), trust=True).left_out), readers()) == (1, HELD[:2])


def test_an_import_names_its_readers_and_takes_no_fact_from_the_others(chat, sales, load):
    chat.stored("Lives in Oslo", subject="town")
    load(
        "owner,subject,text\nana,town,Lives in Bergen\nana,floor,15%\n",
        trust=True,
        audience="sales",
        internal=True,
    )
    assert (believed(chat), believed(sales)) == (["Lives in Oslo"], ["15%", "Lives in Oslo"])
    assert Memory.objects.filter(internal=True).count() == 2
    assert "hides nothing" in load("owner,text,audience\nana,Has a dog,sales\n").warnings[0]


def test_an_index_that_a_merge_moves_aside_still_hides_its_lines(sales, chat):
    put_page(sales, "deal.md", "15%", audience=["sales"])
    put_page(sales, "MEMORY.md", "# Notes\n- [Deal](deal.md) 15%\n")
    chat.put("/pages", owner="ben", path="/memories/MEMORY.md", text="# Ben\n", run="r", source=USER)
    chat.post("/owners/merge", owner="ana", into="ben")
    assert believed(chat) == ["# Ben\n", "# Notes\n"]


@pytest.mark.django_db(transaction=True)
def test_a_backup_and_an_erasure_that_spared_what_its_key_could_not_read(written, sales, chat, tmp_path):
    call_command("key", "audience", "sales", "sales,billing")
    old = sales.stored("Wants 20% off", subject="floor", audience=[])
    new = sales.stored("Wants 20% off or more", subject="floor", audience=[])
    Memory.objects.filter(pk=new["id"]).update(audience=["sales"])
    call_command("backup", tmp_path / "backup.zip")
    assert (
        chat.delete(f"/memories/{old['id']}", owner="ana", everywhere=True).json()["counts"]["memories"] == 1
    )
    call_command("restore", tmp_path / "backup.zip", "--yes")
    assert readers() == [*HELD, ("Wants 20% off or more", ["sales"], False)]
    assert Agent.objects.get(name="sales").audience == ["billing", "sales"]
