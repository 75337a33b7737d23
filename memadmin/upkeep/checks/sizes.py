"""Too much: an index past its budget, a page too long to read, an agent that stores everything."""

from collections.abc import Iterator
from datetime import UTC

from django.db.models import Count
from django.db.models.functions import TruncDate

from memadmin.access.rows import unexpired
from memadmin.core import budget, index_edits
from memadmin.core.fixes import Edit, Op
from memadmin.core.vocabulary import STANDING, Kind
from memadmin.models.memories import Memory
from memadmin.models.upkeep import FindingKind
from memadmin.recall.index import loaded_index
from memadmin.upkeep.stock import Fault, Row, Stock

PAGE_BYTES = 100_000
WRITES_OF_A_RUN = 50
WRITES_OF_A_DAY = 200
_MOST_MOVES = 20


def over_budget(stock: Stock) -> Iterator[Fault]:
    load = loaded_index(stock.owner, stock.policy, stock.now).load
    if load.truncated:
        index = stock.index_file
        yield Fault(
            FindingKind.OVER_BUDGET,
            (),
            [index] if index else [],
            {"lines_total": load.lines_total, "lines_lost": load.lines_lost},
            _moves_that_fit(stock, index, load) if index else [],
        )


def oversized_pages(stock: Stock) -> Iterator[Fault]:
    for page in stock.pages.values():
        if (size := len(page.text.encode())) > PAGE_BYTES:
            yield Fault(FindingKind.OVERSIZED_PAGE, (page.chain,), [page], {"bytes": size})


def over_logging(stock: Stock) -> Iterator[Fault]:
    """A system of record that is copied in bulk is not an agent that logs."""
    if len(stock.rows) <= WRITES_OF_A_RUN:
        return
    written = (
        Memory.objects.filter(unexpired(stock.now), owner=stock.owner, status__in=STANDING, path="")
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


def _moves_that_fit(stock: Stock, index: Row, load: budget.Load) -> list[Edit]:
    """Move the heaviest sections to pages of their own until all of the index loads. Empty if it never would."""
    limits = stock.policy.budget

    def weigh(lines: list[str]) -> tuple[int, int]:
        return len(lines), sum(budget.line_cost(line, limits.unit) for line in lines)

    own_lines, own_size = weigh(budget.index_file_lines(index.text))
    other_lines, other_size = load.lines_total - own_lines, load.size_total - own_size
    text, taken = index.text, set(stock.all_pages)
    created: list[Edit] = []
    for _ in range(_MOST_MOVES):
        lines, size = weigh(budget.index_file_lines(text))
        too_long = other_lines + lines > limits.lines
        if not too_long and other_size + size <= limits.size:
            return [Edit.rewriting(index, text), *created]
        # Moving the only link to a page would make an orphan of it.
        weights = {
            section: weigh(held)[0 if too_long else 1]
            for section in index_edits.sections(text)
            if not stock.page_set.linked_from("\n".join(held := [line.text for line in section.lines]))
        }
        if not weights:
            break
        heaviest = max(weights, key=weights.__getitem__)
        path = index_edits.free_path(heaviest.title, taken)
        text, page = index_edits.move_section(text, heaviest, path, "")
        taken.add(path)
        created.append(Edit(Op.CREATE.value, path=path, text=page))
    return []
