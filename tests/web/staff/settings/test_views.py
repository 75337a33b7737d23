import re

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from memadmin.access.api_keys import authenticate
from memadmin.core.errors import Unauthorized
from memadmin.models import ApiKey, Staff
from tests.fixtures.cast import make_agent, make_staff
from tests.fixtures.sign_in import is_signed_in

NEWCOMER = {"email": "new@example.com", "name": "New", "role": "auditor"}


@pytest.fixture
def managing(client, admin_staff):
    client.force_login(admin_staff)
    return client


def test_a_key_is_shown_once_and_revoked(managing):
    made = managing.post("/settings/agents/", {"agent": "support", "scopes": ["read"], "owner": "acme"})
    secret = re.search(r"mak_[0-9a-f]{48}", made.text)[0]
    key = authenticate(secret)
    assert (key.agent.name, key.scopes, key.owner.external_id) == ("support", ["read"], "acme")
    assert made["Cache-Control"] == "no-store"
    listed = managing.get("/settings/agents/").text
    assert (key.prefix in listed, secret in listed) == (True, False)

    revoke = f"/settings/agents/keys/{key.pk}/revoke/"
    managing.get(revoke)
    assert authenticate(secret)
    managing.post(revoke)
    with pytest.raises(Unauthorized):
        authenticate(secret)
    assert key.prefix not in managing.get("/settings/agents/").text
    assert key.prefix in managing.get("/settings/agents/?revoked=1").text


@pytest.mark.parametrize(
    "form", [{"agent": " ", "scopes": "read"}, {"agent": "a"}, {"agent": "a", "scopes": "admin"}]
)
def test_a_bad_key_is_not_made(managing, form):
    assert managing.post("/settings/agents/", form).status_code == 422
    assert not ApiKey.objects.exists()


def test_an_agents_mode_is_suggested_shown_and_changed_only_when_asked(managing):
    def make_key(**fields):
        page = managing.post("/settings/agents/", {"agent": "support ", "scopes": "read", **fields})
        return re.search(r"mode is <strong>(\w+)", page.text)[1]

    assert re.search(r'value="auto"[^>]*checked', managing.get("/settings/agents/").text)
    assert [make_key(mode="auto"), make_key(mode="add"), make_key(mode="add", change_mode="on")] == [
        "auto",
        "auto",
        "add",
    ]
    address = re.search(r'href="([^"]*/mode/)"[^>]*>add ', managing.get("/settings/agents/").text)[1]
    assert managing.post(address, {"mode": "guess"}).status_code == 422
    assert "mode is replace" in managing.post(address, {"mode": "replace"}, follow=True).text
    assert {key.agent.mode for key in ApiKey.objects.all()} == {"replace"}


def test_an_invitation_without_mail_is_a_link_to_hand_over(managing):
    newcomer = Client()
    newcomer.post(managing.post("/settings/staff/", NEWCOMER).context["link"])
    assert is_signed_in(newcomer)
    assert Staff.objects.get(email="new@example.com").role == "auditor"
    again = managing.post("/settings/staff/", NEWCOMER)
    assert (again.status_code, "already has that address" in again.text) == (422, True)


def test_with_mail_only_the_newcomer_gets_the_link(managing, smtp_inbox):
    assert "token=" not in managing.post("/settings/staff/", NEWCOMER, follow=True).text
    newcomer = Client()
    newcomer.post(re.search(r"http\S+", smtp_inbox[0].get_content())[0])
    assert is_signed_in(newcomer)


def test_when_mail_fails_the_admin_is_told_and_gets_the_link(managing, smtp_inbox):
    smtp_inbox.refused = ["new@example.com"]
    page = managing.post("/settings/staff/", NEWCOMER).text
    assert ("did not take" in page, "token=" in page) == (True, True)


def test_roles_and_deactivation_but_never_the_last_admin(managing, admin_staff, reviewer_staff):
    own, theirs = (f"/settings/staff/{staff.pk}/" for staff in (admin_staff, reviewer_staff))
    assert managing.post(f"{own}role/", {"role": "reviewer"}).status_code == 409
    assert managing.post(f"{own}deactivate/").status_code == 409
    assert managing.post(f"{theirs}role/", {"role": "root"}).status_code == 422
    managing.post(f"{theirs}role/", {"role": "admin"})
    assert "Deactivate yourself?" in managing.post(f"{own}deactivate/").text
    assert Staff.objects.filter(is_active=True).count() == 2
    managing.post(f"{own}deactivate/", {"confirmed": "1"})
    assert list(Staff.objects.filter(is_active=True).values_list("pk", "role")) == [
        (reviewer_staff.pk, "admin")
    ]


def test_an_unknown_member_is_not_found(managing):
    assert managing.get(f"/settings/staff/{10**30}/").status_code == 404


@pytest.mark.parametrize("path", ["/settings/agents/", "/settings/staff/"])
def test_the_queries_do_not_grow_with_the_rows(managing, path):
    def add_and_count(numbers):
        for number in numbers:
            make_agent(name=f"agent {number}", owner=f"owner {number}"), make_staff("reviewer", f"p{number}")
        with CaptureQueriesContext(connection) as queries:
            assert managing.get(path).status_code == 200
        return len(queries)

    assert add_and_count([0]) == add_and_count(range(1, 50))


def test_an_auditor_reads_staff_and_keys_and_is_offered_no_change(client, auditor_staff, admin_staff, host):
    client.force_login(auditor_staff)
    pages = {
        "/settings/": "Ada Admin",
        "/settings/agents/": "support",
        f"/settings/staff/{admin_staff.pk}/": "Role",
    }
    for path, shown in pages.items():
        main = client.get(path, follow=True).text.partition("<main")[2]
        assert shown in main
        assert not [part for part in ("<button", "/revoke/", "/mode/", "/settings/policy/") if part in main]
