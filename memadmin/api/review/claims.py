"""Listing and reading claims, each with what deciding it would do."""

from datetime import datetime
from functools import partial
from typing import Annotated, Any, Literal
from uuid import UUID

from django.http import HttpResponse
from ninja import Query, Router
from pydantic import AfterValidator, BaseModel, Field

from memadmin.agent.memories import DEFAULT_ROWS
from memadmin.api.auth import ApiRequest
from memadmin.api.responses import json_response
from memadmin.api.review.paging import COUNT_CAP, page_of, total_of
from memadmin.api.review.schemas import PlanOut, ReviewedMemory, StepOut, screen_url, steps_of
from memadmin.api.schemas import Input, Name, documented_limit
from memadmin.core import limits
from memadmin.core.actors import Actor
from memadmin.core.enums import Status
from memadmin.core.errors import Invalid
from memadmin.models import Memory, NoteKind
from memadmin.models.owners import owner_known_as
from memadmin.review.claims import queue
from memadmin.review.claims.assignment import can_be_asked
from memadmin.review.claims.bulk import why_review_alone
from memadmin.review.claims.decide import preview_edit
from memadmin.review.claims.detail import ClaimDetail, get_claim_detail
from memadmin.review.claims.reword import Rewording, edited_fields
from memadmin.review.memories import accepted
from memadmin.review.sources.blocks import from_blocked
from memadmin.store.claim_impact import ClaimImpact, get_claim_impacts
from memadmin.store.plan import Effect

router = Router()


def _known_risk(name: str) -> str:
    if name not in queue.RISK_FILTERS:
        raise ValueError(f"choose from {', '.join(queue.RISK_FILTERS)}")
    return name


class ClaimFilter(Input):
    show: queue.QueueTab = Field(queue.QueueTab.WAITING, description="`mine` is what was handed to you.")
    owner: Name | None = Field(None, description="The host's id for the owner, exactly.")
    agent: Name | None = None
    source: str | None = Field(None, description="A type, sender, domain or reference.")
    risk: Annotated[str, AfterValidator(_known_risk)] | None = Field(
        None, description=f"One of {', '.join(queue.RISK_FILTERS)}."
    )
    order: Literal["risk", "age"] = "risk"
    limit: int = DEFAULT_ROWS
    cursor: str | None = None


class ListedClaim(ReviewedMemory):
    agent: str | None
    risks: list[str] = Field(description="Why it needs a closer look. Approving it then takes `accept_risk`.")
    reserved_by: str | None = Field(description="A colleague who has it open, or whoever it was handed to.")
    seen: str | None = Field(
        description="In a list, only for a claim that can be decided without reading more."
    )
    review_url: str


class ClaimList(BaseModel):
    items: list[ListedClaim]
    next_cursor: str | None
    total: int = Field(description=f"Counted up to {COUNT_CAP:,}.")


class NoteOut(BaseModel):
    kind: NoteKind
    author: str | None = Field(description="Empty if the owner wrote it.")
    text: str
    at: datetime


class ClaimOut(ListedClaim):
    evidence: str | None
    run: str | None
    decisions: list[str] = Field(description="Those that are possible now. Empty once it is decided.")
    plans: dict[str, PlanOut] = Field(description="What `approve`, `keep_both` and `reject` would each do.")
    related: list[ReviewedMemory] = Field(description="What it would replace or mark, and its rival claims.")
    similar: list[ReviewedMemory] = Field(description="Active facts that `replace` could name.")
    merged_text: str | None = Field(description="For a draft: the page as approving would leave it.")
    notes: list[NoteOut]


class Edit(Input):
    text: str | None = Field(None, description="Reword it. A field that is left out is kept.")
    subject: Name | None = None
    evidence: Annotated[str, documented_limit(limits.EVIDENCE_CHARS)] | None = None
    replace: str | None = Field(None, description="The id of a further active fact for it to replace.")

    @property
    def rewording(self) -> Rewording | None:
        typed = Rewording(self.text, self.subject, self.evidence)
        return None if typed == Rewording() else typed


@router.get("/claims", response=ClaimList)
def list_claims(request: ApiRequest, query: Query[ClaimFilter]) -> HttpResponse:
    """The queue, riskiest first."""
    actor, now = request.auth, request.auth.now()
    for name in ("owner", "agent", "source"):
        limits.check_text(name, getattr(query, name) or "", limits.FACT_CHARS)
    selection = queue.QueueFilter(
        show=query.show, source=query.source or "", risk=query.risk or "", by_age=query.order == "age"
    )
    owner = None if query.owner is None else owner_known_as(query.owner)
    exact = {"owner": owner, "agent__name": query.agent}
    rows = queue.filter_queue(actor, selection).filter(**{k: v for k, v in exact.items() if v is not None})
    claims, cursor = page_of(
        rows.select_related("owner", "agent").with_excerpts(),
        selection.order,
        partial(queue.sorted_after, selection=selection),
        query.limit,
        query.cursor,
    )
    impacts, blocked = get_claim_impacts(claims, now), from_blocked(claims)
    holders = queue.reserved_by_others(actor, impacts)

    def listed(claim: Any) -> ListedClaim:
        impact, is_blocked = impacts[claim.pk], claim.pk in blocked
        seen = None if why_review_alone(impact, claim.excerpt, is_blocked=is_blocked) else impact.stamp
        return ListedClaim.of(claim, now, seen=seen, **_marks(impact, is_blocked, holders))

    return json_response(ClaimList(items=list(map(listed, claims)), next_cursor=cursor, total=total_of(rows)))


