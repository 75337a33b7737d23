import re
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone

from memadmin.core.policy import Budget, Policy
from memadmin.models import Owner, PolicyVersion, Transition
from memadmin.store.change import owner_transaction
from memadmin.store.undo import undo_transitions
from tests.fixtures.memories import remember
from tests.fixtures.pages import INDEX, numbered_lines
from tests.fixtures.privacy import approve, propose

SECTIONS = "# Notes\n\n## Old\n" + numbered_lines(210) + "\n## Urgent\n- Never phone after six\n"


@pytest.fixture
def small_budget(db):
    """Ten lines, since the accessibility check takes long over hundreds."""
    PolicyVersion.objects.create(
        number=1, values=Policy(budget=Budget(lines=10)).to_json(), created_at=timezone.now()
    )


def budget_screen(client, **query):
    return client.get(reverse("budget", args=[Owner.objects.get().pk]), query).text


def count_queries(client, url):
    client.get(url)
    with CaptureQueriesContext(connection) as queries:
        assert client.get(url).status_code == 200
    return len(queries)


def test_owners_are_listed_fullest_first_and_filtered(screen, tool):
    for owner, lines in (("roomy", 10), ("overflowing", 221), ("tight", 200)):
        tool.but(owner=owner).create(INDEX, numbered_lines(lines))

    def names(**query):
        return re.findall(r">(roomy|overflowing|tight)<", screen.get("/budgets/", query).text)

    assert names() == ["overflowing", "tight", "roomy"]
    assert (names(show="over"), names(show="near")) == (["overflowing"], ["tight"])
    listing = screen.get("/budgets/").text
    assert "21 lines" in listing
    assert f'data-label="Bytes"><span class="">{len(numbered_lines(221)):,}<' in listing
    assert "UTF-16" not in listing


def test_a_shared_playbook_is_measured_on_its_own_and_an_owners_rules_are_shown(screen, host):
    approve(propose(host, "Greet by name.\nSign off.", owner=None))
    approve(propose(host, "Write in French."))
    listing = screen.get("/budgets/").text
    assert "2 of 200 lines" in listing
    assert "25 of 25,000 bytes" in listing
    assert "Rules for this customer, 17\xa0bytes" in budget_screen(screen)


def test_the_cut_is_drawn_after_the_last_line_that_loads(screen, tool):
    tool.create(INDEX, numbered_lines(221))
    above, below = budget_screen(screen).split('id="cut"')
    assert "Cut at line 200 of 221." in below
    assert re.findall(r'id="line-(\d+)" class="index-line"', above) == [str(n) for n in range(1, 201)]
    assert re.findall(r'id="line-(\d+)" class="index-line lost"', below) == [str(n) for n in range(201, 222)]


@pytest.mark.parametrize(
    ("line", "first"), [("", 1), ("x", 1), ("-4", 1), ("500", 1), ("501", 501), ("9999", 501)]
)
def test_a_long_index_is_shown_a_window_at_a_time(screen, tool, line, first):
    tool.create(INDEX, numbered_lines(600))
    shown = re.findall(r'id="line-(\d+)"', budget_screen(screen, line=line))
    assert (int(shown[0]), int(shown[-1])) == (first, min(first + 499, 600))


def test_the_number_of_queries_does_not_grow(screen, tool, host):
    def add(number):
        remember(host, f"Fact {number}")
        remember(host, f"Claim {number}", "email")
        remember(host, "Fact", owner=f"owner-{number}")
        return tool.create(f"/memories/{number}.md", "[[0]]")

    page = add(0)
    tool.create(INDEX, "[[0]]")
    urls = ["/budgets/", *(reverse(name, args=[page.owner_id]) for name in ("budget", "owner_pages"))]
    urls.append(reverse("page", args=[page.pk]))
    with_one = [count_queries(screen, url) for url in urls]
    for number in range(1, 50):
        add(number)
    assert [count_queries(screen, url) for url in urls] == with_one


def test_a_shortened_fact_is_a_new_version(screen, host):
    fact = remember(host, "Would like to be written to by email", subject="channel").memory
    screen.post(reverse("budget_shorten_fact", args=[fact.pk]), {"text": "Email"})
    now = fact.owner.memories.get(status="active")
    assert (now.index_line, now.supersedes_id, now.source_type) == ("- channel: Email", fact.pk, "user")
    assert now.written_by.role == "reviewer"


