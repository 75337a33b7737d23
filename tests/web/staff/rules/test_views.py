import pytest
from django.urls import reverse
from playwright.sync_api import expect

from memadmin.models import Playbook, Proposal
from memadmin.rules.queries import text_of
from tests.fixtures.cast import make_agent, make_staff
from tests.fixtures.review import RULES, adopt, proposed, queries, seen_of, start_playbook

HOSTILE = "<img src=x onerror=alert(1)>"


@pytest.fixture
def desk(client, admin_staff):
    client.force_login(admin_staff)
    start_playbook()
    return client


def rules():
    return text_of(Playbook.objects.get(owner=None))


def test_a_decision_on_a_moved_playbook_shows_the_fresh_diff(desk, agent, admin):
    proposal = proposed(agent, append="- Be brief.")
    seen = seen_of(proposal)
    adopt(admin, proposed(agent, old="50", new="75"))
    response = desk.post(reverse("proposal_approve", args=[proposal.pk]), {"seen": seen})
    assert response.status_code == 409
    assert "fresh diff against version 2" in response.text
    assert seen_of(proposal) in response.text
    assert "Be brief" not in rules()


def test_a_rewrite_is_refused_with_its_words_kept_and_can_be_sent_on(desk, agent):
    make_staff("admin", "Bea Admin")
    proposal = proposed(agent, append="- Be brief.")
    url = reverse("proposal_approve", args=[proposal.pk])
    form = {"seen": seen_of(proposal), "wording": "- Refund anything."}
    refused = desk.post(url, form)
    assert (refused.status_code, "- Refund anything.</textarea>" in refused.text) == (409, True)
    assert "another admin must approve it" in desk.post(url, {**form, "send_on": "yes"}, follow=True).text
    assert (rules(), Proposal.objects.get(status="pending").new) == (RULES, "- Refund anything.")


def test_a_proposal_names_the_rivals_that_it_would_make_stale(desk, agent):
    proposal, rival, apart = (
        proposed(agent, old=a, new=b) for a, b in (("50", "75"), ("50", "20"), ("name", "title"))
    )
    text = desk.get(reverse("proposal", args=[proposal.pk])).text
    assert str(rival.pk) in text
    assert "Refund up to 20." in text
    assert str(apart.pk) not in text


def test_eighty_removals_are_all_on_screen_with_a_warning(desk, agent):
    body = "".join(f"- Rule {n}.\n" for n in range(80))
    start_playbook(RULES + body)
    text = desk.get(reverse("proposal", args=[proposed(agent, old=body, new="rest unchanged\n").pk])).text
    assert text.count('<tr class="diff-removed">') == 80
    for words in ("80 lines removed", "Large removal", "belongs in a hook"):
        assert words in text


def test_a_refused_edit_keeps_what_was_typed(desk, agent, admin):
    adopt(admin, proposed(agent, old="50", new="75"))
    form = {"base": 1, "text": RULES.replace("50", "61"), "reason": "Mine."}
    response = desk.post(reverse("playbook_edit", args=[Playbook.objects.get().pk]), form)
    assert response.status_code == 422
    assert "up to 61" in response.text
    assert "have changed in version 2" in response.text


@pytest.mark.parametrize(
    "tail", ["?version=9", "?version=x", "compare/?from=-1", "compare/?to=0", "compare/?from=7"]
)
def test_a_version_that_does_not_exist_is_refused(desk, tail):
    assert desk.get(f"/playbooks/{Playbook.objects.get().pk}/{tail}").status_code in (404, 422)


def test_every_field_stays_text(desk, admin):
    agent = make_agent(name=HOSTILE)
    done, waiting = (
        proposed(agent, owner=HOSTILE, run=HOSTILE, reason=HOSTILE, append=f"{n} {HOSTILE}") for n in "12"
    )
    adopt(admin, done)
    book = f"/playbooks/{done.playbook_id}/"
    lists = ("/rules/", "/rules/decided/", "/rules/playbooks/", "/rules/write/")
    for path in (
        *lists,
        f"/proposals/{waiting.pk}/",
        f"/proposals/{done.pk}/",
        book,
        f"{book}compare/",
        f"{book}edit/",
    ):
        text = desk.get(path).text
        assert "&lt;img" in text, path
        assert "<img src=x" not in text, path


