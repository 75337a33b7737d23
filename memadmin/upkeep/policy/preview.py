"""What a policy would do to what is stored, counted before it is saved, and the subjects that are in use."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Count, Q

from memadmin.core.actors import Actor
from memadmin.core.enums import Kind, Status
from memadmin.core.hashes import subject_key
from memadmin.core.judge import Subjects
from memadmin.core.judge.subjects import subject_words
from memadmin.core.policy import Policy
from memadmin.database.snapshots import snapshot
from memadmin.models import Memory, MemoryQuerySet, Owner, TranscriptEvent
from memadmin.recall.index import loaded_index
from memadmin.recall.transcripts import kept_since
from memadmin.store.derived.update_expiry import GOVERNED, past_lifetime

FACTS_READ = 20_000
_MOST_MEASURED = 300


def count_subjects(actor: Actor) -> Counter[str]:
    """Among the newest active facts. Spellings that the judge reads alike count under the commonest."""
    actor.require_admin()
    facts = Memory.objects.with_status(Status.ACTIVE, actor.now()).filter(
        kind=Kind.SEMANTIC, path="", restricted=False
    )
    spellings: dict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
    for name, count in Counter(facts.order_by("-pk").values_list("subject", flat=True)[:FACTS_READ]).items():
        if words := subject_words(name):
            spellings[words][name] = count
    return Counter({alike.most_common(1)[0][0]: alike.total() for alike in spellings.values()})


@dataclass(frozen=True, slots=True)
class Effect:
    # A setting's name, or another key of the sentences in `policy_forms`, such as "over_budget".
    what: str
    count: int
    at_least: bool = False


@snapshot()
def effects_of(actor: Actor, current: Policy, proposed: Policy) -> list[Effect]:
    actor.require_admin()
    now = actor.now()
    parts = (_expiries, _purges, _trust, _subjects, _one_value, _budget)
    return [effect for part in parts for effect in part(current, proposed, now) if effect.count]


def _live(now: datetime) -> MemoryQuerySet:
    return Memory.objects.unexpired(now).live()


def _expiries(current: Policy, proposed: Policy, now: datetime) -> Iterator[Effect]:
    for name in GOVERNED:
        if (days := getattr(proposed, name)) not in (None, getattr(current, name)):
            yield Effect(name, _live(now).filter(past_lifetime(name, days, now)).count())


def _purges(current: Policy, proposed: Policy, now: datetime) -> Iterator[Effect]:
    if proposed.history_days < current.history_days:
        old = Memory.objects.filter(
            status_at__lt=now - timedelta(days=proposed.history_days), owner__held_at=None
        )
        yield Effect("history_days", old.ended().count())
    if proposed.transcript_days < current.transcript_days:
        events = TranscriptEvent.objects.filter(stored_at__lte=kept_since(proposed, now), owner__held_at=None)
        yield Effect("transcript_days", events.count())


def _trust(current: Policy, proposed: Policy, now: datetime) -> Iterator[Effect]:
    before, after = set(current.trusted_types), set(proposed.trusted_types)
    yield Effect("trusted", _live(now).filter(source_type__in=after - before, status="claimed").count())
    yield Effect("distrusted", _live(now).filter(source_type__in=before - after, status="active").count())


def _subjects(current: Policy, proposed: Policy, now: datetime) -> Iterator[Effect]:
    if proposed.allowed_subjects and proposed.allowed_subjects != current.allowed_subjects:
        allowed = set(map(subject_key, proposed.allowed_subjects))
        counts = _live(now).filter(GOVERNED["fact_days"]).values_list("subject").annotate(Count("pk"))
        yield Effect(
            "unlisted_subjects", sum(n for name, n in counts.iterator() if subject_key(name) not in allowed)
        )


def _one_value(current: Policy, proposed: Policy, now: datetime) -> Iterator[Effect]:
    """Active facts on subjects that become one-valued, or that gain a name while they are."""
    if not any(not subject.many for subject in set(proposed.subjects) - set(current.subjects)):
        return
    before, after = Subjects.of(current.subjects), Subjects.of(proposed.subjects)
    facts = Memory.objects.with_status(Status.ACTIVE, now).filter(kind=Kind.SEMANTIC, path="")
    names = [name for name in facts.values_list("subject", flat=True).distinct() if after.is_single(name)]
    changed = {
        after.find(name)
        for name in names
        if not before.is_single(name) or before.find(name) not in proposed.subjects
    }
    rows = facts.filter(subject__in=[name for name in names if after.find(name) in changed])
    held = Counter(
        (owner, after.find(name)) for owner, name in rows.values_list("owner", "subject").iterator()
    )
    yield Effect("one_value", sum(count == 1 for count in held.values()))
    yield Effect("several_values", sum(count for count in held.values() if count > 1))


def _budget(current: Policy, proposed: Policy, now: datetime) -> Iterator[Effect]:
    """From owners' stored totals. Only those whom a change of unit could tip either way are measured."""
    budget = proposed.budget
    if budget == current.budget:
        return
    # A UTF-16 code unit takes from one to three bytes.
    fits_up_to, over_from = budget.size, budget.size
    if budget.unit != current.budget.unit:
        fits_up_to, over_from = (
            (budget.size, budget.size * 3) if budget.unit == "utf16" else (budget.size // 3, budget.size)
        )
    over = Q(lines_total__gt=budget.lines) | Q(size_total__gt=over_from)
    fits = Q(lines_total__lte=budget.lines, size_total__lte=fits_up_to)
    counts: dict[str, Any] = Owner.objects.aggregate(
        over_budget=Count("pk", filter=over & Q(load__lte=1)),
        within_budget=Count("pk", filter=fits & Q(load__gt=1)),
    )
    unsure = list(Owner.objects.exclude(over).exclude(fits).order_by("-size_total")[: _MOST_MEASURED + 1])
    for owner in unsure[:_MOST_MEASURED]:
        if (would_be_over := loaded_index(owner, proposed, now).load.truncated) != (owner.load > 1):
            counts["over_budget" if would_be_over else "within_budget"] += 1
    yield from (Effect(what, count, len(unsure) > _MOST_MEASURED) for what, count in counts.items())
