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
