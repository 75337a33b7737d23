import pytest
from playwright.sync_api import expect

from memadmin.access.actors import owner_actor
from memadmin.models import Memory, ReviewNote
from memadmin.review.claims.decide import reject_claim
from memadmin.store import lifecycle
from tests.fixtures.memories import remember, statuses, take_step
from tests.fixtures.review import stamp

pytestmark = pytest.mark.django_db(transaction=True)


def shows(page, text):
    expect(page.locator(".versus .memory-text").first).to_have_text(text)


def status_of(claim):
    return Memory.objects.get(pk=claim.pk).status


@pytest.mark.each_database
def test_twenty_claims_are_cleared_at_one_key_each_and_one_is_undone(visit, host):
    batch = [remember(host, f"Owns {n} bikes", "email", owner=f"o{n}").memory for n in range(20)]
    keys = "aar1a2aa3a4aaraaaaaa"
    page = visit("/claims/next/", "reviewer")
    for n, key in enumerate(keys):
        shows(page, f"Owns {n} bikes")
        page.keyboard.press(key)
    expect(page.get_by_text("No claims are waiting")).to_be_visible()
    assert [status_of(claim) for claim in batch] == ["active" if key == "a" else "rejected" for key in keys]
    assert ReviewNote.objects.get(memory=batch[3]).text == "Not true"

    page.keyboard.press("u")
    shows(page, "Owns 19 bikes")
    assert list(Memory.objects.filter(queued=True)) == [batch[19]]


def test_the_other_keys_and_that_keys_are_off_while_typing(visit, host):
    batch = [remember(host, f"Owns {n} bikes", "email", owner=f"o{n}").memory for n in range(4)]
    page = visit("/claims/next/", "reviewer")
    page.keyboard.press("?")
    expect(page.get_by_role("dialog")).to_be_visible()
    page.keyboard.press("a")
    page.keyboard.press("Escape")
    page.keyboard.press("s")
    shows(page, "Owns 1 bikes")
    page.keyboard.type("wa rare case\n")
    shows(page, "Owns 2 bikes")
    page.keyboard.type("e and a car")
    page.keyboard.press("Control+Enter")
    shows(page, "Owns 3 bikes")
    page.keyboard.press("c")
    shows(page, "Owns 0 bikes")
    assert [status_of(claim) for claim in batch] == ["claimed", "rejected", "superseded", "claimed"]
    assert ReviewNote.objects.get().text == "a rare case"
    assert statuses("o2")[-1] == ("Owns 2 bikes and a car", "active")
    assert Memory.objects.get(asked_at__isnull=False) == batch[3]


@pytest.mark.each_database
def test_a_key_that_is_held_down_decides_one_claim(visit, host):
    batch = [remember(host, f"Owns {n} bikes", "email", owner=f"o{n}").memory for n in range(3)]
    page = visit("/claims/next/", "reviewer")
    page.keyboard.down("a")
    shows(page, "Owns 1 bikes")
    page.keyboard.down("a")
    page.keyboard.up("a")
    page.keyboard.press("s")
    shows(page, "Owns 2 bikes")
    assert [status_of(claim) for claim in batch] == ["active", "claimed", "claimed"]


def test_without_javascript_an_emails_claim_is_approved_and_recall_has_only_the_new_fact(visit, api):
    api.stored("Prefers email", subject="contact channel")
    api.stored("Prefers SMS", "email", subject="contact channel")
    page = visit("/claims/", "reviewer", javascript=False)
    page.get_by_role("link", name="Prefers SMS").click()
    page.get_by_role("button", name="Approve", exact=True).click()
    expect(page.get_by_role("button", name="Undo")).to_be_visible()
    assert api.recalled("contact channel") == ["Prefers SMS"]


@pytest.mark.parametrize("javascript", [True, False])
def test_a_row_is_decided_where_it_stands_unless_it_needs_a_closer_look(visit, host, javascript):
    for text in ("Pays by invoice", "Likes tea", "Owns a cat", "Reads a lot. " * 30):
        remember(host, text, "email")
    page = visit("/claims/", "reviewer", javascript=javascript)
    rows = page.locator("tbody tr")
    assert [row.get_by_role("button", name="Approve").count() for row in rows.all()] == [0, 1, 1, 0]
    rows.nth(1).get_by_role("button", name="Approve").click()
    expect(rows).to_have_count(3)
    if javascript:
        expect(rows.nth(1)).to_be_focused()
    rows.first.get_by_role("button", name="Reject").click()
    expect(rows).to_have_count(2)
    assert [status for _, status in statuses()] == ["rejected", "active", "claimed", "claimed"]
    page.get_by_role("button", name="Undo").click()
    expect(rows).to_have_count(3)


