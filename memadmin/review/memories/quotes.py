"""Shows a memory's evidence where it was said: in its run's transcript, between the turns around it."""

from dataclasses import dataclass

from memadmin.core.actors import Actor
from memadmin.core.text.quotes import find_quote
from memadmin.core.text.terms import text_terms
from memadmin.models import Memory, TranscriptEvent
from memadmin.recall.transcripts import INSIDE_ROLES
from memadmin.review.runs import transcript_of

_CONTEXT_CHARS = 240
_CANDIDATES = 50
_TERMS = 8


@dataclass(frozen=True, slots=True)
class Turn:
    event: TranscriptEvent
    before: str
    # Only of the turn that is quoted.
    quote: str = ""
    after: str = ""

    @property
    def is_outside(self) -> bool:
        return self.event.role not in INSIDE_ROLES


def turns_around_quote(actor: Actor, memory: Memory) -> list[Turn]:
    """Empty if no transcript that is kept has the quote."""
    if not (memory.evidence and memory.run):
        return []
    events = holding = transcript_of(actor, memory.run).exclude(role="system")
    for term in text_terms(memory.evidence)[:_TERMS]:
        holding = holding.filter(terms__contains=f" {term} ")
    found = [
        (event, span)
        for event in holding.order_by("-position")[:_CANDIDATES]
        if (span := find_quote(event.text, memory.evidence))
    ]
    if not found:
        return []
    # The same words may have been echoed, or said again since.
    role = memory.source_type if any(event.role == memory.source_type for event, _ in found) else "user"
    event, (start, end) = min(
        found, key=lambda each: (each[0].role != role, each[0].stored_at > memory.written_at)
    )
    earlier = events.filter(position__lt=event.position).order_by("-position")[:1]
    later = events.filter(position__gt=event.position).order_by("position")[:1]
    return [
        *(Turn(each, _ending(each.text)) for each in earlier),
        Turn(event, _ending(event.text[:start]), event.text[start:end], _opening(event.text[end:])),
        *(Turn(each, _opening(each.text)) for each in later),
    ]


def _opening(text: str) -> str:
    return text if len(text) <= _CONTEXT_CHARS else f"{text[:_CONTEXT_CHARS]}…"


def _ending(text: str) -> str:
    return text if len(text) <= _CONTEXT_CHARS else f"…{text[-_CONTEXT_CHARS:]}"
