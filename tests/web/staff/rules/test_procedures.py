import io
import zipfile
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from django.utils import timezone
from playwright.sync_api import expect

from memadmin.agent import feedback, procedures
from memadmin.models import Agent, Playbook, PlaybookVersion, Proposal
from memadmin.rules.queries import text_of
from tests.fixtures.memories import remember
from tests.fixtures.portal import hidden_fields
from tests.fixtures.review import adopt, proposed, seen_of, start_playbook, start_procedure

HOSTILE = "<img src=x onerror=alert(1)>"
SKILL = f"---\nname: refunds\ndescription: {HOSTILE}\nlicense: MIT\n---\n\nPay.\n"


@pytest.fixture
def desk(client, admin_staff):
    client.force_login(admin_staff)
    start_playbook("## Tone\n- Be kind.\n## Refunds\n- Pay.\n")
    return client


def waiting():
    return Proposal.objects.get(status="pending")


def approve_waiting(desk):
    return desk.post(
        reverse("proposal_approve", args=[waiting().pk]), {"seen": seen_of(waiting())}, follow=True
    )


def upload(desk, content):
    file = SimpleUploadedFile("skills.zip", content)
    return desk.post(reverse("procedures_import"), {"agent": Agent.objects.get().pk, "file": file})


def test_an_import_is_previewed_proposed_edited_and_exported(desk, admin):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as zipped:
        zipped.writestr("refunds/SKILL.md", SKILL)
        zipped.writestr("refunds/scripts/pay.py", "print()")
    preview = upload(desk, archive.getvalue())
    assert ("Left out: scripts/pay.py." in preview.text, HOSTILE in preview.text) == (True, False)
    assert not Proposal.objects.exists()
    form = hidden_fields(preview)
    assert (
        "1 procedure is proposed" in desk.post(reverse("procedures_import_confirm"), form, follow=True).text
    )
    again = desk.post(reverse("procedures_import_confirm"), form)
    assert (again.status_code, "Already waiting" in again.text) == (409, True)

    procedure = adopt(admin, waiting()).playbook
    edit = {"base": 1, "description": HOSTILE, "body": "Repay.\r\n", "reason": "Clearer."}
    desk.post(reverse("playbook_edit", args=[procedure.pk]), edit)
    adopt(admin, waiting())
    exported = desk.get(reverse("procedures_export"), {"agent": "support"})
    with zipfile.ZipFile(io.BytesIO(exported.getvalue())) as zipped:
        assert zipped.read("refunds/SKILL.md").decode() == SKILL.replace("Pay", "Repay")
    for url in ("/rules/procedures/", "/rules/decided/", "/budgets/", f"/playbooks/{procedure.pk}/"):
        page = desk.get(url)
        assert (page.status_code, HOSTILE in page.text) == (200, False)
    assert "refunds" not in desk.get("/rules/playbooks/").text


def test_an_empty_installation_says_where_an_agent_comes_from(client, admin_staff):
    client.force_login(admin_staff)
    assert "There is no agent yet" in client.get(reverse("procedures_import")).text


def test_the_approval_of_a_move_names_the_procedure(desk):
    typed = {"base": 1, "first": 3, "last": 4, "name": "refunds", "description": "When.", "reason": "Room."}
    desk.post(reverse("playbook_move", args=[Playbook.objects.get().pk]), typed)
    assert "The section is now the procedure refunds." in approve_waiting(desk).text


def test_a_damaged_archive_is_refused_on_the_form(desk):
    response = upload(desk, b"PK\x03\x04 cut short")
    assert (response.status_code, "damaged" in response.text) == (422, True)


def test_a_name_that_is_taken_keeps_what_was_typed(desk):
    start_procedure("refunds")
    typed = {"name": "refunds", "description": "When.", "body": "My steps.", "reason": "New."}
    response = desk.post(reverse("procedure_write"), {"agent": Agent.objects.get().pk, **typed})
    assert response.status_code == 422
    assert all(words in response.text for words in ("already a procedure", "My steps.</textarea>"))


