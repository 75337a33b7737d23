"""An ended sign-in or an expired token loses no typed work, and leads back to the page."""

import pytest
from django.contrib.sessions.models import Session
from django.test import Client
from playwright.sync_api import expect

from memadmin.access.policy import current_policy
from memadmin.models import Memory, Staff
from memadmin.review.claims.decide import reject_claim
from tests.fixtures.memories import remember
from tests.fixtures.review import stamp
from tests.fixtures.sign_in import PASSWORD, code_for, give_password, give_second_factor

in_browser = pytest.mark.django_db(transaction=True)


@pytest.fixture
def claim(host):
    return remember(host, "Owns a bike", "email").memory


def sign_in(page, staff):
    expect(page.locator(".notice")).to_contain_text("Your sign-in had ended")
    page.get_by_label("E-mail").fill(staff.email)
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Sign in").click()


def stored(page):
    page.wait_for_load_state()
    return page.evaluate("JSON.stringify({ ...sessionStorage, ...localStorage })")


@pytest.fixture
def ada(admin_staff):
    give_password(admin_staff)
    return admin_staff


def edit_and_lose_the_sign_in(visit, staff, claim):
    page = visit(f"/claims/{claim.pk}/", staff)
    page.get_by_text("Edit first").click()
    page.locator("#text").fill("Owns two bikes")
    Session.objects.all().delete()
    page.locator("#approve").click()
    return page


@in_browser
def test_an_edit_outlives_a_sign_in_with_a_second_factor(visit, ada, claim):
    give_second_factor(ada)
    page = edit_and_lose_the_sign_in(visit, ada, claim)
    sign_in(page, ada)
    page.get_by_label("Code").fill(code_for())
    page.get_by_role("button", name="Sign in").click()
    expect(page.locator("#text")).to_have_value("Owns two bikes")
    assert "two bikes" not in stored(page)
    page.locator("#approve").click()
    expect(page.locator(".notice.good")).to_be_visible()
    assert Memory.objects.get(status="active").text == "Owns two bikes"


@in_browser
def test_an_edit_is_shown_though_a_colleague_decided_meanwhile(visit, ada, reviewer, claim, check_page):
    page = edit_and_lose_the_sign_in(visit, ada, claim)
    reject_claim(reviewer, claim.pk, seen=stamp(claim))
    sign_in(page, ada)
    expect(page.locator("#unsent [name=text]")).to_have_value("Owns two bikes")
    check_page(page, "unsent")


@in_browser
@pytest.mark.parametrize("change", ["another person", "erased"])
def test_a_draft_is_dropped(visit, ada, reviewer_staff, claim, change):
    give_password(reviewer_staff)
    page = edit_and_lose_the_sign_in(visit, ada, claim)
    page.wait_for_url("**/accounts/login/**")
    assert "two bikes" in stored(page)
    if change == "erased":
        claim.owner.delete()
    sign_in(page, ada if change == "erased" else reviewer_staff)
    page.wait_for_url(f"**/claims/{claim.pk}/")
    assert "two bikes" not in stored(page)
    assert "two bikes" not in page.evaluate(
        "[...document.querySelectorAll('textarea')].map(t => t.value).join()"
    )


@in_browser
def test_ticks_outlive_an_expired_token(visit, ada, host):
    for n in range(3):
        remember(host, f"Owns {n} bikes", "email", owner=f"o{n}")
    page = visit("/claims/?order=age", ada)
    for n in (0, 2):
        page.get_by_role("row").filter(has_text=f"Owns {n} bikes").get_by_role("checkbox").check()
    page.context.clear_cookies(name="csrftoken")
    approve = page.locator("#bulk").get_by_role("button", name="Approve")
    approve.click()
    expect(page.locator(".notice")).to_contain_text("That form had expired")
    expect(page.locator("[data-selected]")).to_have_text("2")
    approve.click()
    expect(page.locator(".notice.good")).to_be_visible()
    assert [Memory.objects.get(owner__external_id=f"o{n}").status for n in range(3)] == [
        "active",
        "claimed",
        "active",
    ]


@in_browser
def test_a_plain_form_and_its_preview_outlive_the_loss_of_every_cookie(visit, ada):
    page = visit("/settings/policy/", ada)
    page.locator("[name=note_days]").fill("11")
    page.context.clear_cookies()
    page.locator("form.policy button.primary").click()
    sign_in(page, ada)
    expect(page.locator("[name=note_days]")).to_have_value("11")

    page.locator("form.policy button.primary").click()
    page.wait_for_load_state()
    save = page.get_by_role("button", name="Save policy")
    expect(save).to_be_visible()
    page.context.clear_cookies()
    save.click()
    sign_in(page, ada)
    save.click()
    expect(page.locator(".notice.good")).to_be_visible()
    assert current_policy().note_days == 11


@pytest.mark.parametrize(
    ("headers", "page"),
    [
        ({"Referer": "http://testserver/owners/?q=a"}, "/owners/%3Fq%3Da"),
        ({"Referer": "https://elsewhere.example/owners/"}, "/"),
        ({"Referer": "http://testserver//elsewhere.example/"}, "/"),
        ({"Referer": "http://["}, "/"),
        ({}, "/"),
    ],
)
def test_only_a_page_of_ours_is_returned_to(client, db, headers, page):
    assert client.post("/claims/bulk/", headers=headers).url == f"/accounts/login/?next={page}"


def test_a_form_from_another_site_is_still_refused(admin_staff):
    client = Client(enforce_csrf_checks=True)
    client.force_login(admin_staff)
    headers = {"Origin": "https://elsewhere.example", "Referer": "https://elsewhere.example/"}
    invitation = {"email": "new@example.com", "role": "admin", "return_to": "/"}
    assert client.post("/settings/staff/", invitation, headers=headers).status_code == 403
    assert Staff.objects.count() == 1
