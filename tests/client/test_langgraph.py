import json
import random
from datetime import timedelta
from typing import TypedDict

import pytest
from django.utils import timezone
from langgraph.graph import START, StateGraph
from langgraph.store.base import GetOp, InvalidNamespaceError, PutOp
from langgraph.store.memory import InMemoryStore
from langmem import create_manage_memory_tool, create_search_memory_tool
from pydantic import BaseModel

from memadmin.client import OwnerPaused
from memadmin.client.langgraph import MemadminStore
from memadmin.models import Memory
from memadmin.privacy.portal.actions import set_paused
from tests.fixtures.clients import decide, run_async
from tests.fixtures.privacy import as_owner

ANA = ("memories", "ana")


@pytest.fixture(autouse=True)
def _no_tracing(monkeypatch):
    monkeypatch.setenv("LANGSMITH_TRACING", "false")


@pytest.fixture
def trusted(memadmin):
    return MemadminStore(source="system", client=memadmin)


@pytest.fixture
def store(memadmin):
    return MemadminStore(namespace=("memories", "{owner}"), source="agent", client=memadmin)


def contents(items):
    return sorted((item.namespace, item.key, json.dumps(item.value, sort_keys=True)) for item in items)


@pytest.mark.parametrize("seed", range(2))
def test_generated_operations_give_what_the_in_memory_store_gives(trusted, seed):
    chance, model = random.Random(seed), InMemoryStore()
    tails = [(), ("a",), ("A",), ("ab",), ("a", "b"), ("a%",), ("é/ü", "a")]
    keys = ["k", "K", "k..x", ".k", "a.b", "日本"]
    said = ["Likes tea", "likes tea.", " two\nlines ", "", "é", ["a", "b"], [{"x": 1}], None, True, 1.5, {}]
    filters = [
        None,
        {"n": 1},
        {"n": {"$gt": 0, "$lte": 2}},
        {"content": {"$ne": None}},
        {"content": ["a", "b"]},
    ]
    held = set()
    for _ in range(120):
        namespace = ("memories", chance.choice(["ana", "Ana"]), *chance.choice(tails))
        key, step = chance.choice(keys), chance.random()
        if held and chance.random() < 0.5:
            namespace, key = chance.choice(sorted(held))
        if step < 0.45:
            value = {"n": chance.randrange(4), chance.choice(["content", "a_b"]): chance.choice(said)}
            held.add((namespace, key))
            for each in (trusted, model):
                each.put(namespace, key, value)
        elif step < 0.55:
            held.discard((namespace, key))
            for each in (trusted, model):
                each.delete(namespace, key)
        elif step < 0.75:
            ours, theirs = (filter(None, [each.get(namespace, key)]) for each in (trusted, model))
            assert contents(ours) == contents(theirs)
        elif step < 0.9:
            prefix, wanted = namespace[: chance.randint(2, 4)], chance.choice(filters)
            pages = [
                trusted.search(prefix, filter=wanted, limit=size, offset=at) for at, size in ((0, 2), (2, 99))
            ]
            assert contents(pages[0] + pages[1]) == contents(model.search(prefix, filter=wanted, limit=200))
        else:
            asked = {
                "prefix": chance.choice([namespace[:2], namespace[:3], ("*", namespace[1], "*")]),
                "suffix": chance.choice([None, ("a",), ("*", "b")]),
                "max_depth": chance.choice([None, 2, 3]),
                "offset": chance.randrange(2),
            }
            # The in-memory store goes on listing a namespace that is empty.
            filled = InMemoryStore()
            filled.batch([PutOp(*place, {}) for place in held])
            assert trusted.list_namespaces(**asked) == filled.list_namespaces(**asked)


def test_a_batch_reads_first_and_the_last_put_wins(trusted):
    trusted.put(ANA, "k", {"n": 1})
    _, seen, _ = trusted.batch([PutOp(ANA, "k", {"n": 2}), GetOp(ANA, "k"), PutOp(ANA, "k", {"n": 3})])
    assert (seen.value, trusted.get(ANA, "k").value, Memory.objects.count()) == ({"n": 1}, {"n": 3}, 2)


