"""JSON replies, and errors as problem+json (RFC 9457)."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from django.http import HttpResponse
from pydantic_core import to_json

from memadmin.core.enums import Outcome
from memadmin.core.errors import Problem

PROBLEM_TYPE = "application/problem+json"
OUTCOME_STATUS = {Outcome.STORED: 201, Outcome.CLAIMED: 201, Outcome.REPEATED: 200, Outcome.PROPOSED: 202}


def json_response(body: object, status: int = 200) -> HttpResponse:
    """Views return this rather than data, which would be validated a second time against its schema."""
    return HttpResponse(to_json(body), status=status, content_type="application/json")


def outcome_response(body: Mapping[str, Any]) -> HttpResponse:
    return json_response(body, OUTCOME_STATUS[body["outcome"]])


def problem_body(problem: Problem) -> dict[str, Any]:
    return {
        "type": "about:blank",
        "title": HTTPStatus(problem.status).phrase,
        "status": problem.status,
        "code": problem.code,
        "detail": problem.detail.encode(errors="replace").decode(),
        **{name: value for name, value in problem.extra.items() if isinstance(value, str | int | None)},
    }


def problem_json(problem: Problem) -> HttpResponse:
    response = HttpResponse(to_json(problem_body(problem)), status=problem.status, content_type=PROBLEM_TYPE)
    if problem.status == HTTPStatus.UNAUTHORIZED:
        response["WWW-Authenticate"] = "Bearer"
    if "retry_after" in problem.extra:
        response["Retry-After"] = str(problem.extra["retry_after"])
    return response
