"""Checks on what memories say: secrets, text that reads like a rule, duplicates and conflicts."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import combinations

from memadmin.core import answers
from memadmin.core.enums import Kind, Status
from memadmin.core.fixes import Edit, Op
from memadmin.core.hashes import subject_key
from memadmin.core.redaction import redact
from memadmin.core.screening import reads_like_rule
from memadmin.models import FindingKind
from memadmin.upkeep.owner_snapshot import Fault, OwnerSnapshot, Row

KINDS = (FindingKind.SECRET, FindingKind.READS_LIKE_RULE)
# Such a text means nothing without its subject.
_BARE_ANSWERS = frozenset(("yes", "no", "true", "false", "none", "unknown", "n/a", "on", "off"))
# More answers than this make a list, not a dispute.
_MOST_RIVALS = 5


def faults_of(stock: OwnerSnapshot, rows: Iterable[Row]) -> Iterator[Fault]:
    for row in rows:
        if fault := _secret(row, stock.policy.redact):
            yield fault
        # Pages are where a coding agent is meant to keep its working habits, so only facts are judged.
        if _is_believed(row) and not row.path and reads_like_rule(row.text):
            yield Fault(FindingKind.READS_LIKE_RULE, (row.id,), [row], edits=[Edit.of(Op.RETRACT, row)])


def _is_believed(row: Row) -> bool:
    return row.status == Status.ACTIVE and row.kind == Kind.SEMANTIC and not row.restricted


def _secret(row: Row, kinds: tuple[str, ...]) -> Fault | None:
    text = redact(row.text, kinds, row.subject)
    subject, evidence = (redact(part, kinds) if part else None for part in (row.subject, row.evidence))
    in_memory = {*text.found, *(subject.found if subject else ())}
    found = sorted(in_memory.union(evidence.found if evidence else ()))
    if not found:
        return None
    edits = []
    if in_memory and _is_believed(row):
        edits = [Edit.rewriting(row, text.text, subject=subject.text if subject else "")]
    elif in_memory and not row.restricted:
        edits = [Edit.of(Op.RETRACT, row)]
    # A dismissal covers this version alone: the next may hold another secret.
    return Fault(
        FindingKind.SECRET, (row.id, *found), [row], {"kinds": found, "in_evidence": not in_memory}, edits
    )


def duplicates(stock: OwnerSnapshot) -> Iterator[Fault]:
    for shape, groups in (("fact", stock.facts_by_text), ("page", stock.pages_by_text)):
        for text, rows in groups.items():
            if len(rows) > 1 and text not in _BARE_ANSWERS:
                edits = [Edit.of(Op.FOLD, row) for row in rows[1:]]
                # The one that stays is named too, or the fix could remove the last copy.
                yield Fault(
                    FindingKind.DUPLICATE, (shape, text), rows, edits=[Edit.of(Op.KEEP, rows[0]), *edits]
                )


def conflicts(stock: OwnerSnapshot) -> Iterator[Fault]:
    pairs = (*_different_answers(stock), *_denials(stock), *_one_subject_twice(stock))
    for pair in {frozenset(pair) for pair in pairs}:
        older, newer = sorted(pair, key=lambda row: (row.last_observed_at, row.id))
        edits = [Edit.of(Op.KEEP, newer), Edit.of(Op.RETRACT, older)]
        yield Fault(FindingKind.CONFLICT, tuple(sorted(row.id for row in pair)), [newer, older], edits=edits)


def _different_answers(stock: OwnerSnapshot) -> Iterator[tuple[Row, Row]]:
    by_question = defaultdict(list)
    for text, rows in stock.facts_by_text.items():
        if answer := answers.answer_of(text):
            by_question[answer.question].append((rows[0], answer))
    for rivals in by_question.values():
        for (one, first), (other, second) in combinations(rivals if len(rivals) <= _MOST_RIVALS else (), 2):
            same_scope = answers.narrowing(one.subject, first) == answers.narrowing(other.subject, second)
            if same_scope and answers.differ(first.answer, second.answer):
                yield one, other


def _denials(stock: OwnerSnapshot) -> Iterator[tuple[Row, Row]]:
    for text, (denial, *_) in stock.facts_by_text.items():
        for opposite in answers.affirmed(text):
            for statement in stock.facts_by_text.get(opposite, [])[:1]:
                if not (denial.subject and statement.subject):
                    yield denial, statement


def _one_subject_twice(stock: OwnerSnapshot) -> Iterator[tuple[Row, Row]]:
    """Subjects that differ only in a plural or a word like "preferred", and so did not replace each other."""
    by_subject = defaultdict(list)
    for text, (row, *_) in stock.facts_by_text.items():
        if row.subject and (name := answers.plain_subject(subject_key(row.subject))):
            by_subject[name].append((row, text))
    for rivals in by_subject.values():
        for (one, first), (other, second) in combinations(rivals[:_MOST_RIVALS], 2):
            if answers.differ(first, second):
                yield one, other
