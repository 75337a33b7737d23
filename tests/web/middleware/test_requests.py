import json
import logging
from io import StringIO
from ipaddress import ip_network

import pytest
from django.http import JsonResponse
from django.test import Client
from django.urls import path

from memadmin import urls
from memadmin.core.limits import BODY_BYTES
from memadmin.logs import PrivateFormatter

pytestmark = [pytest.mark.urls(__name__), pytest.mark.django_db]


def describe(request):
    has_session = hasattr(request, "session") or hasattr(request, "allauth")
    return JsonResponse(
        {"from": request.META["REMOTE_ADDR"], "tls": request.is_secure(), "session": has_session}
    )


def fail(request, token):
    raise ValueError(request.GET["q"])


handler500 = urls.handler500
urlpatterns = [
    *(path(route, describe) for route in ("api/describe", "mcp", "describe/")),
    path("api/fail/<token>", fail),
    *urls.urlpatterns,
]


@pytest.fixture
def log():
    handler = logging.StreamHandler(StringIO())
    handler.setFormatter(PrivateFormatter(as_json=True, error_messages=False))
    logging.getLogger().addHandler(handler)
    yield handler.stream.getvalue
    logging.getLogger().removeHandler(handler)


def test_programs_have_no_session_and_no_csrf_check():
    client = Client(enforce_csrf_checks=True)
    assert [client.post(url).json()["session"] for url in ("/api/describe", "/mcp")] == [False, False]
    assert client.get("/describe/").json()["session"]
    assert client.post("/describe/").status_code == 403


@pytest.mark.parametrize("url", ["/api/describe", "/accounts/login/", "/nowhere"])
def test_every_reply_has_the_security_headers(client, url):
    response = client.get(url)
    policy = response["Content-Security-Policy"]
    assert ("default-src 'none'" in policy, "unsafe" in policy) == (True, False)
    assert "no-store" in response["Cache-Control"]
    assert (response["X-Frame-Options"], response["X-Content-Type-Options"]) == ("DENY", "nosniff")
    assert response["Referrer-Policy"] == "same-origin"


def test_an_unknown_host_is_told_what_to_set_but_probes_answer(client):
    for url in ("/api/describe", "/accounts/login/"):
        response = client.get(url, headers={"Host": "rebound.example"})
        assert (response.status_code, "MEMADMIN_URL" in response.text) == (400, True)
    assert client.get("/readyz", headers={"Host": "10.0.0.7"}).status_code == 200


@pytest.mark.parametrize(
    ("trusted", "peer", "forwarded", "believed"),
    [
        ([], "127.0.0.1", "192.0.2.1", None),
        (["10.0.0.0/8"], "192.0.2.9", "192.0.2.1", None),
        (["10.0.0.0/8"], "10.0.0.1", "192.0.2.1", "192.0.2.1"),
        (["10.0.0.0/8"], "::ffff:10.0.0.1", "192.0.2.1", "192.0.2.1"),
        (["10.0.0.0/8"], "10.0.0.1", "198.51.100.1, 192.0.2.1, 10.0.0.2", "192.0.2.1"),
        (["10.0.0.0/8"], "10.0.0.1", "nonsense", "10.0.0.1"),
    ],
)
def test_forwarded_headers_are_believed_only_from_a_named_proxy(settings, trusted, peer, forwarded, believed):
    settings.TRUSTED_PROXIES = [ip_network(network) for network in trusted]
    headers = {"X-Forwarded-For": forwarded, "X-Forwarded-Proto": "https", "X-Request-ID": "from-the-proxy"}
    response = Client(REMOTE_ADDR=peer).get("/api/describe", headers=headers)
    assert (response.json()["from"], response.json()["tls"]) == (believed or peer, bool(believed))
    assert (response["X-Request-ID"] == "from-the-proxy") == bool(believed)


def test_logs_hold_no_query_no_token_and_no_exception_message(log):
    client = Client(raise_request_exception=False, enforce_csrf_checks=True)
    response = client.get("/api/fail/marker?q=marker")
    (
        client.get("/marker/?marker"),
        client.post("/accounts/link/?token=marker", headers={"Origin": "http://marker"}),
    )
    text = log()
    assert "marker" not in text
    failure, request = [json.loads(line) for line in text.splitlines()[:2]]
    assert failure["traceback"].endswith("builtins.ValueError")
    assert (request["route"], request["status"]) == ("/api/fail/<token>", 500)
    assert failure["request_id"] == request["request_id"] == response["X-Request-ID"]
    assert response["Content-Type"] == "application/problem+json"


@pytest.mark.parametrize(
    ("url", "size", "limit"), [("/accounts/login/", 5, "4"), ("/imports/preview/", 52, "50")]
)
def test_a_large_form_is_refused_unread(client, url, size, limit):
    response = client.post(url, CONTENT_LENGTH=str(size * BODY_BYTES // 4))
    assert (response.status_code, f"limit of {limit} MiB" in response.text) == (413, True)


def test_htmx_is_sent_to_sign_in_as_a_whole_page(client):
    response = client.get("/accounts/2fa/totp/activate/", headers={"HX-Request": "true"})
    assert response["HX-Redirect"].startswith("/accounts/login/")
    assert "HX-Request" in response["Vary"]
