"""Turns the Authorization header into an actor."""

import json

from django.core.exceptions import TooManyFieldsSent
from django.http import HttpRequest
from ninja.security import HttpBearer

from memadmin.access.api_keys import actor_for_header
from memadmin.access.personal_tokens import actor_for_token
from memadmin.core import limits
from memadmin.core.actors import Actor

# Nobody is known yet, so only a small body is looked into.
_PEEKED_BYTES = 4 * limits.KIB


class ApiRequest(HttpRequest):
    auth: Actor


class Key(HttpBearer):
    def __call__(self, request: HttpRequest) -> Actor:
        return self.authenticate(request, request.META.get("HTTP_AUTHORIZATION", ""))

    def authenticate(self, request: HttpRequest, token: str) -> Actor:
        return actor_for_header(token, _owner_to_read(request))


class PersonalToken(Key):
    def authenticate(self, request: HttpRequest, token: str) -> Actor:
        return actor_for_token(token)


def _owner_to_read(request: HttpRequest) -> str:
    """Whom a recall or a context seems to be about. It saves a statement, and the call still checks all of it."""
    call, named = request.resolver_match and request.resolver_match.url_name, None
    try:
        if call == "get_context":
            named = request.GET.get("owner")
        elif call == "recall" and int(request.META.get("CONTENT_LENGTH", "")) <= _PEEKED_BYTES:
            named = json.loads(request.body.decode())["owner"]
    except (ValueError, TypeError, KeyError, RecursionError, TooManyFieldsSent):
        return ""
    return named if isinstance(named, str) and named.isprintable() and len(named) <= limits.NAME_CHARS else ""
