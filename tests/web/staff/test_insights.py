import io
import json

import pytest
from django.urls import reverse
from playwright.sync_api import expect

from memadmin.access.actors import system_actor
from memadmin.agent import feedback, recall, transcripts
from memadmin.evaluation.saved import save_task, stamp_of
from memadmin.models import Playbook, Run, SavedTask
from memadmin.privacy.erasure.erase import erase_memories, erase_owner
from memadmin.privacy.erasure.plan import plan_erasure
from memadmin.privacy.export import export_owner
from memadmin.rules.playbooks import import_playbook
from memadmin.rules.queries import text_of
from memadmin.transfer.restore import restore_export
from tests.fixtures.cast import make_agent
from tests.fixtures.memories import remember
from tests.fixtures.privacy import approve, as_owner, propose
from tests.fixtures.screens import days_ago, press


def chats(actor, name, outcome):
    for number in range(20):
        remember(actor, "Keeps bees", owner=f"c{number}")
        recall.load_context(actor, f"c{number}", run=name)
        feedback.report(actor, f"c{number}", name, outcome)


@pytest.fixture
def bad_run(host):
    remember(host, "Lives in Rotterdam", subject="city")
    said = [
        ("user", "Hello"),
        ("user", "Where is my parcel going?"),
        ("assistant", "To Rotterdam."),
        ("user", "No!"),
    ]
    transcripts.append(host, "ana", "r1", [transcripts.Event(*message) for message in said])
    feedback.report(host, "ana", "r1", "bad")
    return Run.objects.get()


def test_an_empty_installation_claims_nothing(screen):
    page = screen.get("/insights/").text
    assert "Too little data" in page
    assert "This is not an experiment" in page
    assert "confidence interval:" not in page
    assert "0%" not in page


def test_a_difference_comes_with_its_interval_and_each_agent_has_its_own(screen, host):
    chats(host, "r1", "good")
    for number in range(20):
        feedback.report(host, f"new{number}", "r1", "bad")
    feedback.report(make_agent(name="<b>sales</b>"), "ana", "r1", "bad")
    page = screen.get("/insights/").text
    assert "reported good more often" in page
    assert "95% confidence interval: +77 to +100" in page
    assert "100% (20 of 20)" in page
    assert "<b>sales" not in page
    page = screen.get("/insights/", {"agent": "<b>sales</b>", "weeks": 52}).text
    assert "There is too little data to compare" in page
    assert "confidence interval:" not in page


@pytest.mark.parametrize("query", [{"agent": "nobody"}, {"weeks": "100000"}, {"weeks": "x"}])
def test_a_bad_address_is_refused(screen, query):
    assert screen.get("/insights/", query).status_code == 422


def test_a_change_that_did_harm_is_rolled_back_from_beside_its_outcomes(client, screen, admin_staff, host):
    import_playbook(days_ago(system_actor(), 5), "support", "- Be kind.\n")
    chats(days_ago(host, 2), "before", "good")
    proposal = propose(host, "- Be curt.", owner="c1", shared=True)
    approve(proposal)
    chats(host, "after", "bad")
    address = reverse("proposal", args=[proposal.pk])
    assert "Roll back" not in screen.get(address).text
    assert "\u2212100 points (\u2212100 to \u221276)" in screen.get("/insights/").text
    client.force_login(admin_staff)
    page = client.get(address)
    assert "95% confidence interval: \u2212100 to \u221276" in page.text
    press(client, page, "Roll back to version 1")
    assert text_of(Playbook.objects.get()) == "- Be kind.\n"
    assert "Roll back" not in client.get(address).text


