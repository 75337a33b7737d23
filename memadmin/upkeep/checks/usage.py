"""Checks on use and size: unused memories, an index over budget, a long page, an agent that stores everything."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import chain

from django.db.models import Count
from django.db.models.functions import TruncDate

from memadmin.core import budget
from memadmin.core.enums import Kind
from memadmin.core.fixes import Edit, Op
from memadmin.core.markdown import index_edits
from memadmin.core.markdown.links import PageSet
from memadmin.models import FindingKind, Memory
from memadmin.recall.disputed_links import DisputedLinks
from memadmin.recall.index import loaded_index
from memadmin.store.runs import last_used
from memadmin.upkeep.owner_snapshot import Fault, OwnerSnapshot, Row

UNUSED = timedelta(days=180)
NOTICE = timedelta(days=14)
# A recall does not count as a change, so a cold memory is checked again in case it has been used.
_RECHECK_AFTER = timedelta(days=1)
PAGE_BYTES = 100_000
WRITES_OF_A_RUN = 50
WRITES_OF_A_DAY = 200
_MOST_MOVES = 20


def find_cold_memories(snapshot: OwnerSnapshot) -> tuple[list[Fault], datetime | None]:
    """Memories that are long unused or about to expire, and when to check again."""
    now = snapshot.now

    def rows() -> Iterator[Row]:
        return (row for row in chain(snapshot.each_fact(), snapshot.pages.values()) if not row.pinned)

    any_old = any(_confirmed(row) + UNUSED <= now for row in rows())
    used = last_used(snapshot.owner.pk) if any_old else {}
    faults, deadlines = [], []
    for row in rows():
        # A synced page is read from disk, which leaves no record; and nothing is recalled during a pause.
        can_go_unused = not row.path and not snapshot.owner.hidden_from_agents
        unused_at = (
            max(_confirmed(row), used.get(row.id, _confirmed(row))) + UNUSED if can_go_unused else None
        )
        expiring_at = _notice_starts(row)
        deadlines += [moment for moment in (unused_at, expiring_at) if moment and moment > now]
        if expiring_at and expiring_at <= now:
            faults.append(_cold_fault(row, "expiring"))
        elif unused_at and unused_at <= now:
            faults.append(_cold_fault(row, "unused"))
            deadlines.append(now + _RECHECK_AFTER)
    return faults, min(deadlines, default=None)


def _confirmed(row: Row) -> datetime:
    return row.confirmed_at or row.last_observed_at


def _notice_starts(row: Row) -> datetime | None:
    """None if its writer chose the date. A short-lived memory gets a quarter of its life."""
    if row.expires_at is None or row.fixed_expiry:
        return None
    return row.expires_at - min(NOTICE, (row.expires_at - _confirmed(row)) / 4)


def _cold_fault(row: Row, why: str) -> Fault:
    identity = (row.id, _confirmed(row).timestamp())
    return Fault(FindingKind.COLD, identity, [row], {"why": why}, [Edit.of(Op.RENEW, row)])


def over_budget(snapshot: OwnerSnapshot) -> Iterator[Fault]:
    load = loaded_index(snapshot.owner, snapshot.policy, snapshot.now).load
    if load.truncated:
        index = snapshot.index_file
        yield Fault(
            FindingKind.OVER_BUDGET,
            (),
            [index] if index else [],
            {"lines_total": load.lines_total, "lines_lost": load.lines_lost},
            _moves_that_fit(snapshot, index, load) if index else [],
        )


def oversized_pages(snapshot: OwnerSnapshot) -> Iterator[Fault]:
    for page in snapshot.pages.values():
        if (size := len(page.text.encode())) > PAGE_BYTES:
            yield Fault(FindingKind.OVERSIZED_PAGE, (page.chain,), [page], {"bytes": size})


def over_logging(snapshot: OwnerSnapshot) -> Iterator[Fault]:
    """Runs and days with too many writes. Imports and system sources do not count."""
    if snapshot.owner.active_count + snapshot.owner.claimed_count <= WRITES_OF_A_RUN:
        return
    written = (
        Memory.objects.unexpired(snapshot.now)
        .filter(owner=snapshot.owner, path="")
        .live()
        .filter(agent__isnull=False, kind__in=(Kind.SEMANTIC, Kind.EPISODIC))
        .exclude(source_type__in=("system", "import"))
    )
    by_run = (
        written.exclude(run=None).values_list("run").annotate(n=Count("pk")).filter(n__gt=WRITES_OF_A_RUN)
    )
    for run, count in by_run:
        yield Fault(FindingKind.OVER_LOGGING, (run,), detail={"run": str(run), "count": count})
    runless = written.filter(run=None).annotate(day=TruncDate("written_at", tzinfo=UTC))
    for agent, day, count in (
        runless.values_list("agent", "day").annotate(n=Count("pk")).filter(n__gt=WRITES_OF_A_DAY)
    ):
        yield Fault(FindingKind.OVER_LOGGING, (agent, day), detail={"day": day.isoformat(), "count": count})


def _moves_that_fit(snapshot: OwnerSnapshot, index: Row, load: budget.Load) -> list[Edit]:
    """Move the heaviest sections to pages of their own until all of the index loads. Empty if it never would."""
    limits, disputed = snapshot.policy.budget, DisputedLinks(snapshot.owner.pk)

    def weigh(lines: list[str]) -> tuple[int, int]:
        return len(lines), sum(budget.line_cost(line, limits.unit) for line in lines)

    own_lines, own_size = weigh(budget.index_file_lines(disputed.hide(index.text)))
    other_lines, other_size = load.lines_total - own_lines, load.size_total - own_size
    text, texts = index.text, {path: page.text for path, page in snapshot.all_pages.items()}
    created: list[Edit] = []
    for _ in range(_MOST_MOVES):
        lines, size = weigh(budget.index_file_lines(disputed.hide(text)))
        too_long = other_lines + lines > limits.lines
        if not too_long and other_size + size <= limits.size:
            return [Edit.rewriting(index, text), *created]
        # Moving the only link to a page would make an orphan of it.
        pages = PageSet(texts)
        weights = {
            section: weigh(held)[0 if too_long else 1]
            for section in index_edits.sections(text)
            if not pages.linked_from("\n".join(held := [line.text for line in section.lines]))
        }
        if not weights:
            break
        heaviest = max(weights, key=weights.__getitem__)
        path = index_edits.free_path(heaviest.title, texts)
        text, page = index_edits.move_section(text, heaviest, path, "")
        texts[path] = page
        created.append(Edit(Op.CREATE.value, path=path, text=page))
    return []
