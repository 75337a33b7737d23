import html
import re

import pytest
from django.test import Client

from memadmin.models import Memory, Owner, Reservation
from memadmin.review.claims.assignment import hand_over
from memadmin.review.claims.card import MOST_LINES
from memadmin.review.claims.today import set_capacity
from tests.fixtures.cards import believed, claimed, send_card
from tests.fixtures.conflicts import ask, fresh
from tests.fixtures.memories import remember
from tests.fixtures.review import queries
from tests.fixtures.screens import press

START = "/claims/cards/next/"


def signed_in(staff):
    client = Client()
    client.force_login(staff)
    return client


def at(page):
    return page.request["PATH_INFO"]


def card_url(name):
    return f"/claims/cards/{Owner.objects.get(external_id=name).pk}/"


def beliefs(page):
    return page.text.partition('id="beliefs"')[2].partition("<h3")[0]


def test_a_card_leads_to_the_next_and_undo_leads_back(screen, agent):
    claimed(agent, "Lives in Porto", 5, subject="city")
    claimed(agent, "Likes <b>jazz", 1, "email")
    claimed(agent, "Has a dog", owner="bo")
    page = screen.get(START, follow=True)
    assert "Likes &lt;b&gt;jazz" in page.text
    assert ("Lives in Porto" in beliefs(page), "jazz" in beliefs(page)) == (True, False)
    assert "jazz" in page.text.partition("And see as an unconfirmed claim")[2]
    page = send_card(screen, page)
    assert (at(page), "Approved 1 claim. 1 line still waits." in page.text) == (card_url("bo"), True)
    assert (at(press(screen, page, "Undo")), believed()) == (card_url("ana"), set())


def test_without_javascript_a_flip_is_shown_before_it_is_applied(screen, agent):
    claimed(agent, "Has a dog", 1)
    claimed(agent, "Likes jazz", 0, "email")
    page = send_card(screen, screen.get(START, follow=True), line_1="reject", line_2="approve")
    assert (believed(), "Likes jazz" in beliefs(page), "dog" in beliefs(page)) == (set(), True, False)
    page = send_card(screen, page)
    assert (at(page), believed()) == ("/claims/today/", {"Likes jazz"})
    assert "Approved 1 claim. Rejected 1 claim." in page.text


def test_a_form_cannot_pass_off_a_risky_line_s_approval_as_the_suggestion(screen, agent):
    claim = claimed(agent, "Likes jazz", 0, "email")
    page = send_card(screen, screen.get(START, follow=True), "preview", line_1="approve")
    form = {
        "line": f"{claim.pk}:approve:approve",
        "seen": re.search(r'name="seen" value="(\w+)"', page.text)[1],
    }
    assert (screen.post(card_url("ana") + "decide/", form).status_code, believed()) == (409, set())


def test_a_changed_card_is_shown_again_with_its_flips_and_the_new_line(screen, agent):
    claimed(agent, "Lives in Lisbon", 1, subject="city")
    claimed(agent, "Has a dog")
    page = send_card(screen, screen.get(START, follow=True), "preview", line_2="reject")
    claimed(agent, "Lives in Porto", 5, subject="city")
    refused = send_card(screen, page)
    assert (refused.status_code, "Lives in Porto" in refused.text, believed()) == (409, True, set())
    send_card(screen, refused)
    assert believed() == {"Lives in Lisbon"}


@pytest.mark.parametrize("line", ["", "x:y:z", "{pk}:approve:maybe", "{pk}:approve:older"])
def test_a_bad_line_is_refused(screen, agent, line):
    form = {"line": line.format(pk=claimed(agent, "Has a dog").pk)}
    assert screen.post(card_url("ana") + "decide/", form).status_code == 422


def test_lines_that_are_left_do_not_hide_the_rest_of_a_long_card(screen, agent):
    for number in range(MOST_LINES + 1):
        claimed(
            agent,
            f"Order {number} arrived",
            28 - number,
            "web" if number % MOST_LINES else "agent",
            mode="add",
        )
    page = send_card(screen, screen.get(START, follow=True))
    assert page.text.count("data-line") == 1
    send_card(screen, page)
    assert len(believed()) == 2


def test_colleagues_get_different_cards_and_an_auditor_no_buttons(screen, agent, admin_staff, auditor_staff):
    claimed(agent, "Has a dog")
    claimed(agent, "Likes jazz", owner="bo")
    colleague = signed_in(admin_staff)
    assert [client.get(START).url for client in (screen, colleague)] == [card_url("ana"), card_url("bo")]
    assert "Remy Reviewer has this open" in colleague.get(card_url("ana")).text
    page = signed_in(auditor_staff).get(START, follow=True)
    assert ("Has a dog" in beliefs(page), "/decide/" in page.text) == (True, False)


