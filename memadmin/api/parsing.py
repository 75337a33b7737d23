"""Reads a request's JSON and query strictly, and words what is wrong with them without quoting their text."""

import json
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import Any

from django.core.exceptions import RequestDataTooBig
from django.http import HttpRequest, HttpResponse
from django.utils.datastructures import MultiValueDict
from ninja.parser import Parser
from pydantic import BaseModel

from memadmin.core import limits
from memadmin.core.errors import Invalid, TooLarge

_SHOWN_ERRORS = 5
_SHOWN_NAME_CHARS = 60
BODY_TOO_LARGE = f"The request body is larger than {limits.BODY_BYTES // limits.MIB} MiB, which is the limit."


def read_body(request: HttpRequest) -> bytes:
    declared = request.META.get("CONTENT_LENGTH") or "0"
    if declared.isdecimal() and int(declared) > limits.BODY_BYTES:
        raise TooLarge(BODY_TOO_LARGE)
    try:
        return request.body
    except RequestDataTooBig:
        raise TooLarge(BODY_TOO_LARGE) from None


def _refuse_constant(name: str) -> None:
    raise Invalid(f"The body is not valid JSON: {name} is not a JSON value.")


class StrictParser(Parser):
    def parse_body(self, request: HttpRequest) -> Any:
        limits.check_containers(content := read_body(request))
        try:
            # Given bytes, `loads` would take UTF-16 too, whose strings the count above misreads.
            body = json.loads(content.decode("utf-8-sig"), parse_constant=_refuse_constant)
        except json.JSONDecodeError as error:
            raise Invalid(
                f"The body is not valid JSON: {error.msg} at line {error.lineno}, column {error.colno}."
            ) from None
        except UnicodeDecodeError:
            raise Invalid("The body is not valid UTF-8.") from None
        except (RecursionError, ValueError):
            raise Invalid("The body is nested too deeply, or holds a number that is too long.") from None
        if not isinstance(body, dict):
            raise Invalid("The body must be a JSON object.")
        return body

    def parse_querydict(
        self, data: MultiValueDict[str, Any], list_fields: list[str], request: HttpRequest
    ) -> Any:
        for name, values in data.lists():
            if len(values) > 1 and name not in list_fields:
                raise Invalid(f"'{name[:_SHOWN_NAME_CHARS]}' is given more than once. Give it once.")
        return super().parse_querydict(data, list_fields, request)


def with_strict_query(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """Refuse a query field that the call does not take. `owner` may come in the query in place of the body."""

    @wraps(view)
    def checked(request: HttpRequest, **arguments: Any) -> HttpResponse:
        known = {"owner", *arguments}
        for name, value in arguments.items():
            if isinstance(value, BaseModel) and request.method in ("GET", "DELETE"):
                known.update(type(value).model_fields)
            elif isinstance(value, BaseModel) and "owner" in request.GET and hasattr(value, "owner"):
                if value.owner not in (None, request.GET["owner"]):
                    raise Invalid("The body and the query name different owners. Name one.")
                arguments[name] = value.model_copy(update={"owner": request.GET["owner"]})
        for name in request.GET.keys() - known:
            raise Invalid(
                f"'{name[:_SHOWN_NAME_CHARS]}' is not a query field of this call. Check its spelling."
            )
        return view(request, **arguments)

    return checked


def describe_errors(errors: Sequence[Mapping[str, Any]]) -> str:
    return " ".join(_describe(error) for error in errors[:_SHOWN_ERRORS])


def _describe(error: Mapping[str, Any]) -> str:
    place, *path = error["loc"]
    # The next part is the name of the view's argument, unless that argument is the field.
    name = ".".join(str(part)[:_SHOWN_NAME_CHARS] for part in (path[1:] or ([] if place == "body" else path)))
    if not name:
        return "The body must be a JSON object." if error["type"] == "missing" else f"{error['msg']}."
    if error["type"] == "missing":
        return f"'{name}' is missing."
    if error["type"] == "extra_forbidden":
        return f"'{name}' is not a field of this call. Check its spelling."
    return f"'{name}': {error['msg'].removeprefix('Value error, ')}."
