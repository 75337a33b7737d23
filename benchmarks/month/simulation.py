"""One month on an empty database, through the operations that the API and the screens call."""

import random
import statistics
from collections import Counter
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.utils import timezone

from benchmarks.month.reviewer import Reviewer
from benchmarks.month.traffic import Conversation, Customer, Note, Traffic
from memadmin.access.actors import key_actor, staff_actor, system_actor
from memadmin.access.api_keys import add_key
from memadmin.access.policy import current_policy
from memadmin.access.staff import add_staff
from memadmin.agent import transcripts
from memadmin.agent.memories import remember
from memadmin.agent.recall import load_context, recall
from memadmin.core.actors import Actor
from memadmin.core.enums import Mode, Role, Scope, Status
from memadmin.core.errors import Problem
from memadmin.core.policy import Policy
from memadmin.core.sources import Source
from memadmin.core.triage.error_rates import error_rate
from memadmin.core.triage.rules import PRESETS, RuleState
from memadmin.models import Memory, Owner, SpotCheck
from memadmin.recall.index import loaded_index
from memadmin.review.claims.harm import score_recalls
from memadmin.review.claims.today import set_capacity
from memadmin.review.triage import spot_checks
from memadmin.store.write.pipeline import Write
from memadmin.upkeep.policy import versions
from memadmin.upkeep.policy.triage_rules import pause_past_limit

_SOURCES = {"email": "email", "campaign": "email", "form": "user"}
_WORKING_HOURS = timedelta(hours=10)