def test_a_bad_run_is_saved_edited_and_deleted_as_a_task(screen, bad_run):
    address = reverse("saved_task", args=[bad_run.pk])
    assert address in screen.get(reverse("feedback", args=[bad_run.pk])).text
    assert "Where is my parcel going?</textarea>" in screen.get(address).text
    typed = {
        "question": "Card 4111 1111 1111 1111 <i>paid</i>. Where to?",
        "must_contain": "Delft\r\nby post",
    }
    page = screen.post(address, typed, follow=True).text
    task = SavedTask.objects.get()
    assert task.must_contain == "Delft\nby post"
    assert "4111" not in task.question
    assert "&lt;i&gt;paid" in page
    assert screen.post(address, typed | {"must_contain": "Gouda", "seen": stamp_of(task)}).status_code == 302
    seen = stamp_of(SavedTask.objects.get())
    deleted = press(screen, screen.get(address), "Delete the task")
    assert not SavedTask.objects.exists()
    assert "Someone has deleted this task" in screen.post(address, typed | {"seen": seen}).text
    screen.post(address, {field.name: field.value() for field in deleted.context["form"]})
    assert SavedTask.objects.values_list("question", "must_contain").get() == (task.question, "Gouda")


def test_a_refused_task_keeps_what_was_typed(screen, bad_run):
    address = reverse("saved_task", args=[bad_run.pk])
    page = screen.post(address, {"question": "Where to, then?"})
    assert page.status_code == 422
    assert "No answer could fail this task" in page.text
    save_task(system_actor(), bad_run.pk, question="A colleague's", must_contain="Delft")
    page = screen.post(address, {"question": "Where to, then?", "must_contain": "Gouda"})
    assert page.status_code == 409
    assert all(
        text in page.text for text in ("Where to, then?", "Gouda", "Delft", stamp_of(SavedTask.objects.get()))
    )
    assert SavedTask.objects.get().must_contain == "Delft"


def test_a_task_is_exported_restored_and_erased_with_its_owner(bad_run):
    save_task(system_actor(), bad_run.pk, question="Where to?", must_not_contain="Rotterdam")
    export = export_owner(system_actor(), "ana")
    assert [task["question"] for task in export["saved_tasks"]] == ["Where to?"]
    bad_run.owner.delete()
    restore_export(system_actor(), lambda: io.BytesIO(json.dumps(export).encode()))
    assert SavedTask.objects.get().must_not_contain == "Rotterdam"
    assert erase_owner(system_actor(), "ana").counts["saved_tasks"] == 1
    assert not SavedTask.objects.exists()


@pytest.mark.parametrize(
    ("check", "left"), [("Delft | rotterdam", 0), ("Lives in Rotterdam now", 0), ("Delft\nin", 1)]
)
def test_erasing_a_memory_erases_a_task_that_checks_for_a_part_of_it(bad_run, check, left):
    save_task(system_actor(), bad_run.pk, question="Where to?", must_not_contain=check)
    fact = bad_run.owner.memories.get()
    assert plan_erasure(system_actor(), fact.owner, [fact]).counts()["saved_tasks"] == 1 - left
    erase_memories(system_actor(), "ana", [fact.pk])
    assert SavedTask.objects.count() == left


def test_only_staff_export_the_tasks_of_a_customer_with_internal_notes(bad_run, host):
    remember(host, "Would take a discount", internal=True)
    save_task(system_actor(), bad_run.pk, question="Any offers?", must_not_contain="discount")
    assert export_owner(as_owner(), None)["saved_tasks"] == []
    assert len(export_owner(system_actor(), "ana")["saved_tasks"]) == 1


def test_the_screens_are_accessible_in_both_themes_and_fit_a_phone(visit, check_page, host, bad_run):
    chats(days_ago(host, 7), "first", "good")
    for number in range(20):
        feedback.report(host, f"new{number}", "r1", ("good", "bad")[number % 2])
    page = visit("/insights/", "reviewer")
    page.get_by_text("The numbers, by week").first.click()
    expect(page.get_by_role("cell", name="100% (20 of 20)").first).to_be_visible()
    check_page(page, "insights")
    page.get_by_label("Agent", exact=True).select_option("support")
    expect(page.get_by_role("heading", name="By agent")).to_have_count(0)
    check_page(visit(reverse("saved_task", args=[bad_run.pk]), "reviewer"), "saved-task")
