import re

import pytest
from django.test import Client

from memadmin.access.staff import change_role, set_active
from memadmin.models import AuditEvent
from tests.fixtures.processes import wait_for
from tests.fixtures.sign_in import PASSWORD, give_password, is_signed_in

NEW = {"password1": "a quite different one", "password2": "a quite different one"}


@pytest.fixture
def remy(reviewer_staff):
    give_password(reviewer_staff)
    return reviewer_staff


def sign_in(client, email="remy@example.com", password=PASSWORD, **more):
    return client.post("/accounts/login/", {"login": email, "password": password, **more})


def test_signs_in_whatever_the_case_of_the_address_and_is_audited(client, remy):
    assert sign_in(client, "Remy@Example.com", next="/claims/").url == "/claims/"
    assert is_signed_in(client)
    assert AuditEvent.objects.get(action="staff.sign_in").detail == {"method": "password"}


def test_does_not_redirect_to_another_site(client, remy):
    assert sign_in(client, next="https://elsewhere.example/").url == "/"


def test_signing_out_takes_a_post(client, remy):
    sign_in(client)
    client.get("/accounts/logout/")
    assert is_signed_in(client)
    client.post("/accounts/logout/")
    assert not is_signed_in(client)


@pytest.mark.parametrize("password", ["", "!", "wrong"])
def test_staff_without_a_password_cannot_sign_in_with_one(client, reviewer_staff, password):
    sign_in(client, password=password)
    assert not is_signed_in(client)


def test_five_wrong_passwords_lock_the_account_from_every_address(remy):
    for attempt in range(5):
        sign_in(Client(REMOTE_ADDR=f"192.0.2.{attempt}"), password="wrong")
    client = Client(REMOTE_ADDR="192.0.2.99")
    assert "Too many failed" in sign_in(client).text
    assert not is_signed_in(client)
    assert AuditEvent.objects.filter(action="staff.sign_in_refused").count() == 5


def test_a_forged_forwarding_header_does_not_escape_the_limit(client, remy):
    for attempt in range(10):
        sign_in(Client(HTTP_X_FORWARDED_FOR=f"192.0.2.{attempt}"), f"nobody{attempt}@example.com")
    assert "Too many failed" in sign_in(Client(HTTP_X_FORWARDED_FOR="192.0.2.77")).text


@pytest.mark.parametrize("path", ["/accounts/signup/", "/accounts/email/", "/accounts/demo/"])
def test_there_is_no_other_way_in(client, db, path):
    assert client.post(path, {"email": "new@example.com", "role": "admin", **NEW}).status_code == 404


def test_deactivation_ends_the_session_for_good(client, remy, admin):
    sign_in(client)
    set_active(admin, remy.pk, False)
    assert sign_in(Client()).url == "/accounts/inactive/"
    untouched = Client()
    untouched.cookies.load({name: cookie.value for name, cookie in client.cookies.items()})
    assert not is_signed_in(client)
    set_active(admin, remy.pk, True)
    assert not is_signed_in(untouched)


def test_a_new_role_applies_to_the_next_request(client, remy, admin):
    sign_in(client)
    assert client.get("/settings/staff/").status_code == 403
    change_role(admin, remy.pk, "admin")
    assert client.get("/settings/staff/").status_code == 200


def test_changing_the_password_needs_the_old_one_and_ends_other_sessions(client, remy):
    elsewhere = Client()
    sign_in(client), sign_in(elsewhere)
    assert client.post("/accounts/", {"current": "wrong", **NEW}).status_code == 422
    assert client.post("/accounts/", {"current": PASSWORD, **NEW}).status_code == 302
    assert is_signed_in(client)
    assert not is_signed_in(elsewhere)
    assert sign_in(elsewhere, password=NEW["password1"]).url == "/"


@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        ("short", "short", "too short"),
        ("1" * 14, "1" * 14, "numeric"),
        ("long enough, this", "other", "differ"),
    ],
)
def test_a_weak_or_mistyped_password_is_refused(client, remy, first, second, cause):
    sign_in(client)
    response = client.post("/accounts/", {"current": PASSWORD, "password1": first, "password2": second})
    assert (response.status_code, cause in response.text) == (422, True)


def test_a_forgotten_password_is_replaced_through_an_emailed_link(client, remy, smtp_inbox, transactional_db):
    unknown = client.post("/accounts/password/reset/", {"email": "nobody@example.com"})
    known = client.post("/accounts/password/reset/", {"email": "REMY@example.com"})
    assert "on its way" in unknown.text
    assert "on its way" in known.text
    [message] = wait_for(lambda: smtp_inbox)
    assert message["To"] == "remy@example.com"
    link = re.search(r"http\S+", message.get_content())[0]
    assert client.post(client.post(link).url, NEW).url == "/"
    assert sign_in(Client(), password=NEW["password1"]).url == "/"
    assert Client().post(link).status_code == 404


def test_reset_requests_are_limited(client, smtp_inbox, transactional_db):
    replies = [client.post("/accounts/password/reset/", {"email": "nobody@example.com"}) for _ in range(4)]
    assert [reply.status_code for reply in replies] == [200, 200, 200, 429]


def test_without_mail_the_reset_page_says_what_to_do(client, db):
    assert "memadmin user link" in client.get("/accounts/password/reset/").text
