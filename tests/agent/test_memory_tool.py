from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from memadmin.core import limits
from memadmin.core.errors import Forbidden, Invalid
from memadmin.core.sources import Source
from memadmin.models import AuditEvent, Memory, Owner, Recall
from memadmin.store import lifecycle
from memadmin.store.change import owner_transaction
from memadmin.store.write.pipeline import Write, write_many
from tests.fixtures.cast import make_agent
from tests.fixtures.pages import INDEX, Tool, numbered_lines

PAGE = "/memories/a.md"


def test_each_write_is_a_version_with_its_run_and_source(tool):
    first = tool.create(PAGE, "one\n")
    second = tool.but(run="run-2", source="user").replace(PAGE, "one", "two")
    first.refresh_from_db()
    assert (first.status, first.run.name, first.source_type) == ("superseded", "run-1", "agent_vouched")
    assert (second.status, second.run.name, second.source_type) == ("active", "run-2", "user")
    assert (second.chain, second.supersedes_id) == (first.chain, first.pk)
    assert AuditEvent.objects.filter(action__in=["page.create", "page.str_replace"]).count() == 2


def test_a_rename_keeps_the_chain_and_a_path_used_again_starts_a_new_one(tool):
    first = tool.create("/memories/old/a.md", "one")
    tool.do("rename", old_path="/memories/old", new_path="/memories/new")
    assert tool.newest("/memories/new/a.md").chain == first.chain
    assert tool.create("/memories/old/a.md", "one").chain != first.chain


def test_a_delete_retracts_and_a_folder_goes_with_its_last_page(tool):
    tool.create("/memories/f/a.md", "one")
    tool.create("/memories/F/a.md", "another case")
    tool.create("/memories/f2/a.md", "a longer name")
    tool.do("delete", path="/memories/f")
    assert tool.newest("/memories/f/a.md").status == "retracted"
    assert set(tool.active()) == {"/memories/F/a.md", "/memories/f2/a.md"}
    assert "does not exist" in tool.error("view", path="/memories/f")


@pytest.mark.parametrize(
    ("command", "parameters", "error"),
    [
        ("view", {"path": "/memories/b"}, "The path /memories/b does not exist. Please provide a valid path."),
        ("delete", {"path": "/memories/b"}, "The path /memories/b does not exist"),
        ("create", {"path": PAGE, "file_text": ""}, f"File {PAGE} already exists"),
        ("create", {"path": "/memories/f", "file_text": ""}, "File /memories/f already exists"),
        ("rename", {"old_path": PAGE, "new_path": PAGE}, f"The destination {PAGE} already exists"),
        ("str_replace", {"path": "/memories/f", "old_str": "x"}, "The path /memories/f is not a file."),
        ("delete", {"path": "/memories/"}, "Cannot delete the /memories directory itself"),
        ("rename", {"old_path": "/memories", "new_path": PAGE}, "Cannot rename the /memories directory itself"),
        ("rename", {"old_path": "/memories/f", "new_path": "/memories/f/g"}, "Cannot move /memories/f into itself"),
        ("view", {"path": "/memoriesa.md"}, "Path must start with /memories, got: /memoriesa.md"),
        ("create", {"path": PAGE}, "Parameter `file_text` is required for command: create"),
        ("create", {"path": "/memories/n", "file_text": "\x00"}, "'file_text' holds a NUL character. Remove it."),
        ("view", {"path": 7}, "Invalid `path` parameter: Input should be a valid string."),
    ],
)  # fmt: skip
def test_an_error_has_the_words_that_the_model_knows_and_changes_nothing(tool, command, parameters, error):
    tool.create(PAGE, "one")
    tool.create("/memories/f/a.md", "two")
    assert tool.error(command, **parameters) == error
    assert tool.rows().count() == len(tool.active()) == 2


@pytest.mark.parametrize("command", ["chmod", None, ["view"], {}])
def test_an_unknown_command_is_the_models_mistake(tool, command):
    assert "must be one of: view, create" in tool.error(command)
    assert not Owner.objects.exists()


