"""What a model is shown of one owner: active memories and recent events, under short ids, with no names.

It could carry words from one memory into another, so it is shown only what everyone may read.
"""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from django.db.models import QuerySet

from memadmin.access.actors import owner_actor, reading_as
from memadmin.core.audiences import is_open_to_all
from memadmin.core.enums import Status
from memadmin.core.paths import INDEX_PATH, is_index_file
from memadmin.core.redaction import redact
from memadmin.core.text.terms import query_terms
from memadmin.models import Memory, TranscriptEvent
from memadmin.recall.disputed_links import has_withheld_lines
from memadmin.recall.transcripts import events_for_models, events_visible_to, without_orders
from memadmin.upkeep.owner_snapshot import OwnerSnapshot, Row

_EVENT_CHARS = 2_000
# A line of the prompt is never shorter, which bounds how many rows are worth reading.
_LEAST_BYTES = 60
_TERMS_FROM_CHARS = 500


@dataclass
class PromptContext:
    snapshot: OwnerSnapshot
    memories: dict[str, Row] = field(default_factory=dict)
    events: dict[str, TranscriptEvent] = field(default_factory=dict)
    # Exactly what was shown under each id, which is what a quote is checked against.
    shown: dict[str, str] = field(default_factory=dict)
    lines: list[str] = field(default_factory=list)
    left_out: int = 0

    @property
    def text(self) -> str:
        return "\n".join(self.lines)

    def is_current(self, now: datetime) -> bool:
        """False if anything has been erased or disputed since: the model's words could bring it back."""
        owner = self.snapshot.owner
        owner.refresh_from_db()
        rows = Memory.objects.filter(
            pk__in=[row.id for row in self.memories.values()],
            restricted=False,
            audience__isnull=True,
            internal=False,
        )
        events = _open_events(self.snapshot, now).filter(pk__in=[e.pk for e in self.events.values()])
        return (
            not owner.hidden_from_agents
            and set(rows.values_list("pk", "digest"))
            == {(row.id, row.digest) for row in self.memories.values()}
            and events.count() == len(self.events)
        )


def build_prompt_context(snapshot: OwnerSnapshot, room: int) -> PromptContext:
    """Fill `room` bytes: up to half with the latest events, the rest with the memories that they bear on most."""
    prompt = PromptContext(snapshot)
    event_lines = _add_events(prompt, room // 2)
    room -= sum(_size(line) for line in event_lines)
    active = [
        row
        for row in snapshot.rows
        if row.status == Status.ACTIVE and not row.restricted and is_open_to_all(row)
    ]
    for row in _most_relevant_first(active, prompt.events.values()):
        if len(row.text) + _LEAST_BYTES > room:
            continue
        if is_index_file(row.path) and has_withheld_lines(snapshot.owner, row.text):
            continue
        # A memory is shown whole or not at all, and never one that today's patterns would redact.
        name = f"m{len(prompt.memories) + 1}"
        line = _line(
            id=name, kind=row.kind, subject=row.subject, path=row.path, at=row.last_observed_at, text=row.text
        )
        if _size(line) <= room and not redact(f"{row.subject}: {row.text}", snapshot.policy.redact).found:
            room -= _size(line)
            prompt.memories[name], prompt.shown[name] = row, row.text
            prompt.lines.append(line)
    prompt.left_out += len(active) - len(prompt.memories)
    prompt.lines = ["Memories:", *prompt.lines, "", "Events:", *event_lines]
    return prompt


def _open_events(snapshot: OwnerSnapshot, now: datetime) -> QuerySet[TranscriptEvent]:
    owner = snapshot.owner
    open_to_all = (events_visible_to(reader, owner) for reader in (reading_as(""), owner_actor(owner)))
    return events_for_models(owner, snapshot.policy, now).filter(*open_to_all)


def _add_events(prompt: PromptContext, room: int) -> list[str]:
    snapshot = prompt.snapshot
    events = _open_events(snapshot, snapshot.now).exclude(text="")
    chosen = []
    for event in events.order_by("-stored_at", "-id")[: room // _LEAST_BYTES].iterator(100):
        text = without_orders(event, _shortened(redact(event.text, snapshot.policy.redact).text))
        room -= _size(_line(id="e0000", run="r0000", role=event.role, at=event.at, text=text))
        if room < 0:
            break
        chosen.append((event, text))
    prompt.left_out += events.count() - len(chosen)
    runs: dict[object, str] = {}
    lines = []
    for number, (event, text) in enumerate(reversed(chosen), 1):
        name, run = f"e{number}", runs.setdefault(event.run_id, f"r{len(runs) + 1}")
        prompt.events[name], prompt.shown[name] = event, text
        lines.append(_line(id=name, run=run, role=event.role, at=event.at, text=text))
    return lines


def _shortened(text: str) -> str:
    half = _EVENT_CHARS // 2
    return text if len(text) <= _EVENT_CHARS else f"{text[:half]} […] {text[-half:]}"


def _most_relevant_first(rows: list[Row], events: Iterable[TranscriptEvent]) -> list[Row]:
    spoken = {term for event in events for term in event.terms.split()}

    def rank(row: Row) -> tuple[bool, float, datetime]:
        words = query_terms(f"{row.subject} {row.text[:_TERMS_FROM_CHARS]}") if spoken else []
        return (
            row.path == INDEX_PATH,
            len(spoken.intersection(words)) / (len(words) + 1),
            row.last_observed_at,
        )

    return sorted(rows, key=rank, reverse=True)


def _line(*, at: datetime, text: str, **fields: Any) -> str:
    """JSON, so that no text can pass for another item or for our own words."""
    named = {name: value for name, value in fields.items() if value}
    return json.dumps(
        {**named, "at": f"{at.astimezone(UTC):%Y-%m-%d %H:%M}", "text": text}, ensure_ascii=False
    )


def _size(line: str) -> int:
    return len(line.encode()) + 1
