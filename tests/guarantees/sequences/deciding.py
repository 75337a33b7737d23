"""The steps that people take, and that time takes: decisions, undo, revoking, expiry, purging and erasure."""

from datetime import timedelta

from hypothesis import strategies as st
from hypothesis.stateful import rule

from memadmin.access.actors import system_actor
from memadmin.agent import memories as agents
from memadmin.models import Owner, Transition
from memadmin.privacy.erasure.erase import erase_memories, erase_owner
from memadmin.privacy.portal.actions import dispute_memory, withdraw_dispute
from memadmin.review.claims import assignment
from memadmin.review.claims.bulk import bulk_approve, bulk_reject
from memadmin.review.claims.decide import approve_claim, is_open, reject_claim
from memadmin.review.claims.reword import Rewording
from memadmin.review.memories.edit import restore_memory, retract_memory, set_pinned
from memadmin.review.sources.queries import GroupBy, source_group_named
from memadmin.review.sources.revoke import revoke_source
from memadmin.review.undo import undo_operation
from memadmin.store.change import owner_transaction
from memadmin.store.claim_impact import get_claim_impact
from memadmin.store.conflicts import resolve
from memadmin.store.conflicts.resolve import Answer
from memadmin.upkeep.runner import check_owners, due_owners
from tests.fixtures.soundness import assert_marks_are_gone, marks_in
from tests.guarantees.sequences.watching import OWNERS, owners, picks, state_of
from tests.guarantees.sequences.writing import SENDERS, Writing, senders, subjects

ENDED = ("superseded", "rejected", "retracted", "expired")
# Whether to undo the step at once, which must put everything back.
regrets = st.sampled_from((False, False, False, True))


