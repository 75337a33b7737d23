import pytest
from allauth.mfa.models import Authenticator
from django.test import Client

from memadmin.access import sign_in
from memadmin.access.actors import system_actor
from memadmin.access.sign_in import create_link
from memadmin.core.errors import Conflict
from memadmin.models import AuditEvent
from tests.fixtures.sign_in import PASSWORD, code_for, give_password, give_second_factor, is_signed_in

CHALLENGE, SET_UP = "/accounts/2fa/authenticate/", "/accounts/2fa/totp/activate/"


def enter_by_link(client, staff):
    return client.post(create_link(system_actor(), staff.pk))


def enter_by_password(client, staff):
    give_password(staff)
    return client.post("/accounts/login/", {"login": staff.email, "password": PASSWORD})


@pytest.mark.parametrize("enter", [enter_by_link, enter_by_password])
def test_no_way_in_skips_the_second_factor(client, reviewer_staff, enter):
    give_second_factor(reviewer_staff)
    assert enter(client, reviewer_staff).url == CHALLENGE
    assert not is_signed_in(client)
    client.post(CHALLENGE, {"code": "wrong"})
    assert not is_signed_in(client)
    client.post(CHALLENGE, {"code": code_for()})
    assert is_signed_in(client)


def test_a_code_works_once(client, reviewer_staff):
    give_second_factor(reviewer_staff)
    code, eavesdropper = code_for(), Client()
    for browser in (client, eavesdropper):
        enter_by_link(browser, reviewer_staff)
        browser.post(CHALLENGE, {"code": code})
    assert (is_signed_in(client), is_signed_in(eavesdropper)) == (True, False)


def test_guessing_is_limited(client, reviewer_staff):
    give_second_factor(reviewer_staff)
    enter_by_link(client, reviewer_staff)
    for code in ["wrong"] * 5 + [code_for()]:
        client.post(CHALLENGE, {"code": code})
    assert not is_signed_in(client)


def test_once_required_staff_can_only_set_it_up(client, reviewer_staff, transactional_db):
    enter_by_link(client, reviewer_staff)
    sign_in.set_second_factor_required(system_actor(), True)
    assert client.get("/owners/").url == SET_UP
    assert client.post("/owners/", headers={"HX-Request": "true"})["HX-Redirect"] == SET_UP

    secret = client.get(SET_UP).context["form"].secret
    codes = client.post(SET_UP, {"code": code_for(secret)}, follow=True).context["unused_codes"]
    assert client.get("/owners/").status_code == 200
    assert secret not in str(list(Authenticator.objects.values()))
    assert AuditEvent.objects.filter(action="staff.add_factor", detail__factor="totp").exists()

    client.post("/accounts/2fa/totp/deactivate/")
    assert sign_in.has_second_factor(reviewer_staff.pk)

    without_phone = Client()
    enter_by_link(without_phone, reviewer_staff)
    without_phone.post(CHALLENGE, {"code": codes[0]})
    assert is_signed_in(without_phone)


def test_an_old_session_must_prove_itself_before_changing_the_factor(client, reviewer_staff):
    give_password(reviewer_staff)
    client.force_login(reviewer_staff)
    ask = client.get(SET_UP).url
    assert ask.startswith("/accounts/reauthenticate/")
    assert client.post(ask, {"password": PASSWORD, "next": SET_UP}, follow=True).context["form"].secret


def test_an_admin_must_have_one_before_requiring_it(admin, admin_staff):
    with pytest.raises(Conflict, match="your own"):
        sign_in.set_second_factor_required(admin, True)
    give_second_factor(admin_staff)
    sign_in.set_second_factor_required(admin, True)
    assert sign_in.second_factor_required()


def test_a_reset_removes_the_factor_and_ends_sessions(client, admin, reviewer_staff):
    give_second_factor(reviewer_staff)
    client.force_login(reviewer_staff)
    sign_in.reset_second_factor(admin, reviewer_staff.pk)
    assert not is_signed_in(client)
    assert enter_by_link(client, reviewer_staff).url != CHALLENGE


def test_after_the_fingerprint_key_is_lost_the_cure_is_named(client, reviewer_staff, settings):
    give_second_factor(reviewer_staff)
    settings.FINGERPRINT_KEY = "a replacement"
    enter_by_link(client, reviewer_staff)
    assert "Ask an admin to remove it" in client.post(CHALLENGE, {"code": code_for()}).text
    assert not is_signed_in(client)
