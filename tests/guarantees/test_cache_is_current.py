"""After every step of random sequences, a process that has an owner cached answers as one that has not."""

from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

import pytest
from django.conf import settings
from django.db import transaction
from hypothesis import strategies as st
from hypothesis.stateful import invariant, rule

from memadmin.access.actors import system_actor
from memadmin.access.lookups import find_owner
from memadmin.access.policy import current_policy
from memadmin.core.errors import Problem
from memadmin.core.sources import Source
from memadmin.models import Memory
from memadmin.recall.cache import versions
from memadmin.recall.embeddings import embedder
from memadmin.recall.index import loaded_index
from memadmin.recall.search import search
from memadmin.review.memories.readers import plan_readers, set_readers
from memadmin.store.change import owner_transaction
from memadmin.store.derived.passages import embed_batches
from memadmin.store.derived.update_terms import update_batches
from memadmin.store.write.pipeline import Write, write_many
from memadmin.upkeep.policy import versions as policies
from memadmin.upkeep.policy.apply_policy import apply_policy_to_owners
from tests.fixtures.cache import Process
from tests.fixtures.cast import make_agent
from tests.fixtures.embeddings import build_model
from tests.fixtures.memories import remember
from tests.fixtures.merging import merge, split
from tests.guarantees.sequences.running import run_sequences
from tests.guarantees.sequences.triaging import Triaging
from tests.guarantees.sequences.watching import OWNERS, picks
from tests.guarantees.sequences.writing import SENDERS

OWNER = OWNERS[0]
# Nearly every memory has one of these words, and a score moves with any row of the corpus.
QUERY = "Café lives Leeds middle Haus zq0x1z"


class Cached(Triaging):
    def __init__(self):
        super().__init__()
        self.sales = self.on_the_clock(make_agent(name="sales"))
        self.system = self.on_the_clock(system_actor())
        self.busy, self.seldom_asked, self.checks = Process(), Process(), 0

    def answers(self, name):
        if (owner := find_owner(name)) is None:
            return None
        policy = current_policy()
        # Only an index that is cut short has its totals cached.
        policy = replace(policy, budget=replace(policy.budget, lines=1))
        answers = {}
        for reader, now in ((self.host, self.now), (self.sales, self.now + timedelta(days=20))):
            found = search(reader, owner, QUERY, now, limit=200)
            for hit in (*found.active, *found.claimed):
                key = reader.agent_name, hit.memory.pk, hit.passage
                answers |= {(*key, "score"): hit.score, (*key, "relevance"): hit.relevance}
            index = loaded_index(owner, policy, now, reader, cached=True)
            answers[reader.agent_name, index.load, index.bytes_total] = 0
        return answers

    @invariant()
    def the_cache_is_current(self, names=(OWNER,)):
        self.checks += 1
        for name in names:
            with Process():
                cold = self.answers(name)
            for process in (self.busy, *([] if self.checks % 5 else [self.seldom_asked])):
                with process:
                    assert self.answers(name) == (cold and pytest.approx(cold, abs=1e-9))

    def unwatched(self, name, step, names=(OWNER,)):
        """For a step that the other guarantees' checks do not allow for."""
        with suppress(Problem):
            step()
            self.tally[name, "done"] += 1
        self.the_cache_is_current(names)
        self.rows = {
            each: list(Memory.objects.filter(owner__external_id=each).order_by("id")) for each in OWNERS
        }

    def check_what_an_agent_reads(self, owner):
        """It knows nothing of audiences."""

    @rule(which=picks, audience=st.sampled_from((None, ["sales"], ["support"])))
    def change_readers(self, which, audience):
        if row := self.pick(OWNER, which, "active", "claimed"):
            seen = plan_readers(row).stamp
            self.unwatched("readers", lambda: set_readers(self.admin, row.pk, audience, False, seen))

    @rule(size=st.sampled_from((3, 12)))
    def write_a_batch_and_embed_it_later(self, size):
        model, settings.EMBEDDING_MODEL = settings.EMBEDDING_MODEL, ""
        try:
            with owner_transaction(self.host, OWNER, "memory.write", create=True) as change:
                texts = [f"Häuser {n} of {self.checks}" for n in range(size)]
                write_many(change, [Write(text=text, source=Source("user")) for text in texts])
        finally:
            settings.EMBEDDING_MODEL = model
        self.the_cache_is_current()
        self.unwatched("embed", lambda: list(embed_batches(self.system, embedder())))

    @rule(days=st.sampled_from((None, 10, 40)), languages=st.sampled_from(((), ("german",))))
    def change_the_policy(self, days, languages):
        current = policies.version(self.system)
        policies.add_version(
            self.system, replace(current.policy, fact_days=days, languages=languages), current
        )
        self.the_cache_is_current()
        self.unwatched("policy", lambda: apply_policy_to_owners(self.system))
        self.unwatched("terms", lambda: list(update_batches()))

    @rule()
    def roll_back(self):
        with transaction.atomic():
            self.unwatched("roll back", lambda: remember(self.host, "Café that never was"))
            transaction.set_rollback(True)
        self.unwatched("write", lambda: remember(self.host, f"Café number {self.checks}"))

    @rule(pair=st.permutations(OWNERS[:2]))
    def merge_and_split(self, pair):
        with transaction.atomic():
            self.unwatched("merge", lambda: merge(*pair), pair)
            if Memory.objects.filter(filed_under__isnull=False).exists():
                self.unwatched("write", lambda: remember(self.host, "Café while merged", owner=pair[0]))
                self.unwatched("split", lambda: split(pair[0]), pair)
            transaction.set_rollback(True)
        self._read_back(None)


