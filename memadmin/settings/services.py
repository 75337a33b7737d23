"""Models, e-mail and webhooks. Each is off until the operator names it."""

import base64
from urllib.parse import unquote, urlsplit

from django.core.exceptions import ImproperlyConfigured

from memadmin import environment
from memadmin.settings.base import PUBLIC_URL

EMBEDDING_MODEL = environment.text("MEMADMIN_EMBEDDING_MODEL")

DREAM_PROVIDER = environment.choice("MEMADMIN_DREAM_PROVIDER", "off", "off", "anthropic", "openai")
DREAM_MODEL = environment.text("MEMADMIN_DREAM_MODEL")
DREAM_URL = environment.web_address("MEMADMIN_DREAM_URL")
DREAM_API_KEY = environment.text("MEMADMIN_DREAM_API_KEY")
DREAM_DAILY_TOKENS = environment.number("MEMADMIN_DREAM_DAILY_TOKENS", 500_000)
DREAM_PROMPT_BYTES = environment.number("MEMADMIN_DREAM_PROMPT_BYTES", 48_000)
DREAM_REPLY_TOKENS = environment.number("MEMADMIN_DREAM_REPLY_TOKENS", 4_000)
DREAM_TIMEOUT = environment.number("MEMADMIN_DREAM_TIMEOUT", 300)
DREAM_EVERY_HOURS = environment.number("MEMADMIN_DREAM_EVERY_HOURS", 24)
if DREAM_PROVIDER != "off":
    if not 0 < len(DREAM_MODEL) <= 255:
        raise ImproperlyConfigured(
            "MEMADMIN_DREAM_PROVIDER is set, so MEMADMIN_DREAM_MODEL must name a model."
        )
    if DREAM_PROVIDER == "openai" and not DREAM_URL:
        raise ImproperlyConfigured(
            "The provider 'openai' needs MEMADMIN_DREAM_URL, such as http://127.0.0.1:11434/v1."
        )
    if DREAM_PROVIDER == "anthropic" and not DREAM_API_KEY:
        raise ImproperlyConfigured("The provider 'anthropic' needs MEMADMIN_DREAM_API_KEY.")
    if not (DREAM_API_KEY.isascii() and DREAM_API_KEY.isprintable()):
        raise ImproperlyConfigured("MEMADMIN_DREAM_API_KEY holds a character that no key has. Copy it again.")
    if not (DREAM_PROMPT_BYTES and DREAM_REPLY_TOKENS and DREAM_TIMEOUT):
        raise ImproperlyConfigured(
            "MEMADMIN_DREAM_PROMPT_BYTES, MEMADMIN_DREAM_REPLY_TOKENS and MEMADMIN_DREAM_TIMEOUT must be above 0."
        )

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