@router.get("/claims/{memory_id}", response=ClaimOut)
def get_claim(request: ApiRequest, memory_id: str) -> HttpResponse:
    """One claim, with the plan of each decision."""
    return json_response(_claim_out(request.auth, get_claim_detail(request.auth, memory_id)))


@router.post("/claims/{memory_id}/preview", response=ClaimOut)
def preview_claim(request: ApiRequest, memory_id: str, body: Edit) -> HttpResponse:
    """The same, with the plans that this edit would have. It changes nothing."""
    actor, typed = request.auth, body.rewording
    actor.require_reviewer()
    detail = get_claim_detail(actor, memory_id, body.replace or "", typed)
    if body.replace and detail.picked is None:
        raise Invalid("'replace' must be an active fact of the same owner, and this must be a claimed fact.")
    if typed and not detail.claim.is_page and edited_fields(detail.claim, typed):
        # The screen explains an edit that cannot be stored only when it is sent. A program is told now.
        preview_edit(actor, memory_id, typed, detail.picked.pk if detail.picked else None)
    return json_response(_claim_out(actor, detail))


def risks_of(impact: ClaimImpact, *, is_blocked: bool) -> list[str]:
    others = {
        "disputed": impact.claim.restricted,
        "blocked_source": is_blocked,
        "other_readers": bool(impact.other_readers),
    }
    return [*(str(flag.name).lower() for flag in impact.risk), *(name for name in others if others[name])]


def _marks(impact: ClaimImpact, is_blocked: bool, holders: dict[UUID, str]) -> dict[str, Any]:
    claim = impact.claim
    return {
        "agent": claim.agent.name if claim.agent else None,
        "risks": risks_of(impact, is_blocked=is_blocked),
        "reserved_by": holders.get(claim.pk),
        "review_url": screen_url("claim", claim.pk),
    }


def _claim_out(actor: Actor, detail: ClaimDetail) -> ClaimOut:
    claim, now, impact = detail.claim, actor.now(), detail.impact
    plans = _plans(detail) if detail.is_open else _plans_for_accepted(actor, claim)
    others = {
        "unask" if claim.asked_at else "ask": detail.is_open and can_be_asked(impact),
        "hand_over": detail.is_open and claim.queued,
    }
    shown = {row.pk for row in (*impact.replaced, *impact.rivals, *(row for row, _ in impact.conflicts))}
    rows = Memory.objects.visible_to(actor).select_related("owner").order_by("pk")
    # A draft is weighed against the whole of its page, but rival drafts can be many and large.
    related = [
        *detail.replaced,
        *rows.filter(pk__in=shown - {row.pk for row in detail.replaced}).with_excerpts(),
    ]
    return ClaimOut.of(
        claim,
        now,
        **_marks(impact, bool(from_blocked([claim])), queue.reserved_by_others(actor, [claim.pk])),
        seen=plans["approve"].seen if "approve" in plans else None,
        evidence=claim.evidence or None,
        run=claim.run.name if claim.run else None,
        decisions=[*plans, *(name for name in others if others[name])] if actor.can_review else [],
        plans=plans,
        related=[ReviewedMemory.of(row, now) for row in related] if detail.is_open else [],
        similar=[ReviewedMemory.of(row, now) for row in rows.filter(pk__in=[f.pk for f in detail.similar])],
        merged_text=detail.merged.text if detail.merged else None,
        notes=[
            NoteOut(kind=NoteKind(n.kind), author=str(n.author) if n.author else None, text=n.text, at=n.at)
            for n in detail.notes
        ],
    )


def _plans_for_accepted(actor: Actor, fact: Memory) -> dict[str, PlanOut]:
    if not (actor.can_review and accepted.awaits_a_person(fact, actor.now())):
        return {}
    decisions = {"approve": accepted.confirm_accepted, "reject": accepted.reject_accepted}
    return {name: PlanOut.of(accepted.plan_of(decide, actor, fact)) for name, decide in decisions.items()}


def _plans(detail: ClaimDetail) -> dict[str, PlanOut]:
    plans, claim = {"approve": PlanOut.of(detail.impact.plan)}, detail.claim
    if detail.stamp_both:
        activated = [step for step in steps_of(detail.impact.plan) if step.memory == claim.pk]
        plans["keep_both"] = PlanOut(seen=detail.stamp_both, steps=activated)
    rejected = StepOut(memory=claim.pk, effect=Effect.CLOSED, status=Status.REJECTED)
    return {**plans, "reject": PlanOut(seen=detail.stamp_alone, steps=[rejected])}
