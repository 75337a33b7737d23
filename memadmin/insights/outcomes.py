"""Reported outcomes, compared: runs with and without memory, and runs before and after a change of rules."""

from collections import Counter, defaultdict
from datetime import date, datetime, timedelta
from itertools import groupby
from operator import itemgetter

from django.db.models import CharField, Count, Q, QuerySet
from django.db.models.functions import Cast

from memadmin.core.stats.intervals import CONFIDENCE
from memadmin.core.stats.rates import Comparison, Tally, compare
from memadmin.insights.weeks import ALL_AGENTS, Row, utc_day, weeks_of_days
from memadmin.models import Feedback, Playbook, PlaybookVersion, RunOutcome

# How far from a change its runs are taken.
AROUND = timedelta(days=28)
# A run can start some time before it loads its rules.
_LONGEST_RUN = timedelta(days=1)
_GOOD = Count("pk", filter=Q(outcome=RunOutcome.GOOD))


def by_memory(since: datetime, weeks: list[date]) -> dict[Row, Comparison]:
    """Without memory, then with it. A customer's runs in one row are one group, in however many weeks they fell."""
    runs = Feedback.objects.filter(run_started_at__gte=since, with_memory__isnull=False).order_by("owner")
    # The owner as text: making half a million UUIDs would double the time.
    values = runs.values_list(
        Cast("owner", CharField()), "agent", utc_day("run_started_at"), "with_memory", "outcome"
    )
    week_of, tallies = weeks_of_days(weeks), defaultdict[tuple[Row, bool], Counter[Tally]](Counter)
    for _, own in groupby(values.iterator(), itemgetter(0)):
        sums: dict[tuple[Row, bool], Tally] = {}
        for _, agent, day, with_memory, outcome in own:
            if week := week_of.get(day):
                for row in ((agent, week), (agent, None), (ALL_AGENTS, week), (ALL_AGENTS, None)):
                    good, total = sums.get((row, with_memory), (0, 0))
                    sums[row, with_memory] = good + (outcome == RunOutcome.GOOD), total + 1
        for key, tally in sums.items():
            tallies[key][tally] += 1
    return {
        row: compare(tallies[row, False].elements(), tallies[row, True].elements())
        for row in {row for row, _ in tallies}
    }


def around_version(version: PlaybookVersion, confidence: float = CONFIDENCE) -> Comparison:
    """Runs that loaded the version before it, then those that loaded it. One that loaded both is in neither."""
    playbook, at = version.playbook, version.created_at
    neighbours = playbook.versions.filter(number__in=(version.number - 1, version.number + 1)).defer("text")
    by_step = {each.number - version.number: each for each in neighbours}
    earlier, later = by_step.get(-1), by_step.get(1)
    start = max(at - AROUND, earlier.created_at) if earlier else at - AROUND
    end = min(at + AROUND, later.created_at) if later else at + AROUND
    before = _under(playbook, earlier, start, at).exclude(_loaded(version))
    after = _under(playbook, version, at, end).exclude(_loaded(earlier) | _loaded(later))
    # One customer's playbook is a question about that customer, so their runs count one by one.
    unit = "pk" if playbook.owner_id else "owner"
    return compare(_tallies(before, unit), _tallies(after, unit), confidence)


def _loaded(version: PlaybookVersion | None) -> Q:
    return Q(playbook_version_ids__contains=version.pk.hex) if version else Q()


def _under(
    playbook: Playbook, version: PlaybookVersion | None, start: datetime, end: datetime
) -> QuerySet[Feedback]:
    runs = Feedback.objects.filter(
        agent=playbook.agent_id, run_started_at__gte=start - _LONGEST_RUN, run_started_at__lt=end
    )
    if playbook.owner_id:
        runs = runs.filter(owner=playbook.owner_id)
    if version is None:
        # Nothing tells which runs would have loaded a procedure before there was one.
        return runs.none() if playbook.name else runs.filter(run_started_at__gte=start)
    if playbook.name or playbook.owner_id:
        return runs.filter(_loaded(version))
    # What a new customer's first run loads is not logged, so a run also goes by when it started.
    return runs.filter(_loaded(version) | Q(run_started_at__gte=start))


def _tallies(runs: QuerySet[Feedback], unit: str) -> list[Tally]:
    return list(
        runs.order_by().values(unit).annotate(good=_GOOD, total=Count("pk")).values_list("good", "total")
    )
