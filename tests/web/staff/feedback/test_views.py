import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from memadmin.access.actors import system_actor
from memadmin.agent.feedback import report
from memadmin.models import Feedback, FeedbackComment, Run
from memadmin.privacy.erasure.erase import erase_memories
from memadmin.review.feedback.decide import retract_culprit
from memadmin.review.memories.edit import MemoryInput, correct_memory
from memadmin.upkeep.runner import run_upkeep
from tests.fixtures.feedback import bad_run, chat
from tests.fixtures.memories import remember, statuses
from tests.fixtures.merging import merge
from tests.fixtures.screens import days_ago, press
from tests.fixtures.triage import say


def url(run):
    return f"/runs/{run.pk}/feedback/"


def test_retracting_lists_the_other_runs_and_marks_the_memory(host, screen):
    fact = remember(host, "Keeps bees").memory
    chat(host, run="earlier-chat")
    report(host, "ana", "earlier-chat", "good")
    run = bad_run(host, "I have no <b>bees</b>", "Hello", "How are the bees?")
    page = screen.get(url(run))
    assert "I have no &lt;b&gt;bees" in page.text
    assert "How are the bees?" in page.text
    assert "earlier-chat" not in page.text
    page = screen.post(f"{url(run)}blame/{fact.pk}/", {"fix": "retract"}, follow=True)
    assert "earlier-chat" in page.text
    memory = screen.get(f"/memories/{fact.pk}/").text
    assert "1 good, 1 bad" in memory
    assert "the cause of a bad run" in memory
    assert "ana" in screen.get("/feedback/?show=decided").text
    press(screen, page, "Undo the decision")
    assert (statuses(), Feedback.objects.waiting().count()) == ([("Keeps bees", "active")], 1)


def test_a_correction_that_comes_too_late_keeps_its_text(host, admin, screen):
    fact = remember(host, "Lives in Lisbon", subject="city").memory
    run = bad_run(host)
    correct_memory(admin, fact.pk, MemoryInput(text="Lives in Faro"))
    page = screen.post(f"{url(run)}blame/{fact.pk}/", {"fix": "correct", "text": "Lives in Porto"})
    assert page.status_code == 409
    assert "Lives in Porto" in page.text
    assert "Lives in Faro" in page.text


def test_staff_flag_a_run_from_its_page_and_add_a_note(host, screen):
    chat(host, "Hello")
    run = Run.objects.get()
    assert "Add the note" in press(screen, screen.get(f"/runs/{run.pk}/"), "Flag as a bad run").text
    refused = screen.post(f"{url(run)}flag/", {"note": "x" * 8_001})
    assert (refused.status_code, "x" * 8_001 in refused.text) == (422, True)
    screen.post(f"{url(run)}flag/", {"note": "It read out the password: hunter2x9!"})
    assert "hunter2x9" not in FeedbackComment.objects.get().text
    assert "What went wrong?" in screen.get(f"/runs/{run.pk}/").text
    assert "Bad run" in screen.get(f"/owners/{run.owner_id}/runs/").text


def test_today_takes_turns_between_bad_runs_and_claims(host, screen):
    first, second = bad_run(host, "Too slow", run="r1"), bad_run(host, "Too rude", run="r2")
    claim = remember(host, "Keeps bees", "agent", owner="ben").memory
    assert "Too rude" in screen.get("/claims/today/").text
    start = reverse("card_next")
    page = screen.get(start, follow=True)
    assert page.request["PATH_INFO"] == url(second)
    page = press(screen, page, "Memory was not the cause")
    assert str(claim.owner_id) in page.request["PATH_INFO"]
    assert screen.get(f"{start}?after={claim.owner_id}", follow=True).request["PATH_INFO"] == url(first)


def test_past_retention_the_page_says_what_is_gone(host, screen):
    remember(days_ago(host, 200), "Keeps bees")
    run = bad_run(days_ago(host, 200), "No bees")
    chat(days_ago(host, 200), run="unreported")
    run_upkeep(system_actor())
    page = screen.get(url(run)).text
    assert ("passed its retention" in page, "No bees" in page) == (True, False)
    assert "passed its retention" in report(host, "ana", "unreported", "bad")["notices"][0]
    assert dict(Feedback.objects.values_list("run__name", "with_memory")) == {"r9": True, "unreported": None}


