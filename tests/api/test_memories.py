from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from memadmin.access.actors import acting_at
from memadmin.core.sources import Source
from memadmin.models import Owner
from memadmin.store import lifecycle
from memadmin.store.change import owner_transaction
from memadmin.store.write.pipeline import Write, write_many
from tests.fixtures.memories import remember, take_step


def texts(response):
    return [memory["text"] for memory in response.json()["items"]]


def test_each_outcome_has_its_status(api):
    replies = [
        api.write("A"),
        api.write("B", "email"),
        api.write("A"),
        api.write("Be brief.", kind="procedural"),
    ]
    assert [(r.status_code, r.json()["outcome"]) for r in replies] == [
        (201, "stored"),
        (201, "claimed"),
        (200, "repeated"),
        (202, "proposed"),
    ]


def test_a_memory_reads_back_with_its_provenance_but_not_its_evidence(api):
    source = {"type": "email", "ref": "m-1", "sender": "ana@example.com", "url": "https://desk.example/1"}
    written = api.stored(
        "Prefers SMS",
        source,
        subject="channel",
        evidence="Text me, please",
        run="r1",
        observed_at="2026-03-02T10:00:00+01:00",
        metadata={"ticket": [1, None]},
    )
    assert api.get(f"/memories/{written['id']}", owner="ana").json() == written
    assert written["source"] == {**source, "trusted": False, "named_type": None}
    assert (written["agent"], written["run"], written["repeats"]) == ("support", "r1", 0)
    assert (written["observed_at"], written["label"]) == (
        "2026-03-02T09:00:00Z",
        "claimed by email of 2026-03-02",
    )
    assert written["metadata"] == {"ticket": [1, None]}
    assert "Text me" not in str(written)


def test_history_needs_the_privacy_scope(api, plain_api):
    old = api.stored("A", subject="s")
    api.stored("B", subject="s")
    api.stored("C", "email")
    assert texts(plain_api.get("/memories", owner="ana")) == ["B"]
    assert texts(plain_api.get("/memories", owner="ana", status="all")) == ["C", "B"]
    assert plain_api.get("/memories", owner="ana", status="superseded").status_code == 403
    assert plain_api.get(f"/memories/{old['id']}", owner="ana").status_code == 404
    assert texts(api.get("/memories", owner="ana", status="all")) == ["C", "B", "A"]


def test_a_read_key_sees_no_draft_note_or_disputed_row(host, reviewer, plain_api):
    remember(host, "Secret draft", "web", path="/memories/a.md", run="r1")
    remember(host, "Secret note", kind="working", task="t")
    take_step(reviewer, lifecycle.set_restricted, remember(host, "Secret fact").memory, True)
    assert texts(plain_api.get("/memories", owner="ana", status="all")) == []
    assert "Secret" not in plain_api.post("/recall", owner="ana", query="secret").content.decode()
    assert "Secret" not in plain_api.get("/context", owner="ana").content.decode()
    assert plain_api.write("Secret fact", "email").json()["memory"] is None


def test_reads_go_by_the_clock(api):
    fact = api.stored("On holiday", expires_at=(timezone.now() + timedelta(days=1)).isoformat())
    with time_machine.travel(timezone.now() + timedelta(days=2)):
        assert texts(api.get("/memories", owner="ana")) == api.recalled("holiday") == []
        assert api.get("/context", owner="ana").json()["index"]["lines_total"] == 0
        assert texts(api.get("/memories", owner="ana", status="expired")) == ["On holiday"]
        assert api.get(f"/memories/{fact['id']}", owner="ana").json()["status"] == "expired"


def test_paging_gives_rows_with_one_timestamp_exactly_once(api, host):
    with owner_transaction(acting_at(host, timezone.now()), "ana", "memory.write", create=True) as change:
        write_many(change, [Write(text=f"Fact {n}", source=Source("user")) for n in range(1137)])
    seen, cursor = [], {}
    while cursor is not None:
        response = api.get("/memories", owner="ana", limit=200, **cursor)
        seen += texts(response)
        assert response.json()["total"] == 1137
        cursor = response.json()["next_cursor"] and {"cursor": response.json()["next_cursor"]}
    assert seen == [f"Fact {n}" for n in reversed(range(1137))]


def test_a_denied_claim_stays_out(api):
    claim = api.stored("Lives in Porto", "email")
    assert api.post(f"/memories/{claim['id']}/deny", owner="ana", run="r1").json()["status"] == "rejected"
    assert api.write("Lives in Porto", "email").json()["code"] == "previously_rejected"


@pytest.mark.parametrize("answer", ["confirm", "deny"])
def test_only_a_claim_can_be_answered(api, answer):
    assert api.post(f"/memories/{api.stored('A')['id']}/{answer}", owner="ana").status_code == 409


def test_the_owner_can_come_in_the_query(api):
    url = f"/api/v1/memories/{api.stored('A')['id']}/retract?owner=ana"
    assert api.client.generic("POST", url).json()["status"] == "retracted"


def test_a_paused_owner_is_neither_written_nor_read(api):
    api.stored("Has a dog")
    Owner.objects.update(paused_at=timezone.now())
    assert api.write("Has a cat").json()["code"] == "owner_paused"
    assert api.recalled("dog") == texts(api.get("/memories", owner="ana", status="all")) == []
    context = api.get("/context", owner="ana").json()
    assert (context["text"], context["paused"]) == ("", True)