class Deciding(Writing):
    def _decide(self, name, owner, step, regret):
        before = list(self.rows[owner])
        result = self.attempt(name, owner, step)
        if regret and result and result.operation and self._undo(result.operation):
            now, then = state_of(self.rows[owner], self.now), state_of(before, self.now)
            assert {pk: now[pk] for pk in then} == then, "Undo did not put everything back."
            assert {now[pk]["status"] for pk in now.keys() - then} <= set(ENDED), (
                "Undo left a new row standing."
            )
        return result

    def _undo(self, operation):
        undone = self.attempt("undo", None, lambda: undo_operation(self.admin, [operation]))
        if undone and not undone.refusals:
            self.approved.pop(operation, None)
        return undone

    def _approving(self, operation, rows):
        self.approved[operation] = {row.pk for row in rows}
        self.vouched |= marks_in([row.text for row in rows])

    def _open(self, owner, which):
        """Writes a claim if none waits: most decisions would otherwise find nothing to decide."""
        if not any(row.queued for row in self.rows[owner]):
            self._remember(owner, "email", SENDERS[0], self._fact(owner), subject="channel")
        return self.pick(owner, which, where=lambda row: is_open(row, row.status_as_of(self.now)))

    @rule(
        owner=owners,
        which=picks,
        replacing=st.none() | picks,
        reword=st.none() | st.none() | subjects,
        regret=regrets,
    )
    def approve(self, owner, which, replacing, reword, regret):
        if not (claim := self._open(owner, which)):
            return
        other = None if replacing is None or claim.is_page else self.pick(owner, replacing, "active")
        rewording = None if reword is None else Rewording(self._fact(owner), reword)

        def step():
            seen, replaced = get_claim_impact(claim, self.now, other).stamp, other and other.pk
            decided = approve_claim(self.admin, claim.pk, seen=seen, replacing=replaced, rewording=rewording)
            self._approving(decided.operation, [] if rewording else [claim])
            self.vouched |= marks_in(rewording)
            return decided

        self._decide("approve", owner, step, regret)

    @rule(owner=owners, which=picks, regret=regrets)
    def reject(self, owner, which, regret):
        if claim := self._open(owner, which):
            seen = get_claim_impact(claim, self.now).stamp
            self._decide(
                "reject",
                owner,
                lambda: reject_claim(self.admin, claim.pk, seen=seen, reason=claim.text),
                regret,
            )

    @rule(yes=st.booleans())
    def decide_all(self, yes):
        waiting = [row for rows in self.rows.values() for row in rows if row.queued]
        seen = {row.pk: get_claim_impact(row, self.now).stamp for row in waiting}
        decide = bulk_approve if yes else bulk_reject
        if (result := self.attempt("decide all", None, lambda: decide(self.admin, seen))) and yes:
            self._approving(result.operation, result.decided)

    @rule(owner=owners, which=picks, answer=st.sampled_from(("confirm", "deny", "ask")))
    def put_to_the_owner(self, owner, which, answer):
        if claim := self.pick(owner, which, "claimed"):
            steps = {
                "confirm": lambda: agents.confirm(self.host, owner, str(claim.pk)),
                "deny": lambda: agents.deny(self.host, owner, str(claim.pk)),
                "ask": lambda: assignment.ask_customer(self.admin, claim.pk),
            }
            if self.attempt(answer, owner, steps[answer]) and answer == "confirm":
                self._approving(claim.pk, [claim])

    @rule(owner=owners, which=picks, regret=regrets)
    def retract(self, owner, which, regret):
        if row := self.pick(owner, which, "active", "claimed"):
            self._decide("retract", owner, lambda: retract_memory(self.admin, row.pk), regret)

    @rule(owner=owners, which=picks, regret=regrets)
    def restore(self, owner, which, regret):
        if row := self.pick(owner, which, *ENDED):
            self._decide("restore", owner, lambda: restore_memory(self.admin, row.pk), regret)

    @rule(owner=owners, which=picks, regret=regrets)
    def pin(self, owner, which, regret):
        if row := self.pick(owner, which, "active"):
            self._decide("pin", owner, lambda: set_pinned(self.admin, row.pk, not row.pinned), regret)

    @rule(owner=owners, which=picks)
    def dispute(self, owner, which):
        if row := self.pick(owner, which, "active", "claimed"):
            step = withdraw_dispute if row.restricted else dispute_memory
            self.attempt("dispute", owner, lambda: step(self.person(owner), row.pk))

    @rule(owner=owners, which=picks, keep=st.sampled_from(tuple(Answer)), regret=regrets)
    def answer_a_question(self, owner, which, keep, regret):
        def step():
            with owner_transaction(self.admin, owner, keep.action) as change:
                getattr(resolve, f"keep_{keep}")(change, older)
            return change

        if older := self.pick(owner, which, "active", where=lambda row: row.outdated_by_id):
            self._decide("answer", owner, step, regret)

    @rule(which=st.integers(0, 4))
    def undo(self, which):
        steps = Transition.objects.filter(actor_kind="staff", cancelled=False).order_by("-id")
        if operations := list(dict.fromkeys(steps.values_list("operation", flat=True))):
            self._undo(operations[which % len(operations)])

    @rule(sender=senders, block=regrets)
    def revoke(self, sender, block):
        if origin := source_group_named(self.admin, GroupBy.SENDER, sender):
            self.attempt("revoke", None, lambda: revoke_source(self.admin, origin, block=block))
            theirs = [row for rows in self.rows.values() for row in rows if row.source_sender == sender]
            left = {row.status_as_of(self.now) for row in theirs}
            assert not left & {"active", "claimed"}, "A revoked source's memory still stands."

    @rule(days=st.sampled_from((1, 4, 8, 31, 91, 366)), upkeep=st.booleans())
    def wait(self, days, upkeep):
        self.now += timedelta(days=days)
        if upkeep:
            actor = self.on_the_clock(system_actor())
            report = self.attempt("upkeep", None, lambda: check_owners(actor, due_owners(actor)))
            assert not report.failed, "Upkeep failed."
            self.tally["purge", "done"] += bool(report.purged["memories"])

    @rule(owner=owners)
    def end_task(self, owner):
        self.attempt("end task", owner, lambda: agents.end_task(self.host, owner, "job"))

    @rule(owner=st.sampled_from(OWNERS))
    def read(self, owner):
        self.attempt("read", owner, lambda: self.check_what_an_agent_reads(owner))

    @rule(owner=owners, which=picks, everywhere=st.booleans())
    def erase_memory(self, owner, which, everywhere):
        if not (chosen := self.pick(owner, which)):
            return
        before, going = self.rows[owner], {chosen.pk}
        if chosen.confirmed_at:
            going |= {row.pk for row in before if row.chain == chosen.chain}
            for row in before[::-1] * 2:
                going |= {row.supersedes_id} if row.pk in going and row.confirmed_at else set()
        self.attempt(
            "erase",
            owner,
            lambda: erase_memories(self.admin, owner, [chosen.pk], everywhere=everywhere),
        )
        assert not going & {row.pk for row in self.rows[owner]}, "An erased memory has a version left."
        kept = marks_in([(row.text, row.evidence) for row in self.rows[owner]])
        # A note on another memory may quote it, and goes only with `everywhere`.
        left = "" if everywhere else "memadmin_reviewnote"
        assert_marks_are_gone(marks_in([row.text for row in before]) - kept, apart_from=left)

    @rule(owner=st.sampled_from(OWNERS[::-1] + OWNERS[1:]))
    def erase_owner(self, owner):
        before = self.rows[owner]
        self.attempt("erase owner", owner, lambda: erase_owner(self.admin, owner))
        assert not Owner.objects.filter(external_id=owner).exists(), "An erased owner is still there."
        assert_marks_are_gone(marks_in([row.text for row in before]))
