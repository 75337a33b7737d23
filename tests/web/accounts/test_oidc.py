"""Against an OpenID Connect provider on loopback, through the whole authorization code flow."""

import base64
import hashlib
import json
import re
import time
from urllib.parse import urlencode

import httpx
import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from django.test import Client
from django.urls import reverse
from werkzeug import Response

from memadmin.access.actors import system_actor
from memadmin.access.sign_in import reset_link
from memadmin.access.staff import add_staff, change_role, set_active
from memadmin.models import Staff
from tests.fixtures.listeners import free_port, http_server
from tests.fixtures.sign_in import PASSWORD, give_password, give_second_factor, is_signed_in

START = "/accounts/oidc/sso/login/"
KEY = rsa.generate_private_key(65537, 2048)


class Provider:
    def __init__(self):
        self.person = {"sub": "7", "email": "Sam@example.com", "email_verified": True, "name": "Sam Sso"}
        self.issuer = None
        self.token_claims = {"aud": "memadmin", "groups": ["everyone", "memadmin-reviewer"]}

    def __call__(self, request):
        issuer = request.host_url.rstrip("/")
        if request.path == "/authorize":
            self.challenge = request.args["code_challenge"]
            reply = urlencode({"code": "granted", "state": request.args["state"]})
            return Response(status=302, headers={"Location": f"{request.args['redirect_uri']}?{reply}"})
        if request.path == "/token":
            proof = base64.urlsafe_b64encode(hashlib.sha256(request.form["code_verifier"].encode()).digest())
            if (proof.decode().rstrip("="), request.form["client_secret"]) != (self.challenge, "shared"):
                return Response(status=400)
            claims = {
                "iss": self.issuer or issuer,
                "sub": self.person["sub"],
                "exp": time.time() + 600,
                **self.token_claims,
            }
            body = {"access_token": "access", "id_token": jwt.encode(claims, KEY, "RS256")}
        elif request.path == "/userinfo":
            body = self.person
        else:
            body = {"issuer": self.issuer or issuer, "jwks_uri": f"{issuer}/keys"}
            paths = {"authorization": "authorize", "token": "token", "userinfo": "userinfo"}
            body |= {f"{name}_endpoint": f"{issuer}/{path}" for name, path in paths.items()}
        return Response(json.dumps(body), content_type="application/json")


def point_at(settings, issuer):
    app = {"provider_id": "sso", "name": "SSO", "client_id": "memadmin", "secret": "shared"}
    app["settings"] = {"server_url": issuer, "oauth_pkce_enabled": True}
    settings.OIDC_ISSUER, settings.SOCIALACCOUNT_PROVIDERS = issuer, {"openid_connect": {"APP": app}}


@pytest.fixture
def provider(settings, db):
    answering = Provider()
    with http_server(lambda request: answering(request)) as issuer:
        point_at(settings, issuer)
        yield answering


def callback_for(client, start=START):
    return httpx.get(client.get(start).url, trust_env=False).headers["Location"]


def sign_in(client, start=START):
    return client.get(callback_for(client, start))


def test_a_new_person_gets_the_role_of_their_group(client, provider):
    assert START in client.get("/accounts/login/").text
    assert sign_in(client, f"{START}?next=/claims/").url == "/claims/"
    assert is_signed_in(client)
    assert list(Staff.objects.values_list("email", "name", "role")) == [
        ("sam@example.com", "Sam Sso", "reviewer")
    ]


def test_a_group_makes_a_privacy_officer_who_lands_on_requests(client, provider):
    provider.token_claims["groups"] = ["memadmin-auditor", "memadmin-privacy"]
    sign_in(client)
    assert (Staff.objects.get().role, client.get("/")["Location"]) == ("privacy", "/requests/")


def test_the_role_follows_the_claim_and_losing_it_ends_access(client, provider):
    sign_in(client)
    provider.token_claims["groups"] = ["memadmin-auditor", "memadmin-admin"]
    sign_in(Client())
    assert Staff.objects.get().role == "admin"
    provider.token_claims["groups"] = ["everyone"]
    assert sign_in(Client()).status_code == 403
    assert not is_signed_in(client)


@pytest.mark.parametrize(
    "groups", [[], None, "admin", ["admin"], [["memadmin-admin"]], {"memadmin-admin": 1}]
)
def test_without_a_mapped_group_nobody_is_created(client, provider, groups):
    provider.token_claims["groups"] = groups
    assert sign_in(client).status_code == 403
    assert not Staff.objects.exists()


def test_a_nested_claim(client, provider, settings):
    settings.OIDC_ROLE_CLAIM = "realm_access.roles"
    provider.token_claims["realm_access"] = {"roles": ["memadmin-auditor"]}
    sign_in(client)
    assert Staff.objects.get().role == "auditor"


def test_only_a_verified_address_takes_over_an_account_and_its_password_goes(
    client, provider, reviewer_staff
):
    give_password(reviewer_staff)
    provider.person |= {"email": reviewer_staff.email, "email_verified": False}
    assert sign_in(client).status_code == 403
    provider.person["email_verified"] = True
    assert sign_in(client).url == "/"
    assert not Staff.objects.get().has_usable_password()
    assert client.post("/accounts/", {"password1": PASSWORD, "password2": PASSWORD}).status_code == 403
    assert reset_link(system_actor(), reviewer_staff.email) is None


REMY = "remy@example.com"
GOOGLE = "https://accounts.google.com"


