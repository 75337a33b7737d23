"""Links that leave the dashboard: in replies, e-mails and on the terminal."""

from django.conf import settings


def absolute_url(path: str) -> str:
    """Built from the settings, never from a request's Host header."""
    return f"{settings.PUBLIC_URL}{path}"
