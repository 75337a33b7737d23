"""Memories that say the same, and facts that cannot both be true."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations

from memadmin.core import answers
from memadmin.core.fixes import Edit, Op
from memadmin.core.repeats import subject_key
from memadmin.models.upkeep import FindingKind
from memadmin.upkeep.stock import Fault, Row, Stock

# Such a text means nothing without its subject.
_BARE_ANSWERS = frozenset(("yes", "no", "true", "false", "none", "unknown", "n/a", "on", "off"))
# More answers than this make a list, not a dispute.
_MOST_RIVALS = 5


def duplicates(stock: Stock) -> Iterator[Fault]:
    for shape, groups in (("fact", stock.facts_by_text), ("page", stock.pages_by_text)):
        for text, rows in groups.items():
            if len(rows) > 1 and text not in _BARE_ANSWERS:
                edits = [Edit.of(Op.FOLD, row) for row in rows[1:]]
                # The one that stays is named too, or the fix could remove the last copy.
                yield Fault(
                    FindingKind.DUPLICATE, (shape, text), rows, edits=[Edit.of(Op.KEEP, rows[0]), *edits]
                )


def conflicts(stock: Stock) -> Iterator[Fault]:
    pairs = (*_different_answers(stock), *_denials(stock), *_one_subject_twice(stock))
    for pair in {frozenset(pair) for pair in pairs}:
        older, newer = sorted(pair, key=lambda row: (row.last_observed_at, row.id))
        edits = [Edit.of(Op.KEEP, newer), Edit.of(Op.RETRACT, older)]
        yield Fault(FindingKind.CONFLICT, tuple(sorted(row.id for row in pair)), [newer, older], edits=edits)


def _different_answers(stock: Stock) -> Iterator[tuple[Row, Row]]:
    by_question = defaultdict(list)
    for text, rows in stock.facts_by_text.items():
        if answer := answers.answer_of(text):
            by_question[answer.question].append((rows[0], answer))
    for rivals in by_question.values():
        for (one, first), (other, second) in combinations(rivals if len(rivals) <= _MOST_RIVALS else (), 2):
            same_scope = answers.narrowing(one.subject, first) == answers.narrowing(other.subject, second)
            if same_scope and answers.differ(first.answer, second.answer):
                yield one, other


def _denials(stock: Stock) -> Iterator[tuple[Row, Row]]:
    for text, (denial, *_) in stock.facts_by_text.items():
        for opposite in answers.affirmed(text):
            for statement in stock.facts_by_text.get(opposite, [])[:1]:
                if not (denial.subject and statement.subject):
                    yield denial, statement


def _one_subject_twice(stock: Stock) -> Iterator[tuple[Row, Row]]:
    """Subjects that differ only in a plural or a word like "preferred", and so did not replace each other."""
    by_subject = defaultdict(list)
    for text, (row, *_) in stock.facts_by_text.items():
        if row.subject and (name := answers.plain_subject(subject_key(row.subject))):
            by_subject[name].append((row, text))
    for rivals in by_subject.values():
        for (one, first), (other, second) in combinations(rivals[:_MOST_RIVALS], 2):
            if answers.differ(first, second):
                yield one, other
