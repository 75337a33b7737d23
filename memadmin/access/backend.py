"""The authentication backend. Sessions store its dotted path, so moving it would sign everyone out."""

from allauth.account import auth_backends


class AuthenticationBackend(auth_backends.AuthenticationBackend):
    pass
