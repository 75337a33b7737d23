"""What `check --deploy` adds to Django's own checks: each unsafe setting, with its cure."""

import os
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.core import checks

_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_SECRET_CHARS = 32
# A warning's number, whether it applies, its text and its hint.
Check = tuple[int, object, str, str]


def deployment(**kwargs: Any) -> list[checks.Warning]:
    return [
        checks.Warning(problem, hint=hint, id=f"memadmin.W{number:03}")
        for number, is_unsafe, problem, hint in (*_address(), *_secrets(), *_connections())
        if is_unsafe
    ]


def _address() -> Iterator[Check]:
    yield (
        1,
        not settings.CONFIGURED_URL.startswith("https://"),
        "There is no public https address, so cookies and keys can travel in the clear.",
        "Put a proxy that ends TLS in front, and set MEMADMIN_URL=https://your.host.",
    )
    yield (
        2,
        not settings.TRUSTED_PROXIES,
        "No proxy is trusted, so all visitors share one sign-in limit and none is sent on to https.",
        "Set MEMADMIN_TRUSTED_PROXIES to the proxy's address, such as 127.0.0.1.",
    )
    yield (
        3,
        any(network.prefixlen == 0 for network in settings.TRUSTED_PROXIES),
        "Every address is trusted as a proxy, so anyone can say where they come from.",
        "Narrow MEMADMIN_TRUSTED_PROXIES to the addresses of your proxies.",
    )
    yield (
        4,
        not settings.RATE_LIMIT,
        "Keys have no rate limit, so one looping agent can starve the rest.",
        "Unset MEMADMIN_RATE_LIMIT, or set it above 0.",
    )
    yield (
        5,
        settings.LOG_LEVEL == "DEBUG",
        "Logs hold exception messages, which can quote personal text.",
        "Set MEMADMIN_LOG_LEVEL=info.",
    )


def _secrets() -> Iterator[Check]:
    yield (
        6,
        _is_weak(settings.FINGERPRINT_KEY) or settings.FINGERPRINT_KEY == settings.SECRET_KEY,
        "The fingerprint key is short, or the same as the secret key, which then cannot be rotated.",
        "Before first use, set MEMADMIN_FINGERPRINT_KEY to the output of `openssl rand -base64 48`.",
    )
    yield (
        7,
        settings.METRICS_TOKEN and _is_weak(settings.METRICS_TOKEN),
        "The metrics token is short enough to guess.",
        "Set MEMADMIN_METRICS_TOKEN to the output of `openssl rand -hex 32`.",
    )
    for folder in (settings.DATA_DIR, settings.LEDGER_DIR):
        yield (
            8,
            os.name == "posix" and folder.exists() and folder.stat().st_mode & 0o007,
            f"Other users of this machine can look into {folder}.",
            f"Run: chmod 700 {folder}",
        )


def _connections() -> Iterator[Check]:
    for variable in ("OIDC_ISSUER", "WEBHOOK_URL", "SLACK_URL"):
        address = getattr(settings, variable)
        yield (
            9,
            address.startswith("http://") and urlsplit(address).hostname not in _LOOPBACK,
            f"MEMADMIN_{variable} is reached without TLS.",
            f"Give MEMADMIN_{variable} an https address.",
        )
    is_encrypted = settings.EMAIL_USE_TLS or settings.EMAIL_USE_SSL
    yield (
        10,
        settings.EMAIL_ENABLED and not is_encrypted and settings.EMAIL_HOST not in _LOOPBACK,
        "E-mail, with the sign-in links in it, is sent without TLS.",
        "Begin MEMADMIN_EMAIL_URL with smtp+tls:// or smtp+ssl://.",
    )


def _is_weak(secret: str) -> bool:
    return len(secret) < _SECRET_CHARS or len(set(secret)) < 8