def test_a_procedure_is_removed_by_a_proposal(desk):
    procedure = start_procedure("refunds")
    desk.post(reverse("playbook_edit", args=[procedure.pk]), {"base": 1, "reason": "Old.", "remove": "yes"})
    assert "Remove the procedure refunds" in desk.get("/rules/").text
    assert "The procedure is removed." in approve_waiting(desk).text
    assert "No procedures yet" in desk.get("/rules/procedures/").text
    assert "was removed" in desk.get(reverse("playbook", args=[procedure.pk])).text


def test_the_list_shows_warnings_and_how_the_run_went(desk, agent):
    remember(agent, "Likes tea")
    proposed(
        agent, owner="ana", run="r1", procedure="tea", description="For tea.", body="See https://a.example/b"
    )
    page = reverse("proposal", args=[waiting().pk])
    assert "Not reported good or bad" in desk.get(page).text
    assert "Holds a link" in desk.get("/rules/").text
    for outcome in ("good", "bad"):
        feedback.report(agent, "ana", "r1", outcome)
        assert f"Its run was reported {outcome}" in desk.get("/rules/").text
        assert "Not reported" not in desk.get(page).text


def test_a_run_and_the_procedure_show_each_other(desk, agent):
    remember(agent, "Likes tea")
    procedure = start_procedure("refunds")
    start_procedure("other")
    for run, outcome in (("r1", "good"), ("r2", "good"), ("r3", "bad")):
        procedures.get_procedure(agent, "ana", "refunds", run=run)
        reported = feedback.report(agent, "ana", run, outcome)
    procedures.get_procedure(agent, "ana", "refunds", run="r3")
    assert "2 of 3" in desk.get("/rules/procedures/").text
    assert "4 uses · 2 good, 1 bad" in desk.get(reverse("playbook", args=[procedure.pk])).text
    run_page = desk.get(reported["review_url"].removesuffix("feedback/")).text
    assert ("Procedure: refunds" in run_page, "Procedure: other" in run_page) == (True, False)


def test_the_budget_screens_count_what_the_context_lists(desk, api):
    owner = api.stored("Likes tea")["owner"]
    for number in range(26):
        start_procedure(f"p{number}", "x" * 1000)
    listed = len(api.get("/context", owner=owner).json()["procedures"])
    assert f"{listed} of 26 are listed" in desk.get("/budgets/").text
    assert desk.get("/rules/procedures/").text.count("found only by a search") == 26 - listed > 0


@pytest.mark.django_db(transaction=True)
def test_an_admin_moves_a_section_and_takes_it_back_on_accessible_screens(visit, check_page, admin):
    text = "## Tone\n- Be kind.\n## Refunds\n- Pay.\n"
    start_playbook(text)
    playbook = Playbook.objects.get()
    page = visit(f"/playbooks/{playbook.pk}/move/", "admin")
    check_page(page, "move")
    page.get_by_role("link", name="Move 2 lines").last.click()
    page.get_by_label("When to use it").fill("For a refund.")
    page.get_by_role("button", name="Propose the move").click()
    expect(page.get_by_role("heading", name="Proposed move")).to_be_visible()
    check_page(page, "proposed-move")
    page.get_by_role("button", name="Approve", exact=True).click()
    expect(page.get_by_text("No proposals are waiting")).to_be_visible()

    PlaybookVersion.objects.of_procedures().update(
        finding="unused", created_at=timezone.now() - timedelta(40)
    )
    page.goto("/rules/procedures/")
    check_page(page, "procedures")
    page.get_by_role("link", name="refunds").click()
    page.get_by_role("button", name="Roll back to empty").click()
    expect(page.get_by_text("puts the section back there")).to_be_visible()
    page.get_by_role("button", name="Roll back to empty").click()
    expect(page.get_by_text("This procedure was removed")).to_be_visible()
    playbook.refresh_from_db()
    assert text_of(playbook) == text