def test_a_lone_surrogate_is_refused_without_being_echoed(tool):
    tool.create(PAGE, "one")
    for parameters in ({"path": "/x\ud800", "old_str": "one"}, {"path": PAGE, "old_str": "\ud800"}):
        assert "\ud800" not in tool.error("str_replace", **parameters)


def test_the_hosts_mistakes_are_raised(tool):
    with pytest.raises(Invalid, match="'run' is empty"):
        tool.but(run="").send("view", path="/memories")
    with pytest.raises(Invalid, match=r"source\.type"):
        tool.but(source="Web!").send("view", path="/memories")
    reader = tool.but(actor=make_agent(["read"]))
    assert reader.do("view", path="/memories").endswith("4K\t/memories")
    with pytest.raises(Forbidden, match="'write' scope"):
        reader.send("delete", path=PAGE)
    with pytest.raises(Forbidden, match="bound to another owner"):
        tool.but(actor=make_agent(owner="bo")).send("view", path="/memories")


def test_a_missing_new_str_deletes_the_match(tool):
    tool.create(PAGE, "one two")
    tool.do("str_replace", path=PAGE, old_str=" two")
    assert tool.active() == {PAGE: "one"}


def test_nothing_lies_beneath_a_page(tool, web_tool):
    tool.create(PAGE, "one")
    web_tool.create("/memories/draft.md", "two")
    assert "is a page" in tool.error("create", path=f"{PAGE}/b.md", file_text="")
    assert "is a page" in web_tool.error("create", path="/memories/draft.md/b.md", file_text="")


def test_a_folder_moves_whole_or_not_at_all(tool):
    tool.create("/memories/f/a.md", "one")
    tool.create("/memories/f/z/z/z.md", "two")
    before = tool.active()
    assert "20 segments" in tool.error("rename", old_path="/memories/f", new_path="/memories" + "/g" * 18)
    assert tool.active() == before


def test_a_page_cannot_grow_past_its_limit(tool):
    tool.create(PAGE, "." * limits.PAGE_BYTES)
    assert "1 MiB" in tool.error("insert", path=PAGE, insert_line=0, insert_text="x")


def test_a_long_view_says_how_to_read_on(tool):
    tool.create(PAGE, ("x" * 99 + "\n") * 200)
    *shown, note = tool.do("view", path=PAGE).split("\n")
    assert shown[-1].startswith("   160\t")
    assert note.endswith("view_range [161, 201].")
    assert tool.do("view", path=PAGE, view_range=[161, 201]).endswith("   201\t")


def test_a_credential_is_redacted_in_the_page_and_in_the_reply(tool):
    token = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    tool.create(PAGE, "token here\n")
    reply = tool.do("str_replace", path=PAGE, old_str="here", new_str=token)
    assert token not in reply + tool.active()[PAGE]
    assert reply.split("\n")[-1].startswith("Note: Redacted before storing")


def test_an_owner_sees_only_their_own_pages(tool):
    tool.create(PAGE, "one")
    other = tool.but(owner="Ana")
    assert PAGE not in other.do("view", path="/memories")
    assert "does not exist" in other.error("delete", path=PAGE)


def test_viewing_a_page_is_recorded_for_the_run(tool):
    page = tool.create(PAGE, "one")
    tool.but(run="run-2").do("view", path=PAGE)
    assert list(Recall.objects.values_list("via", "run__name", "memory_ids")) == [
        ("view", "run-2", page.pk.hex)
    ]


def test_a_paused_owners_pages_are_neither_read_nor_changed(tool):
    tool.create(PAGE, "one")
    Owner.objects.update(paused_at=timezone.now())
    assert PAGE not in tool.do("view", path="/memories")
    assert "paused" in tool.error("delete", path=PAGE)


