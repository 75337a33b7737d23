"""Hosts, cookies and headers. They all follow from MEMADMIN_URL."""

from urllib.parse import urlsplit

from csp.constants import NONE, SELF

from memadmin import environment
from memadmin.settings.base import CONFIGURED_URL

_https = CONFIGURED_URL.startswith("https://")
_host = urlsplit(CONFIGURED_URL).hostname

ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]"]
if _host:
    ALLOWED_HOSTS.append(f"[{_host}]" if ":" in _host else _host)
CSRF_FAILURE_VIEW = "memadmin.web.failures.expired_form"
CSRF_TRUSTED_ORIGINS = [CONFIGURED_URL] if CONFIGURED_URL else []
TRUSTED_PROXIES = environment.networks("MEMADMIN_TRUSTED_PROXIES")

# Cookies are shared between the ports of a host, so Django's own names would clash with other apps.
SESSION_COOKIE_NAME = "memadmin_session"
SESSION_ENGINE = "memadmin.web.sessions"
SESSION_COOKIE_AGE = 12 * 60 * 60
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = _https
# A message may name a person, and an erasure does not look inside session rows.
MESSAGE_STORAGE = "django.contrib.messages.storage.cookie.CookieStorage"

# Without a proxy to say which requests came over TLS, a redirect would loop.
SECURE_SSL_REDIRECT = _https and bool(TRUSTED_PROXIES)
SECURE_SSL_HOST = urlsplit(CONFIGURED_URL).netloc or None
SECURE_REDIRECT_EXEMPT = [r"^(healthz|readyz|metrics)$"]
SECURE_HSTS_SECONDS = 365 * 24 * 60 * 60 if _https else 0
SECURE_HSTS_INCLUDE_SUBDOMAINS = _https
SILENCED_SYSTEM_CHECKS = [
    "security.W021",  # HSTS preloading is a decision about the whole domain, not about this app.
    # These follow from MEMADMIN_URL and MEMADMIN_TRUSTED_PROXIES, which have warnings with a cure.
    *("security.W004", "security.W008", "security.W012", "security.W016"),
]

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": [NONE],
        "script-src": [SELF],
        "style-src": [SELF],
        "img-src": [SELF, "data:"],
        "connect-src": [SELF],
        "form-action": [SELF],
        "base-uri": [NONE],
        "frame-ancestors": [NONE],
    }
}
