"""What a proposed change must pass to become a finding. Nothing that the model says is taken on trust."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any
from uuid import UUID

from django.db import transaction

from memadmin.core.errors import Problem
from memadmin.core.fixes import Edit, Op
from memadmin.core.screening import reads_like_rule
from memadmin.models.upkeep import Finding
from memadmin.recall.transcripts import INSIDE_ROLES
from memadmin.store.change import Change, changing
from memadmin.upkeep import filing, fixes
from memadmin.upkeep.dreaming import replies
from memadmin.upkeep.dreaming.drafting import Discard, Drafter, Why
from memadmin.upkeep.dreaming.material import Material
from memadmin.upkeep.stock import Fault, Row

_SHORTEST_QUOTE = 8
_REASON_CHARS = 500
# Numbers and addresses: the parts of a fact that do most harm when they are made up.
_SPECIFIC = re.compile(r"https?://[^\s)>\]]*[\w/]|[\w.+-]{1,64}@[\w.-]*\w|\d+")


def file_changes(
    change: Change, material: Material, changes: Sequence[Any], dream_id: UUID
) -> tuple[int, Counter[str]]:
    """Returns how many became findings, and how many were discarded for each reason."""
    if not material.still_showable(change.now):
        return 0, +Counter({Why.OVERTAKEN.value: len(changes)})
    filed, discarded = 0, +Counter({Why.TOO_MANY.value: len(changes) - replies.MOST_CHANGES})
    for raw in changes[: replies.MOST_CHANGES]:
        try:
            _vetted(change, material, raw, dream_id).save(force_insert=True)
            filed += 1
        except Discard as discard:
            discarded[discard.why.value] += 1
    return filed, discarded


def _vetted(change: Change, material: Material, raw: Any, dream_id: UUID) -> Finding:
    if (proposed := replies.parse(raw)) is None:
        raise Discard(Why.MALFORMED)
    quotes = [_verified(quote, material) for quote in proposed.quotes]
    if not quotes:
        raise Discard(Why.QUOTE_NOT_FOUND)
    drafter = Drafter(material)
    kind, edits = drafter.draft(proposed)
    rows = drafter.rows
    added = list(_new_lines(edits, rows))
    if any(reads_like_rule(line) for line in added):
        raise Discard(Why.RULE)
    detail = {
        "dream": str(dream_id),
        "reason": drafter.safe(proposed.reason)[:_REASON_CHARS],
        "quotes": quotes,
        "warnings": list(_warnings(drafter, proposed, added)),
    }
    quoted = [material.memories[quote.id] for quote in proposed.quotes if quote.id in material.memories]
    # The same change in other words is the same finding, so a dismissal holds. A new event may say more.
    events = (
        sorted({quote["event"] for quote in quotes if "event" in quote}) if proposed.type == "correct" else []
    )
    fault = Fault(kind, (*sorted(row.id for row in rows), *events[-1:]), [*rows, *quoted], detail, edits)
    finding = filing.as_finding(change, fault, filing.key_of(change, fault))
    if Finding.objects.filter(owner=change.owner, key=finding.key).exists():
        raise Discard(Why.ALREADY_FILED)
    finding.risk = _rehearse(change, finding)
    return finding


def _verified(quote: replies.Quote, material: Material) -> dict[str, Any]:
    """Word for word, apart from spacing, and long enough to mean something."""
    text, shown = (" ".join(each.split()) for each in (quote.text, material.shown.get(quote.id, "")))
    if not text or text not in shown or len(text) < min(_SHORTEST_QUOTE, len(shown)):
        raise Discard(Why.QUOTE_NOT_FOUND)
    if (event := material.events.get(quote.id)) is None:
        return {"text": text, "memory": str(material.memories[quote.id].id)}
    place = {"event": str(event.pk), "run": str(event.run_id), "position": event.position}
    return {"text": text, "role": event.role, **place}


def _new_lines(edits: Sequence[Edit], rows: Sequence[Row]) -> Iterator[str]:
    """The lines that the model wrote, as against those that it moved or left."""
    texts = {str(row.id): row.text for row in rows}
    known = {line.strip() for text in texts.values() for line in text.split("\n")}
    for edit in edits:
        if edit.op in (Op.CREATE, Op.REWRITE):
            lines = map(str.strip, edit.applied_to(texts.get(edit.memory, "")).split("\n"))
            yield from (line for line in lines if line and line not in known)


def _warnings(drafter: Drafter, proposed: replies.Proposed, added: list[str]) -> Iterator[str]:
    material = drafter.material
    events = [material.events[quote.id] for quote in proposed.quotes if quote.id in material.events]
    grounds = [
        *(quote.text for quote in proposed.quotes),
        *(f"{row.path} {row.text}" for row in drafter.rows),
    ]
    if any(event.role not in INSIDE_ROLES for event in events):
        yield "outside_event"
    if set(_SPECIFIC.findall("\n".join(added))) - set(_SPECIFIC.findall("\n".join(grounds))):
        yield "unquoted_detail"
    if any(row.person_backed and not row.path for row in drafter.rows):
        yield "person_backed"
    if drafter.redacted:
        yield "redacted"


def _rehearse(change: Change, finding: Finding) -> int:
    """Apply the fix and roll it back: the surest way to give it a claim's checks. Returns the claim's risk."""
    if not fixes.fits(finding, fixes.targets_of([finding]), change.now):
        raise Discard(Why.OVERTAKEN)
    risk = 0
    try:
        with transaction.atomic():
            with changing(change.actor, change.owner, "finding.apply") as rehearsal:
                for memory in fixes.carry_out(rehearsal, finding):
                    risk |= memory.risk
            transaction.set_rollback(True)
    except Problem:
        raise Discard(Why.REFUSED) from None
    return risk
