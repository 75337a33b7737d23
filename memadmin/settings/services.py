"""Models, e-mail and webhooks. Each is off until the operator names it."""

import base64
import re
from urllib.parse import unquote, urlsplit

from django.core.exceptions import ImproperlyConfigured

from memadmin import environment
from memadmin.llm.config import DREAMING, SHARED, read_model
from memadmin.settings.base import PUBLIC_URL

EMBEDDING_MODEL = environment.text("MEMADMIN_EMBEDDING_MODEL")
CACHE_MB: float = environment.number("MEMADMIN_CACHE_MB", 0)

_shared_model, _dreaming_model = read_model(SHARED), read_model(DREAMING)
READER_LLM = _shared_model
JUDGE_LLM = _shared_model if environment.choice("MEMADMIN_LLM_JUDGE", "on", "on", "off") == "on" else None
# Dreaming's own names win for dreaming, even if they say "off". They never send text to a model for another use.
DREAM_LLM = _dreaming_model if environment.text("MEMADMIN_DREAM_PROVIDER") else _shared_model
LLM_DAILY_TOKENS = environment.number(
    "MEMADMIN_LLM_DAILY_TOKENS", environment.number("MEMADMIN_DREAM_DAILY_TOKENS", 500_000)
)
DREAM_PROMPT_BYTES = environment.number("MEMADMIN_DREAM_PROMPT_BYTES", 48_000)
DREAM_EVERY_HOURS = environment.number("MEMADMIN_DREAM_EVERY_HOURS", 24)
if DREAM_LLM and not DREAM_PROMPT_BYTES:
    raise ImproperlyConfigured("MEMADMIN_DREAM_PROMPT_BYTES must be above 0.")

_SMTP_PORTS = {"smtp": 25, "smtp+tls": 587, "smtp+ssl": 465}
EMAIL_ENABLED = bool(environment.text("MEMADMIN_EMAIL_URL"))
EMAIL_TIMEOUT = 15
DEFAULT_FROM_EMAIL = environment.text("MEMADMIN_EMAIL_FROM", f"memadmin@{urlsplit(PUBLIC_URL).hostname}")
DIGEST_AFTER_HOURS = environment.number("MEMADMIN_DIGEST_AFTER_HOURS", 48)
if EMAIL_ENABLED:
    try:
        _smtp = urlsplit(environment.text("MEMADMIN_EMAIL_URL"))
        EMAIL_PORT = _smtp.port or _SMTP_PORTS.get(_smtp.scheme)
        if _smtp.scheme not in _SMTP_PORTS or not _smtp.hostname:
            raise ValueError
    except ValueError:
        raise ImproperlyConfigured(
            "MEMADMIN_EMAIL_URL must look like smtp+tls://user:password@host:587 (or smtp, or smtp+ssl)."
        ) from None
    EMAIL_HOST = _smtp.hostname
    EMAIL_HOST_USER = unquote(_smtp.username or "")
    EMAIL_HOST_PASSWORD = unquote(_smtp.password or "")
    EMAIL_USE_TLS = _smtp.scheme == "smtp+tls"
    EMAIL_USE_SSL = _smtp.scheme == "smtp+ssl"


def _signing_key(secret: str) -> bytes:
    try:
        key = base64.b64decode(secret.removeprefix("whsec_"), validate=True)
    except ValueError:
        key = b""
    if len(key) < 24:
        raise ImproperlyConfigured(
            "MEMADMIN_WEBHOOK_SECRET must be whsec_ and then at least 24 random bytes in base64. "
            "Make one with: echo whsec_$(openssl rand -base64 32)"
        )
    return key


environment.require_together("MEMADMIN_WEBHOOK_URL", "MEMADMIN_WEBHOOK_SECRET")
WEBHOOK_URL = environment.web_address("MEMADMIN_WEBHOOK_URL")
WEBHOOK_SIGNING_KEYS = [_signing_key(secret) for secret in environment.items("MEMADMIN_WEBHOOK_SECRET")]
# Types that came after the first release. A receiver that was written for it is sent none unasked.
WEBHOOK_EXTRA_EVENTS = environment.items("MEMADMIN_WEBHOOK_EXTRA_EVENTS")
if set(WEBHOOK_EXTRA_EVENTS) - {"claim.create"}:
    raise ImproperlyConfigured(
        "MEMADMIN_WEBHOOK_EXTRA_EVENTS takes claim.create. The other types are always sent."
    )

SLACK_URL = environment.web_address("MEMADMIN_SLACK_URL")
_hours = environment.items("MEMADMIN_SLACK_HOURS") or ["8"]
if not all(re.fullmatch("[01]?[0-9]|2[0-3]", hour) for hour in _hours):
    raise ImproperlyConfigured("MEMADMIN_SLACK_HOURS takes hours of the day in UTC, 0 to 23, such as 8,14.")
SLACK_HOURS = [int(hour) for hour in _hours]
