"""No door redacts, screens, embeds or makes search terms while it holds a lock."""

import sys
from contextlib import contextmanager
from dataclasses import replace

import pytest
from django.db import connection

from memadmin.access.actors import owner_actor
from memadmin.access.policy import current_policy
from memadmin.agent import memories
from memadmin.core import screening
from memadmin.core.redaction import redact
from memadmin.core.risk import is_sensitive
from memadmin.core.sources import Source
from memadmin.core.text.search import stored_terms
from memadmin.core.triage.reading import read_claim
from memadmin.models import Memory, Owner
from memadmin.pages.edit import ExpectedVersion, create_page, edit_page
from memadmin.privacy.portal import actions as portal
from memadmin.recall.embeddings import Embedder
from memadmin.review.claims.decide import approve_claim
from memadmin.review.claims.reword import Rewording
from memadmin.review.memories.edit import MemoryInput, add_memory, correct_memory
from memadmin.store.change import owner_transaction
from memadmin.store.write import ahead
from memadmin.store.write.pipeline import Write, write
from tests.fixtures.conversations import read, user
from tests.fixtures.embeddings import build_model
from tests.fixtures.memories import remember
from tests.fixtures.review import stamp

COSTLY = {
    function.__code__
    for function in (
        *(redact, screening.gives_orders, screening.drop_orders, is_sensitive, read_claim),
        *(stored_terms, Embedder.embed),
    )
}
PAGE, TEXT = "/memories/tea.md", "Likes green tea. The password is hunter2!"
EMAIL, USER = {"type": "email", "sender": "bo@example.com"}, {"type": "user"}


@contextmanager
def nothing_costly_under_a_lock(around=0):
    """`around` is how many transactions may be open that lock nothing."""
    unlocked, calls = len(connection.atomic_blocks) + around, {True: [], False: []}

    def watch(frame, event, _):
        if event == "call" and frame.f_code in COSTLY:
            calls[len(connection.atomic_blocks) > unlocked].append(frame.f_code.co_name)

    sys.setprofile(watch)
    try:
        yield
    finally:
        sys.setprofile(None)
    assert calls[False]
    assert calls[True] == []


@pytest.fixture(scope="module")
def model_folder(tmp_path_factory):
    return build_model(tmp_path_factory.mktemp("model") / "tiny", [["tea", "coffee"], ["bees"]])


@pytest.fixture(autouse=True)
def with_meaning(settings, model_folder, host, balanced):
    settings.EMBEDDING_MODEL = model_folder
    return remember(host, "Likes black tea", subject="drink").memory


def facts(source, owners=("ana",), **fields):
    return [{"owner": o, "text": f"{TEXT} {n}", "source": source, **fields} for o in owners for n in range(9)]


def command(name, **parameters):
    return {"owner": "ana", "run": "r", "source": EMAIL, "input": {"command": name, **parameters}}


CALLS = {
    "fact": ("POST", "/memories", facts(USER)[0]),
    "claim": ("POST", "/memories", facts({"type": "agent"}, run="r", metadata={"a": "b c"})[0]),
    "outside": ("POST", "/memories", facts(EMAIL, evidence="She said so.", subject="tea")[0]),
    "batch": ("POST", "/memories/batch", {"writes": facts(EMAIL, ("ana", "bo"), mode="auto")}),
    "value": ("PUT", "/values", {"owner": "ana", "key": "k", "value": {"a": TEXT}, "source": USER}),
    "page": ("PUT", "/pages", {"owner": "ana", "path": PAGE, "text": TEXT, "source": EMAIL, "run": "r"}),
    "create": ("POST", "/memory-tool", command("create", path="/memories/new.md", file_text=TEXT)),
    "replace": ("POST", "/memory-tool", command("str_replace", path=PAGE, old_str="Tea", new_str=TEXT)),
    "sync": (
        "POST",
        "/sync/file",
        {
            "owner": "ana",
            "folder": "a" * 32,
            "source": {"type": "agent"},
            "path": "/memories/s.md",
            "text": TEXT,
        },
    ),
    "transcript": (
        "POST",
        "/transcripts",
        {"owner": "ana", "run": "r", "events": [{"role": "user", "text": TEXT}]},
    ),
    "conversation": (
        "POST",
        "/conversations",
        {"owner": "ana", "messages": [user(TEXT)], "metadata": {"a": "b"}},
    ),
    "proposal": ("POST", "/proposals", {"owner": "ana", "append": TEXT, "reason": "Why not", "source": USER}),
}


