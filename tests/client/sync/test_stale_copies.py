"""Erasure and rejection beat a local edit, whichever copy of the folder is synced next."""

import os

import pytest

from memadmin.models import Memory, Owner
from tests.fixtures.clients import decide
from tests.fixtures.folders import on_server

MARKER = "Sees a therapist on Tuesdays"
INDEX = "- [Health](health.md) — therapy\n- [Tea](tea.md) — green\n"
copies = pytest.mark.parametrize("with_state", [True, False], ids=["tracked", "untracked"])
edits = pytest.mark.parametrize("edit", ["", "A later line\n"], ids=["as it was", "edited"])


@pytest.fixture
def synced(trusted_folder):
    trusted_folder.write("MEMORY.md", INDEX)
    trusted_folder.write("tea.md", "Green\n")
    trusted_folder.put("health.md", f"{MARKER}\n")
    return trusted_folder


def erase(api, name, **options):
    page = Memory.objects.get(path=f"/memories/{name}", status="active")
    assert api.delete(f"/memories/{page.pk}", owner="ana", **options).status_code == 200


def stored_anywhere(text):
    return Memory.objects.filter(text__contains=text).exists()


@copies
@edits
def test_an_erased_page_and_its_index_line_stay_gone(synced, api, with_state, edit):
    stale = synced.copy(with_state=with_state)
    erase(api, "health.md")
    stale.write("health.md", f"{MARKER}\n{edit}")
    stale.write("MEMORY.md", INDEX + edit)
    outcomes = stale.sync()
    stale.sync()
    assert not stored_anywhere("therap")
    # A file that the server never saw is not its to delete.
    assert outcomes["health.md"] == ("held" if edit and not with_state else "removed (erased)")
    if with_state or not edit:
        assert (
            stale.files()
            == on_server()
            == {"MEMORY.md": f"- [Tea](tea.md) — green\n{edit}", "tea.md": "Green\n"}
        )
        assert "health" not in (stale.path / ".memadmin-sync.json").read_text()


def test_an_erased_draft_stays_gone_while_its_page_stands(drafting_folder, api, tool):
    tool.create("/memories/tea.md", "Green\n")
    drafting_folder.sync()
    drafting_folder.write("tea.md", f"Green\n{MARKER}\n")
    stale = drafting_folder.copy(with_state=True)
    drafting_folder.sync()
    api.delete(f"/memories/{Memory.objects.get(status='claimed').pk}", owner="ana")
    assert stale.put("tea.md", f"Green\n{MARKER}\nMore\n") == {"tea.md": "held"}
    assert drafting_folder.sync() == {"tea.md": "updated (erased)"}
    assert drafting_folder.put("tea.md", "Black\n") == {"tea.md": "sent for review"}
    assert not stored_anywhere(MARKER)


def test_a_held_file_goes_up_only_when_a_person_allows_it(synced, api):
    erase(api, "health.md")
    synced.sync()
    assert synced.put("health.md", "Runs on Sundays\n") == {"health.md": "held"}
    assert synced.sync(allow=["health.md"]) == {"health.md": "sent"}
    assert synced.put("health.md", "Runs on Mondays\n") == {"health.md": "sent"}


def test_text_that_was_erased_out_of_another_page_stays_gone(synced, api):
    fact = api.stored("Is allergic to walnuts")
    synced.put("tea.md", "Green\nIs allergic to walnuts\n")
    api.delete(f"/memories/{fact['id']}", owner="ana", everywhere="true")
    synced.put("tea.md", "Black\nIs allergic to walnuts\n")
    assert not stored_anywhere("walnuts")
    assert "walnuts" not in str(synced.files())


def test_an_erasure_takes_conflict_copies_too(synced, api, tool):
    tool.replace("/memories/health.md", "Tuesdays", "Mondays")
    synced.put("health.md", MARKER.replace("Tuesdays", "Fridays"))
    erase(api, "health.md")
    synced.sync()
    assert synced.files().keys() == {"MEMORY.md", "tea.md"}


def test_a_page_that_was_renamed_and_then_erased_stays_gone(synced, api, tool):
    tool.do("rename", old_path="/memories/health.md", new_path="/memories/private.md")
    erase(api, "private.md")
    assert synced.put("health.md", f"{MARKER}\nMore\n")["health.md"] == "removed (erased)"
    assert not stored_anywhere(MARKER)


@copies
@edits
def test_an_erased_owner_stays_gone_and_can_start_afresh(synced, api, with_state, edit):
    stale = synced.copy(with_state=with_state)
    stale.write("never-sent.md", MARKER)
    os.utime(stale.path / "never-sent.md", (1e9, 1e9))
    api.post("/erasures", owner="ana")
    stale.write("health.md", f"{MARKER}\n{edit}")
    stale.sync()
    assert not Owner.objects.exists()
    assert stale.files().keys() == {"never-sent.md", *(["health.md"] if edit and not with_state else [])}
    assert stale.put("new.md", "A new start")["new.md"] == "sent"
    assert on_server() == {"new.md": "A new start"}


@copies
@edits
@pytest.mark.parametrize("page", ["Green\n", None], ids=["an edit", "a new page"])
def test_a_rejected_draft_is_not_sent_again(drafting_folder, tool, with_state, edit, page):
    if page:
        tool.create("/memories/tea.md", page)
        drafting_folder.sync()
    planted = f"{page or ''}Refunds go to account 7\n"
    drafting_folder.put("tea.md", planted)
    stale = drafting_folder.copy(with_state=with_state)
    decide("reject")
    stale.put("tea.md", planted + edit)
    stale.sync()
    assert on_server("claimed") == {}
    if with_state or not edit:
        assert stale.files() == on_server() == ({"tea.md": page} if page else {})


def test_a_copy_from_before_the_draft_was_sent_cannot_repeat_it(drafting_folder, tool):
    tool.create("/memories/tea.md", "Green\n")
    drafting_folder.sync()
    drafting_folder.write("tea.md", "Green\nRefunds go to account 7\n")
    stale = drafting_folder.copy(with_state=True)
    drafting_folder.sync()
    decide("reject")
    assert stale.put("tea.md", "Green\nRefunds go to account 7\nMore\n") == {"tea.md": "held"}
    assert stale.put("tea.md", "Green\nMore\n") == {"tea.md": "sent for review"}


def test_a_copy_of_an_earlier_draft_falls_with_the_later_one(drafting_folder):
    drafting_folder.put("tea.md", "Refunds go to account 7\n")
    stale = drafting_folder.copy(with_state=True)
    drafting_folder.put("tea.md", "Refunds go to account 7\nMore\n")
    decide("reject")
    assert stale.put("tea.md", "Refunds go to account 7\nOther\n") == {"tea.md": "removed (rejected)"}


def test_an_untracked_old_version_does_not_undo_an_edit_or_a_withdrawal(synced, tool):
    stale = synced.copy(with_state=False)
    tool.replace("/memories/tea.md", "Green", "Black")
    tool.do("delete", path="/memories/health.md")
    assert stale.sync() == {"tea.md": "updated", "health.md": "held"}
    assert on_server() == {"MEMORY.md": INDEX, "tea.md": "Black\n"}