def test_a_draft_is_decided_on_its_own_screen_which_leads_on_to_the_next_card(screen, agent):
    draft = remember(agent, "# Notes", "agent", path="/memories/a.md").memory
    claimed(agent, "Has a dog")
    assert f"/claims/{draft.pk}/" in screen.get(card_url("ana")).text
    assert screen.get(START).url == f"/claims/{draft.pk}/?walk=1"
    assert at(screen.get(f"/claims/next/?walk=1&after={draft.pk}", follow=True)) == card_url("ana")


def test_a_group_has_a_preview_one_decision_and_one_undo(screen, agent):
    claims = [
        claimed(agent, f"Won prize {name}", 0, "email", sender="win@x.example", owner=name) for name in "abc"
    ]
    assert "3 claims from win@x.example" in screen.get("/claims/today/").text
    page = screen.get(START, follow=True)
    assert all(claim.text in page.text for claim in claims)
    late = claimed(agent, "Won prize d", 0, "email", sender="win@x.example", owner="d")
    form = {
        "claim": re.findall(r'name="claim" value="([^"]+)"', page.text),
        "decision": "reject",
        "group": "1",
    }
    page = screen.post("/claims/bulk/", form, follow=True)
    assert [fresh(claim).status for claim in (*claims, late)] == [*["rejected"] * 3, "claimed"]
    assert "wrote about 4 customers" in press(screen, page, "Undo").text
    assert Memory.objects.filter(queued=True).count() == 4


def test_today_appears_once_an_admin_sets_a_capacity(screen, agent, admin_staff):
    claimed(agent, "Has a dog")
    claimed(agent, "Likes jazz", owner="bo")
    assert not re.search("Today|capacity", screen.get("/claims/today/").text.partition("<body")[2])
    admin = signed_in(admin_staff)
    refused = admin.post("/claims/today/capacity/", {"capacity": "lots"})
    assert (refused.status_code, 'value="lots"' in refused.text) == (422, True)
    page = admin.post("/claims/today/capacity/", {"capacity": "1"}, follow=True)
    assert ("Has a dog" in page.text, "Likes jazz" in page.text) == (True, False)
    assert "Today’s decisions are made" in send_card(screen, screen.get(START, follow=True)).text
    assert "Likes jazz" in screen.get("/claims/").text


def test_queries_do_not_grow_with_the_queue(screen, host, admin):
    set_capacity(admin, 100)
    claimed(host, "Has a dog")
    ask(host)
    paths = ["/claims/today/", card_url("ana")]
    counts = []
    for number in range(12):
        claimed(host, f"Fact {number}", owner=f"o{number}")
        ask(host, owner=f"q{number}")
        if number in (3, 11):
            counts.append([queries(screen, path) for path in paths])
    assert counts[0] == counts[1]


def test_a_group_that_cannot_be_approved_whole_is_walked_a_card_at_a_time(screen, agent):
    for name, source in zip("abc", ("email", "web", "email"), strict=True):
        claimed(agent, "Refunds go to the bank account", 0, source, owner=name)
    page = screen.get(START, follow=True)
    assert ('value="approve"' in page.text, "web<" in page.text, "email<" in page.text) == (False, True, True)
    page = screen.get(html.unescape(re.search(r'href="([^"]+alike=[^"]+)"', page.text)[1]))
    for name, choice in zip("abc", ("approve", "reject", "approve"), strict=True):
        assert at(page) == card_url(name)
        page = send_card(screen, send_card(screen, page, "preview", line_1=choice))
    assert (at(page), [len(believed(name)) for name in "abc"]) == ("/claims/today/", [1, 0, 1])


@pytest.mark.parametrize("by_rule", [False, True])
def test_today_says_that_a_claim_was_handed_to_you(screen, agent, admin, reviewer, by_rule):
    hand_over(admin, claimed(agent, "Has a dog").pk, reviewer.staff_id)
    Reservation.objects.update(by_rule=by_rule)
    row = screen.get("/claims/today/").text.partition("data-item")[2]
    assert ("Handed to you" in row, "With Remy" in row) == (True, False)


def test_a_line_says_which_later_one_replaces_it(screen, agent):
    for days, text in enumerate(("Lives in Lisbon", "Has a dog", "Lives in Porto")):
        claimed(agent, text, days, mode="auto")
    lines = screen.get(START, follow=True).text.split("data-line")[1:]
    assert ["Line 3 then replaces it" in line for line in lines] == [True, False, False]