def test_a_line_is_moved_shortened_and_removed(screen, tool):
    tool.create(INDEX, "# Notes\n- one\n- two\n- three\n")
    for name, number, fields in (
        ("budget_move_to_top", 4, {}),
        ("budget_shorten_line", 3, {"text": "- 1"}),
        ("budget_shorten_line", 4, {"text": ""}),
    ):
        assert screen.post(reverse(name, args=[tool.newest(INDEX).pk, number]), fields).status_code == 302
    assert tool.active() == {INDEX: "# Notes\n- three\n- 1\n"}


def test_a_section_moves_to_a_page_in_one_step_that_can_be_undone(screen, tool, reviewer):
    url = reverse("budget_move_section", args=[tool.create(INDEX, SECTIONS).pk, 3])
    fields = {"path": "old.md", "summary": "Earlier notes"}
    assert "Every line would load." in screen.post(url, {**fields, "preview": "meters"}).text
    assert tool.active() == {INDEX: SECTIONS}
    screen.post(url, fields)
    assert (
        tool.active()[INDEX]
        == "# Notes\n\n- [Old](old.md) — Earlier notes\n\n## Urgent\n- Never phone after six\n"
    )
    assert tool.active()["/memories/old.md"].endswith("## Old\n" + numbered_lines(210))
    assert not Owner.objects.get().over_budget
    with owner_transaction(reviewer, "ana", "undo") as change:
        undo_transitions(change, Transition.objects.latest("id").operation)
    assert tool.active() == {INDEX: SECTIONS}


def test_a_section_does_not_overwrite_a_page(screen, tool):
    tool.create("/memories/old.md", "mine")
    url = reverse("budget_move_section", args=[tool.create(INDEX, SECTIONS).pk, 3])
    assert 'value="/memories/old-2.md"' in screen.get(url).text
    assert screen.post(url, {"path": "old.md"}).status_code == 409
    assert screen.post(url, {"path": "../old.md"}).status_code == 422
    assert tool.active() == {INDEX: SECTIONS, "/memories/old.md": "mine"}


@pytest.mark.parametrize("name", ["budget_move_to_top", "budget_shorten_line", "budget_move_section"])
def test_a_fix_to_an_index_that_an_agent_has_since_changed_is_refused(screen, tool, name):
    seen = tool.create(INDEX, SECTIONS)
    latest = tool.replace(INDEX, "# Notes\n", "# Notes\nAdded\n")
    assert screen.post(reverse(name, args=[seen.pk, 3]), {"text": "x", "path": "x.md"}).status_code == 409
    assert tool.active() == {INDEX: latest.text}


def test_the_meters_follow_an_edit(small_budget, visit, check_page, tool, host):
    text = SECTIONS.replace(numbered_lines(210), numbered_lines(20))
    tool.create(INDEX, text)
    tool.create("/memories/orphan.md", "Nothing links here.")
    remember(host, "Préfère le français", subject="language")
    remember(host, "Has a dog", "email")
    page = visit("/budgets/", "reviewer")
    check_page(page, "budgets")
    page.get_by_role("link", name="ana", exact=True).click()
    page.get_by_text("Cut at line 10 of 27.").wait_for()
    check_page(page, "budget")
    page.get_by_role("link", name="Move to a page").first.click()
    page.get_by_text("Every line would load.").wait_for()
    page.get_by_label("Summary").fill("From spring")
    page.locator("#result .diff-added", has_text="From spring").wait_for()
    check_page(page, "budget-section")
    page.get_by_role("link", name="Cancel").click()
    page.get_by_role("link", name="Edit MEMORY.md").click()
    page.get_by_text("17 lines would not load.").wait_for()
    check_page(page, "budget-edit")
    page.get_by_label("Markdown").fill(numbered_lines(12))
    page.get_by_text("3 lines would not load.").wait_for()
    assert tool.active()[INDEX] == text
    page.get_by_role("button", name="Save").click()
    page.get_by_text("Cut at line 10 of 13.").wait_for()
    page.locator("#line-12").get_by_role("link", name="To top").click()
    page.locator(".diff-added", has_text="note 12").wait_for()
    check_page(page, "budget-to-top")
    page.get_by_role("button", name="Move").click()
    page.locator("#line-1", has_text="note 12").wait_for()
    assert tool.active()[INDEX] == "- note 12\n" + numbered_lines(11)
    page.locator("#line-13").get_by_role("button", name="Pin").click()
    page.locator("#line-1", has_text="le français").get_by_role("button", name="Unpin").click()
    page.locator("#line-13.lost", has_text="le français").wait_for()