@pytest.mark.parametrize("with_key", [False, True])
@pytest.mark.parametrize("name", CALLS)
def test_the_agent_api(api, tool, name, with_key):
    tool.create(PAGE, "Tea\n")
    method, path, body = CALLS[name]
    if with_key:
        api.client.defaults["HTTP_IDEMPOTENCY_KEY"] = "once"
    with nothing_costly_under_a_lock(around=with_key and connection.vendor == "postgresql"):
        response = api.send(method, path, **body)
    assert response.status_code < 300, response.content
    assert "hunter2" not in response.content.decode()
    assert not response.json().get("is_error")


def test_a_fact_that_takes_its_subject_from_the_one_it_replaces(api, with_meaning):
    with nothing_costly_under_a_lock():
        stored = api.stored("Likes coffee", supersedes=str(with_meaning.pk))
    assert stored["subject"] == "drink"
    assert " drink " in Memory.objects.get(pk=stored["id"]).passages.get().terms


def test_mem0(api):
    body = {"user_id": "ana", "infer": False, "messages": [user(TEXT)]}
    with nothing_costly_under_a_lock():
        [added] = api.client.post("/mem0/v3/memories/add/", body, "application/json").json()["results"]
        updated = api.client.put(
            f"/mem0/v1/memories/{added['id']}/", {"text": "Likes mate"}, "application/json"
        )
    assert updated.json()["status"] == "active"


def test_reading_a_conversation(api, reader):
    api.post("/conversations", owner="ana", messages=[user("I keep bees")])
    with nothing_costly_under_a_lock():
        read()
    assert Memory.objects.filter(text__contains="bees").exists()


def test_staff_and_the_portal(reviewer, host, tool, with_meaning):
    owner, page = Owner.objects.get(), tool.create(PAGE, "Tea\n\n\nMilk\n")
    claim = remember(host, "Keeps goats", "email").memory
    seen = stamp(claim)
    tool.replace(PAGE, "Milk", "Honey")
    with nothing_costly_under_a_lock():
        added = add_memory(reviewer, owner.pk, MemoryInput(text=TEXT)).written.memory
        correct_memory(reviewer, added.pk, MemoryInput(text="Likes mate"))
        approve_claim(reviewer, claim.pk, seen=seen, rewording=Rewording(text="Keeps sheep"), note="Asked")
        create_page(reviewer, owner, "/memories/new.md", TEXT)
        edit_page(reviewer, ExpectedVersion(page, len(page.text)), PAGE, "Coffee\n\n\nMilk\n")
        portal.correct_memory(owner_actor(owner), with_meaning.pk, "Likes white tea")
    assert tool.active()[PAGE] == "Coffee\n\n\nHoney\n"


def test_the_policy_under_the_lock_decides(host, monkeypatch):
    monkeypatch.setattr(memories, "current_policy", lambda: replace(current_policy(), redact=()))
    with nothing_costly_under_a_lock():
        reply = memories.remember(
            host, "ana", Write(text="Pays with 4111 1111 1111 1111", source=Source("user"))
        )
    assert reply["memory"]["text"] == "Pays with [redacted card]"


def test_a_text_that_differs_at_every_attempt_is_stored_once(host):
    attempts = []

    @ahead.outside_lock
    def operation():
        with owner_transaction(host, "bo", "memory.write", create=True) as change:
            attempts.append(f"Has {len(attempts)} cats")
            write(change, Write(text=attempts[-1], source=Source("user")))

    operation()
    assert len(attempts) > 1
    assert [row.text for row in Memory.objects.filter(owner__external_id="bo")] == attempts[-1:]


def test_what_was_committed_is_not_done_again(host):
    @ahead.outside_lock
    def operation():
        remember(host, "Has a cat", owner="bo")
        remember(host, "Has a dog", owner="bo")

    operation()
    assert [*Memory.objects.filter(owner__external_id="bo").values_list("repeats", flat=True)] == [0, 0]
