"""A long run of random sequences, and proof that they notice when a protection is taken away."""

from dataclasses import replace

import pytest

from memadmin.core import sources
from memadmin.models import Memory, MemoryQuerySet
from memadmin.privacy.erasure import plan
from memadmin.store import change, lifecycle, undo
from memadmin.store.derived import owner_counters
from memadmin.store.write import batch_cache, validate
from tests.guarantees.sequences.deciding import Deciding
from tests.guarantees.sequences.running import run_sequences
from tests.guarantees.sequences.triaging import Triaging


@pytest.mark.parametrize("machine", [Deciding, Triaging])
def test_a_long_run(db, machine, request, seed, scaled, report):
    count = scaled(200)
    tally = run_sequences(
        count, steps=60, from_seed=seed, shrink=request.config.getoption("--shrink"), machine=machine
    )
    refused = sum(number for (_, outcome), number in tally.items() if outcome == "refused")
    done = {name: number for (name, outcome), number in sorted(tally.items()) if outcome == "done"}
    report(f"{count} sequences, {tally.total():,} steps, {refused:,} refused; done: {done}")


def any_key_can_vouch(source, actor, *rest):
    return sources.classify_source(source, replace(actor, scopes=actor.scopes | {"vouch"}), *rest)


def without_owner(_rows, agent, _owner, _now):
    return Memory.objects.filter(status="active")


def log_all_but_pins(actor, action, record=change.record, **detail):
    return record(actor, action, **detail) if action != "memory.pin" else None


# What is replaced, with what, and what the sequences must then say.
TAKEN_AWAY = {
    "the vouch scope": (validate, "classify_source", any_key_can_vouch, "untrusted write changed"),
    "a claim is restored as a claim": (
        lifecycle,
        "_status_before",
        lambda _: "active",
        "active_was_confirmed",
    ),
    "a write supersedes its rivals": (batch_cache.BatchCache, "live", lambda *_: [], "(?i)unique"),
    "reads are for one owner": (
        MemoryQuerySet,
        "readable_by",
        without_owner,
        "Another owner|may not read",
    ),
    "erasure takes the chain": (plan, "chains_of", lambda _: set(), "has a version left"),
    "a pin is logged": (change, "record", log_all_but_pins, "no audit event"),
    "undo puts rows back": (undo, "_reverse", lambda *_, **__: None, "Undo|nobody approved"),
    "counts follow a removal": (owner_counters, "recount", lambda _: None, "counts are wrong"),
    "the load follows a page": (owner_counters, "remeasure", lambda *_: None, "load is wrong"),
}


@pytest.mark.parametrize("protection", TAKEN_AWAY)
def test_a_missing_protection_is_noticed(db, monkeypatch, seed, protection):
    *patch, complaint = TAKEN_AWAY[protection]
    monkeypatch.setattr(*patch)
    with pytest.raises(Exception, match=complaint):
        run_sequences(100, steps=60, from_seed=seed)
