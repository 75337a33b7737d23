from datetime import UTC, datetime

import pytest

from memadmin.core.sources import Source
from memadmin.store.change import owner_transaction
from memadmin.store.write.pipeline import Write, write_many
from tests.fixtures.conflicts import ask

SPILT = "Spilt a whole pot of tea over the counter"


@pytest.fixture
def _teas(api):
    api.stored(
        SPILT,
        kind="episodic",
        subject="Shop_Visit",
        observed_at="2026-03-02T09:30:00Z",
        metadata={"shop": {"town": "Leeds"}, "cups": 3},
    )
    api.stored("Green tea", metadata={"shop": "online", "cups": 1})
    api.stored("Sells green tea", "email")


@pytest.mark.usefixtures("_teas")
@pytest.mark.parametrize(
    "only",
    [
        {"kind": "episodic"},
        {"subject": "shop visit"},
        {"until": "2026-03-02T09:30:00Z"},
        {"since": "2026-03-02T10:30:00+01:00", "until": "2026-03-03T00:00:00Z"},
        {"metadata": {"shop": {"town": "Leeds"}}},
        {"metadata": {"cups": {"$gt": 2}}, "kind": "episodic"},
    ],
)
def test_a_filter_applies_before_the_limit_and_changes_no_relevance(api, only):
    every = api.post("/recall", owner="ana", query="green tea").json()
    found = api.post("/recall", owner="ana", query="green tea", limit=1, **only).json()
    [memory] = found["memories"]
    assert (memory["text"], memory["relevance"]) == (SPILT, every["memories"][1]["relevance"])
    assert (len(every["claims"]), found["claims"]) == (1, [])


@pytest.mark.usefixtures("_teas")
def test_a_filter_finds_what_ranks_below_many_others(api, host):
    with owner_transaction(host, "ana", "memory.write") as change:
        write_many(change, [Write(text=f"Tea {n}", source=Source("user")) for n in range(120)])
    assert api.recalled("tea", kind="episodic") == [SPILT]
    assert api.recalled("tea", kind="semantic") == api.recalled("tea")


@pytest.mark.usefixtures("_teas")
def test_the_python_client_filters(memadmin):
    found = memadmin.recall("tea", owner="ana", since=datetime(2026, 3, 3, tzinfo=UTC), min_relevance=0.5)
    assert [(each.text, each.relevance) for each in (*found.memories, *found.claims)] == [
        ("Green tea", 1),
        ("Sells green tea", 1),
    ]
    assert memadmin.recall("tea", owner="ana", kind="semantic", subject="shop visit").memories == []


def test_a_newer_fact_that_is_filtered_out_leaves_the_older_labelled(api, host):
    older, _ = ask(host)
    [found] = api.post("/recall", owner="ana", query="Leeds", subject=older.subject).json()["memories"]
    assert (found["text"], found["label"]) == (older.text, "possibly outdated")


@pytest.mark.parametrize(
    "bad",
    [
        {"min_relevance": 1.5},
        {"min_relevance": True},
        {"kind": "working"},
        {"subject": "x" * 300},
        {"since": "2026-03-02T00:00:00Z", "until": "2026-03-01T00:00:00Z"},
        {"metadata": {"cups": {"$in": [1]}}},
    ],
)
def test_a_bad_filter_is_refused_by_name(api, bad):
    response = api.post("/recall", owner="nobody", query="tea", **bad)
    assert response.status_code == 422
    assert next(iter(bad)) in response.text