def test_a_purged_memory_is_counted(host, admin, screen):
    fact = remember(days_ago(host, 120), "Keeps goats").memory
    run = bad_run(days_ago(host, 110))
    retract_culprit(days_ago(admin, 100), run.pk, fact.pk)
    run_upkeep(system_actor())
    assert "1 memory that is no longer kept" in screen.get(url(run)).text


def test_a_triage_rules_pages_show_its_culprits(agent, admin, admin_staff, client, balanced):
    fact = say(agent, "Likes tea")
    retract_culprit(admin, bad_run(agent).pk, fact.pk)
    client.force_login(admin_staff)
    assert "1 caused a bad run" in client.get("/settings/triage/").text
    assert "Likes tea" in client.get(reverse("triage_rule", args=["low-risk-facts"])).text
    assert "Bad runs caused" in client.get(f"/sources/run/{fact.run_id}/").text


@pytest.mark.parametrize("page", [url, lambda run: "/feedback/", lambda run: "/claims/today/"])
def test_more_rows_take_no_more_queries(host, screen, page):
    def queries(count):
        for number in range(count):
            remember(host, f"Owns bike {count}-{number}")
            run = bad_run(host, "Wrong bike", "Hello", run=f"r{count}-{number}")
        screen.get(page(run))
        with CaptureQueriesContext(connection) as captured:
            assert screen.get(page(run)).status_code == 200
        return len(captured)

    assert queries(2) == queries(10)


def test_two_reviewers_are_led_to_different_runs(host, screen, admin_staff):
    first, second, third = (bad_run(host, run=name) for name in ("r1", "r2", "r3"))
    colleague, start = Client(), reverse("card_next")
    colleague.force_login(admin_staff)
    assert url(third) in screen.get(start).url
    assert url(second) in colleague.get(start).url
    assert screen.get(f"/feedback/?past={third.pk}").url == url(first)
    assert "has this open" in screen.get(url(second)).text
    assert "has this open" not in colleague.get(url(third)).text
    Feedback.objects.update(reserved_until=host.now())
    assert url(third) in screen.get(start).url


def test_my_decisions_has_each_once_and_undoes_those_that_changed_nothing(host, screen):
    bees, goats = (remember(host, text).memory for text in ("Keeps bees", "Keeps goats"))
    fixed, blamed, closed = (bad_run(host, run=name) for name in ("r1", "r2", "r3"))
    screen.post(f"{url(fixed)}blame/{bees.pk}/", {"fix": "retract"})
    screen.post(f"{url(blamed)}blame/{goats.pk}/", {"fix": "none"})
    screen.post(reverse("feedback_close", args=[closed.pk]), {"cause": "other"})
    listed = screen.get(reverse("decisions")).context["decisions"]
    assert [(each.run, each.example) for each in listed] == [(closed, None), (blamed, goats), (None, bees)]
    undo = reverse("feedback_undo", args=[closed.pk, listed[0].operation])
    assert undo in screen.get(reverse("decisions")).text
    screen.post(undo)
    assert len(screen.get(reverse("decisions")).context["decisions"]) == 2


def test_the_page_says_that_something_was_erased(host, admin, screen):
    fact, run = remember(host, "Keeps bees").memory, bad_run(host, "It said: keeps bees")
    assert "since been erased" not in screen.get(url(run)).text
    erase_memories(admin, "ana", [fact.pk])
    page = screen.get(url(run)).text
    assert ("since been erased" in page, "bees" in page) == (True, False)


def test_a_conversation_that_began_under_a_merged_id_is_linked(host, screen):
    chat(host, "Hello", owner="visitor")
    earlier = Run.objects.get()
    run = bad_run(host)
    merge("visitor", "ana")
    assert url(earlier) in screen.get(url(run)).text
    assert url(run) in screen.get(url(earlier)).text


def test_the_last_bad_run_leads_to_the_list(host, screen):
    page = press(screen, screen.get(url(bad_run(host))), "Memory was not the cause")
    assert "No bad run is waiting" in page.text