def test_one_import_is_reviewed_in_bulk_by_its_source(visit, check_page, host):
    for text in ("Likes tea", "Owns a cat", "Pays by invoice"):
        remember(host, text, "import", ref="old-store.json")
    remember(host, "Likes coffee", "web")
    page = visit("/claims/", "reviewer")
    page.get_by_role("link", name="old-store.json").first.click()
    expect(page.locator("tbody tr")).to_have_count(3)
    page.get_by_label("Select this page").check()
    page.get_by_role("button", name="Approve selected").click()
    expect(page.get_by_role("heading", name="1 claim was left as it was")).to_be_visible()
    assert [status for _, status in statuses()] == ["active", "active", "claimed", "claimed"]
    check_page(page, "claims-left")


def test_every_claims_screen_is_accessible(visit, check_page, host, admin):
    page = visit("/claims/", "reviewer")
    check_page(page, "claims-empty")

    mail = {"sender": "ana@example.com", "ref": "msg-4411", "run": "mail-4411"}
    remember(host, "Prefers email, in the morning", subject="contact channel")
    remember(host, "Is free only in the morning", subject="availability")
    refused = remember(host, "Has moved to Porto", "email", **mail).memory
    reject_claim(admin, refused.pk, seen=stamp(refused))
    evidence = "Could you text me from now on? I hardly read my email any more."
    for _ in range(2):
        claim = remember(
            host, "Prefers SMS, in the morning", "email", subject="contact channel", evidence=evidence, **mail
        ).memory
    remember(host, "Prefers phone calls", "web", subject="contact channel", sender="forum.example")
    remember(host, "Refunds go to a new bank account", "email", owner="bo", sender="billing@other.example")
    disputed = remember(host, "Lives alone", owner="cy").memory
    take_step(owner_actor(disputed.owner), lifecycle.set_restricted, disputed, True)
    remember(host, "# Bikes\n\nRides a Wren.\nServiced in May.\n", path="/memories/bikes.md")
    draft = remember(
        host, "# Bikes\n\nRides a Heron.\nServiced in May.\n", "web", path="/memories/bikes.md", run="r2"
    ).memory

    for name, path in (("claims", ""), ("disputed", f"{disputed.pk}/"), ("draft", f"{draft.pk}/")):
        page.goto(f"/claims/{path}")
        check_page(page, name)
    page.goto(f"/claims/{claim.pk}/")
    check_page(page, "claim")
    page.get_by_role("button", name="Replace this").click()
    expect(page.get_by_role("heading", name="Would replace")).to_have_count(2)
    page.get_by_text("Edit first").click()
    page.get_by_text("Hand to a colleague").first.click()
    check_page(page, "claim-open")
    page.get_by_role("button", name="Keys").click()
    check_page(page, "claim-keys")


def test_an_edit_outlives_a_note_is_previewed_and_is_what_the_main_button_approves(visit, check_page, host):
    remember(host, "Has a son", subject="children")
    claim = remember(host, "Has a daughter", "email", subject="children").memory
    page = visit(f"/claims/{claim.pk}/", "reviewer")
    page.keyboard.type("e, Ines")
    page.get_by_label("Note", exact=True).fill("Rang her.")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Note added.").first).to_be_visible()
    page.get_by_label("Subject").fill("daughter")
    expect(page.get_by_text("Nothing. It would be a new fact.")).to_be_visible()
    expect(page.get_by_label("Subject")).to_be_focused()
    page.get_by_role("button", name="Approve", exact=True).click()
    expect(page.get_by_text("No claims are waiting")).to_be_visible()
    assert [text for text, status in statuses() if status == "active"] == [
        "Has a son",
        "Has a daughter, Ines",
    ]

    page.get_by_role("link", name="My decisions").click()
    check_page(page, "decisions")
    page.get_by_role("link", name="Undo…").click()
    check_page(page, "decision-undo")
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_text("Undone", exact=True)).to_be_visible()
    assert status_of(claim) == "claimed"


def test_a_draft_is_edited_and_approved_around_a_line_that_arrives_meanwhile(visit, host):
    remember(host, "one\n\ntwo\n", path="/memories/a.md")
    draft = remember(host, "ONE\n\ntwo\n", "web", path="/memories/a.md", run="r1").memory
    page = visit(f"/claims/{draft.pk}/", "reviewer")
    page.keyboard.press("e")
    page.get_by_label("Text", exact=True).fill("Uno\n\ntwo\n")
    remember(host, "one\n\ntwo\nthree\n", path="/memories/a.md")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_label("Text", exact=True)).to_have_value("Uno\n\ntwo\nthree\n")
    page.get_by_role("button", name="Save and approve").click()
    expect(page.get_by_text("No claims are waiting")).to_be_visible()
    assert statuses()[-1] == ("Uno\n\ntwo\nthree\n", "active")


