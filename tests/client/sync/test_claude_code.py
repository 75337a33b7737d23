"""Files as Claude Code 2.1.358 writes them, and the cuts that it was seen to make."""

import pytest
from django.urls import reverse

from memadmin.core.budget import CLAUDE_CODE, index_file_lines, measure
from memadmin.models import Owner
from tests.fixtures.clients import decide
from tests.fixtures.folders import on_server
from tests.fixtures.memories import remember

BODY = "one\ntwo\nthree\nfour\n"
CHINESE = "".join(f"- {chr(0x4E00 + number) * 60}\n" for number in range(190))
FULL = ("x" * 249 + "\n") * 99 + "z" * 250


def stamped(second, session, body=BODY):
    return (
        "---\nname: a\ndescription: d\nmetadata:\n  node_type: memory\n  type: user\n"
        f"  originSessionId: {session}\n  modified: 2026-03-02T09:00:0{second}.746Z\n---\n\n{body}"
    )


@pytest.mark.parametrize(
    "start", [stamped(0, "s1"), f"---\nname: a\ndescription: d\ntype: user\n---\n\n{BODY}"]
)
def test_edits_on_two_machines_merge(trusted_folder, start):
    trusted_folder.put("a.md", start)
    other = trusted_folder.copy(with_state=True)
    trusted_folder.put("a.md", stamped(2, "s1", BODY.replace("one", "ONE")))
    other.put("a.md", stamped(1, "s1" if "s1" in start else "s2", BODY.replace("four", "FOUR")))
    trusted_folder.sync()
    both = {"a.md": stamped(2, "s1", "ONE\ntwo\nthree\nFOUR\n")}
    assert other.files() == trusted_folder.files() == on_server() == both


def test_a_draft_is_approved_over_a_page_that_was_stamped_since(trusted_folder, drafting_folder):
    trusted_folder.put("a.md", stamped(0, "s1"))
    drafting_folder.sync()
    drafting_folder.put("a.md", stamped(1, "s1", BODY.replace("four", "FOUR")))
    trusted_folder.put("a.md", stamped(2, "s1", BODY.replace("one", "ONE")))
    decide("approve")
    assert on_server() == {"a.md": stamped(2, "s1", "ONE\ntwo\nthree\nFOUR\n")}


@pytest.mark.parametrize(
    ("text", "lines", "size"),
    [
        (CHINESE, 190, 11_969),
        (f"{FULL}\n", 100, 25_000),
        (f"    {FULL}   \n", 100, 25_000),
        (f"{FULL}\nmore", 100, 25_000),
        (f"{FULL}z", 99, 24_749),
        (("x" * 249 + "\r\n") * 100, 99, 24_848),
        ("---\nname: a\n---\n<!-- c -->\n\n" + "x\n" * 201, 200, 399),
        ("猫" * 30_000 + "\ntwo", 0, 25_000),
        ("\n", 0, 0),
    ],
    ids=range(9),
)
def test_the_cut(text, lines, size):
    load = measure(index_file_lines(text), CLAUDE_CODE)
    assert (load.lines_loaded, load.size_loaded) == (lines, size)


def test_sync_warns_only_of_what_claude_code_cuts(drafting_folder):
    def warning(text):
        drafting_folder.put("MEMORY.md", text)
        return " ".join(drafting_folder.results[0].notices)

    assert warning(CHINESE) == (
        "In Claude Code, the index is at 95% of its budget: 190 of 200 lines, 11,969 of 25,000 UTF-16 units. "
        "Lines past either limit will not load at the start of a run."
    )
    assert "Lines 201 to 202 (2 lines)" in warning(CHINESE + "- more\n" * 12)
    assert "Only the first 25,000 units of line 1" in warning("word " * 6000)


def test_the_screen_shows_both_cuts_of_a_synced_index(trusted_folder, screen, host):
    trusted_folder.put("MEMORY.md", CHINESE)
    remember(host, "Prefers email")
    url = reverse("budget", args=[Owner.objects.get().pk])
    in_folder, through_api = screen.get(url).text, screen.get(f"{url}?api").text
    assert ("190 of 190 lines load" in in_folder, "would miss 55 lines" in in_folder) == (True, True)
    assert ("Prefers email" in in_folder, "Prefers email" in through_api) == (False, True)
    assert "136 of 191 lines load" in through_api
    trusted_folder.put("MEMORY.md", "word " * 6000)
    assert "Only the first 25,000 units of line 1" in screen.get(url).text


def test_the_screen_in_a_browser(trusted_folder, visit, check_page):
    trusted_folder.put("MEMORY.md", "- [Billing](billing.md)\n" + f"- {'猫' * 3000}\n" * 3)
    page = visit(reverse("budget", args=[Owner.objects.get().pk]), "reviewer")
    assert page.locator("#cut").count() == 0
    check_page(page, "budget-in-claude-code")
    page.get_by_role("link", name="Through the API").click()
    assert "Cut at line 3 of 4" in page.locator("#cut").inner_text()
