"""Asks the judge how a fact relates to an owner's others, and limits what its verdicts may do."""

from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple
from uuid import UUID

from django.conf import settings

from memadmin.core import audiences
from memadmin.core.enums import Mode, Status
from memadmin.core.hashes import text_key
from memadmin.core.judge import Fact, Reason, Relation, Subjects, Verdict, compare, fits_model, judge
from memadmin.core.policy import Policy
from memadmin.core.text.sentences import stands_alone
from memadmin.models import Memory, Passage
from memadmin.recall.embeddings import Embedder, embedder
from memadmin.recall.stale_terms import passage_text
from memadmin.store.change import Change
from memadmin.store.conflicts.candidates import Candidate, find_candidates
from memadmin.store.write import ahead


class Match(NamedTuple):
    memory: Memory
    verdict: Verdict

    @property
    def fields(self) -> dict[str, Any]:
        """The columns that record the verdict."""
        return {"judge_reason": self.verdict.reason, "judge_level": self.verdict.level}


@dataclass(slots=True)
class Judgement:
    repeats: Match | None = None
    replaces: Match | None = None
    # Active facts that may conflict with the new one. Both are kept, and the older is marked.
    unsure: list[Match] = field(default_factory=list)
    # A claim that a trusted fact says again in its own words.
    confirms: Match | None = None


def judge_model() -> Embedder | None:
    """The embedding model, if it is the one that the judge was fitted for."""
    return embedder() if fits_model(settings.EMBEDDING_MODEL) else None


def judge_write(change: Change, row: Memory, *, trusted: bool) -> Judgement:
    """For a new fact in the mode `auto`."""
    model, subjects = judge_model(), Subjects.of(change.policy.subjects)
    vector = ahead.each(model.embed, [passage_text(row, 0, len(row.text))])[0] if model else None
    fact = Fact(row.text, row.subject, vector)
    candidates, judgement = find_candidates(row, fact, subjects, model, change.now), Judgement()
    # Facts and claims are judged apart, so that untrusted text has no say in what happens to a fact.
    for pk, verdict in _verdicts_for_writer(change, fact, candidates, subjects):
        match = Match(change.get(pk), verdict)
        if verdict.relation is Relation.REPEATS:
            judgement.repeats = match if _may_fold(row, match.memory) else None
        elif (
            not judgement.replaces
            and _may_replace(row, match, trusted=trusted)
            and not (trusted and _was_kept_beside(match.memory, candidates, subjects))
        ):
            judgement.replaces = match
        elif not match.memory.restricted:
            judgement.unsure.append(match)
    if not judgement.repeats:
        for pk, verdict in _verdicts(fact, candidates, Status.CLAIMED, subjects):
            _relate_to_claim(judgement, row, Match(change.get(pk), verdict), trusted=trusted)
    return judgement


def conflicts_of_claim(claim: Memory, policy: Policy, now: datetime, replaced: list[Memory]) -> list[Match]:
    """The active facts, besides those that it replaces, that a claim may conflict with once it is approved."""
    if claim.mode != Mode.AUTO:
        return []
    model, subjects = judge_model(), Subjects.of(policy.subjects)
    vectors = (
        Passage.objects.filter(memory=claim, vector_model=model.tag) if model else Passage.objects.none()
    )
    vector = vectors.values_list("vector", flat=True).first()
    fact, leaving = (
        Fact(claim.text, claim.subject, bytes(vector) if vector else None),
        {m.pk for m in replaced},
    )
    candidates = [c for c in find_candidates(claim, fact, subjects, model, now) if c.id not in leaving]
    verdicts = dict(_verdicts(fact, candidates, Status.ACTIVE, subjects))
    rows = Memory.objects.filter(pk__in=verdicts, restricted=False).order_by("pk") if verdicts else []
    return [Match(row, verdicts[row.pk]) for row in rows if verdicts[row.pk].relation is not Relation.REPEATS]


def older_first(new: Memory, stored: Memory) -> tuple[Memory, Memory]:
    """By when they were observed: a write can arrive late."""
    return (new, stored) if new.last_observed_at < stored.last_observed_at else (stored, new)


