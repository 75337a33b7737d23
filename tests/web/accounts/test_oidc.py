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
from werkzeug import Response

from memadmin.access.actors import system_actor
from memadmin.access.sign_in import reset_link
from memadmin.access.staff import set_active
from memadmin.models import Staff
from tests.fixtures.listeners import free_port, http_server
from tests.fixtures.sign_in import PASSWORD, give_password, give_second_factor, is_signed_in

START = "/accounts/oidc/sso/login/"
KEY = rsa.generate_private_key(65537, 2048)


class Provider:
    def __init__(self):
        self.person = {"sub": "7", "email": "Sam@example.com", "email_verified": True, "name": "Sam Sso"}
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
            claims = {"iss": issuer, "sub": self.person["sub"], "exp": time.time() + 600, **self.token_claims}
            body = {"access_token": "access", "id_token": jwt.encode(claims, KEY, "RS256")}
        elif request.path == "/userinfo":
            body = self.person
        else:
            body = {"issuer": issuer, "jwks_uri": f"{issuer}/keys"}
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