@pytest.fixture(autouse=True)
def _model_and_long_logs(db, settings, tmp_path, monkeypatch):
    settings.EMBEDDING_MODEL = build_model(tmp_path / "model", [["café"], ["lives"], ["leeds", "häuser"]])
    # These owners are so small that they would be read whole after any change.
    monkeypatch.setattr(versions, "_CHARS_FOR_A_MEMORY", 40)


def test_a_short_run():
    assert run_sequences(4, steps=40, from_seed=1, machine=Cached)["write", "done"]


def test_each_kind_of_step():
    Cached.tally.clear()
    state, said = Cached(), ("", "auto", "Lives in Leeds", None)
    steps = (
        (state.begin, said, ("", "auto", "Lives in York", None)),
        (state.write_fact, OWNER, "user", SENDERS[0], "", 3, None),
        (state.say_again, OWNER, "user", SENDERS[0], 0, None),
        (state.approve, OWNER, 0, None, None, False),
        (state.retract, OWNER, 0, False),
        (state.restore, OWNER, 0, False),
        (state.retract, OWNER, 1, True),
        *[(state.dispute, OWNER, 2)] * 2,
        (state.change_readers, 0, ["sales"]),
        (state.write_a_batch_and_embed_it_later, 12),
        (state.change_the_policy, 10, ("german",)),
        (state.roll_back,),
        (state.merge_and_split, OWNERS[:2]),
        (state.merge_and_split, OWNERS[1::-1]),
        (state.import_facts, OWNER, True, [("employer", None, None)]),
        (state.erase_memory, OWNER, 0, False),
        (state.revoke, SENDERS[1], False),
        (state.wait, 31, False),
        (state.put_page, OWNER, "user", SENDERS[0], "/memories/b.md", "run-1", None),
        (state.wait, 366, True),
        (state.erase_owner, OWNER),
    )
    try:
        for step, *arguments in steps:
            step(*arguments)
            state.the_cache_is_current()
    finally:
        state.teardown()
    assert {name for (name, outcome), count in state.tally.items() if outcome == "done" and count} >= {
        *("approve", "retract", "restore", "undo", "dispute", "readers", "embed", "policy", "terms"),
        *("roll back", "merge", "split", "import", "erase", "revoke", "purge", "erase owner"),
    }
