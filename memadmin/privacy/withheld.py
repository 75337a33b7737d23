"""The rows that a key or an owner is not given: memories with other readers, and what may quote them."""

from functools import cached_property
from typing import Any
from uuid import UUID, uuid5

from django.db.models import QuerySet

from memadmin.core.actors import Actor
from memadmin.core.paths import is_index_file
from memadmin.models import (
    Conversation,
    Finding,
    Memory,
    Owner,
    Recall,
    SavedTask,
    Suspect,
    TranscriptEvent,
    Transition,
)
from memadmin.models.base import hidden_from, visible_to
from memadmin.privacy.inventory import Table
from memadmin.recall.disputed_links import DisputedLinks
from memadmin.recall.transcripts import events_visible_to, runs_hidden_from
from memadmin.store.delete import findings_naming

_LINKS = ("supersedes", "replaces", "outdated_by")


class Withheld:
    def __init__(self, reader: Actor, owner: Owner) -> None:
        self._reader, self._owner = reader, owner
        self._memories = Memory.objects.filter(owner=owner).hidden_from(reader)
        self._events = TranscriptEvent.objects.filter(hidden_from(reader), owner=owner)

    def exists(self) -> bool:
        return self._memories.exists() or self._events.exists()

    @cached_property
    def _ids(self) -> set[UUID]:
        return set(self._memories.values_list("pk", flat=True))

    @cached_property
    def _runs(self) -> set[UUID]:
        # Feedback can name a memory that the log does not show the run was given.
        named = Suspect.objects.filter(owner=self._owner, memory__in=self._memories).values_list(
            "run", flat=True
        )
        return set(self._events.values_list("run", flat=True)).union(
            named, *runs_hidden_from(self._reader, self._owner)
        )

    @cached_property
    def _links(self) -> DisputedLinks:
        return DisputedLinks(self._owner.pk, self._reader, disputes=False)

    def given_rows(self, table: Table) -> QuerySet[Any]:
        rows = table.rows_of(self._owner)
        if table.model in (Memory, Conversation):
            rows = rows.filter(visible_to(self._reader))
        if table.model is Memory or not (self._ids or self._runs):
            return rows
        if table.model is TranscriptEvent:
            return rows.filter(events_visible_to(self._reader, self._owner))
        if table.model is SavedTask:
            return rows.none()  # Staff wrote it, and may have named what an answer must not give away.
        if table.model is Finding:
            return rows.exclude(pk__in=findings_naming(self._owner, self._ids) if self._ids else ())
        if "memory" in table.classified:
            rows = rows.exclude(memory__in=self._memories)
        # Free text about a run, such as a comment on it, may repeat what the run knew.
        return rows.exclude(run__in=self._runs) if table.disposable and "run" in table.classified else rows

    def without_traces(self, table: Table, row: dict[str, Any]) -> dict[str, Any]:
        """An exported row, with no link to a withheld memory."""
        if not self._ids:
            return row
        if table.model is Memory:
            row |= {link: None for link in _LINKS if row[link] in self._ids}
            row["chain"] = self._chain(row["chain"])
            row["text"] = self._links.hide(row["text"]) if is_index_file(row["path"]) else row["text"]
        elif table.model is Transition:
            links = {f"{link}_id": row["before"].get(f"{link}_id") for link in _LINKS}
            row["before"] |= {name: None for name, pk in links.items() if pk and UUID(pk) in self._ids}
            if "chain" in row["before"]:
                row["before"]["chain"] = self._chain(UUID(row["before"]["chain"]))
        elif table.model is Recall:
            row["index_lines"] = ""  # Its gaps are the withheld lines.
            given = [pk for pk in row["memory_ids"].split() if UUID(pk) not in self._ids]
            if len(given) < len(row["memory_ids"].split()):
                row |= {"memory_ids": " ".join(given), "given_count": len(given), "prompt_bytes": None}
        elif table.model is Conversation:
            row["written"] = [pair for pair in row["written"] if UUID(pair[0]) not in self._ids]
        return row

    def _chain(self, chain: UUID) -> UUID:
        """A chain is named after its first row."""
        return uuid5(chain, "withheld") if chain in self._ids else chain
