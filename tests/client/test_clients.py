import inspect
import subprocess
import sys
from datetime import UTC, date, datetime
from threading import Event
from uuid import UUID, uuid4

import httpx
import pytest
from werkzeug import Response

from memadmin import client as public
from memadmin.client import AsyncClient, Client, Source, calls, errors
from memadmin.core.errors import MethodNotAllowed, Problem
from memadmin.models import Memory
from tests.fixtures.clients import new_key, run_async
from tests.fixtures.listeners import http_server
from tests.fixtures.review import start_procedure
from tests.fixtures.schema import fields_given, fields_taken, operations

BUILDERS = {
    name: build
    for name, build in inspect.getmembers(calls, inspect.isfunction)
    if build.__module__ == calls.__name__ and name[0] != "_"
}


def built(build):
    return build(
        **{name: {} if name in ("input", "writes") else "ID" for name in inspect.signature(build).parameters}
    )


def test_every_call_of_the_api_has_a_method_with_all_of_its_fields():
    made = {name: built(build) for name, build in BUILDERS.items()}
    names = {f"{call.method} {call.path.replace('ID', '{id}')}": name for name, call in made.items()}
    # The client holds an agent's key, which cannot review.
    for_keys = {route: call for route, call in operations().items() if call["tags"] != ["review"]}
    assert names.keys() == for_keys.keys()
    for route, operation in for_keys.items():
        name = names[route]
        assert callable(getattr(Client, name))
        assert inspect.iscoroutinefunction(getattr(AsyncClient, name))
        ignored = {"owner"} if name == "get_erasure" else set()
        assert made[name].fields.keys() == fields_taken(operation) - ignored, name
        assert getattr(made[name].gives, "model_fields", {}).keys() == fields_given(operation), name


def test_every_error_code_has_an_exception():
    codes = {problem.code for problem in Problem.__subclasses__() if problem is not MethodNotAllowed}
    assert codes == errors.BY_CODE.keys()
    assert {kind.__name__ for kind in errors.BY_CODE.values()} <= set(public.__all__)


def test_importing_it_loads_no_django_no_server_code_and_no_sdk():
    code = "import sys, memadmin.client.sync.command; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    ours = {name.split(".")[1] for name in loaded if name.startswith("memadmin.")}
    assert ours == {"client"}
    assert not {"django", "anthropic"} & set(loaded)


def test_facts_from_writing_to_erasure(memadmin):
    when = datetime(2026, 3, 2, tzinfo=UTC)
    fact = memadmin.remember("Prefers email", owner="ana", subject="channel", source="user").memory
    mail = Source("email", ref="m1", sender="ana@example.com")
    claim = memadmin.remember(
        "Prefers SMS", owner="ana", subject="channel", source=mail, observed_at=when
    ).memory
    assert (claim.label, claim.observed_at, claim.source.ref) == (
        "claimed by email of 2026-03-02",
        when,
        "m1",
    )
    found = memadmin.recall("channel", owner="ana")
    assert ([hit.id for hit in found.memories], found.claims) == ([fact.id], [claim])
    assert memadmin.confirm(claim.id, owner="ana").status == "active"
    assert "Prefers SMS" in memadmin.get_context(owner="ana").text
    assert memadmin.get_memory(fact.id, owner="ana").status == "superseded"
    assert memadmin.retract(claim.id, owner="ana").status == "retracted"
    assert len(memadmin.export_owner(owner="ana")["memories"]) == 2
    receipt = memadmin.erase_memory(claim.id, owner="ana", everywhere=False)
    assert memadmin.get_erasure(receipt.id).counts["memories"] == 2
    assert memadmin.erase_owner(owner="ana").scope == "owner"


def test_the_other_calls(memadmin):
    ana = {"owner": "ana"}
    assert memadmin.put_owner(name="Ana", **ana).name == "Ana"
    assert memadmin.merge_owners(ana["owner"], into="ana-signed-in").ids == ["ana-signed-in", ana["owner"]]
    assert memadmin.create_portal_link(**ana).url.startswith("http")
    page = memadmin.put_page("/memories/a.md", "é\r\n", source="user", run="r", if_sha256="", **ana).memory
    assert memadmin.list_pages(**ana).items == [page]
    proposal = memadmin.propose_rule(append="Be brief.", reason="Asked", source="user", **ana).proposal
    assert memadmin.get_proposal(proposal.id, **ana) == proposal
    assert (
        memadmin.remember("Be kind.", kind="procedural", source="user", **ana).proposal.status
        == proposal.status
    )
    events = [{"role": "user", "text": "Port 5433", "at": datetime.now(UTC)}]
    assert memadmin.append_transcript(events, run="r", **ana).appended == 1
    assert memadmin.search_transcripts("port", **ana).events[0].text == "Port 5433"
    memadmin.remember("Step 2 is next", kind="working", task="t", source="user", **ana)
    assert memadmin.end_task("t", **ana).expired == 1
    claim = memadmin.remember("Lives in Porto", source="email", **ana).memory
    assert memadmin.deny(claim.id, **ana).status == "rejected"
    with pytest.raises(public.PreviouslyRejected) as refusal:
        memadmin.remember("Lives in Porto", source="email", **ana)
    assert (refusal.value.status, refusal.value.code) == (422, "previously_rejected")


