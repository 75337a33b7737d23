import pytest
from django.core.management import call_command
from django.test import Client
from django.urls import reverse

from memadmin.models import Memory
from memadmin.privacy.erasure.erase import erase_memories
from memadmin.privacy.erasure.preview import preview_memories
from memadmin.privacy.erasure.sqlite_vacuum import vacuum_now
from tests.fixtures.memories import remember
from tests.fixtures.portal import hidden_fields, sign_in_owner
from tests.fixtures.privacy import as_owner, columns_holding

OTHERS = ["Likes tea", "Allergic to peanuts", "Works night shifts", "Lives in Bergen", "Has two dogs"]


def offered(actor, memory):
    return [match.memory.text for match in preview_memories(actor, [memory.pk]).paraphrases]


@pytest.mark.parametrize(
    ("erased", "reworded"),
    [
        ("Allergic to latex", "Reminded us of the allergy to latex"),
        ("Has diabetes", "Mentioned being diabetic when ordering"),
        ("Is going through a divorce", "The customer is getting divorced"),
        ("Prefers email", "Prefers to be contacted by e-mail"),
        ("Lives in Oslo", "Has been living in Oslo since 2019"),
        ("Is pregnant", "Asked about delivery times because of her pregnancy"),
    ],
)
def test_a_paraphrase_is_offered_and_other_facts_are_not(host, reviewer, erased, reworded):
    memory = remember(host, erased).memory
    for text in (*OTHERS, reworded):
        remember(host, text, mode="add")
    remember(host, reworded, owner="ben")
    assert offered(reviewer, memory) == [reworded]


@pytest.mark.parametrize(
    ("erased", "other", "is_offered"),
    [("Lost his job", "Was laid off", True), ("Allergic to peanuts", "Allergic to pollen", False)],
)
def test_a_fact_that_is_close_in_meaning_is_offered_unless_it_only_swaps_a_word(
    host, reviewer, monkeypatch, erased, other, is_offered
):
    memory, _ = (remember(host, text, mode="add").memory for text in (erased, other))
    monkeypatch.setattr("memadmin.privacy.erasure.paraphrases.similarity", lambda *facts: 0.65)
    assert offered(reviewer, memory) == [other] * is_offered


@pytest.fixture
def allergy(host):
    return [
        remember(host, text).memory for text in ("Allergic to latex", "Reminded us of the allergy to latex")
    ]


def test_only_its_own_tick_takes_a_paraphrase(host, reviewer, allergy):
    tea = remember(host, "Likes tea").memory
    erase_memories(reviewer, "ana", [allergy[0].pk], also=[str(tea.pk), "nonsense"], everywhere=True)
    assert set(Memory.objects.all()) == {allergy[1], tea}


def test_an_owner_is_not_offered_an_internal_note(host, allergy):
    remember(host, "Says latex allergy, but may be faking", internal=True)
    assert offered(as_owner(), allergy[0]) == [allergy[1].text]


@pytest.mark.parametrize("door", ["staff", "portal"])
def test_the_screens_offer_it_unticked_and_erase_it_when_ticked(screen, allergy, door):
    first, second = allergy
    browser = screen if door == "staff" else sign_in_owner(Client(), first.owner)
    address = f"/memories/{first.pk}/erase/" if door == "staff" else reverse("portal_delete")
    page = browser.get(address, {"id": first.pk})
    assert f'value="{second.pk}" data-paraphrase>' in page.text
    browser.post(address, hidden_fields(page) | {"also": second.pk})
    assert not Memory.objects.exists()


@pytest.mark.django_db(transaction=True)
def test_a_ticked_one_takes_what_quotes_it_and_stays_erased_after_a_restore(api, reviewer, allergy, tmp_path):
    api.post(
        "/conversations", owner="ana", run="r", messages=[{"role": "assistant", "content": allergy[1].text}]
    )
    call_command("backup", tmp_path / "backup.zip")
    ticked = [str(allergy[1].pk)]
    shown = preview_memories(reviewer, [allergy[0].pk], also=ticked)
    counts = dict(shown.counts())
    assert erase_memories(reviewer, "ana", [allergy[0].pk], also=ticked, seen=shown.stamp).counts == counts
    vacuum_now(reviewer)
    assert not columns_holding("latex")
    call_command("restore", tmp_path / "backup.zip", "--yes")
    assert not columns_holding("latex")