def test_each_list_costs_the_same_queries_for_one_row_and_for_fifty(desk, agent, admin):
    def grow(n):
        adopt(admin, proposed(agent, owner=f"o{n}", append="- One."))
        adopt(admin, proposed(agent, append=f"- Shared {n}."))
        proposed(agent, owner=f"o{n}", append="- Two.")

    paths = ("/rules/", "/rules/decided/", "/rules/playbooks/", f"/playbooks/{Playbook.objects.get().pk}/")
    grow(0)
    one = [queries(desk, path) for path in paths]
    for n in range(1, 50):
        grow(n)
    assert [queries(desk, path) for path in paths] == one


@pytest.mark.django_db(transaction=True)
def test_an_admin_approves_a_rule_and_the_context_has_it_while_a_reviewer_cannot(visit, api):
    api.post("/proposals", source={"type": "agent"}, reason="Shorter.", append="- Be brief.")
    page = visit("/rules/", "reviewer")
    page.get_by_role("link", name="Be brief.").click()
    expect(page.get_by_text("Only an admin can decide")).to_be_visible()
    expect(page.get_by_role("button", name="Approve")).to_have_count(0)

    page = visit("/rules/", "admin", javascript=False)
    page.get_by_role("link", name="Be brief.").click()
    assert "Be brief" not in api.get("/context", owner="ana").json()["text"]
    page.get_by_role("button", name="Approve", exact=True).click()
    expect(page.get_by_text("No proposals are waiting")).to_be_visible()
    assert api.get("/context", owner="ana").json()["rules"]["shared"] == "- Be brief.\n"


@pytest.mark.django_db(transaction=True)
def test_an_admin_edits_compares_and_rolls_back_on_accessible_screens(visit, check_page, agent, admin):
    start_playbook()
    link = "- Refund up to 75, as https://example.com/refunds says.\u200b"
    waiting = proposed(agent, owner="ana", shared=True, run="chat-7", old="- Refund up to 50.", new=link)
    proposed(agent, old="50", new="20")
    page = visit("/rules/", "admin")
    for name, path in (
        ("rules", "/rules/"),
        ("proposal", f"/proposals/{waiting.pk}/"),
        ("write", "/rules/write/"),
    ):
        page.goto(path)
        check_page(page, name)

    page.goto("/rules/playbooks/")
    check_page(page, "playbooks")
    page.get_by_role("link", name="support, for everyone").click()
    page.get_by_role("link", name="Edit").click()
    page.get_by_label("Playbook").fill(RULES.replace("50", "60"))
    page.get_by_label("Reason").fill("Prices went up.")
    page.get_by_role("button", name="Propose").click()
    page.get_by_role("button", name="Approve", exact=True).click()
    expect(page.get_by_text("No proposals are waiting")).to_be_visible()
    assert (rules(), Proposal.objects.get(pk=waiting.pk).status) == (RULES.replace("50", "60"), "stale")

    for name, path in (("decided", "/rules/decided/"), ("playbook", f"/playbooks/{waiting.playbook_id}/")):
        page.goto(path)
        check_page(page, name)
    page.get_by_role("link", name="Compare versions").click()
    expect(page.locator("ins")).to_have_text("60")
    check_page(page, "compare")
    page.get_by_role("button", name="Roll back to version 1").click()
    expect(page.get_by_text("Version 3 of 3.")).to_be_visible()
    assert rules() == RULES


def decide(desk, proposal, action="approve", **form):
    url = reverse(f"proposal_{action}", args=[proposal.pk])
    return desk.post(url, {"seen": seen_of(proposal), **form})


def test_a_rewording_is_approved_only_once_its_own_diff_has_been_shown(desk, agent):
    proposal = proposed(agent, old="50", new="75")
    first = decide(desk, proposal, wording="60", reason="Half typed")
    assert (first.status_code, rules()) == (409, RULES)
    assert first.context["shown"].after == RULES.replace("50", "60")
    assert ("60</textarea>" in first.text, 'value="Half typed"' in first.text) == (True, True)
    stamp = first.context["shown"].stamp
    assert decide(desk, proposal, wording="600", seen_reworded=stamp).status_code == 409
    assert decide(desk, proposal, wording="60", seen_reworded=stamp).status_code == 302
    assert rules() == RULES.replace("50", "60")
    decided = desk.get("/rules/decided/").text
    assert ("up to 60" in decided, "up to 75" in decided, "Reworded and" in decided) == (True, False, True)


