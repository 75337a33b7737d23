import re
from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from memadmin.access.actors import acting_at
from memadmin.core.judge import Reason
from memadmin.models import Memory
from memadmin.store import lifecycle
from tests.fixtures.cast import make_staff
from tests.fixtures.conflicts import ALLERGY, PARAPHRASE, UNSURE, ask, fold, form_for, fresh, mark
from tests.fixtures.memories import remember, statuses, take_step
from tests.fixtures.review import queries
from tests.fixtures.screens import press


def signed_in(staff):
    client = Client()
    client.force_login(staff)
    return client


def test_questions_stay_out_of_the_way_until_there_is_one(screen, host):
    owner = remember(host, "Likes tea").memory.owner
    pages = ["/", f"/owners/{owner.pk}/"]
    assert not any("/questions/" in screen.get(page).text for page in pages)
    older, newer = ask(host)
    assert "Questions waiting" in screen.get("/").text
    assert "Possibly outdated" in (own := screen.get(pages[1]).text)
    assert f"/questions/?owner={owner.pk}" in own
    for fact in (older, newer):
        assert "Older only" in screen.get(f"/memories/{fact.pk}/").text


def test_a_question_shows_both_facts_as_text_with_their_dates_sources_and_the_verdict(screen, host):
    ask(host, "Lives in <b>Leeds</b>")
    page = screen.get("/questions/").text
    shown = ("Lives in &lt;b&gt;Leeds", "Has a flat in Bath", "chat-1", "chat-2", UNSURE.reason.label)
    assert all(words in page for words in (*shown, UNSURE.level.label.lower()))
    assert len(re.findall(r"Observed \d+ \w+ \d{4}", page)) == 2


@pytest.mark.parametrize(
    ("label", "message", "left"),
    [
        ("Keep both", "Kept both facts.", ["active", "active"]),
        ("Newer only", "It has replaced the older.", ["superseded", "active"]),
        ("Older only", "Kept the older fact.", ["active", "retracted"]),
    ],
)
def test_an_answer_says_what_it_did_and_can_be_undone(screen, host, label, message, left):
    first, _ = ask(host)
    page = press(screen, screen.get("/questions/"), label)
    assert (message in page.text, [status for _, status in statuses()]) == (True, left)
    assert "Lives in Leeds" in press(screen, page, "Undo").text
    assert fresh(first).outdated_by_id


def test_an_answer_is_among_my_decisions(screen, host):
    ask(host)
    press(screen, screen.get("/questions/"), "Newer only")
    assert "Kept the newer fact" in screen.get("/decisions/").text


def test_an_answer_on_a_memory_s_page_returns_there(screen, host):
    _, newer = ask(host)
    page = press(screen, screen.get(f"/memories/{newer.pk}/"), "Newer only")
    assert (page.request["PATH_INFO"], "Take back the replacement" in page.text) == (
        f"/memories/{newer.pk}/",
        True,
    )


def test_one_customer_s_questions_can_be_worked_through_alone(screen, host):
    ask(host)
    older, _ = ask(host, owner="ben")
    page = press(screen, screen.get(f"/questions/?owner={older.owner_id}"), "Keep both")
    assert "No questions are waiting" in page.text
    assert Memory.objects.outdated().get().owner.external_id == "ana"


def test_the_second_of_two_answers_is_refused(screen, host):
    ask(host)
    colleague = signed_in(make_staff("reviewer", "Cole League"))
    stale = colleague.get("/questions/")
    press(screen, screen.get("/questions/"), "Newer only")
    refused = press(colleague, stale, "Older only")
    assert (refused.status_code, "has been answered" in refused.text) == (409, True)
    assert [status for _, status in statuses()] == ["superseded", "active"]


def test_a_changed_question_is_shown_afresh(screen, host, reviewer):
    _, newer = ask(host)
    page = screen.get("/questions/")
    take_step(reviewer, lifecycle.set_pinned, newer, True)
    refused = press(screen, page, "Older only")
    assert (refused.status_code, "although it is pinned" in refused.text) == (409, True)
    assert "Kept the older fact" in press(screen, refused, "Older only").text


def test_an_unknown_answer_is_refused(screen, host):
    older, _ = ask(host)
    response = screen.post(f"/questions/{older.pk}/answer/", form_for(older, "both") | {"answer": "neither"})
    assert (response.status_code, "both, newer or older" in response.text) == (422, True)


@pytest.mark.parametrize("expiring", [0, 1])
def test_a_question_goes_when_one_fact_expires_by_the_clock(screen, host, expiring):
    before = acting_at(host, timezone.now() - timedelta(days=3))
    ends = {expiring: before.now() + timedelta(days=1)}
    mark(before, *(remember(before, f"Fact {n}", expires_at=ends.get(n)).memory for n in (0, 1)))
    assert "No questions are waiting" in screen.get("/questions/").text
    assert "/questions/" not in screen.get("/").text
    assert "may be outdated by" not in screen.get(f"/owners/{Memory.objects.first().owner_id}/").text


def test_an_auditor_reads_but_gets_no_buttons(auditor_staff, host):
    ask(host)
    page = signed_in(auditor_staff).get("/questions/").text
    assert "Has a flat in Bath" in page
    assert "/answer/" not in page


def test_queries_do_not_grow_with_the_questions(screen, host):
    older, newer = ask(host)
    paths = ["/questions/", f"/memories/{newer.pk}/", f"/owners/{older.owner_id}/"]
    few = [queries(screen, path) for path in paths]
    for number in range(6):
        ask(host, owner=f"owner-{number}")
        earlier = remember(host, f"Fact {number}", observed_at=timezone.now() - timedelta(days=1)).memory
        mark(host, earlier, newer)
    assert [queries(screen, path) for path in paths] == few


def test_a_replacement_shows_its_reason_on_both_pages_and_is_taken_back_with_undo(screen, host):
    texts = "Lives in Leeds", "Moved to Bristol, now lives in Bristol"
    old, new = (remember(host, text, mode="auto").memory for text in texts)
    pages = [screen.get(f"/memories/{row.pk}/") for row in (old, new)]
    assert all(Reason(fresh(old).judge_reason).label in page.text for page in pages)
    page = press(screen, pages[1], "Take back the replacement")
    assert (statuses(), "Both are active" in page.text) == ([(text, "active") for text in texts], True)
    assert press(screen, pages[0], "Take back the replacement").status_code == 409
    press(screen, page, "Undo")
    assert fresh(old).status == "superseded"


def test_a_marked_fact_that_a_person_corrects_does_not_name_the_judge(screen, host):
    older, _ = ask(host)
    remember(host, "Lives in York", supersedes=older.pk)
    assert UNSURE.reason.label not in screen.get(f"/memories/{older.pk}/").text


def test_a_folded_wording_shows_its_reason_and_an_untrusted_one_becomes_a_claim(screen, host):
    fact, repeat = fold(host, "email")
    page = screen.get(f"/memories/{fact.pk}/")
    assert all(
        words in page.text for words in (PARAPHRASE, Reason(repeat.judge_reason).label, "will be a claim")
    )
    page = press(screen, page, "Not a repeat")
    assert (statuses(), "Stored as a claim" in page.text) == (
        [(ALLERGY, "active"), (PARAPHRASE, "claimed")],
        True,
    )
    assert "Not a repeat" in press(screen, page, "Undo").text
