"""The ground that a random sequence runs on: a few owners, a clock, and the checks after every step."""

from collections import Counter
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from django.db import connection, transaction
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant

from memadmin.access.actors import owner_actor, staff_actor
from memadmin.agent import memories, recall
from memadmin.core.errors import Problem, Unavailable
from memadmin.models import AuditEvent, Owner
from memadmin.privacy.ledger.replay import reset_replay_state
from tests.fixtures.cast import make_agent, make_staff
from tests.fixtures.privacy import ledger_put_back
from tests.fixtures.soundness import assert_sound, index_lines, marks_in

OWNERS = ("ana", "Ana", "an_")
# Most steps fall on one owner, so that their history grows deep.
owners = st.sampled_from((OWNERS[0],) * 6 + OWNERS[1:])
picks = st.integers(0, 11)
_STATE = (
    "status",
    "text",
    "chain",
    "pinned",
    "restricted",
    "expires_at",
    "confirmed_at",
    "asked_at",
    "mode",
    "outdated_by_id",
)


def state_of(rows, now):
    return {
        row.pk: {name: getattr(row, name) for name in _STATE} | {"status": row.status_as_of(now)}
        for row in rows
    }


class Watching(RuleBasedStateMachine):
    # For each kind of step, how often it was done and how often refused. `run_sequences` reads it.
    tally = Counter()

    def __init__(self):
        super().__init__()
        self._undoing = ExitStack()
        self._undoing.enter_context(ledger_put_back())
        self._undoing.enter_context(transaction.atomic())
        self.now = datetime(2026, 3, 2, tzinfo=UTC)
        self.admin = self.on_the_clock(staff_actor(make_staff("admin", "Ada Admin")))
        self.host = self.on_the_clock(make_agent())
        self.agent = self.on_the_clock(make_agent(("read", "write")))
        self.rows = {owner: [] for owner in OWNERS}
        self.said = 0
        # The marks that a person or a trusted source has stood behind.
        self.vouched = set()
        # The rows that untrusted writes made, and for each operation the rows that it approved.
        self.untrusted, self.approved = set(), {}

    def teardown(self):
        with self._undoing:
            try:
                if not connection.needs_rollback:
                    connection.check_constraints()
            finally:
                transaction.set_rollback(True)
        reset_replay_state()

    def on_the_clock(self, actor):
        return replace(actor, now=lambda: self.now)

    def person(self, owner):
        return self.on_the_clock(owner_actor(Owner.objects.get(external_id=owner)))

    def new_mark(self, owner):
        self.said += 1
        return f"zq{OWNERS.index(owner)}x{self.said}z"

    def pick(self, owner, number, *statuses, where=lambda row: True):
        """One of the rows that fit, counted from the newest. None if there is none."""
        fitting = [
            row
            for row in reversed(self.rows[owner])
            if where(row) and (not statuses or row.status_as_of(self.now) in statuses)
        ]
        return fitting[number % len(fitting)] if fitting else None

    def attempt(self, name, owner, step, *, untrusted=False, in_parts=False):
        """Take a step, and check all that is stored. Returns its result, or None if it was refused.

        `owner` is None for a step across owners. `in_parts` allows a refusal after a part has been done.
        """
        self.now += timedelta(seconds=1)
        before = {each: state_of(rows, self.now) for each, rows in self.rows.items()}
        last_event = AuditEvent.objects.order_by("-id").values_list("id", flat=True).first() or 0
        try:
            result, refused = step(), False
        except Unavailable:
            raise
        except Problem:
            result, refused = None, True
        self.tally[name, "refused" if refused else "done"] += 1
        self._read_back(owner)
        after = {each: state_of(rows, self.now) for each, rows in self.rows.items()}
        changed = {each for each in OWNERS if before[each] != after[each]}
        assert owner is None or changed <= {owner}, "A step changed another owner's memories."
        assert in_parts or not (refused and changed), "A refused step changed something."
        events = list(AuditEvent.objects.filter(id__gt=last_event).values())
        assert events or not changed, "A change has no audit event."
        assert not marks_in(events), "The audit log holds personal text."
        if untrusted:
            assert _active(before[owner]) == _active(after[owner]), (
                "An untrusted write changed what is believed."
            )
            self.untrusted |= after[owner].keys() - before[owner].keys()
        return result

    def _read_back(self, touched):
        stored = {owner.external_id: owner for owner in Owner.objects.all()}
        for name in OWNERS:
            if name not in stored:
                self.rows[name] = []
            elif touched in (None, name):
                self.rows[name] = assert_sound(stored[name], self.now)
            else:
                self.rows[name] = list(stored[name].memories.order_by("id"))

    @invariant()
    def nothing_untrusted_is_active(self):
        unapproved = self.untrusted.difference(*self.approved.values())
        for row in (row for rows in self.rows.values() for row in rows if row.status == "active"):
            assert row.pk not in unapproved, "An untrusted row is active, and nobody approved it."
            assert marks_in(row.text) <= self.vouched, "Untrusted text is active, and nobody stood behind it."

    def check_what_an_agent_reads(self, owner):
        query = " ".join(sorted(marks_in([row.text for rows in self.rows.values() for row in rows])))
        context = recall.load_context(self.agent, owner, task="job")
        found = recall.recall(self.agent, owner, query, limit=200)
        listed = memories.list_memories(self.agent, owner, status="all", limit=200)["items"]
        assert {mark[2] for mark in marks_in([context, found, listed])} <= {str(OWNERS.index(owner))}, (
            "Another owner's text was returned."
        )
        assert marks_in([context["index"], found["memories"]]) <= self.vouched, "Untrusted text is believed."
        assert not marks_in(context["rules"]), "A rule changed, and nobody approved it."
        live = [row for row in self.rows[owner] if row.status_as_of(self.now) in ("active", "claimed")]
        readable = {str(row.pk) for row in live if not row.restricted and not row.is_draft}
        given = [*context["notes"], *context["claims"], *found["memories"], *found["claims"], *listed]
        assert {str(item["id"]) for item in given} == (set() if context["paused"] else readable), (
            "An agent was given what it may not read, or not given what it may."
        )
        lines = [] if context["paused"] else index_lines(live)
        index = context["index"]
        # A marked fact moves to below the newer one.
        order = sorted if any(row.outdated_by_id for row in live) else list
        loaded = index["text"].split("\n") if index["lines_loaded"] else []
        assert (order(loaded), index["lines_total"]) == (
            order(lines[: index["lines_loaded"]]),
            len(lines),
        ), "The index is wrong."


def _active(state):
    return {pk: row for pk, row in state.items() if row["status"] == "active"}