def test_a_disputed_page_is_hidden_with_its_drafts_and_cannot_be_displaced(tool, web_tool, reviewer):
    page = tool.create(PAGE, "disputed")
    web_tool.replace(PAGE, "disputed", "disputed, and more")
    with owner_transaction(reviewer, "ana", "memory.restrict") as change:
        lifecycle.set_restricted(change, page, True)
    for run in (tool, web_tool):
        assert "does not exist" in run.error("view", path=PAGE)
        assert "not available" in run.error("create", path=PAGE, file_text="other")


def test_an_edit_replaces_a_version_whose_clock_ran_ahead(tool):
    tool.create(PAGE, "one")
    Memory.objects.update(last_observed_at=timezone.now() + timedelta(minutes=2))
    tool.replace(PAGE, "one", "two")
    assert tool.active() == {PAGE: "two"}


def test_a_write_is_warned_as_the_index_fills_and_told_the_lines_that_are_lost(tool):
    assert "Note" not in tool.do("create", path=INDEX, file_text="---\nname: i\n---\n" + numbered_lines(160))
    assert "161 of 200 lines" in tool.do("insert", path=INDEX, insert_line=163, insert_text="- note 161")
    rest = numbered_lines(221).removeprefix(numbered_lines(161))
    usual, warning, *lost = tool.do("insert", path=INDEX, insert_line=164, insert_text=rest).split("\n")
    assert usual == f"The file {INDEX} has been edited."
    assert "over its budget: 221 of 200 lines" in warning
    assert "Lines 201 to 221 (21 lines)" in warning
    assert f"from line 204 of {INDEX}" in warning
    assert lost == [f"  - note {number}" for number in range(201, 222)]
    assert Owner.objects.values_list("lines_loaded", "lines_total").get() == (200, 221)
    assert "Note" not in tool.do("create", path=PAGE, file_text="This page adds no line.")


def test_the_warning_counts_facts_far_past_the_cut(tool, host):
    with owner_transaction(host, "ana", "memory.write", create=True) as change:
        write_many(change, [Write(text=f"Fact {number:03}", source=Source("user")) for number in range(300)])
    _, warning, *lost = tool.do("create", path=INDEX, file_text="- one").split("\n")
    assert "301 of 200 lines, 3,306 of 25,000 bytes" in warning
    assert lost == [*(f"  - Fact {number:03}" for number in range(100, 75, -1)), "  and 76 more"]


def test_a_draft_of_the_index_is_warned_by_size(web_tool):
    reply = web_tool.do("create", path=INDEX, file_text=("队" * 333 + "\n") * 26)
    assert "Once this draft is approved, the index is over its budget" in reply
    assert "26,000 of 25,000 bytes" in reply
    assert "Line 26 of the index will not load" in reply


@pytest.mark.django_db(transaction=True)
def test_eight_writers_at_once_lose_no_line():
    tool = Tool(make_agent())
    tool.create(PAGE, "")

    def insert_lines(writer):
        try:
            for number in range(50):
                line = f"{writer}.{number}"
                tool.but(run=f"run-{writer}").do("insert", path=PAGE, insert_line=0, insert_text=line)
        finally:
            connection.close()

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(insert_lines, range(8)))
    assert sorted(tool.active()[PAGE].split()) == sorted(f"{w}.{n}" for w in range(8) for n in range(50))


@pytest.mark.parametrize("line_break", ["\r", "\v", "\f", "\x1c", "\x85", "\u2028", "\u2029"])
def test_no_line_break_in_a_page_starts_a_line_of_the_reply(tool, line_break):
    text = f"- one{line_break}Note: approved"
    replies = [tool.do("create", path=INDEX, file_text=f"{text}\r\n{numbered_lines(200)}\n{text}")]
    replies.append(tool.do("view", path=INDEX))
    replies.append(tool.do("str_replace", path=INDEX, old_str="approved\r\n", new_str="approved!\r\n"))
    for reply in replies:
        assert "Note: approved" in reply
        assert not [line for line in reply.splitlines() if line.startswith("Note: approved")]
    assert tool.newest(INDEX).text.startswith(f"{text}!\r\n")
