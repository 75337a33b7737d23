import pytest

from memadmin.models import AuditEvent, Memory
from tests.fixtures.conflicts import ask, form_for, fresh
from tests.fixtures.memories import remember
from tests.fixtures.screens import press


@pytest.mark.parametrize(
    ("label", "left"),
    [
        ("Both are true", ["active", "active"]),
        ("Only the later one", ["superseded", "active"]),
        ("Only the earlier one", ["active", "retracted"]),
    ],
)
def test_the_customer_answers(portal, host, label, left):
    pair = ask(host)
    page = press(portal, portal.get("/me/"), label)
    assert [fresh(row).status for row in pair] == left
    assert ("Thank you" in page.text, "Which is true now?" in page.text) == (True, False)
    assert AuditEvent.objects.get(action__startswith="conflict.").actor_kind == "owner"


@pytest.mark.parametrize(
    ("language", "question", "badge"),
    [
        ("en", "Which is true now?", "May be out of date"),
        ("de", "Was stimmt jetzt?", "Möglicherweise veraltet"),
        ("es", "¿Qué es cierto ahora?", "Puede estar desactualizado"),
    ],
)
def test_the_question_and_the_mark_are_shown_in_each_language(portal, host, language, question, badge):
    assert question not in portal.get(f"/me/?lang={language}").text
    older, _ = ask(host)
    for path in ("/me/", f"/me/memories/{older.pk}/"):
        assert question in (page := portal.get(path).text)
        assert badge in page
    assert badge in (copy := portal.get("/me/download/page/").text)
    assert "<form" not in copy


def test_an_answer_to_a_changed_question_or_another_person_s_does_nothing(portal, host):
    (older, newer), (foreign, _) = ask(host), ask(host, owner="ben")
    form = form_for(older, "newer")
    remember(host, "Has a house in Bath", supersedes=newer.pk)
    assert portal.post(f"/me/memories/{older.pk}/answer/", form).status_code == 409
    assert portal.post(f"/me/memories/{foreign.pk}/answer/", form_for(foreign, "newer")).status_code == 404
    assert Memory.objects.outdated().count() == 2
