"""Deletes memories, or part of their text, for good. It leaves no fingerprint: an erasure adds those."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from functools import reduce
from itertools import groupby
from operator import itemgetter, or_
from typing import Any
from uuid import UUID

from django.db.models import CASCADE, Model, Q, QuerySet, TextField, Value
from django.db.models.functions import Concat, Replace, Trim

from memadmin.core.enums import Status
from memadmin.core.judge import Reason
from memadmin.core.paths import INDEX_PATH
from memadmin.core.text import line_ranges
from memadmin.models import (
    DREAMT,
    Cause,
    Feedback,
    Finding,
    FindingStatus,
    Memory,
    Owner,
    Recall,
    SpotCheck,
    Suspect,
    Transition,
    sql,
)
from memadmin.store.change import Change
from memadmin.store.derived import passages
from memadmin.store.derived.fields import TEXT_DERIVED_FIELDS, derive_from_text

_BATCH = 500
# SQLite's parser allows only so many nested calls.
_NESTED = 10
_LINKS = ("supersedes_id", "replaces_id", "outdated_by_id")


def delete_rows(rows: QuerySet[Any]) -> int:
    """One DELETE. `QuerySet.delete` would first load the rows and all that refer to them."""
    return rows._raw_delete(rows.db)


def delete_owners_rows(models: Sequence[type[Model]], owner: Owner) -> list[int]:
    """How many went from each table. On PostgreSQL it is one statement, since most of the tables have none."""
    columns = ["id" if model is Owner else "owner_id" for model in models]
    if sql.database().vendor != "postgresql":
        return [
            delete_rows(model._base_manager.filter(**{f"{column}__in": owner.pks}))
            for model, column in zip(models, columns, strict=True)
        ]
    deletes = ", ".join(
        f"gone_{at} AS (DELETE FROM {model._meta.db_table} WHERE {column} IN ({sql.marks(owner.pks)}) RETURNING 1)"
        for at, (model, column) in enumerate(zip(models, columns, strict=True))
    )
    counts = ", ".join(f"(SELECT count(*) FROM gone_{at})" for at in range(len(models)))
    return list(sql.rows(f"WITH {deletes} SELECT {counts}", [*owner.pks] * len(models))[0])


def remove_memories(change: Change, memory_ids: Collection[UUID]) -> Counter[type[Model]]:
    """Delete the owner's memories with every row that refers to them. Returns the count for each table."""
    change.flush()
    own, removed = Memory.objects.filter(owner=change.owner), Counter[type[Model]]()
    for batch in _batches(memory_ids, _BATCH):
        ids = list(own.filter(pk__in=batch).values_list("pk", flat=True))
        for marked in own.filter(outdated_by__in=ids):
            rewrite(change, marked, outdated_by_id=None)
        for link in _LINKS:
            own.filter(**{f"{link}__in": ids}).update(**{link: None})
        removed.update(_delete_with_dependents(Memory.objects.filter(pk__in=ids)))
    _unlink_from_undo(change, {str(pk) for pk in memory_ids})
    change.recount()
    return removed


def count_recalls_naming(owner: Owner, memory_ids: Collection[UUID]) -> int:
    batches = (_recalls_naming(owner, batch) for batch in _batches(memory_ids, _NESTED))
    return len({pk for recalls in batches for pk in recalls.values_list("pk", flat=True)})


def _recalls_naming(owner: Owner, memory_ids: list[UUID]) -> QuerySet[Recall]:
    return Recall.objects.filter(
        reduce(or_, (Q(memory_ids__contains=pk.hex) for pk in memory_ids)), owner=owner
    )


def remove_from_recalls(change: Change, memory_ids: Collection[UUID]) -> int:
    """Returns how many entries of the recall log named one of them."""
    touched: set[UUID] = set()
    for batch in _batches(memory_ids, _NESTED):
        recalls = _recalls_naming(change.owner, batch)
        touched.update(recalls.values_list("pk", flat=True))
        without: Any = Concat("memory_ids", Value(" "), output_field=TextField())
        for pk in batch:
            without = Replace(without, Value(f"{pk.hex} "), output_field=TextField())
        recalls.update(memory_ids=Trim(without))
    return len(touched)