def mark_conflicts(change: Change, new: Memory, matches: list[Match]) -> list[Memory]:
    """Mark the older of each pair as possibly outdated. Returns the other fact of each pair that was marked.

    A mark would tell the older fact's readers of the newer, so there is none unless they may read that too.
    """
    others = []
    for match in matches:
        other = change.get(match.memory.pk)
        older, newer = older_first(new, other)
        if (
            other is not new
            and other.status == new.status == Status.ACTIVE
            and newer.outdated_by_id != older.pk
            and audiences.covers(newer, older)
        ):
            change.step(older, outdated_by_id=newer.pk, **match.fields)
            others.append(other)
    return others


def _verdicts(
    fact: Fact, candidates: list[Candidate], status: str, subjects: Subjects
) -> list[tuple[UUID, Verdict]]:
    among = [candidate for candidate in candidates if candidate.status == status]
    if not among:
        return []
    model = judge_model()
    embed = partial(ahead.each, model.embed) if model else None
    verdicts = judge(fact, [candidate.fact for candidate in among], subjects, embed)
    found = []
    for position, verdict in verdicts.items():
        stored = among[position].fact
        if verdict.relation is not Relation.REPEATS and text_key(stored.text) == text_key(fact.text):
            # The same words outdate nothing. A subject that is not listed may name whom they are about.
            if not all(subjects.find(subject) for subject in (stored.subject, fact.subject) if subject):
                continue
            if stands_alone(fact.text):
                verdict = verdict._replace(relation=Relation.REPEATS, reason=Reason.SAME_WORDS)
                return [(among[position].id, verdict)]
        found.append((among[position].id, verdict))
    return found


def _verdicts_for_writer(
    change: Change, fact: Fact, candidates: list[Candidate], subjects: Subjects
) -> list[tuple[UUID, Verdict]]:
    """On active facts. Those that the writer cannot read have no say in what becomes of the others."""
    verdicts = _verdicts(fact, candidates, Status.ACTIVE, subjects)
    if all(audiences.may_read(change.actor, change.get(pk)) for pk, _ in verdicts):
        return verdicts
    rows = Memory.objects.filter(pk__in=[candidate.id for candidate in candidates])
    hidden = set(rows.hidden_from(change.actor).values_list("pk", flat=True))
    known, unknown = (
        _verdicts(fact, [c for c in candidates if (c.id in hidden) == is_hidden], Status.ACTIVE, subjects)
        for is_hidden in (False, True)
    )
    return known if any(verdict.relation is Relation.REPEATS for _, verdict in known) else known + unknown


def _was_kept_beside(stored: Memory, candidates: list[Candidate], subjects: Subjects) -> bool:
    """Whether somebody kept it beside a fact that the judge holds against it, and so has overruled the judge."""
    if stored.mode != Mode.ADD:
        return False
    active = {c.id: c.fact for c in candidates if c.status == Status.ACTIVE}
    own = active.pop(stored.pk)
    against = (Relation.REPLACES, Relation.UNSURE)
    return any(compare(own, other, subjects).relation in against for other in active.values())


def _may_fold(row: Memory, stored: Memory) -> bool:
    """Folding would give one of them the other's end."""
    return row.fixed_expiry == stored.fixed_expiry


def _may_replace(row: Memory, match: Match, *, trusted: bool) -> bool:
    stored = match.memory
    # "In Spain this week" must not end "Lives in Oslo", or nothing would be left next week.
    ends_sooner = row.fixed_expiry and not stored.fixed_expiry
    # A claim is approved by a person, who may replace a pinned fact.
    needs_person = stored.pinned and trusted
    is_sure = match.verdict.relation is Relation.REPLACES
    return is_sure and older_first(row, stored)[0] is stored and not ends_sooner and not needs_person


def _relate_to_claim(judgement: Judgement, row: Memory, match: Match, *, trusted: bool) -> None:
    if match.verdict.relation is not Relation.REPEATS:
        if not (trusted or judgement.replaces or judgement.repeats) and _may_replace(
            row, match, trusted=False
        ):
            judgement.replaces = match
    elif trusted:
        judgement.confirms = match
    elif _may_fold(row, match.memory):
        judgement.repeats, judgement.replaces = match, None
