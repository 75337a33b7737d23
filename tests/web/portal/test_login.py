import re
import socket
import threading
from copy import deepcopy
from datetime import timedelta
from email import message_from_bytes, policy

import pytest
import time_machine
from aiosmtpd.controller import Controller
from django.test import Client
from django.utils import timezone

from memadmin.core.errors import Forbidden, Invalid
from memadmin.privacy.owner_details import set_details
from memadmin.privacy.portal import links
from memadmin.privacy.portal.branding import AA, contrast, set_branding
from memadmin.privacy.portal.links import create_link
from tests.fixtures.privacy import token_of


def enter(client, url):
    return client.post("/me/enter/", {"token": token_of(url)})


def later(**delta):
    return time_machine.travel(timezone.now() + timedelta(**delta))


@pytest.fixture
def inbox(settings):
    """The messages that a real SMTP server on loopback has received."""
    received = []

    class Handler:
        async def handle_DATA(self, _server, _session, envelope):
            received.append(message_from_bytes(envelope.content, policy=policy.default))
            return "250 OK"

    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    server = Controller(Handler(), hostname="127.0.0.1", port=port)
    server.start()
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_ENABLED, settings.EMAIL_HOST, settings.EMAIL_PORT = True, "127.0.0.1", port
    yield received
    server.stop()


def link_in(message):
    return re.search(r"\S+token=\S+", message.get_content())[0]


def ask(client, email, **headers):
    response = client.post("/me/ask/", {"email": email}, headers=headers)
    for thread in threading.enumerate():
        if thread.name == "portal-mail":
            thread.join()
    return response


def test_only_the_button_uses_a_link_up_and_only_once(client, host, preference):
    url = create_link(host, "ana").url
    for _ in range(2):
        assert "Continue" in client.get(url).text
    assert "Prefers email" not in client.get("/me/").text
    cookie = enter(client, url).cookies["memadmin_portal"]
    assert (cookie["path"], cookie["httponly"]) == ("/me/", True)
    assert "Prefers email" in client.get("/me/").text
    for again in (Client().get(url), enter(Client(), url)):
        assert again.status_code == 410
        assert "Get a new link" in again.text


def test_a_second_tap_gets_in_but_only_from_the_same_browser_and_visit(client, host, preference):
    url, stranger = create_link(host, "ana").url, Client()
    client.get(url), stranger.get(url)
    before = deepcopy(client.cookies)
    enter(client, url)
    client.cookies = deepcopy(before)  # The first reply never arrived.
    assert enter(client, url).status_code == 302
    assert "Prefers email" in client.get("/me/").text
    assert enter(stranger, url).status_code == 410
    client.post("/me/leave/")
    client.cookies = before
    assert enter(client, url).status_code == 410


def test_a_used_link_leads_back_to_a_visit_that_is_still_going(client, host, preference):
    url = create_link(host, "ana").url
    enter(client, url)
    assert "still signed in" in client.get(url).text
    assert "still signed in" not in Client().get(url).text


def test_a_mistyped_address_can_be_typed_again(client, db):
    assert 'href="/me/">Try another address' in client.get("/me/?asked=1").text


def test_links_and_sign_ins_run_out(portal, host):
    url = create_link(host, "ana").url
    with later(minutes=16):
        assert enter(Client(), url).status_code == 410
        assert portal.get("/me/choices/").status_code == 200
    with later(minutes=31):
        assert "You have been signed out" in portal.get("/me/choices/", follow=True).text


def test_signing_out_ends_the_sign_in_on_the_server(portal):
    secret = portal.cookies["memadmin_portal"].value
    portal.post("/me/leave/")
    portal.cookies["memadmin_portal"] = secret
    assert portal.get("/me/choices/").status_code == 302


def test_staff_send_a_link_but_never_see_it(client, host, preference, inbox, reviewer_staff, admin):
    set_details(host, "ana", email="ana@example.com")
    with pytest.raises(Forbidden):
        create_link(admin, "ana")
    client.force_login(reviewer_staff)
    sent = client.post(f"/owners/{preference.owner_id}/portal-link/")
    [message] = inbox
    assert (message["To"], sent.status_code) == ("ana@example.com", 302)
    assert message["Auto-Submitted"] == "auto-generated"
    assert token_of(link_in(message)) not in str(sent.serialize()) + str(sent.cookies)
    with later(hours=73):
        assert Client().get(link_in(message)).status_code == 410
    with later(hours=71):
        assert Client().get(link_in(message)).status_code == 200
    set_details(host, "ana", email="new@example.com")
    assert Client().get(link_in(message)).status_code == 410


def test_the_form_answers_alike_and_mails_only_an_address_of_ones_own(transactional_db, client, host, inbox):
    for owner, email in (
        ("ana", "ana@example.com"),
        ("ben", "home@example.com"),
        ("cleo", "home@example.com"),
    ):
        set_details(host, owner, email=email)
    answers = [
        ask(client, email, accept_language="de")
        for email in ("ANA@example.com", "home@example.com", "who@example.com")
    ]
    assert {(answer.status_code, answer["Location"], answer.content) for answer in answers} == {
        (302, "/me/?asked=1", b"")
    }
    [message] = inbox
    assert (message["To"], message["Subject"]) == ("ana@example.com", "Was wir uns über Sie merken")
    assert enter(client, link_in(message)).status_code == 302


def test_the_form_is_rate_limited(transactional_db, client, host, inbox):
    set_details(host, "ana", email="ana@example.com")
    statuses = [ask(client, "ana@example.com").status_code for _ in range(links.ASKS_OF_A_CLIENT + 1)]
    assert statuses == [302] * links.ASKS_OF_A_CLIENT + [429]
    assert len(inbox) == links.MAILS_TO_AN_ADDRESS


def test_without_smtp_there_is_no_form(client, db):
    page = client.get("/me/").text
    assert "Get a new link" in page
    assert 'name="email"' not in page


@pytest.mark.parametrize("colour", ["#ffff00", "#000000", "#ffffff", "#0F766E"])
def test_any_colour_stays_readable(client, admin, colour):
    set_branding(admin, name="<Desk>", colour=colour, support_url="https://help.example/")
    assert "&lt;Desk&gt;" in client.get("/me/").text
    light, dark = re.findall(r"--accent-text: (#\w+)", client.get("/me/theme.css").text)
    assert min(contrast(light, "#ffffff"), contrast(dark, "#15161b")) >= AA


@pytest.mark.parametrize(
    "bad", [{"colour": "red"}, {"colour": "#fff;}"}, {"support_url": "javascript:void(0)"}]
)
def test_branding_is_checked(admin, bad):
    with pytest.raises(Invalid):
        set_branding(admin, **{"name": "", "colour": "", "support_url": ""} | bad)
