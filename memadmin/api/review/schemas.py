"""What the review calls give. Unlike an agent, staff get evidence, drafts and disputed text."""

from datetime import datetime
from typing import Self
from uuid import UUID

from django.urls import reverse
from pydantic import BaseModel, Field

from memadmin.access.site_url import absolute_url
from memadmin.api.schemas import SourceOut
from memadmin.core.enums import Kind, Status
from memadmin.models import EXCERPT_CHARS, Memory
from memadmin.store.plan import Effect, Plan


class ReviewedMemory(BaseModel):
    id: UUID
    owner: str
    owner_name: str | None
    kind: Kind
    subject: str | None
    path: str | None
    text: str
    is_excerpt: bool = Field(description="A list has only the start of a long text.")
    status: Status
    source: SourceOut
    accepted_by: str | None = Field(
        description="The triage rule that accepted it, if nobody has confirmed it."
    )
    audience: list[str] | None = Field(description="The only agents that may read it. Null is all of them.")
    internal: bool
    observed_at: datetime
    written_at: datetime
    expires_at: datetime | None

    @classmethod
    def of(cls, memory: Memory, now: datetime, **more: object) -> Self:
        """`memory` may come from `with_excerpts`."""
        excerpt = getattr(memory, "excerpt", None)
        source = SourceOut(
            type=memory.source_type,
            ref=memory.source_ref or None,
            sender=memory.source_sender or None,
            url=memory.source_url or None,
            trusted=memory.source_trusted,
            named_type=memory.source_named_type or None,
        )
        return cls(
            id=memory.pk,
            owner=memory.owner.external_id,
            owner_name=memory.owner.name or None,
            kind=Kind(memory.kind),
            subject=memory.subject or None,
            path=memory.path or None,
            text=memory.text if excerpt is None else excerpt,
            is_excerpt=len(excerpt or "") == EXCERPT_CHARS,
            status=Status(memory.status_as_of(now)),
            source=source,
            accepted_by=memory.accepted_by or None,
            audience=memory.audience,
            internal=memory.internal,
            observed_at=memory.observed_at,
            written_at=memory.written_at,
            expires_at=memory.expires_at,
            **more,
        )


class StepOut(BaseModel):
    memory: UUID
    effect: Effect
    status: Status = Field(description="The memory's status afterwards.")


def steps_of(plan: Plan) -> list[StepOut]:
    return [
        StepOut(memory=step.memory.pk, effect=step.effect, status=Status(step.to_status))
        for step in plan.steps
    ]


class PlanOut(BaseModel):
    seen: str = Field(description="Send it back with the decision, which is refused if the plan has changed.")
    steps: list[StepOut]

    @classmethod
    def of(cls, plan: Plan) -> Self:
        return cls(seen=plan.stamp, steps=steps_of(plan))


class DecidedOut(BaseModel):
    """It holds no text, so the copy that is kept for a retry need not be erased."""

    operation: UUID | None = Field(description="What to undo. Empty for a hand-over.")
    steps: list[StepOut] = Field(description="What was done.")


def screen_url(name: str, pk: UUID) -> str:
    return absolute_url(reverse(name, args=[pk]))
