"""The pairs of facts that the judge was unsure about."""

from datetime import datetime
from typing import Literal
from uuid import UUID

from django.db.models import Q
from django.http import HttpResponse
from ninja import Query, Router
from pydantic import BaseModel, Field

from memadmin.access.lookups import NO_SUCH_MEMORY, parse_id
from memadmin.access.policy import current_policy
from memadmin.agent.memories import DEFAULT_ROWS
from memadmin.api.auth import ApiRequest
from memadmin.api.responses import json_response
from memadmin.api.review.paging import COUNT_CAP, page_of, total_of
from memadmin.api.review.schemas import DecidedOut, PlanOut, ReviewedMemory, screen_url, steps_of
from memadmin.api.schemas import Input, Name
from memadmin.core import limits
from memadmin.models import Memory
from memadmin.models.owners import owner_known_as
from memadmin.review import questions
from memadmin.store.conflicts.resolve import Answer, Question, question_of

router = Router()


class QuestionFilter(Input):
    owner: Name | None = Field(None, description="The host's id for the owner, exactly.")
    limit: int = DEFAULT_ROWS
    cursor: str | None = None


class QuestionOut(BaseModel):
    id: UUID = Field(description="The older fact's.")
    older: ReviewedMemory
    newer: ReviewedMemory
    plans: dict[str, PlanOut] = Field(description="What each possible answer would do.")
    review_url: str


class QuestionList(BaseModel):
    items: list[QuestionOut]
    next_cursor: str | None
    total: int = Field(description=f"Counted up to {COUNT_CAP:,}.")


class AnswerIn(Input):
    answer: Literal["both", "newer", "older"] = Field(description="Which fact to keep.")
    seen: str = Field(description="From that answer's plan.")


@router.get("/questions", response=QuestionList)
def list_questions(request: ApiRequest, query: Query[QuestionFilter]) -> HttpResponse:
    """Active facts that a newer one may have ended, an owner at a time."""
    rows, policy, now = questions.marked_facts(request.auth), current_policy(), request.auth.now()
    if query.owner is not None:
        limits.check_text("owner", query.owner, limits.NAME_CHARS)
        rows = rows.filter(owner=owner_known_as(query.owner))
    marked, cursor = page_of(rows, questions.ORDER, _after, query.limit, query.cursor)
    items = [_question_out(question_of(older, policy), now) for older in marked]
    return json_response(QuestionList(items=items, next_cursor=cursor, total=total_of(rows)))


@router.post("/questions/{memory_id}/answer", response=DecidedOut)
def answer_question(request: ApiRequest, memory_id: str, body: AnswerIn) -> HttpResponse:
    """409 if it has been answered, or either fact has changed since `seen`."""
    applied = questions.answer(
        request.auth, parse_id(memory_id, NO_SUCH_MEMORY), Answer(body.answer), body.seen
    )
    return json_response(DecidedOut(operation=applied.operation, steps=steps_of(applied.plan)))


def _after(place: Memory) -> Q:
    return Q(owner__gte=place.owner_id) & (Q(owner__gt=place.owner_id) | Q(pk__gt=place.pk))


def _question_out(question: Question, now: datetime) -> QuestionOut:
    question.newer.owner = question.older.owner
    return QuestionOut(
        id=question.older.pk,
        older=ReviewedMemory.of(question.older, now),
        newer=ReviewedMemory.of(question.newer, now),
        plans={answer: PlanOut.of(plan) for answer, plan in question.plans.items()},
        review_url=screen_url("card", question.older.owner_id),
    )
