"""The API itself: its routers, its schema, and how each failure becomes a problem."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.core.exceptions import RequestDataTooBig, TooManyFieldsSent
from django.http import HttpRequest, HttpResponse, HttpResponseNotAllowed
from ninja import NinjaAPI
from ninja.errors import HttpError, ValidationError
from ninja.openapi.schema import OpenAPISchema

from memadmin.api import idempotency
from memadmin.api.auth import Key, PersonalToken
from memadmin.api.parsing import BODY_TOO_LARGE, StrictParser, describe_errors, with_strict_query
from memadmin.api.responses import PROBLEM_TYPE, problem_json
from memadmin.api.review import claims, decisions, questions
from memadmin.api.routes import (
    conversations,
    erasures,
    feedback,
    memories,
    owners,
    pages,
    procedures,
    proposals,
    reading,
    sync,
    transcripts,
    values,
)
from memadmin.api.schemas import ProblemOut
from memadmin.core.errors import Invalid, MethodNotAllowed, NotFound, Problem, TooLarge

_IDEMPOTENCY_HEADER = {
    "in": "header",
    "name": idempotency.HEADER,
    "required": False,
    "description": "A retry with the same key, within an hour, gets the first reply and changes nothing.",
    "schema": {"type": "string", "minLength": 1, "maxLength": 255},
}


class Api(NinjaAPI):
    def get_openapi_schema(self, **options: Any) -> OpenAPISchema:
        schema = super().get_openapi_schema(**options)
        schema["components"]["schemas"]["Problem"] = ProblemOut.model_json_schema()
        content = {PROBLEM_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
        for methods in schema["paths"].values():
            for method, operation in methods.items():
                if method != "get" and operation["operationId"] not in idempotency.READING_CALLS:
                    operation["parameters"] = [*operation.get("parameters", []), _IDEMPOTENCY_HEADER]
                operation["responses"]["default"] = {
                    "description": "A refusal: match on `code`.",
                    "content": content,
                }
        return schema

    def get_openapi_operation_id(self, operation: Any) -> str:
        return str(operation.view_func.__name__)


api = Api(
    title="memadmin",
    version="1",
    description="Write, recall and erase an agent's memories. Send `Authorization: Bearer KEY`. "
    "The calls under `/review` take a member of staff's personal token instead.",
    auth=Key(),
    parser=StrictParser(),
    urls_namespace="api",
)
api.add_decorator(with_strict_query)
api.add_decorator(idempotency.with_idempotency)
# Paths are tried in order, so the busiest come first.
api.add_router("", reading.router, tags=["reading"])
api.add_router("", memories.router, tags=["memories"])
api.add_router("", conversations.router, tags=["conversations"])
api.add_router("", erasures.router, tags=["erasures"])
api.add_router("", feedback.router, tags=["feedback"])
api.add_router("", owners.router, tags=["owners"])
api.add_router("", pages.router, tags=["pages"])
api.add_router("", proposals.router, tags=["proposals"])
api.add_router("", procedures.router, tags=["procedures"])
api.add_router("", sync.router, tags=["sync"])
api.add_router("", transcripts.router, tags=["transcripts"])
api.add_router("", values.router, tags=["values"])
for review in (claims, decisions, questions):
    api.add_router("/review", review.router, auth=PersonalToken(), tags=["review"])


def handle_problem(_request: HttpRequest, problem: Problem) -> HttpResponse:
    return problem_json(problem)


def handle_validation_error(_request: HttpRequest, error: ValidationError) -> HttpResponse:
    return problem_json(Invalid(describe_errors(error.errors)))


def handle_http_error(_request: HttpRequest, error: HttpError) -> HttpResponse:
    """Ninja wraps whatever the parser raises."""
    cause = error.__cause__
    return problem_json(cause if isinstance(cause, Problem) else Invalid("The body cannot be read as JSON."))


def handle_too_large(_request: HttpRequest, _error: Exception) -> HttpResponse:
    return problem_json(TooLarge(BODY_TOO_LARGE))


def handle_too_many_fields(_request: HttpRequest, _error: Exception) -> HttpResponse:
    return problem_json(Invalid("The query has too many fields."))


def add_exception_handlers(to: NinjaAPI) -> None:
    to.exception_handler(Problem)(handle_problem)
    to.exception_handler(ValidationError)(handle_validation_error)
    to.exception_handler(HttpError)(handle_http_error)
    to.exception_handler(RequestDataTooBig)(handle_too_large)
    to.exception_handler(TooManyFieldsSent)(handle_too_many_fields)


add_exception_handlers(api)


def no_such_call(_request: HttpRequest, **_path: str) -> HttpResponse:
    return problem_json(NotFound("There is no such call. The calls are listed at /api/v1/docs."))


def with_problem_for_wrong_method(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    @wraps(view)
    def checked(request: HttpRequest, **path: Any) -> HttpResponse:
        response = view(request, **path)
        if not isinstance(response, HttpResponseNotAllowed):
            return response
        refusal = problem_json(MethodNotAllowed(f"This call takes only {response['Allow']}."))
        refusal["Allow"] = response["Allow"]
        return refusal

    return checked