def test_an_overflow_is_fixed_without_javascript(small_budget, visit, tool):
    index = tool.create(INDEX, numbered_lines(11))
    page = visit(reverse("budget", args=[index.owner_id]), "reviewer", javascript=False)
    page.locator("#line-7").get_by_role("link", name="Shorten").click()
    page.get_by_label("Line", exact=True).fill("")
    page.get_by_role("button", name="Update the preview").click()
    page.get_by_text("Every line would load.").wait_for()
    page.get_by_role("button", name="Save").click()
    page.get_by_text("10 of 10 lines load").wait_for()
    assert tool.active()[INDEX] == numbered_lines(11).replace("- note 7\n", "")


def test_shorten_changes_nothing_but_the_text_even_if_only_its_case(screen, host):
    soon = timezone.now() + timedelta(days=3)
    fact = remember(
        host, "mcdonald", subject="name", expires_at=soon, metadata={"a": 1}, evidence="Hi"
    ).memory
    remember(host, "Newer")
    claim = remember(host, "MacDonald", "email", subject="name").memory
    screen.post(reverse("budget_shorten_fact", args=[fact.pk]), {"text": "McDonald"})
    now = fact.owner.memories.get(status="active", subject="name")
    assert (now.text, now.expires_at, now.metadata, now.evidence) == ("McDonald", soon, {"a": 1}, "Hi")
    assert now.confirmed_at == fact.confirmed_at
    assert fact.owner.memories.get(status="claimed") == claim


def test_an_edit_of_the_index_file_keeps_its_other_fields(screen, host):
    soon = timezone.now() + timedelta(days=3)
    page = remember(host, "- one\n", path=INDEX, expires_at=soon, metadata={"a": 1}).memory
    screen.post(reverse("budget_shorten_line", args=[page.pk, 1]), {"text": "- One"})
    now = page.owner.memories.get(status="active")
    assert (now.text, now.expires_at, now.metadata) == ("- One\n", soon, {"a": 1})


def test_a_line_that_an_agent_has_shifted_is_offered_again_with_what_was_typed(screen, tool):
    seen = tool.create(INDEX, "- one\n- two\n")
    tool.replace(INDEX, "- one\n", "- zero\n- one\n")
    refused = screen.post(reverse("budget_shorten_line", args=[seen.pk, 2]), {"text": "- 2"})
    assert (refused.status_code, "- 2</textarea>" in refused.text) == (409, True)
    screen.post(refused.context["action"], {"text": "- 2"})
    assert tool.active()[INDEX] == "- zero\n- one\n- 2\n"


def test_205_facts_are_brought_under_budget_and_none_is_lost(screen, api, host):
    facts = [remember(host, f"Owns item{number}").memory for number in range(205)]
    url = reverse("budget_leave_out", args=[facts[0].owner_id])
    assert url in budget_screen(screen)
    offered = screen.get(url)
    assert offered.context["ticked"] == {fact.pk for fact in facts[:5]}
    assert "Every line would load." in offered.text
    done = screen.post(url, {"facts": [fact.pk for fact in facts[1:6]]}, follow=True)
    assert "5 facts left the index" in done.text
    index = api.get("/context", owner="ana").json()["index"]
    assert (index["lines_total"], index["truncated"], Owner.objects.get().over_budget) == (200, False, False)
    assert ("item0" in index["text"], "item3\n" in index["text"]) == (True, False)
    assert api.recalled("item3") == ["Owns item3"]
    screen.post(reverse("budget_put_back", args=[facts[3].pk]))
    assert Owner.objects.get().lines_total == 201


def test_leaving_out_a_fact_that_has_changed_does_nothing_and_keeps_the_ticks(screen, host):
    old, other = remember(host, "Tea", subject="drink").memory, remember(host, "Has a dog").memory
    remember(host, "Coffee", subject="drink")
    refused = screen.post(reverse("budget_leave_out", args=[old.owner_id]), {"facts": [old.pk, other.pk]})
    assert (refused.status_code, f'value="{other.pk}" checked' in refused.text) == (409, True)
    assert Owner.objects.get().lines_total == 2


def test_facts_are_left_out_and_put_back_in_a_browser(small_budget, visit, check_page, host):
    facts = [remember(host, f"Owns item {number}").memory for number in range(12)]
    page = visit(reverse("budget", args=[facts[0].owner_id]), "reviewer")
    page.get_by_role("link", name="Choose facts to leave out").click()
    page.get_by_label("Owns item 0").uncheck()
    page.get_by_text("1 line would not load.").wait_for()
    page.get_by_label("Owns item 5").check()
    page.get_by_text("Every line would load.").wait_for()
    check_page(page, "budget-leave-out")
    page.get_by_role("button", name="Leave out the ticked facts").click()
    page.get_by_text("10 of 10 lines load").wait_for()
    check_page(page, "budget-left-out")
    page.get_by_role("button", name="Put back").first.click()
    page.get_by_text("10 of 11 lines load").wait_for()