def rewrite(change: Change, memory: Memory, **fields: Any) -> None:
    """The one exception to immutable text: taking out of a row what has been erased."""
    change.flush()
    if "text" in fields and memory.path == INDEX_PATH:
        loads = _recalls_naming(change.owner, [memory.pk]).exclude(index_lines="")
        # By id, since one load's new numbers may be another's old ones.
        for ranges, group in groupby(sorted(loads.values_list("index_lines", "pk")), key=itemgetter(0)):
            moved = line_ranges.follow(ranges, memory.text, fields["text"])
            for batch in _batches([pk for _, pk in group], _BATCH):
                Recall.objects.filter(pk__in=batch).update(index_lines=moved)
    for name, value in fields.items():
        setattr(memory, name, value)
    derive_from_text(memory)
    memory.save(update_fields=[*fields, *TEXT_DERIVED_FIELDS])
    if "text" in fields:
        passages.rebuild_passages([memory], change.policy.languages)
    change.recount()


def purge_history(change: Change, before: datetime, most: int | None = None) -> int:
    """Delete the rows that agents stopped reading before a time. A held request keeps everything."""
    if change.owner.held_at:
        return 0
    change.flush()
    old = Memory.objects.filter(owner=change.owner, status_at__lt=before).ended()
    if change.owner.linked_ids:
        # A split needs the twin that a merge folded away, and its words are held anyway.
        standing = Memory.objects.filter(owner=change.owner, status=Status.ACTIVE).values("digest")
        old = old.exclude(judge_reason=Reason.MERGED, digest__in=standing)
    ids = list(old.values_list("pk", flat=True)[:most])
    return remove_memories(change, ids)[Memory] if ids else 0


def _delete_with_dependents(rows: QuerySet[Any]) -> Counter[type[Model]]:
    removed = Counter[type[Model]]()
    for relation in rows.model._meta.get_fields(include_hidden=True):
        if getattr(relation, "on_delete", None) is CASCADE:
            children = relation.related_model._base_manager.filter(**{f"{relation.field.name}__in": rows})
            removed.update(_delete_with_dependents(children))
    removed[rows.model] += delete_rows(rows)
    return removed


def _unlink_from_undo(change: Change, gone: set[str]) -> None:
    """Otherwise an undo would restore a link to a deleted row."""
    for step in Transition.objects.filter(owner=change.owner, before__has_any_keys=_LINKS):
        if dangling := {link: None for link in _LINKS if step.before.get(link) in gone}:
            step.before |= dangling
            step.save(update_fields=["before"])


def _batches(ids: Collection[UUID], size: int) -> Iterator[list[UUID]]:
    listed = list(ids)
    return (listed[start : start + size] for start in range(0, len(listed), size))


def findings_naming(owner: Owner, memory_ids: Collection[UUID]) -> list[UUID]:
    """A model's wording may draw on anything that it was shown, so its findings count as naming them all."""
    own, erased = Finding.objects.filter(owner=owner), {pk.hex for pk in memory_ids}
    return [
        pk
        for pk, kind, status, named in own.values_list("pk", "kind", "status", "memory_ids")
        if not erased.isdisjoint(named.split()) or (kind in DREAMT and status != FindingStatus.DISMISSED)
    ]


def delete_findings(change: Change, memory_ids: Collection[UUID]) -> int:
    """Delete the findings that name these memories, and return how many went."""
    dismissed = Finding.objects.filter(owner=change.owner, kind__in=DREAMT, status=FindingStatus.DISMISSED)
    dismissed.update(detail={}, edits=[])
    going = findings_naming(change.owner, memory_ids)
    for start in range(0, len(going), _BATCH):
        Finding.objects.filter(pk__in=going[start : start + _BATCH]).delete()
    return len(going)


def reopen_findings(change: Change, operation: UUID) -> None:
    """The operation that applied a fix has been undone."""
    Finding.objects.filter(owner=change.owner, operation=operation).update(
        status=FindingStatus.OPEN, decided_at=None, decided_by=None, operation=None
    )


def reopen_spot_checks(change: Change, operation: UUID) -> None:
    """The operation that answered a spot check has been undone."""
    SpotCheck.objects.filter(owner=change.owner, operation=operation).update(
        wrong=None, answered_at=None, answered_by=None, operation=None
    )


def reopen_feedback(change: Change, operation: UUID) -> None:
    """The operation that decided a bad run has been undone. The run waits again, unless it has another culprit."""
    blamed = Suspect.objects.filter(owner=change.owner, operation=operation)
    runs = set(blamed.values_list("run", flat=True))
    blamed.filter(named=False).delete()
    blamed.update(blamed_at=None, operation=None)
    decided = Feedback.objects.filter(owner=change.owner).exclude(decided_at=None)
    for feedback in decided.filter(Q(operation=operation) | Q(run__in=runs, cause=Cause.MEMORY)):
        other = Suspect.objects.culprits().filter(run=feedback.run_id).order_by("blamed_at").last()
        if other and feedback.run_id in runs:
            feedback.operation = other.operation
        else:
            feedback.reopen()
        feedback.save()
