"""The main job from end to end: an agent over HTTP, and people in a browser."""

import httpx
import pytest
from playwright.sync_api import expect

from memadmin.models import Erasure, Stage
from tests.fixtures.api import Api
from tests.fixtures.privacy import columns_holding
from tests.fixtures.processes import wait_for


@pytest.fixture
def agent_http(live_server):
    headers = {"Authorization": f"Bearer {Api().secret}"}
    with httpx.Client(
        base_url=f"{live_server.url}/api/v1", headers=headers, params={"owner": "ana"}, trust_env=False
    ) as client:
        yield client


@pytest.mark.each_database
def test_a_claim_is_approved_a_rule_adopted_and_the_owner_erased(visit, agent_http):
    def recall():
        found = agent_http.post("/recall", json={"query": "contact"}).json()
        return [[memory["text"] for memory in found[part]] for part in ("memories", "claims")]

    for text, source in (("Prefers pigeon post", "user"), ("Prefers semaphore", "email")):
        agent_http.post("/memories", json={"text": text, "subject": "contact", "source": {"type": source}})
    assert recall() == [["Prefers pigeon post"], ["Prefers semaphore"]]
    reviewer = visit("/claims/", "reviewer")
    reviewer.get_by_role("link", name="Prefers semaphore").click()
    reviewer.get_by_role("button", name="Approve", exact=True).click()
    expect(reviewer.get_by_role("button", name="Undo")).to_be_visible()
    assert recall() == [["Prefers semaphore"], []]

    rule = {"append": "Sign off with a haiku.", "reason": "She asked.", "source": {"type": "agent"}}
    proposal = agent_http.post("/proposals", json=rule).json()["proposal"]
    reviewer.goto("/rules/")
    reviewer.locator(f'a[href*="{proposal["id"]}"]').first.click()
    expect(reviewer.get_by_text("haiku").first).to_be_visible()
    expect(reviewer.get_by_role("button", name="Approve")).to_have_count(0)
    assert "haiku" not in agent_http.get("/context").json()["text"]
    admin = visit(reviewer.url, "admin")
    with admin.expect_response(lambda response: response.request.method == "POST"):
        admin.get_by_role("button", name="Approve", exact=True).click()
    assert "Sign off with a haiku." in agent_http.get("/context").json()["text"]

    reviewer.goto("/requests/")
    reviewer.get_by_role("link", name="Log a request").first.click()
    reviewer.locator("[name=owner]").fill("ana")
    with reviewer.expect_navigation():
        reviewer.get_by_role("button", name="Log the request").click()
    expect(reviewer.get_by_text("Erase everything")).to_have_count(0)
    markers = ("pigeon", "semaphore", "haiku")
    assert all(columns_holding(marker) for marker in markers)
    admin.goto(reviewer.url)
    admin.get_by_role("link", name="Erase everything").click()
    admin.locator("button.danger.primary").click()
    expect(admin.get_by_role("button", name="Print")).to_be_visible()
    # SQLite's word index is rewritten a moment later, and only then is the erasure complete.
    wait_for(Erasure.objects.filter(stage=Stage.COMPLETED).exists)
    assert [columns_holding(marker) for marker in markers] == [set()] * 3
    assert recall() == [[], []]