def test_procedures(memadmin):
    start_procedure("refunds")
    assert [each.name for each in memadmin.list_procedures(owner="ana", query="refund").items] == ["refunds"]
    assert memadmin.get_context(owner="ana").procedures[0].description == "Use it for a refund."
    assert memadmin.get_procedure("refunds", owner="ana", run="r").body == "1. Check.\n2. Pay.\n"
    made = memadmin.propose_rule(procedure="refunds", body="Pay.", reason="Shorter", source="agent")
    assert made.proposal.procedure == "refunds"


@pytest.mark.parametrize("id", ["..", "../export", "a?owner=ben", "", "#"])
def test_an_id_cannot_turn_a_call_into_another(memadmin, id):
    with pytest.raises(public.NotFound):
        memadmin.get_memory(id, owner="ana")


def test_both_clients_page_through_everything(memadmin, live_server, api):
    for number in range(203):
        api.stored(f"Order {number} arrived", kind="episodic")
    key = new_key(owner="ana")

    async def texts():
        async with AsyncClient(live_server.url, key, trust_env=False) as client:
            await client.remember("Likes tea", source="user")
            with pytest.raises(public.Forbidden):
                await client.recall("tea", owner="ben")
            return [memory.text async for memory in client.iter_memories()]

    found = run_async(texts())
    assert len(set(found)) == 204
    assert [memory.text for memory in memadmin.iter_memories(owner="ana")] == found


@pytest.mark.parametrize("asynchronous", [False, True])
def test_a_write_whose_reply_is_lost_is_carried_out_once(live_server, asynchronous):
    statuses, key = [], new_key()

    def lose_the_first_reply(request):
        headers = {name: request.headers[name] for name in ("Authorization", "Idempotency-Key")}
        reply = httpx.post(
            live_server.url + request.path, content=request.data, headers=headers, trust_env=False
        )
        statuses.append(reply.status_code)
        lost = Response("Bad gateway", 502, {"Retry-After": "0"})
        return lost if len(statuses) == 1 else Response(reply.content, reply.status_code)

    with http_server(lose_the_first_reply) as proxy:
        client = (AsyncClient if asynchronous else Client)(proxy, key, trust_env=False)
        written = client.remember("Likes tea", owner="ana", source="user")
        written = run_async(written) if asynchronous else written
    assert (written.outcome, statuses, Memory.objects.get().repeats) == ("stored", [201, 201], 0)


@pytest.mark.parametrize(
    ("status", "body", "wait", "error", "tries"),
    [
        (429, '{"code": "rate_limited", "detail": "Slow down."}', "0", public.RateLimited, 3),
        (429, '{"code": "rate_limited", "detail": "Slow down."}', "3600", public.RateLimited, 1),
        (429, '{"code": "queue_full", "detail": "Full."}', "0", public.QueueFull, 1),
        (503, "<html>", "0", public.Unavailable, 3),
        (422, '{"code": "from_the_future", "detail": "New."}', "0", public.ApiError, 1),
        (200, "<html>", "0", public.ApiError, 1),
        (302, "", "0", public.ApiError, 1),
    ],
)
def test_only_what_waiting_can_cure_is_retried(status, body, wait, error, tries):
    seen = []
    with (
        http_server(lambda request: seen.append(1) or Response(body, status, {"Retry-After": wait})) as url,
        Client(url, "key", trust_env=False) as client,
        pytest.raises(error) as raised,
    ):
        client.recall("tea", owner="ana")
    assert (type(raised.value), len(seen)) == (error, tries)


def test_a_server_that_does_not_answer_times_out():
    over = Event()
    with http_server(lambda request: over.wait() and Response("")) as url:
        with (
            Client(url, "key", timeout=0.05, retries=1, trust_env=False) as client,
            pytest.raises(public.TimedOut),
        ):
            client.get_context(owner="ana")
        over.set()


@pytest.mark.parametrize(
    ("url", "key", "cause"),
    [
        ("memadmin.test", "key", "http://"),
        ("http://memadmin.test", None, "MEMADMIN_KEY"),
        ("http://memadmin.test", "a\nb", "Copy"),
    ],
)
def test_bad_settings_are_named(url, key, cause):
    with pytest.raises(ValueError, match=cause):
        Client(url, key)


def test_the_hosts_own_headers_go_with_the_key():
    def echo(request):
        return httpx.Response(200, json=dict(request.headers))

    client = Client(key="k", headers={"X-Gateway": "pass"}, transport=httpx.MockTransport(echo))
    sent = client.export_owner(owner="ana")
    assert (sent["x-gateway"], sent["authorization"]) == ("pass", "Bearer k")


def test_a_malformed_address_is_a_value_error():
    with pytest.raises(ValueError, match="address is not valid"):
        Client("http://127.0.0.1:80x", "k")


def test_uuids_and_dates_are_sent_as_text(memadmin):
    owner = uuid4()
    fact = memadmin.remember("Moved", owner=owner, source="user", metadata={"on": date(2026, 3, 2)}).memory
    read = memadmin.get_memory(UUID(fact.id), owner=owner)
    assert (read.owner, read.metadata) == (str(owner), {"on": "2026-03-02"})