def test_deciding_one_row_and_undoing_it_keep_the_ticks_and_the_reason(visit, host):
    batch = [remember(host, f"Owns {n} bikes", "email").memory for n in range(3)]
    page = visit("/claims/", "reviewer")
    rows = page.locator("tbody tr")
    rows.nth(1).get_by_role("checkbox").check()
    page.get_by_label("Reason for rejecting").fill("Stale")
    rows.first.get_by_role("button", name="Reject").click()
    expect(rows).to_have_count(2)
    page.get_by_role("button", name="Undo").click()
    expect(rows).to_have_count(3)
    expect(page.locator("[data-selected]")).to_have_text("1")
    page.get_by_role("button", name="Reject selected").click()
    expect(rows).to_have_count(2)
    expect(page.get_by_label("Reason for rejecting")).to_have_value("")
    assert list(ReviewNote.objects.values_list("memory", "text")) == [(batch[1].pk, "Stale")]


def test_typed_text_is_back_after_a_rival_a_skip_another_page_and_an_undone_rejection(
    visit, check_page, host
):
    claim, _ = (remember(host, f"Phone is {n}", "email", subject="phone").memory for n in (111, 222))
    page = visit(f"/claims/{claim.pk}/", "reviewer")
    text, note = page.get_by_label("Text", exact=True), page.get_by_label("Note", exact=True)

    def is_back(note_text="Rang"):
        expect(page.get_by_text("What you typed here earlier is back")).to_be_visible()
        expect(text).to_have_value("Phone is 111 at work")
        expect(note).to_have_value(note_text)

    page.keyboard.type("e at work")
    note.fill("Rang")
    for name in ("Open", "Skip"):
        page.get_by_role("link", name=name, exact=True).click()
        shows(page, "Phone is 222")
        expect(text).to_have_value("Phone is 222")
        page.get_by_role("link", name="Open", exact=True).click()
        is_back()
    page.get_by_role("link", name="My decisions").click()
    page.go_back()
    is_back()
    check_page(page, "claim-resumed")
    page.get_by_role("button", name="Reject", exact=True).click()
    page.get_by_role("button", name="Undo").click()
    is_back(note_text="")

    with page.expect_navigation():
        page.get_by_role("link", name="Discard it").click()
    expect(text).to_have_value("Phone is 111")
    assert page.evaluate("sessionStorage.getItem('memadmin.claim-edits')") == "{}"
    assert [status for _, status in statuses()] == ["claimed", "claimed"]


def test_a_kept_edit_of_a_draft_takes_in_what_the_page_gained_and_goes_once_approved(visit, host):
    remember(host, "one\n\ntwo\n", path="/memories/a.md")
    draft = remember(host, "ONE\n\ntwo\n", "web", path="/memories/a.md", run="r1").memory
    page = visit(f"/claims/{draft.pk}/", "reviewer")
    page.keyboard.press("e")
    page.get_by_label("Text", exact=True).fill("Uno\n\ntwo\n")
    page.goto("/")
    remember(host, "one\n\ntwo\nthree\n", path="/memories/a.md")
    page.goto(f"/claims/{draft.pk}/")
    expect(page.get_by_label("Text", exact=True)).to_have_value("Uno\n\ntwo\nthree\n")
    page.get_by_role("button", name="Approve", exact=True).click()
    expect(page.get_by_text("No claims are waiting")).to_be_visible()
    assert statuses()[-1] == ("Uno\n\ntwo\nthree\n", "active")
    assert page.evaluate("sessionStorage.getItem('memadmin.claim-edits')") == "{}"


def test_a_kept_edit_is_shown_when_a_colleague_has_decided_meanwhile(visit, host, admin):
    claim = remember(host, "Likes tea", "email").memory
    page = visit(f"/claims/{claim.pk}/", "reviewer")
    page.keyboard.type("e, green")
    page.goto("/")
    reject_claim(admin, claim.pk, seen=stamp(claim))
    page.goto(f"/claims/{claim.pk}/")
    expect(page.get_by_role("heading", name="What you typed has not been saved")).to_be_visible()
    expect(page.get_by_label("Text", exact=True)).to_have_value("Likes tea, green")


def test_opening_a_claim_and_going_back_keeps_the_ticks_their_count_and_the_reason(visit, host):
    batch = [remember(host, f"Owns {n} bikes", "email").memory for n in range(3)]
    page = visit("/claims/", "reviewer")
    page.locator("tbody tr").first.get_by_role("checkbox").check()
    page.get_by_label("Reason for rejecting").fill("Stale")
    page.get_by_role("link", name="Owns 2 bikes").click()
    shows(page, "Owns 2 bikes")
    page.go_back()
    expect(page.locator("[data-selected]")).to_have_text("1")
    page.get_by_role("button", name="Reject selected").click()
    expect(page.locator("tbody tr")).to_have_count(2)
    assert list(ReviewNote.objects.values_list("memory", "text")) == [(batch[0].pk, "Stale")]
