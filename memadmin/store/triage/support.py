"""What speaks for a claim: other runs that said it, the customer's own words, and its agent's record."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from uuid import UUID

from memadmin.core.judge.words import written_words
from memadmin.models import Memory, Recall, Repeat, TranscriptEvent, TriageRecord, TriageVerdict
from memadmin.store.triage.exposure import is_outside, run_is_exposed

CUSTOMER_ROLE = "user"
# An agent's record is made of its latest verdicts, and needs this many.
RECORD_VERDICTS, FEWEST_VERDICTS = 100, 20


def count_runs(claims: Collection[Memory]) -> dict[UUID, int]:
    """A claim's own run, and each other that read no outside text and had not been given the claim."""
    repeated = {claim.pk: claim for claim in claims if claim.repeats}
    rows = Repeat.objects.filter(~run_is_exposed(), memory__in=repeated, run__isnull=False)
    repeats = [repeat for repeat in rows.select_related("run") if not is_outside(repeat)]
    recalls = Recall.objects.filter(run__in={repeat.run_id for repeat in repeats})
    given: dict[UUID | None, list[tuple[UUID, str]]] = defaultdict(list)
    for pk, run_id, memory_ids in recalls.values_list("pk", "run", "memory_ids"):
        given[run_id].append((pk, memory_ids))
    names: dict[UUID, set[str]] = defaultdict(set)
    for repeat in repeats:
        is_echo = any(pk < repeat.pk and repeat.memory_id.hex in ids for pk, ids in given[repeat.run_id])
        own = repeated[repeat.memory_id].run
        if repeat.run and not (is_echo or repeat.run.is_unnamed or (own and own.name == repeat.run.name)):
            names[repeat.memory_id].add(repeat.run.name)
    return {claim.pk: 1 + len(names[claim.pk]) for claim in claims}


def with_verified_evidence(claims: Collection[Memory]) -> set[UUID]:
    """The claims whose evidence stands word for word in one of the customer's turns of their run."""
    quoting = [claim for claim in claims if claim.evidence and claim.run_id]
    events = TranscriptEvent.objects.filter(run__in={claim.run_id for claim in quoting}, role=CUSTOMER_ROLE)
    turns: dict[UUID | None, list[str]] = defaultdict(list)
    for run_id, text in events.values_list("run", "text"):
        turns[run_id].append(_spaced_words(text))
    return {claim.pk for claim in quoting if _is_quoted(_spaced_words(claim.evidence), turns[claim.run_id])}


def _spaced_words(text: str) -> str:
    """Case, spacing and punctuation do not count."""
    return f" {' '.join(written_words(text.casefold()))} "


def _is_quoted(quote: str, turns: list[str]) -> bool:
    """One word is in almost any turn, so it must be the whole of it."""
    words = len(quote.split())
    return any(quote in turn for turn in turns) if words > 1 else bool(words) and quote in turns


def agent_error(agent_id: int | None) -> float | None:
    latest = TriageRecord.objects.judged().filter(agent=agent_id or 0, shadow=False).order_by("-judged_at")
    verdicts = latest.values_list("verdict", flat=True)[:RECORD_VERDICTS]
    return error_percentage(verdict == TriageVerdict.REVERSED for verdict in verdicts)


def error_percentage(were_wrong: Iterable[bool]) -> float | None:
    outcomes = list(were_wrong)
    return 100 * sum(outcomes) / len(outcomes) if len(outcomes) >= FEWEST_VERDICTS else None
