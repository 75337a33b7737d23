import json
import re
from datetime import timedelta

import pytest
from django.utils import timezone

from memadmin.access.personal_tokens import MOST_TOKENS, add_token
from memadmin.access.sign_in import reset_second_factor, set_second_factor_required
from memadmin.access.staff import change_role, set_active
from memadmin.core.errors import Conflict, Forbidden, Invalid
from memadmin.models import PersonalToken
from tests.fixtures.api import ReviewApi
from tests.fixtures.memories import remember
from tests.fixtures.sign_in import give_second_factor
from tests.management.test_staff_and_keys import run


@pytest.fixture
def desk(reviewer_staff):
    return ReviewApi(reviewer_staff)


def status_with(client, secret):
    return client.get("/api/v1/review/claims", headers={"Authorization": f"Bearer {secret}"}).status_code


def test_a_token_follows_its_holders_role(desk, host, admin, reviewer_staff):
    claim = remember(host, "Likes tea", "email").memory
    change_role(admin, reviewer_staff.pk, "auditor")
    assert desk.get(f"/claims/{claim.pk}").json()["decisions"] == []
    assert desk.decide(claim, "approve").status_code == 403
    change_role(admin, reviewer_staff.pk, "reviewer")
    assert desk.decide(claim, "approve").status_code == 200


def test_deactivation_ends_a_token_for_good(desk, admin, reviewer_staff):
    set_active(admin, reviewer_staff.pk, False)
    assert desk.get("/claims").status_code == 401
    set_active(admin, reviewer_staff.pk, True)
    assert desk.get("/claims").status_code == 401


def test_an_expired_token_says_so(desk):
    PersonalToken.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    refusal = desk.get("/claims")
    assert (refusal.status_code, "expired" in refusal.json()["detail"]) == (401, True)


def test_a_token_is_no_way_round_the_second_factor(desk, admin, admin_staff, reviewer, reviewer_staff):
    give_second_factor(admin_staff), set_second_factor_required(admin, True)
    assert desk.get("/claims").status_code == 403
    with pytest.raises(Forbidden, match="second factor"):
        add_token(reviewer, reviewer_staff.pk, "Another")
    give_second_factor(reviewer_staff)
    assert desk.get("/claims").status_code == 200
    reset_second_factor(admin, reviewer_staff.pk)
    assert desk.get("/claims").status_code == 401


def test_each_token_has_a_rate_limit_of_its_own(desk, reviewer_staff, settings):
    settings.RATE_LIMIT = 2
    assert [desk.get("/claims").status_code for _ in range(3)] == [200, 200, 429]
    assert ReviewApi(reviewer_staff).get("/claims").status_code == 200


def test_the_wrong_kind_of_credential_is_named(desk, api):
    assert "personal token" in api.get("/review/claims").json()["detail"]
    assert "agent's key" in desk.client.get("/api/v1/memories?owner=ana").json()["detail"]


def test_limits_on_making_one(admin, reviewer, reviewer_staff):
    with pytest.raises(Forbidden, match="only they"):
        add_token(admin, reviewer_staff.pk, "As Remy")
    with pytest.raises(Invalid, match="366 days"):
        add_token(reviewer, reviewer_staff.pk, "Forever", 10**9)
    for number in range(MOST_TOKENS):
        add_token(reviewer, reviewer_staff.pk, f"Tool {number}")
    with pytest.raises(Conflict, match="Revoke one"):
        add_token(reviewer, reviewer_staff.pk, "One more")


def test_on_screen_it_is_shown_once_and_revoked(client, reviewer_staff, admin_staff):
    ReviewApi(admin_staff)
    client.force_login(reviewer_staff)
    [secret] = re.findall(r"mat_\w{48}", client.post("/accounts/tokens/", {"name": "<b>Zen", "days": 7}).text)
    assert secret not in str(PersonalToken.objects.values())
    listed = client.get("/accounts/tokens/").text
    assert (secret in listed, "&lt;b&gt;Zen" in listed, listed.count("/revoke/")) == (False, True, 1)
    assert status_with(client, secret) == 200
    client.post(re.search(r'action="(\S+/revoke/)"', listed)[1])
    assert status_with(client, secret) == 401


def test_an_admin_revokes_one_from_the_members_page(client, desk, admin_staff, reviewer_staff):
    client.force_login(admin_staff)
    page = client.get(f"/settings/staff/{reviewer_staff.pk}/").text
    client.post(re.search(r'action="(/accounts/tokens/\S+)"', page)[1])
    assert desk.get("/claims").status_code == 401


def test_from_the_command_line(client, reviewer_staff):
    [secret] = run("token", "add", "Remy@example.com", "--name", "Helpdesk", "--days", "7").splitlines()
    assert status_with(client, secret) == 200
    [listed] = json.loads(run("token", "list", "--json"))["tokens"]
    assert (listed["email"], listed["name"], bool(listed["last_used_at"])) == (
        "remy@example.com",
        "Helpdesk",
        True,
    )
    run("token", "revoke", listed["id"])
    assert (status_with(client, secret), run("token", "list")) == (401, "There are no tokens yet.\n")


@pytest.mark.browser
def test_the_screen_is_accessible(visit, check_page):
    page = visit("/accounts/tokens/", "reviewer")
    page.get_by_label("What it is for").fill("Helpdesk")
    page.get_by_role("button", name="Create token").click()
    page.get_by_role("heading", name="Your new token").wait_for()
    check_page(page, "tokens")
