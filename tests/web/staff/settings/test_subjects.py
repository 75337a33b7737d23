"""The policy's list of subjects, on its screens."""

import re
from dataclasses import replace

import pytest

from memadmin.access.policy import current_policy
from memadmin.core.errors import Invalid
from memadmin.core.judge import Subject
from memadmin.core.policy import MOST_LISTED_SUBJECTS, Policy
from memadmin.models import Memory
from memadmin.upkeep.policy import versions
from tests.fixtures.memories import remember

TIER = Subject("loyalty band", ("club level",))


@pytest.fixture
def managing(client, admin_staff):
    client.force_login(admin_staff)
    return client


def fields_of(response):
    """What the form on the page would send, unchanged."""
    form = response.context["form"]
    shown = [
        field for part in (form, form.subject_rows.management_form, *form.subject_rows) for field in part
    ]
    return {field.html_name: field.value() for field in shown if field.value() is not None}


def with_rows(client, *rows):
    data = {
        k: v for k, v in fields_of(client.get("/settings/policy/")).items() if not k.startswith("subjects-")
    }
    for number, row in enumerate(rows):
        data |= {f"subjects-{number}-{k}": v for k, v in zip(("name", "aliases", "values"), row, strict=True)}
    return data | {"subjects-TOTAL_FORMS": len(rows), "subjects-INITIAL_FORMS": 0}


def active():
    return set(Memory.objects.filter(status="active").values_list("text", flat=True))


@pytest.fixture
def bands(host):
    remember(host, "Gold", subject="Loyalty_Band", mode="add")
    remember(host, "Founder", subject="loyalty band", mode="add")
    remember(host, "Silver", subject="loyalty band", owner="bob", mode="add")
    remember(host, "Bronze", subject="club level", owner="cy", mode="add")
    remember(host, "Hidden", "email", subject="<b>claimed")


def test_subjects_in_use_are_offered_with_counts(managing, bands):
    page = managing.get("/settings/policy/")
    offered = [
        (form["name"].value(), page.context["form"].seen[form["name"].value()])
        for form in page.context["form"].subject_rows
    ]
    assert offered == [("loyalty band", 3), ("club level", 1), (None, 0), (None, 0)]
    assert all(
        words in page.text for words in ("3 facts.", "The starter list", "erasing a customer does not reach")
    )


def test_the_preview_says_what_one_value_means_and_that_is_what_happens(managing, bands, host):
    data = with_rows(managing, ("loyalty band", "club level, ", "one"), ("club level", "", ""))
    preview = managing.post("/settings/policy/", data).text
    assert "2 facts are each their customer’s only one" in preview
    assert "2 facts share a subject" in preview
    before = active()
    managing.post("/settings/policy/save/", data)
    assert (current_policy().subjects, active()) == ((TIER,), before)
    assert (
        "loyalty band (one value, also called club level)" in managing.get("/settings/policy/document/").text
    )
    for owner in ("ana", "cy"):
        remember(host, "Platinum", subject="club level", owner=owner, mode="auto")
    assert active() == {"Platinum", "Silver"}


@pytest.mark.parametrize("has_rows", [True, False])
def test_saving_another_setting_keeps_the_list(managing, admin, bands, has_rows):
    listed = Policy(subjects=(TIER, Subject("Pets, <b>small</b>", many=True)))
    versions.save(admin, listed, based_on=0)
    data = fields_of(managing.get("/settings/policy/")) | {"note_days": 9}
    data = {name: value for name, value in data.items() if has_rows or not name.startswith("subjects-")}
    assert "Listed subjects" not in managing.post("/settings/policy/", data).text
    assert "<b>small" not in managing.post("/settings/policy/save/", data, follow=True).text
    assert current_policy() == replace(listed, note_days=9)


def test_a_subject_is_taken_off_the_list(managing, admin):
    versions.save(admin, Policy(subjects=(TIER,)), based_on=0)
    managing.post("/settings/policy/save/", with_rows(managing, ("loyalty band", "club level", "")))
    assert current_policy() == Policy()


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([("tier", "", "one"), ("band", "Tiers", "many")], "already listed, under “tier”"),
        ([("???", "", "one")], "needs a letter or a digit"),
        ([("", "band", "many")], "Name the subject"),
        ([("tier", "band", "")], "Choose one value or many"),
        ([("t" * 256, "", "one")], "at most 255"),
        ([("tier", ",".join(f"n{n}" for n in range(21)), "one")], "at most 20 other names"),
        ([(f"s{n}", "", "many") for n in range(MOST_LISTED_SUBJECTS + 1)], "at most 200 subjects"),
    ],
)
def test_a_bad_list_comes_back_as_typed(managing, rows, cause):
    page = managing.post("/settings/policy/save/", with_rows(managing, *rows))
    assert (page.status_code, cause in page.text, current_policy()) == (422, True, Policy())
    assert {text for row in rows for text in row[:2] if text} <= set(
        re.findall(r'value="([^"]*)"', page.text)
    )


def test_an_allowed_alias_cannot_be_filed_under_a_refused_name():
    with pytest.raises(Invalid, match="Allow that subject too"):
        Policy(subjects=(TIER,), allowed_subjects=("Club level",)).validate()
    Policy(subjects=(TIER,), allowed_subjects=("Club level", "Loyalty band")).validate()


@pytest.mark.browser
def test_a_subject_is_listed_in_the_browser(bands, host, visit, check_page):
    for subject in ("bike", "pets", "shoe size"):
        remember(host, f"Asked about {subject}", subject=subject)
    browser = visit("/settings/policy/", "admin")
    browser.get_by_label("Other names, with commas").first.fill("club level")
    browser.get_by_label("A customer has").first.select_option("one")
    check_page(browser, "policy-subjects")
    browser.get_by_role("button", name="Review changes").click()
    browser.get_by_role("button", name="Back to editing").click()
    browser.get_by_role("button", name="Review changes").click()
    browser.get_by_role("button", name="Save policy").click()
    browser.locator(".notice").get_by_text("Version 1 of the policy").wait_for()
    assert current_policy().subjects == (TIER,)
