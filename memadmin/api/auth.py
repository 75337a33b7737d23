"""Turns the Authorization header into an actor."""

from django.http import HttpRequest
from ninja.security import HttpBearer

from memadmin.access.api_keys import actor_for_header
from memadmin.access.personal_tokens import actor_for_token
from memadmin.core.actors import Actor


class ApiRequest(HttpRequest):
    auth: Actor


class Key(HttpBearer):
    def __call__(self, request: HttpRequest) -> Actor:
        return self.authenticate(request, request.META.get("HTTP_AUTHORIZATION", ""))

    def authenticate(self, request: HttpRequest, token: str) -> Actor:
        return actor_for_header(token)


class PersonalToken(Key):
    def authenticate(self, request: HttpRequest, token: str) -> Actor:
        return actor_for_token(token)