@pytest.mark.parametrize(
    ("token", "userinfo", "trusted", "is_linked"),
    [
        ({"email": REMY, "xms_edov": True}, {"email": REMY}, [], True),
        ({"email": "Remy@Example.com", "xms_edov": "1"}, {}, [], True),
        ({"email": REMY, "xms_edov": "0"}, {}, [], False),
        ({"email": REMY}, {"email": REMY}, [], False),
        ({"email": REMY}, {}, ["example.com"], True),
        ({"email": REMY, "xms_edov": False}, {}, ["example.com"], False),
        ({"email": REMY, "xms_edov": True}, {"email": REMY, "email_verified": False}, [], False),
        ({"email": "other@example.org", "xms_edov": True}, {"email": REMY}, [], False),
        ({"preferred_username": REMY}, {}, [], False),
        ({"preferred_username": REMY, "xms_edov": True}, {"email_verified": True}, [], False),
        ({"preferred_username": REMY}, {"email": None}, ["example.com"], True),
        ({"preferred_username": "remy", "upn": REMY}, {}, ["example.com"], True),
        ({"preferred_username": REMY}, {}, ["ample.com", "eu.example.com"], False),
    ],
)
def test_which_of_entras_replies_open_an_existing_account(
    client, provider, settings, reviewer_staff, token, userinfo, trusted, is_linked
):
    give_password(reviewer_staff)
    settings.OIDC_TRUSTED_DOMAINS = trusted
    provider.person = {"sub": "7", **userinfo}
    provider.token_claims |= token
    response = sign_in(client)
    assert (is_signed_in(client), Staff.objects.get().has_usable_password()) == (is_linked, not is_linked)
    assert is_linked or "MEMADMIN_OIDC_TRUSTED_DOMAINS" in response.text


def test_a_new_person_needs_only_a_user_name_that_is_an_address(client, provider):
    provider.person = {"sub": "7"}
    provider.token_claims["preferred_username"] = "+31 6 1234 5678"
    assert "sent no e-mail address" in sign_in(client).text
    provider.token_claims["preferred_username"] = "Sam@example.com"
    assert sign_in(client).url == "/"
    assert Staff.objects.get().email == "sam@example.com"


def test_missing_groups_are_refused_with_their_cause(client, provider):
    del provider.token_claims["groups"]
    assert "MEMADMIN_OIDC_ROLES_FROM" in sign_in(client).text
    provider.token_claims["_claim_names"] = {"groups": "src1"}
    assert "too many groups" in sign_in(client).text


class TestRolesKeptHere:
    @pytest.fixture(autouse=True)
    def google(self, provider, settings):
        settings.OIDC_SETS_ROLES, provider.issuer = False, GOOGLE
        provider.token_claims = {"aud": "memadmin", "hd": "example.com"}

    def test_only_those_who_were_added_get_in(self, client, provider):
        provider.token_claims["groups"] = ["memadmin-admin"]
        assert "Nobody on the staff has the address sam@example.com" in sign_in(client).text
        assert not Staff.objects.exists()
        add_staff(system_actor(), "sam@example.com", "auditor")
        assert sign_in(client).url == "/"
        assert Staff.objects.get().role == "auditor"

    def test_a_role_set_here_lasts_and_deactivation_keeps_them_out(self, client, admin_staff):
        sam = add_staff(system_actor(), "sam@example.com", "auditor")
        sign_in(client)
        change_role(system_actor(), sam.pk, "admin")
        assert sign_in(Client()).url == "/"
        page = client.get(reverse("settings_member", args=[sam.pk])).text
        assert ("Save role" in page, "provider sets their role" in page) == (True, False)
        set_active(system_actor(), sam.pk, False)
        assert sign_in(Client()).status_code == 403

    @pytest.mark.parametrize(("address", "gets_in"), [("sam@example.com", False), ("sam@gmail.com", True)])
    def test_a_private_google_account_vouches_only_for_gmail(self, client, provider, address, gets_in):
        add_staff(system_actor(), address, "admin")
        del provider.token_claims["hd"]
        provider.person["email"] = address
        sign_in(client)
        assert is_signed_in(client) == gets_in


def test_deactivation_here_outranks_the_provider(client, provider):
    sign_in(Client())
    set_active(system_actor(), Staff.objects.get().pk, False)
    assert sign_in(client).status_code == 403


def test_the_second_factor_is_still_asked(client, provider):
    sign_in(Client())
    give_second_factor(Staff.objects.get())
    assert sign_in(client).url == "/accounts/2fa/authenticate/"
    assert not is_signed_in(client)


@pytest.mark.parametrize("wrong", [{"aud": "another-app"}, {"iss": "https://other.example"}, {"exp": 1}])
def test_a_token_that_is_not_for_us_is_refused(client, provider, wrong):
    provider.token_claims |= wrong
    assert sign_in(client).status_code == 401
    assert not Staff.objects.exists()


def test_a_callback_from_another_browser_is_refused(client, provider):
    assert client.get(callback_for(Client())).status_code == 401


def test_a_provider_that_is_down_is_a_clear_failure(client, settings, db):
    point_at(settings, f"http://127.0.0.1:{free_port()}")
    response = client.get(START)
    assert (response.status_code, "did not answer" in response.text) == (503, True)


def test_it_is_off_until_configured(client, db):
    assert client.get(START).status_code == 404


def test_signing_in_again_returns_to_the_page_that_sent_a_form(client, provider):
    ended = client.post(
        "/claims/bulk/", headers={"Referer": "http://testserver/claims/?show=asked&order=age"}
    )
    start = re.search(rf'href="({START}[^"]*)"', client.get(ended.url).text)[1]
    assert sign_in(client, start).url == "/claims/?show=asked&order=age"
