"""Erasure reaches whatever the memory tool made of a page."""

from memadmin.pages import drafts
from memadmin.privacy.erasure.erase import erase_memories
from memadmin.store.change import owner_transaction
from tests.fixtures.pages import INDEX


def test_a_page_that_was_edited_drafted_on_and_renamed(tool, web_tool, host):
    tool.create("/memories/health/notes.md", "Has zqmarker\n")
    tool.create("/memories/trip.md", "Lisbon\n")
    tool.create(INDEX, "- [Health](health/notes.md) — zqmarker\n- [Trip](trip.md)\n")
    tool.replace("/memories/health/notes.md", "Has", "Still has")
    web_tool.replace("/memories/health/notes.md", "Still", "Perhaps")
    web_tool.replace(INDEX, "[Trip]", "[Holiday]")
    tool.do("rename", old_path="/memories/health", new_path="/memories/private")
    tool.replace(INDEX, "health/", "private/")
    erase_memories(host, "ana", [tool.newest("/memories/private/notes.md").pk])
    assert not tool.rows().filter(text__contains="zqmarker")
    assert tool.active() == {"/memories/trip.md": "Lisbon\n", INDEX: "- [Trip](trip.md)\n"}


def test_a_page_that_was_renamed_as_a_draft_and_edited_on_approval(web_tool, reviewer, host):
    web_tool.create("/memories/a.md", "zqmarker\n")
    web_tool.do("rename", old_path="/memories/a.md", new_path="/memories/b.md")
    with owner_transaction(reviewer, "ana", "claim.approve") as change:
        page = drafts.approve_draft(change, web_tool.newest("/memories/b.md"), edited_text="Has zqmarker\n")
    erase_memories(host, "ana", [page.pk])
    assert not web_tool.rows()
