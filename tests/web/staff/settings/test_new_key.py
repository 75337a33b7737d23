"""The screen that shows a new key: its snippets, and the first memory arriving. clients/tests runs the rest."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.urls import reverse
from playwright.sync_api import expect

from memadmin.models import ApiKey, Conversation, Memory
from memadmin.web.staff.settings.snippets import code_snippets
from tests.fixtures.clients import new_key
from tests.fixtures.conversations import noting, read, user

WRITE = {"owner": "ana", "text": "Keeps <b>bees</b>", "source": {"type": "agent"}}


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1,localhost")


def run_shell(script):
    subprocess.run(["sh", "-ec", script], check=True, capture_output=True)


@pytest.mark.parametrize(
    ("name", "table"),
    [("curl", Memory), ("Python", Memory), ("LangGraph", Memory), ("Conversations", Conversation)],
)
def test_a_snippet_writes_for_the_keys_owner(live_server, name, table):
    owner = """Zoë 🐝 "O'Neil" $HOME \\n"""
    snippets = code_snippets(live_server.url, new_key(["read", "write"], owner), owner)
    [code] = [snippet.text for snippet in snippets if snippet.client == name]
    if name == "curl":
        run_shell(code)
    else:
        with ThreadPoolExecutor(1) as pool:
            pool.submit(exec, code, {}).result()
    assert table.objects.get().owner.external_id == owner


class Watched:
    """A new key, and what its screen says."""

    def __init__(self, client):
        self.client, self.secret = client, new_key(["read", "write"])
        self.url = reverse("settings_key_arrival", args=[ApiKey.objects.latest("id").pk])

    def post(self, path, body):
        headers = {"Authorization": f"Bearer {self.secret}"}
        return self.client.post(f"/api/v1/{path}", body, "application/json", headers=headers)

    @property
    def says(self):
        return self.client.get(self.url).text


@pytest.fixture
def key(client, admin_staff):
    client.force_login(admin_staff)
    return Watched(client)


@pytest.mark.parametrize(("path", "body"), [("memories", WRITE), ("memories/batch", {"writes": [WRITE]})])
def test_only_this_keys_memory_is_shown(key, client, path, body):
    other = Watched(client)
    key.post(path, body)
    assert "Keeps &lt;b&gt;bees" in key.says
    assert "Waiting for the first memory" in other.says
    other.post(path, body)
    assert "It repeats one" in other.says


def test_a_refusal_is_shown_until_something_newer_arrives(key):
    key.post("memories", {"owner": "ana"})
    assert "has been used, but no memory" in key.says
    key.post("memories", WRITE | {"kind": "procedural", "source": {"type": "web"}})
    assert "Tried to set a rule" in key.says
    key.post("conversations", {"owner": "ana", "messages": [user("I keep bees")]})
    assert "no language model is set" in key.says
    assert "data-poll-done" not in key.says


def test_a_conversation_is_followed_to_its_fact(key, model, settings):
    settings.READER_LLM = settings.DREAM_LLM
    model.script = noting(("I keep bees", "Keeps bees"))
    key.post("conversations", {"owner": "ana", "messages": [user("Where is my parcel?")]})
    assert "waiting to be read" in key.says
    read()
    assert "no new memory" in key.says
    key.post("conversations", {"owner": "ana", "messages": [user("I keep bees")]})
    read()
    assert "Keeps bees" in key.says


def test_the_memory_arrives_while_the_secret_stays(visit, check_page, admin_staff, live_server, settings):
    settings.PUBLIC_URL = live_server.url
    page = visit("/settings/agents/", admin_staff)
    page.get_by_label("Agent", exact=True).fill("billing")
    page.get_by_role("button", name="Create key").click()
    secret, arrival, requests = page.locator("#new-key").inner_text(), page.locator("#arrival"), []
    page.on(
        "request", lambda request: requests.append(f"{request.url} {request.headers} {request.post_data}")
    )
    expect(arrival).to_contain_text("Waiting")

    cookies = page.context.cookies()
    page.context.clear_cookies()
    expect(arrival).to_contain_text("signed out", timeout=30_000)
    page.context.add_cookies(cookies)

    run_shell(page.locator("pre:visible").inner_text())
    expect(arrival).to_contain_text("Is trying memadmin", timeout=30_000)
    page.get_by_text("mem0 (Python)", exact=True).click()
    expect(page.locator("pre:visible")).to_contain_text(f'api_key="{secret}"')
    check_page(page, "first-memory")
    stored = page.evaluate("JSON.stringify([localStorage, sessionStorage, history.state])")
    assert requests
    assert secret not in "".join([*requests, stored])