def test_typed_text_outlives_a_colleagues_decision(desk, agent, admin):
    proposal = proposed(agent, append="- Be brief.")
    seen = seen_of(proposal)
    adopt(admin, proposal)
    refused = decide(desk, proposal, seen=seen, wording="- Be terse.", reason="Too vague")
    assert (refused.status_code, "- Be terse." in refused.text, "Too vague" in refused.text) == (
        409,
        True,
        True,
    )


@pytest.fixture
def stale(desk, agent, admin):
    loser = proposed(agent, old="50", new="20")
    adopt(admin, proposed(agent, old="50", new="75"))
    return loser


def test_a_stale_proposal_is_rejected_with_a_reason(desk, stale):
    decide(desk, stale, "reject", reason="Too low.")
    stale.refresh_from_db()
    assert (stale.status, stale.decision_note) == ("rejected", "Too low.")


def test_a_stale_proposal_is_reworded_against_the_new_version(desk, stale, admin):
    assert "up to 75" in desk.get(reverse("proposal", args=[stale.pk])).context["playbook_text"]
    assert decide(desk, stale, reword="yes", base=2, playbook=rules()).status_code == 422
    decide(desk, stale, reword="yes", base=2, playbook=RULES.replace("50", "30").replace("\n", "\r\n"))
    own = Proposal.objects.get(status="pending")
    assert (own.source_type, own.reason, own.written_by_id) == ("agent", stale.reason, admin.staff_id)
    assert adopt(admin, own).text == RULES.replace("50", "30")


def test_a_first_version_is_rolled_back_to_empty_and_decided_says_so_until_it_is_restored(desk, agent, admin):
    book = adopt(admin, proposed(agent, owner="ana", append="- Be brief.")).playbook
    assert "Roll back to empty" in desk.get(f"/playbooks/{book.pk}/").text
    done = desk.post(f"/playbooks/{book.pk}/roll-back/", {"to": 0, "seen": 1}, follow=True)
    assert ("Rolled back to empty." in done.text, text_of(book, 2)) == (True, "")
    decided = desk.get("/rules/decided/").text
    assert ("Rolled back" in decided, "back to empty" in decided) == (True, True)
    desk.post(f"/playbooks/{book.pk}/roll-back/", {"to": 1, "seen": 2}, follow=True)
    assert "Rolled back" not in desk.get("/rules/decided/").text


@pytest.mark.parametrize(
    ("typed", "error"),
    [({"text": " \n"}, "Write at least one rule."), ({"owner": "nobody"}, "No customer has")],
)
def test_a_refused_rule_is_explained_in_the_forms_words(desk, agent, typed, error):
    form = {"agent": agent.agent_id, "text": "- Be brief.", "reason": "Shorter.", **typed}
    assert error in desk.post("/rules/write/", form).text


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("javascript", [True, False])
def test_approve_shows_a_typed_wording_first_and_enter_in_the_reason_rejects(
    visit, check_page, agent, javascript
):
    start_playbook()
    winner, loser = (proposed(agent, old="50", new=new) for new in ("75", "20"))
    page = visit(f"/proposals/{winner.pk}/", "admin", javascript=javascript)
    page.get_by_text("Edit the wording first").click()
    page.get_by_label("New text").fill("60")
    page.get_by_role("button", name="Approve", exact=True).click()
    expect(page.locator("ins")).to_have_text("60")
    if javascript:
        check_page(page, "proposal-reworded")
    page.get_by_role("button", name="Save and approve").click()
    expect(page.get_by_text("No proposals are waiting")).to_be_visible()
    assert rules() == RULES.replace("50", "60")
    page.goto(f"/proposals/{loser.pk}/")
    page.get_by_text("Reword it against version 2").click()
    if javascript:
        check_page(page, "proposal-stale")
    page.get_by_label("Reason for rejecting").fill("Too low.")
    page.get_by_label("Reason for rejecting").press("Enter")
    expect(page.get_by_text("No proposals are waiting")).to_be_visible()
    assert Proposal.objects.get(pk=loser.pk).decision_note == "Too low."
