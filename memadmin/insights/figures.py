"""Every figure of the Insights screen, by agent and week. For a store where counting is slow, the result is kept."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from uuid import UUID

from django.core.cache import cache
from django.db.models import Count, Q, QuerySet

from memadmin.core.actors import Actor
from memadmin.core.budget import estimate_tokens
from memadmin.core.enums import Kind, Status
from memadmin.core.stats.rates import Comparison, compare
from memadmin.core.text.days import start_of, week_of
from memadmin.insights import outcomes
from memadmin.insights.usage import Usage, count_step, current_usage
from memadmin.insights.weeks import ALL_AGENTS, Row, last_weeks, utc_day
from memadmin.models import EditKind, Feedback, Memory, OwnerEdit, PlaybookVersion

PERIODS, DEFAULT_WEEKS = (4, 12, 26, 52), 12
# With more memories and reported runs than this, the figures are cached, and a job keeps the default ones fresh.
BUSY = 20_000
FRESH_FOR, KEPT_FOR = timedelta(hours=1), timedelta(hours=2)
CHANGES_SHOWN = 5
_STEPS_IN_ONE_RUN = 10


@dataclass(frozen=True, slots=True)
class Figures:
    """For one agent or all, in one week or the whole period. A share of nothing is None."""

    counts: Counter[str] = field(default_factory=Counter)
    outcomes: Comparison = field(default_factory=lambda: compare((), ()))

    @property
    def runs(self) -> int:
        return self.outcomes.first.total + self.outcomes.second.total

    @property
    def recalled_share(self) -> float | None:
        return self._ratio("recalled", "memories")

    @property
    def searched_share(self) -> float | None:
        return self._ratio("searched", "memories")

    @property
    def empty_share(self) -> float | None:
        return self._ratio("empty_recalls", "recalls")

    @property
    def prompt_tokens(self) -> int | None:
        size = self._ratio("context_bytes", "contexts")
        return None if size is None else estimate_tokens(size)

    @property
    def edits(self) -> int:
        return sum(self.counts[kind] for kind in EditKind)

    def _ratio(self, part: str, whole: str) -> float | None:
        return self.counts[part] / self.counts[whole] if self.counts[whole] else None


@dataclass(frozen=True, slots=True)
class Insights:
    weeks: list[date]
    # The memories of a whole period's row are all that are active, however old.
    rows: dict[Row, Figures]
    # The latest versions of shared rules, newest first.
    changes: dict[UUID, Comparison]
    # Reported runs that are in no comparison, because their log had been purged.
    unknown_runs: int
    # The first week of the recall log, if there are memories from before it.
    log_starts: date | None
    # How far the log has been read, if not to its end.
    read_until: datetime | None
    counted_at: datetime

    def of(self, agent_id: int | None, week: date | None = None) -> Figures:
        return self.rows.get((agent_id, week)) or Figures()

    @property
    def is_busy(self) -> bool:
        whole = self.of(ALL_AGENTS)
        return whole.runs + whole.counts["memories"] > BUSY


def get_insights(actor: Actor, weeks: int = DEFAULT_WEEKS) -> Insights:
    actor.require_staff()
    return cache.get(_cache_key(weeks)) or _count(weeks, actor.now())


def update_insights(actor: Actor) -> None:
    """A scheduled job, so that agents' reads do no more work, and nobody waits for a big store to be counted."""
    actor.require_admin()
    for _ in range(_STEPS_IN_ONE_RUN):
        if not count_step(actor.now()):
            break
    kept = cache.get(_cache_key(DEFAULT_WEEKS))
    if kept is None or actor.now() - kept.counted_at >= FRESH_FOR:
        _count(DEFAULT_WEEKS, actor.now())


def _cache_key(weeks: int) -> str:
    return f"{__name__}:{weeks}"


def _count(length: int, now: datetime) -> Insights:
    weeks, (usage, read_until) = last_weeks(now, length), current_usage()
    since, counts = start_of(weeks[0], UTC), defaultdict[Row, Counter[str]](Counter)
    memories = _memories(usage, now)
    for source in (usage.counts, _edits(weeks[0]), memories):
        for (agent_id, week), numbers in source.items():
            periods: list[date | None] = [week] if week in weeks else []
            if periods or source is memories:
                periods.append(None)
            for period in periods:
                counts[agent_id, period].update(numbers)
                counts[ALL_AGENTS, period].update(numbers)
    compared, nothing = outcomes.by_memory(since, weeks), compare((), ())
    first_logged = min((week for _, week in usage.counts), default=None)
    versions = PlaybookVersion.objects.filter(owner=None, created_at__gte=since, number__gt=1)
    latest = versions.select_related("playbook").defer("text").order_by("-created_at")[:CHANGES_SHOWN]
    found = Insights(
        weeks,
        rows={row: Figures(counts[row], compared.get(row, nothing)) for row in {*counts, *compared}},
        changes={version.pk: outcomes.around_version(version) for version in latest},
        unknown_runs=Feedback.objects.filter(run_started_at__gte=since, with_memory=None).count(),
        log_starts=first_logged
        if first_logged and any(week < first_logged for _, week in memories)
        else None,
        read_until=read_until,
        counted_at=now,
    )
    if found.is_busy:
        cache.set(_cache_key(length), found, KEPT_FOR.total_seconds())
    else:
        cache.delete(_cache_key(length))
    return found


def _edits(since: date) -> dict[tuple[int | None, date], Counter[str]]:
    found: dict[tuple[int | None, date], Counter[str]] = defaultdict(Counter)
    edits = OwnerEdit.objects.filter(week__gte=since).values_list("agent", "week", "kind")
    for agent_id, week, kind, count in edits.annotate(Count("pk")):
        found[agent_id, week][kind] = count
    return found


def _active(now: datetime) -> QuerySet[Memory]:
    return Memory.objects.filter(status=Status.ACTIVE).unexpired(now).exclude(kind=Kind.WORKING)


def _memories(usage: Usage, now: datetime) -> dict[tuple[int | None, date], Counter[str]]:
    """The active memories, by who wrote them and when."""
    found: dict[tuple[int | None, date], Counter[str]] = defaultdict(Counter)
    sums = {
        "memories": Count("pk"),
        "recalled": Count("use"),
        "searched": Count("use", filter=Q(use__searched=True)),
    }
    for row in _active(now).order_by().values("agent", day=utc_day("written_at")).annotate(**sums):
        found[row.pop("agent"), week_of(start_of(row.pop("day"), UTC))].update(row)
    # After the sums, so that a memory which the job marks meanwhile is not counted twice.
    for memory, was, searched in usage.news(_active(now)):
        found[memory.agent_id, week_of(memory.written_at)].update(recalled=was is None, searched=searched)
    return found
