"""Gathers what the triage rules can know of a claim: now, or for replay, when it was written."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from uuid import UUID

from django.db.models import Q

from memadmin.core import audiences
from memadmin.core.enums import Status
from memadmin.core.judge import Subjects
from memadmin.core.policy import Policy
from memadmin.core.risk import Risk
from memadmin.core.triage.decision import Barrier, Features
from memadmin.core.triage.reading import ClaimReading, read_claim
from memadmin.core.triage.rules import Backing, TriageRule
from memadmin.models import Agent, Memory
from memadmin.store.change import Change
from memadmin.store.triage import support
from memadmin.store.triage.exposure import is_outside, run_barriers
from memadmin.store.triage.standing import Standing, backing_of, replacement_barriers
from memadmin.store.write import ahead

_BATCH = 500


def current_features(
    change: Change, claim: Memory, standing: Standing, rules: Sequence[TriageRule]
) -> Features:
    """A feature that takes a query is left at its default if none of `rules` asks about it."""
    barriers = run_barriers([claim])[claim.pk]
    if claim.run and claim.run.name in change.runs_writing_outside:
        barriers.add(Barrier.RUN_WROTE_OUTSIDE)
    if standing.was_turned_down:
        barriers.add(Barrier.TURNED_DOWN)
    agent = claim.agent.name if claim.agent else ""
    features = _features(claim, agent, change.policy, barriers, standing.replaced, standing.opposed)
    if any(rule.min_runs > 1 for rule in rules):
        features = replace(features, runs=support.count_runs([claim])[claim.pk])
    if any(rule.verified_evidence is not None for rule in rules):
        features = replace(features, verified_evidence=bool(support.with_verified_evidence([claim])))
    if any(rule.max_agent_error is not None for rule in rules):
        features = replace(features, agent_error=support.agent_error(claim.agent_id))
    return features


def past_features(claims: Sequence[Memory], policy: Policy) -> dict[UUID, Features]:
    """For whole rows that were written as claims, in any status now, in a few queries for each 500.

    The judge is not asked again, so only what a claim would have replaced counts against it, and not what it
    might have conflicted with. An agent's record is that of its earlier claims among these.
    """
    agents = dict(Agent.objects.values_list("pk", "name"))
    record: dict[int | None, deque[bool]] = defaultdict(lambda: deque(maxlen=support.RECORD_VERDICTS))
    ordered, found = sorted(claims, key=lambda claim: claim.pk), {}
    for start in range(0, len(ordered), _BATCH):
        batch = ordered[start : start + _BATCH]
        barriers, replaced = run_barriers(batch), _replaced_then(batch)
        runs, verified = support.count_runs(batch), support.with_verified_evidence(batch)
        for claim in batch:
            agent, rows = agents.get(claim.agent_id or 0, ""), replaced[claim.pk]
            found[claim.pk] = replace(
                _features(claim, agent, policy, barriers[claim.pk], rows, rows),
                runs=runs[claim.pk],
                verified_evidence=claim.pk in verified,
                agent_error=support.error_percentage(record[claim.agent_id]),
            )
            if claim.status == Status.REJECTED or claim.person_backed:
                record[claim.agent_id].append(claim.status == Status.REJECTED)
    return found


def _replaced_then(claims: Sequence[Memory]) -> dict[UUID, list[Memory]]:
    """For each claim, the fact that was active in its place when it was written."""
    links = {pk for claim in claims for pk in (claim.replaces_id, claim.supersedes_id) if pk}
    related = Q(chain__in={claim.chain for claim in claims}) | Q(pk__in=links)
    believed = Memory.objects.filter(related, confirmed_at__isnull=False).defer("evidence", "metadata")
    by_key: dict[UUID, set[Memory]] = defaultdict(set)
    for row in believed:
        by_key[row.chain].add(row)
        by_key[row.pk].add(row)

    def replaced(claim: Memory) -> list[Memory]:
        rows = by_key[claim.chain].union(
            *(by_key[pk] for pk in (claim.replaces_id, claim.supersedes_id) if pk)
        )
        earlier = [row for row in rows if row.pk < claim.pk]
        stood = [row for row in earlier if row.status == Status.ACTIVE or row.status_at >= claim.written_at]
        return sorted(stood, key=lambda row: row.pk)[-1:]

    return {claim.pk: replaced(claim) for claim in claims}


def _features(
    claim: Memory,
    agent: str,
    policy: Policy,
    barriers: set[Barrier],
    replaced: list[Memory],
    opposed: list[Memory],
) -> Features:
    subjects, backing = Subjects.of(policy.subjects), backing_of(opposed)
    reading = read_words(claim.fact_text, claim.subject, claim.key, claim.metadata, policy)
    holds = {
        Barrier.OUTSIDE_TEXT: is_outside(claim),
        Barrier.PAGE: claim.is_page,
        Barrier.OTHER_READERS: any(
            not audiences.same_readers(claim, row) or not audiences.includes(row.audience, agent)
            for row in opposed
        ),
        Barrier.ORDER: claim.risk & Risk.GIVES_ORDERS,
        Barrier.CHANGES_PERSONS_WORD: backing == Backing.PERSON or claim.restricted,
    }
    barriers = barriers | reading.barriers | replacement_barriers(claim, replaced, subjects)
    return Features(
        agent=agent,
        source_type=claim.source_type,
        subjects=reading.subjects,
        categories=reading.categories,
        risk=int(claim.risk | reading.risk | (Risk.CONTRADICTS if replaced and not claim.is_page else 0)),
        replaces=backing,
        barriers=frozenset(barriers | {barrier for barrier, applies in holds.items() if applies}),
    )


def read_words(text: str, subject: str, key: str, metadata: object, policy: Policy) -> ClaimReading:
    return ahead.call(read_claim, text, subject, (key, *_strings_in(metadata)), Subjects.of(policy.subjects))


def _strings_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _strings_in(item)