def test_the_owner_can_be_any_segment(memadmin):
    store = MemadminStore(("chat", "{owner}", "triples"), "system", client=memadmin)
    store.put(("chat", "u1", "triples"), "diet", {"food_preference": "pizza"}, ttl=90)
    [memory] = memadmin.list_memories(owner="u1").items
    assert (memory.subject, memory.text) == ("diet", "food preference: pizza")
    assert timedelta(minutes=89) < memory.expires_at - timezone.now() <= timedelta(minutes=90)
    assert [item.namespace for item in store.search(("chat", "u1"))] == [("chat", "u1", "triples")]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda store: store.search(("memories",)), "names no owner"),
        (lambda store: store.list_namespaces(), "names no owner"),
        (lambda store: store.list_namespaces(prefix=("memories", "*")), "names no owner"),
        (lambda store: store.put(("settings", "ana"), "k", {}), "does not start as"),
        (lambda store: store.get(("memories",), "k"), "does not start as"),
    ],
)
def test_what_is_not_one_owners_is_refused(store, call, cause):
    with pytest.raises(InvalidNamespaceError, match=cause):
        call(store)


def test_a_refusal_is_raised_or_handed_over(memadmin, store):
    memadmin.put_owner(owner="ana")
    set_paused(as_owner("ana"), True)
    with pytest.raises(OwnerPaused):
        store.put(ANA, "k", {"n": 1})
    refusals = []
    MemadminStore(client=memadmin, on_refusal=refusals.append).put(ANA, "k", {"n": 1})
    assert [refusal.code for refusal in refusals] == ["owner_paused"]


class State(TypedDict, total=False):
    say: str
    got: object
    found: int


@pytest.mark.parametrize("is_async", [False, True])
def test_a_waiting_value_comes_back_only_to_its_thread(store, is_async):
    def node(state, *, store):
        if "say" in state:
            store.put(ANA, "diet", {"is": state["say"]})
        item = store.get(ANA, "diet")
        return {"got": item and item.value, "found": len(store.search(ANA))}

    async def async_node(state, *, store):
        if "say" in state:
            await store.aput(ANA, "diet", {"is": state["say"]})
        item = await store.aget(ANA, "diet")
        return {"got": item and item.value, "found": len(await store.asearch(ANA))}

    builder = StateGraph(State).add_node("node", async_node if is_async else node).add_edge(START, "node")
    graph = builder.compile(store=store)

    def run(thread, **state):
        config = {"configurable": {"thread_id": thread}}
        ended = run_async(graph.ainvoke(state, config)) if is_async else graph.invoke(state, config)
        return ended["got"], ended["found"]

    assert [run(1, say="vegan"), run(1), run(2)] == [({"is": "vegan"}, 0), ({"is": "vegan"}, 0), (None, 0)]
    decide("approve", run__name="1")
    assert run(2) == ({"is": "vegan"}, 1)


class Triple(BaseModel):
    subject: str
    predicate: str
    object: str


def test_langmems_tools(store):
    namespace, config = ("memories", "{user_id}"), {"configurable": {"user_id": "ana", "thread_id": "t"}}
    manage = create_manage_memory_tool(namespace, store=store)
    search = create_search_memory_tool(namespace, store=store)

    def found(query):
        return [item["value"]["content"] for item in json.loads(search.invoke({"query": query}, config))]

    key = manage.invoke({"content": "Keeps bees"}, config).split()[-1]
    run_async(manage.ainvoke({"content": "Keeps six hives", "action": "update", "id": key}, config))
    assert found("hives") == []
    decide("approve", text="Keeps six hives", subject="")
    triple = {"subject": "Ana", "predicate": "manages", "object": "Sales"}
    create_manage_memory_tool(namespace, schema=Triple, store=store).invoke({"content": triple}, config)
    decide("approve", text="subject: Ana\npredicate: manages\nobject: Sales")
    assert found("Who manages sales?") == [triple, "Keeps six hives"]
    manage.invoke({"action": "delete", "id": key}, config)
    assert found("hives") == [triple]
