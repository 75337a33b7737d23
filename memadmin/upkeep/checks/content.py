"""Checks on what memories say: secrets, and text that reads like a rule."""

from collections.abc import Iterable, Iterator

from memadmin.core.enums import Kind, Status
from memadmin.core.fixes import Edit, Op
from memadmin.core.redaction import redact
from memadmin.core.screening.wishes import is_business_rule
from memadmin.models import FindingKind
from memadmin.upkeep.owner_snapshot import Fault, OwnerSnapshot, Row

KINDS = (FindingKind.SECRET, FindingKind.READS_LIKE_RULE)


def faults_of(stock: OwnerSnapshot, rows: Iterable[Row]) -> Iterator[Fault]:
    for row in rows:
        if fault := _secret(row, stock.policy.redact):
            yield fault
        # Pages are where a coding agent is meant to keep its working habits, so only facts are judged.
        if _is_believed(row) and not row.path and is_business_rule(row.text):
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
