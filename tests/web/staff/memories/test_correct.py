"""Adding and correcting: what the form showed is what ends, and a correction keeps the rest."""

import random
import re
from datetime import timedelta

import pytest
from django.utils import timezone

from memadmin.access.actors import owner_actor
from memadmin.models import Memory
from memadmin.store import lifecycle
from tests.fixtures.memories import remember, statuses, take_step


@pytest.fixture
def staff(client, reviewer_staff):
    client.force_login(reviewer_staff)
    return client


def form_values(response):
    form = response.context["form"]
    return {field.name: field.value() or "" for field in form}


def correct(staff, memory, **typed):
    address = f"/memories/{memory.pk}/correct/"
    return staff.post(address, form_values(staff.get(address)) | typed, follow=True)


def newest():
    return Memory.objects.latest("pk")


def test_a_correction_of_case_is_saved_and_keeps_the_other_fields(staff, host):
    until = timezone.now() + timedelta(days=3)
    kept = {"subject": "name", "evidence": "Spelled it out", "metadata": {"ticket": 4}, "expires_at": until}
    correct(staff, remember(host, "mcdonald", **kept).memory, text="McDonald")
    assert statuses() == [("mcdonald", "superseded"), ("McDonald", "active")]
    assert {name: getattr(newest(), name) for name in kept} == kept


@pytest.mark.parametrize(
    ("typed", "field", "value"),
    [
        ({"subject": ""}, "subject", ""),
        ({"evidence": "By phone"}, "evidence", "By phone"),
        ({"ref": "T-9"}, "source_ref", "T-9"),
    ],
)
def test_a_change_beside_an_unchanged_text_is_saved(staff, host, typed, field, value):
    correct(staff, remember(host, "Likes tea", subject="drink").memory, **typed)
    assert (newest().status, getattr(newest(), field), Memory.objects.count()) == ("active", value, 2)


def test_saving_it_unchanged_says_so(staff, host):
    response = correct(staff, remember(host, "Likes tea").memory)
    assert "Nothing was changed." in response.text
    assert Memory.objects.count() == 1


def test_an_expiry_is_set_cleared_and_never_in_the_past(staff, host):
    day = timezone.localdate() + timedelta(days=2)
    correct(staff, remember(host, "Is in Rome").memory, until=day)
    assert timezone.localdate(newest().expires_at) == day
    correct(staff, newest(), until="")
    assert newest().expires_at > timezone.now() + timedelta(days=300)
    refused = correct(staff, newest(), until="2020-01-01", text="Typed")
    assert (refused.status_code, form_values(refused)["text"]) == (422, "Typed")


def test_a_claim_that_arrives_meanwhile_is_shown_before_it_is_closed(staff, host):
    memory = remember(host, "Phone is 111", subject="phone").memory
    address = f"/memories/{memory.pk}/correct/"
    typed = form_values(staff.get(address)) | {"text": "Phone is 112"}
    remember(host, "Phone is 222", "email", subject="phone")
    again = staff.post(address, typed)
    assert (again.status_code, "Phone is 222" in again.text, Memory.objects.count()) == (409, True, 2)
    assert "It closed 1 waiting claim." in staff.post(address, form_values(again), follow=True).text


def test_an_added_fact_can_stand_beside_the_subject_s_others(staff, host):
    owner = remember(host, "Allergic to peanuts", subject="allergy").memory.owner
    address = f"/owners/{owner.pk}/add/"
    asked = staff.post(address, {"text": "Allergic to latex", "subject": "allergy", "kind": "semantic"})
    staff.post(address, form_values(asked) | {"keep_both": "yes"})
    assert [status for _, status in statuses()] == ["active", "active"]


@pytest.mark.parametrize("seed", range(6))
def test_what_a_correction_showed_is_what_it_ended(staff, host, seed):
    dice = random.Random(seed)
    subjects = ["home", "work", ""]
    for number in range(10):
        fields = {"subject": dice.choice(subjects), "mode": dice.choice(["replace", "add"])}
        remember(host, f"Fact <{number}>", dice.choice(["user", "user", "email"]), **fields)
    for turn in range(3):
        memory = dice.choice(list(Memory.objects.filter(status="active").order_by("pk")))
        address, before = (
            f"/memories/{memory.pk}/correct/",
            set(Memory.objects.live().values_list("text", flat=True)),
        )
        page = staff.get(address)
        typed = {"text": f"Fact <{100 + turn}>", "subject": dice.choice([memory.subject, *subjects])}
        response = staff.post(address, form_values(page) | typed)
        if response.status_code == 409:
            page, response = response, staff.post(address, form_values(response))
        assert response.status_code == 302
        quotes = "".join(re.findall(r"<figure.*?</figure>", page.text, re.S))
        shown = {f"Fact <{number}>" for number in re.findall(r"Fact &lt;(\d+)", quotes)}
        assert before - set(Memory.objects.live().values_list("text", flat=True)) == shown


def test_a_correction_that_lost_a_race_moves_to_the_new_version(staff, host):
    address = f"/memories/{remember(host, 'Lives in Oslo', subject='city').memory.pk}/correct/"
    typed = form_values(staff.get(address)) | {"text": "Lives in Oslo Vest"}
    until = timezone.now() + timedelta(days=9)
    newer = remember(host, "Lives in Bergen", subject="City", expires_at=until).memory
    again, address = staff.post(address, typed), f"/memories/{newer.pk}/correct/"
    assert (again.status_code, newest()) == (409, newer)
    assert "Lives in Bergen" in again.text
    assert f'action="{address}"' in again.text
    staff.post(address, form_values(again))
    assert (newest().text, newest().subject, newest().expires_at) == ("Lives in Oslo Vest", "City", until)


def test_a_correction_of_a_disputed_fact_says_that_agents_do_not_see_it(staff, host):
    memory = remember(host, "Lives alone").memory
    take_step(owner_actor(memory.owner), lifecycle.set_restricted, memory, True)
    assert "Agents will believe it" not in staff.get(f"/memories/{memory.pk}/correct/").text
    assert "It is disputed, so agents do not see it" in correct(staff, memory, text="Lives with a cat").text
    assert newest().restricted


def test_a_date_on_a_pinned_fact_is_said_to_have_no_effect(staff, host, admin):
    memory = remember(host, "Likes tea").memory
    take_step(admin, lifecycle.set_pinned, memory, True)
    assert "does not expire on its date" in correct(staff, memory, until="2999-01-01").text
    assert newest().expires_at is None
