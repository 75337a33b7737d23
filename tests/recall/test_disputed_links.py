from hashlib import sha256

import pytest
from django.urls import reverse
from django.utils import timezone

from memadmin.core.policy import Policy
from memadmin.models import Owner
from memadmin.store import lifecycle
from memadmin.upkeep.dreaming.prompt_context import build_prompt_context
from memadmin.upkeep.owner_snapshot import OwnerSnapshot
from tests.fixtures.folders import LocalFolder, client_in_process
from tests.fixtures.memories import take_step
from tests.fixtures.pages import INDEX

ENTRY = "- [Health](health.md) — has diabetes\n  - takes insulin\n"
TEXT = f"# Notes\n- Likes tea\n{ENTRY}- Rides a bike\n"
VISIBLE = TEXT.replace(ENTRY, "")


@pytest.fixture
def health(tool):
    tool.create(INDEX, TEXT)
    return tool.create("/memories/health.md", "---\nname: Medical file\n---\nDetails.\n")


@pytest.fixture
def dispute(health, reviewer):
    return lambda is_open=True: take_step(reviewer, lifecycle.set_restricted, health, is_open)


def test_no_door_gives_the_line(api, tool, dispute):
    def doors():
        snapshot = OwnerSnapshot(Owner.objects.get(), Policy(), timezone.now())
        return [
            *(api.get(path, owner="ana").text for path in ("/context", "/pages", "/memories")),
            api.get(f"/memories/{tool.newest(INDEX).pk}", owner="ana").text,
            api.post("/recall", owner="ana", query="tea").text,
            tool.do("view", path=INDEX),
            tool.do("str_replace", path=INDEX, old_str="Likes tea", new_str="Likes tea!"),
            build_prompt_context(snapshot, 10_000).text,
        ]

    assert all("diabetes" in reply for reply in doors())
    dispute()
    assert [reply for reply in doors() if "diabetes" in reply or "insulin" in reply] == []
    assert "did not appear" in tool.error("str_replace", path=INDEX, old_str="diabetes", new_str="x")
    assert "cannot be renamed" in tool.error("rename", old_path=INDEX, new_path="/memories/old.md")
    assert Owner.objects.get().lines_total == 3
    dispute(False)
    assert all("diabetes" in reply for reply in doors())


def test_a_wikilink_by_name_is_hidden_and_stays_so_once_the_page_is_rejected(
    api, tool, health, dispute, reviewer
):
    tool.replace(INDEX, "[Health](health.md)", "[[medical-file]]")
    dispute()
    take_step(reviewer, lifecycle.reject, health)
    assert api.get("/context", owner="ana").json()["index"]["text"] == VISIBLE.strip()


def test_an_agents_edits_keep_the_line(client, api, tool, dispute):
    dispute()
    tool.do("insert", path=INDEX, insert_line=3, insert_text="- Has a dog")
    assert tool.active()[INDEX] == f"{TEXT}- Has a dog\n"
    seen = sha256(f"{VISIBLE}- Has a dog\n".encode()).hexdigest()
    client_in_process().put_page(
        INDEX, "# Notes\n- Likes coffee\n", owner="ana", source="system", run="r", if_sha256=seen
    )
    assert tool.active()[INDEX] == f"# Notes\n- Likes coffee\n{ENTRY}"


@pytest.mark.parametrize("ends_before_the_edit", [False, True])
def test_a_synced_folder_loses_the_line_until_the_dispute_ends(tmp_path, tool, dispute, ends_before_the_edit):
    folder = LocalFolder(tmp_path, client_in_process(), trust=True)
    folder.sync()
    dispute()
    folder.sync()
    assert folder.files() == {"MEMORY.md": VISIBLE}
    assert folder.sync() == {}
    if ends_before_the_edit:
        dispute(False)
    folder.put("MEMORY.md", f"{VISIBLE}- Has a dog\n")
    dispute(False)
    folder.sync()
    assert folder.files()["MEMORY.md"] == tool.active()[INDEX] == f"{TEXT}- Has a dog\n"


def test_the_budget_screen_leaves_it_out_and_numbers_the_rest_as_in_the_file(screen, tool, health, dispute):
    dispute()
    html = screen.get(reverse("budget", args=[health.owner_id])).text
    assert ("2 lines of MEMORY.md are left out" in html, "diabetes" in html) == (True, False)
    assert reverse("budget_shorten_line", args=[tool.newest(INDEX).pk, 5]) in html