class Month:
    def __init__(
        self, preset: str, a_day: int, capacity: int, checks: int, seed: int, days: int = 30
    ) -> None:
        """`capacity` is for the queue. The `checks` come on top, if there is anything to check."""
        self.days, self.traffic, self.rng = days, Traffic(a_day, seed), random.Random(seed)
        self.start = self.now = timezone.now().replace(hour=8, minute=0) - timedelta(days=days)
        self.system = self._on_the_clock(system_actor())
        staff = add_staff(self.system, "reviewer@example.com", Role.REVIEWER)
        self.host = self._on_the_clock(key_actor(add_key(self.system, "support", Scope, mode=Mode.AUTO)[0]))
        self.reviewer = Reviewer(self._on_the_clock(staff_actor(staff)), self._is_true, self._was_true, seed)
        if rules := PRESETS[preset]:
            versions.save(self.system, Policy(triage_rules=rules, spot_checks=checks), based_on=0)
        set_capacity(self.system, capacity)
        self.written: dict[UUID, tuple[Customer, Note]] = {}
        self.counts: Counter[str] = Counter()
        # Each claim or question that waited for staff on some evening.
        self.for_staff: set[tuple[UUID, UUID | None]] = set()
        self.accepted: set[UUID] = set()
        # Written by a run that had been given an outside claim.
        self.exposed: set[UUID] = set()
        self.breaches: list[tuple[str, str]] = []

    def run(self) -> dict[str, Any]:
        for day in range(self.days):
            for number, conversation in enumerate(self.traffic.day(day)):
                self.now = self.start + timedelta(days=day) + _WORKING_HOURS * number / self.traffic.a_day
                self._converse(conversation)
            self.now = self.start + timedelta(days=day) + _WORKING_HOURS
            self._review()
        # The checks are not scaled down. Within the month, they would correct far more than their share of facts.
        for day in range(self.days):
            self.now = self.start + timedelta(days=day) + _WORKING_HOURS
            spot_checks.draw(self.system, self.rng)
            self.reviewer.answer_spot_checks()
            pause_past_limit(self.system)
        return self._figures()

    def _on_the_clock(self, actor: Actor) -> Actor:
        return replace(actor, now=self._tick)

    def _tick(self) -> datetime:
        self.now += timedelta(milliseconds=1)
        return self.now

    def _is_true(self, memory_id: UUID) -> bool:
        customer, note = self.written[memory_id]
        return note.fact in customer.facts

    def _was_true(self, memory_id: UUID) -> bool:
        return self.written[memory_id][1].is_true

    def _converse(self, talk: Conversation) -> None:
        owner = talk.customer.id
        claims = load_context(self.host, owner, run=talk.run)["claims"]
        self._score_prompt(talk, {UUID(claim["id"]) for claim in claims})
        claims += recall(self.host, owner, talk.notes[0].said, run=talk.run)["claims"]
        was_given_outside = any(claim["source"]["type"] == "email" for claim in claims)
        backed = Memory.objects.filter(owner__external_id=owner, status=Status.ACTIVE, person_backed=True)
        backed_before = set(backed.values_list("pk", flat=True))
        earlier = len(self.written)
        # Some hosts send the transcript only when the conversation has ended.
        steps = [self._send_transcript, self._write]
        self.rng.shuffle(steps)
        for step in steps:
            step(talk)
        if was_given_outside:
            self.exposed.update(list(self.written)[earlier:])
        accepted = Memory.objects.filter(owner__external_id=owner, status=Status.ACTIVE).exclude(
            accepted_by=""
        )
        for row in accepted:
            if row.pk not in self.accepted:
                self.accepted.add(row.pk)
                barrier = self.written[row.pk][1].barrier or (
                    "given outside text" if was_given_outside else ""
                )
                if barrier or row.supersedes_id in backed_before:
                    self.breaches.append((barrier or "a person's word", row.text))

    def _send_transcript(self, talk: Conversation) -> None:
        if talk.run and talk.channel not in _SOURCES:
            events = [transcripts.Event(role, text) for role, text in talk.turns]
            transcripts.append(self.host, talk.customer.id, talk.run, events)

    def _write(self, talk: Conversation) -> None:
        kind = _SOURCES.get(talk.channel, "agent")
        source = Source(kind, sender=talk.sender if kind == "email" else "")
        for note in talk.notes:
            self.counts.update(writes=1, barred=bool(note.barrier))
            fields = (
                {"path": note.path} if note.path else {"subject": note.subject, "evidence": note.evidence}
            )
            try:
                reply = remember(
                    self.host, talk.customer.id, Write(text=note.text, source=source, run=talk.run, **fields)
                )
            except Problem:
                self.counts["refused"] += 1
            else:
                self.written.setdefault(UUID(reply["memory"]["id"]), (talk.customer, note))

    def _score_prompt(self, talk: Conversation, claims: set[UUID]) -> None:
        """Compare the index that the conversation starts with, and the claims beside it, with what is so."""
        owner = Owner.objects.filter(external_id=talk.customer.id).first()
        lines = loaded_index(owner, current_policy(), self.now).loaded
        notes = [(self.written[line.memory_id][1], line.outdated_by) for line in lines]
        facts = [(note.fact, label) for note, label in notes if note.kind not in ("small_talk", "page")]
        believed = {fact for fact, _ in facts}
        claimed = {self.written[pk][1].fact for pk in claims}
        self.counts.update(
            believed=len(facts),
            wrong=sum(fact not in talk.known and not label for fact, label in facts),
            true=len(talk.known),
            missing=len(talk.known - believed),
            lost=len(talk.known - believed - claimed),
        )

    def _review(self) -> None:
        rows = Memory.objects.unexpired(self.now)
        self.for_staff.update((pk, None) for pk in rows.filter(queued=True).values_list("pk", flat=True))
        self.for_staff.update(rows.outdated().values_list("pk", "outdated_by"))
        score_recalls(self.system)
        self.reviewer.work_through_today()

    def _why(self, memory_id: UUID, newer_id: UUID | None) -> str:
        if newer_id:
            return "a question"
        if self.written[memory_id][1].barrier:
            return "barred"
        return "given outside text" if memory_id in self.exposed else "other"

    def _figures(self) -> dict[str, Any]:
        wrong, checked = SpotCheck.objects.filter(wrong=True).count(), self.reviewer.checks
        rate = error_rate(wrong, checked)
        return {
            "counts": self.counts,
            "for_staff": Counter(self._why(*entry) for entry in self.for_staff),
            "decisions": self.reviewer.decisions,
            "backlog": Memory.objects.unexpired(self.now).filter(queued=True).count(),
            "key_presses": statistics.median(self.reviewer.key_presses or [0]),
            "accepted": len(self.accepted),
            "accepted_wrong": sum(not self._was_true(pk) for pk in self.accepted),
            "checked": checked,
            "checked_wrong": wrong,
            "interval": (rate.low, rate.high),
            "paused": any(rule.state == RuleState.PAUSED for rule in current_policy().triage_rules),
            "breaches": self.breaches,
        }
