"""Nothing that is typed on a claim's screen is lost, and what is approved is what the screen held."""

import re
from html import unescape

import pytest

from memadmin.models import Memory, ReviewNote
from memadmin.review.claims.decide import reject_claim
from tests.fixtures.memories import remember, statuses
from tests.fixtures.review import stamp

PATH = "/memories/notes.md"


@pytest.fixture
def claim(host):
    remember(host, "Has a son", subject="children")
    return remember(host, "Has a daughter", "email", subject="children").memory


def form_in(response):
    """The claim's form, as a browser would send it."""
    html = response.text[response.text.index('id="claim-form"') :]
    fields = re.findall(r'<input [^>]*?name="(\w+)" value="([^"]*)"', html)
    fields += re.findall(r'<textarea [^>]*?name="(\w+)"[^>]*>\n(.*?)</textarea>', html, re.S)
    return {name: unescape(value).replace("\n", "\r\n") for name, value in fields}


def press(screen, claim, action, form=None, **typed):
    form = form or form_in(screen.get(f"/claims/{claim.pk}/"))
    return screen.post(f"/claims/{claim.pk}/{action}/", form | typed, follow=True)


def active():
    return [text for text, status in statuses() if status == "active"]


def test_the_untouched_form_approves_the_claim_itself_and_says_what_went(screen, claim):
    assert "Approved. It replaced 1 memory." in press(screen, claim, "approve").text
    assert Memory.objects.get(status="active") == claim


def test_another_subject_is_previewed_and_keeps_both(screen, claim):
    preview = press(screen, claim, "preview", subject="daughter")
    assert "Nothing. It would be a new fact." in preview.text
    assert active() == ["Has a son"]
    assert ">Approved with your edit.<" in press(screen, claim, "approve", form_in(preview)).text
    assert active() == ["Has a son", "Has a daughter"]


def test_a_rejection_goes_through_whatever_edit_was_previewed(screen, claim):
    form = form_in(press(screen, claim, "preview", subject="daughter", reason="She said so"))
    press(screen, claim, "reject", form, stock_reason="Not true")
    assert ReviewNote.objects.get(kind="rejection").text == "Not true\nShe said so"


@pytest.mark.parametrize("event", ["note", "rival", "lost race", "too long", "pick"])
def test_what_was_typed_comes_back(screen, host, admin, claim, event):
    typed = {"text": "Has <two> daughters", "subject": "", "evidence": "Rang", "reason": "Unsure"}
    form = form_in(screen.get(f"/claims/{claim.pk}/")) | typed
    if event == "rival":
        remember(host, "Has twins", "web", subject="children")
        form["subject"] = typed["subject"] = "children"
    elif event == "lost race":
        reject_claim(admin, claim.pk, seen=stamp(claim))
    elif event == "pick":
        form["pick"] = remember(host, "Has a child").memory.pk
    form["note"] = "x" * 2_001 if event == "too long" else "Rang her."
    response = press(screen, claim, {"note": "note", "pick": "preview"}.get(event, "approve"), form)
    assert response.status_code == {"note": 200, "pick": 200, "too long": 422}.get(event, 409)
    back = form_in(response)
    assert {name: back[name] for name in typed} == typed
    assert (back["note"], ReviewNote.objects.count()) == (("", 1) if event == "note" else (form["note"], 0))


@pytest.mark.parametrize("action", ["ask", "hand-over"])
def test_passing_a_claim_on_saves_the_edit_as_a_note(screen, claim, admin, action):
    done = press(screen, claim, action, text="Has a niece", note="Check this.", colleague=admin.staff_id)
    assert "saved as a note, which the customer can read" in done.text
    assert ReviewNote.objects.get().text == "Check this.\nSuggested text: Has a niece"


@pytest.mark.parametrize("action", ["ask", "hand-over"])
def test_passing_on_an_untouched_claim_speaks_of_no_note(screen, claim, admin, action):
    assert "which the customer can read" not in press(screen, claim, action, colleague=admin.staff_id).text
    assert not ReviewNote.objects.exists()


@pytest.mark.parametrize("typed", [{}, {"text": "ONE\r\n\r\ntwo\r\nthree\r\n"}])
def test_a_draft_that_adds_nothing_to_its_page_says_so_before_and_after(screen, host, typed):
    remember(host, "one\n\ntwo\n", path=PATH)
    draft = remember(host, "ONE\n\ntwo\n" + "four\n" * len(typed), "web", path=PATH, run="r1").memory
    page = remember(host, "ONE\n\ntwo\nthree\n", path=PATH).memory
    shown = press(screen, draft, "preview", **typed)
    assert ("The page already says this" in shown.text, "It changes a page" in shown.text) == (True, False)
    assert "confirmed as it was, with no new version" in press(screen, draft, "approve", form_in(shown)).text
    assert Memory.objects.live().get() == page


def test_rivals_are_shown_above_the_buttons(screen, host, claim):
    remember(host, "Has twins", "web", subject="children")
    text = screen.get(f"/claims/{claim.pk}/").text
    assert text.index("Has twins") < text.index("Newer: stays waiting") < text.index('data-key="a"')


@pytest.mark.parametrize("first_line", ["ONE", "Uno"])
def test_a_line_appended_while_a_draft_is_open_survives(screen, host, first_line):
    remember(host, "one\n\ntwo\n", path=PATH)
    draft = remember(host, "ONE\n\ntwo\n", "web", path=PATH, run="r1").memory
    form = form_in(screen.get(f"/claims/{draft.pk}/")) | {"text": f"{first_line}\r\n\r\ntwo\r\n"}
    remember(host, "one\n\ntwo\nthree\n", path=PATH)
    again = press(screen, draft, "approve", form)
    assert again.status_code == 409
    press(screen, draft, "approve", form_in(again))
    assert active() == [f"{first_line}\n\ntwo\nthree\n"]


def test_an_edit_that_collides_with_the_page_must_be_settled(screen, host):
    remember(host, "one\n\ntwo\n", path=PATH)
    draft = remember(host, "ONE\n\ntwo\n", "web", path=PATH, run="r1").memory
    form = form_in(screen.get(f"/claims/{draft.pk}/")) | {"text": "ONE\r\n\r\nmine\r\n"}
    remember(host, "one\n\ntheirs\n", path=PATH)
    for _ in range(2):
        form = form_in(press(screen, draft, "approve", form))
        assert "theirs\r\n=======\r\nmine" in form["text"]
    assert active() == ["one\n\ntheirs\n"]


@pytest.mark.parametrize("count", [2_101, 12_000])
def test_every_line_of_a_long_draft_is_in_the_diff(screen, host, count):
    draft = remember(host, "".join(f"line {n}.\n" for n in range(count)), "web", path=PATH, run="r1").memory
    shown = screen.get(f"/claims/{draft.pk}/").text.split("<textarea")[0]
    assert len(set(re.findall(r"line \d+\.", shown))) == count
