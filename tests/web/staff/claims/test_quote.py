"""A claim's evidence is shown where it was said."""

import pytest

from memadmin.conversations.operations import submit
from memadmin.review.memories.quotes import turns_around_quote
from tests.fixtures.conversations import assistant, tool_use, user
from tests.fixtures.memories import remember

QUOTE = "I'm allergic to sesame"


@pytest.fixture
def chat(agent):
    messages = [
        {"role": "system", "content": "Be brief."},
        assistant("Hello! What would you like for lunch?"),
        user(f"Something light. {QUOTE}, so no <b>tahini</b>."),
        assistant(f'You said "{QUOTE}", so I will look for a box without it.'),
        *tool_use("crm", "A long record. " * 40 + "Member since 2019."),
    ]
    submit(agent, "ana", messages, run="chat")


def claim(agent, evidence, source="agent"):
    return remember(agent, "Is allergic to sesame", source, evidence=evidence, run="chat").memory


def test_the_customers_turn_is_chosen_over_an_echo(chat, agent, reviewer):
    turns = turns_around_quote(reviewer, claim(agent, QUOTE))
    assert [(turn.event.role, turn.quote) for turn in turns] == [
        ("assistant", ""),
        ("user", QUOTE),
        ("assistant", ""),
    ]


def test_long_tool_output_is_cut_around_the_quote(chat, agent, reviewer):
    turn = turns_around_quote(reviewer, claim(agent, "Member since 2019", "tool"))[-1]
    assert (turn.is_outside, turn.before[0], len(turn.before), turn.after) == (True, "…", 241, ".")


@pytest.mark.parametrize("evidence", ["Be brief.", "allergic to ses", "Never said"])
def test_words_that_nobody_said_have_no_place(chat, agent, reviewer, evidence):
    assert turns_around_quote(reviewer, claim(agent, evidence)) == []


def test_the_screen_marks_the_quote_and_links_to_its_place(chat, agent, visit, check_page):
    page = visit(f"/claims/{claim(agent, QUOTE).pk}/", "reviewer")
    assert page.locator(".quoted mark").inner_text() == QUOTE
    assert "<b>tahini</b>" in page.locator(".quoted").inner_text()
    check_page(page, "claim-quote")
    page.get_by_role("link", name="Read the whole conversation").click()
    assert QUOTE in page.locator("li:target").inner_text()
