"""Hosts, cookies and headers, which follow from MEMADMIN_URL; and staff sign-in, through django-allauth."""

from typing import Any
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

from memadmin import environment
from memadmin.core.enums import Role
from memadmin.settings.base import CONFIGURED_URL, INSTALLED_APPS

_https = CONFIGURED_URL.startswith("https://")
_host = urlsplit(CONFIGURED_URL).hostname or ""
PUBLIC_HOST = f"[{_host}]" if ":" in _host else _host
OTHER_HOSTS = environment.host_names("MEMADMIN_ALLOWED_HOSTS")
ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]", *([PUBLIC_HOST] if _host else []), *OTHER_HOSTS]
CSRF_FAILURE_VIEW = "memadmin.web.errors.expired_form"
CSRF_TRUSTED_ORIGINS = [CONFIGURED_URL] if CONFIGURED_URL else []
TRUSTED_PROXIES = environment.networks("MEMADMIN_TRUSTED_PROXIES")

# Cookies are shared between the ports of a host, so Django's own names would clash with other apps.
SESSION_COOKIE_NAME = "memadmin_session"
SESSION_COOKIE_AGE = 12 * 60 * 60
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = _https
# A message may name a person, and an erasure does not look inside session rows.
MESSAGE_STORAGE = "django.contrib.messages.storage.cookie.CookieStorage"

# Without a proxy to say which requests came over TLS, a redirect would loop.
SECURE_SSL_REDIRECT = _https and bool(TRUSTED_PROXIES)
SECURE_SSL_HOST = urlsplit(CONFIGURED_URL).netloc or None
# Calls from programs are redirected in `web.middleware.api_clients`, which spares the other hosts.
SECURE_REDIRECT_EXEMPT = [r"^(healthz|readyz|metrics|mcp)$", r"^(api|mcp|mem0)/"]
SECURE_HSTS_SECONDS = 365 * 24 * 60 * 60 if _https else 0
SECURE_HSTS_INCLUDE_SUBDOMAINS = _https
SILENCED_SYSTEM_CHECKS = [
    "security.W021",  # HSTS preloading is a decision about the whole domain, not about this app.
    # These follow from MEMADMIN_URL and MEMADMIN_TRUSTED_PROXIES, which have warnings with a cure.
    *("security.W004", "security.W008", "security.W012", "security.W016"),
]

AUTH_USER_MODEL = "memadmin.Staff"
AUTHENTICATION_BACKENDS = ["memadmin.access.backend.AuthenticationBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {
        "NAME": "django.contrib.auth.password_validation.MinimumLengthValidator",
        "OPTIONS": {"min_length": 12},
    },
    {"NAME": "django.contrib.auth.password_validation.UserAttributeSimilarityValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {"NAME": "django.contrib.auth.password_validation.NumericPasswordValidator"},
]
LOGIN_URL = "/accounts/login/"
LOGIN_REDIRECT_URL = "/"
ACCOUNT_ADAPTER = "memadmin.web.accounts.adapters.AccountAdapter"
ACCOUNT_DEFAULT_HTTP_PROTOCOL = "https" if CONFIGURED_URL.startswith("https:") else "http"
ACCOUNT_LOGIN_METHODS = {"email"}
ACCOUNT_SIGNUP_FIELDS = ["email*", "password1*"]
ACCOUNT_USER_MODEL_USERNAME_FIELD = None
# An admin or the identity provider vouches for each address, and staff cannot change their own.
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_LOGOUT_REDIRECT_URL = LOGIN_URL
ACCOUNT_SESSION_REMEMBER = True
MFA_ADAPTER = "memadmin.web.accounts.adapters.SecondFactorAdapter"
MFA_SUPPORTED_TYPES = ["totp", "recovery_codes"]
MFA_ALLOW_UNVERIFIED_EMAIL = True
MFA_TOTP_ISSUER = "memadmin"
MFA_TOTP_TOLERANCE = 1


def _roles_by_claim() -> dict[str, Role]:
    try:
        pairs = [item.rsplit("=", 1) for item in environment.items("MEMADMIN_OIDC_ROLES")]
        roles = {value.strip(): Role(role.strip()) for value, role in pairs}
    except ValueError:
        raise ImproperlyConfigured(
            f"MEMADMIN_OIDC_ROLES must look like support=reviewer,it=admin. The roles are {', '.join(Role)}."
        ) from None
    return roles or {f"memadmin-{role}": role for role in Role}


environment.require_together("MEMADMIN_OIDC_ISSUER", "MEMADMIN_OIDC_CLIENT_ID", "MEMADMIN_OIDC_CLIENT_SECRET")
OIDC_ISSUER = environment.web_address("MEMADMIN_OIDC_ISSUER").rstrip("/")
OIDC_ROLE_CLAIM = environment.text("MEMADMIN_OIDC_ROLE_CLAIM", "groups")
OIDC_ROLES = _roles_by_claim()
OIDC_SETS_ROLES = (
    environment.choice("MEMADMIN_OIDC_ROLES_FROM", "provider", "provider", "memadmin") == "provider"
)
OIDC_TRUSTED_DOMAINS = environment.host_names("MEMADMIN_OIDC_TRUSTED_DOMAINS")

SOCIALACCOUNT_ADAPTER = "memadmin.web.accounts.oidc.ProviderAdapter"
# The policy's form-action would stop a form's redirect to the provider, so a link starts it.
SOCIALACCOUNT_LOGIN_ON_GET = True
SOCIALACCOUNT_PROVIDERS: dict[str, Any] = {}
if OIDC_ISSUER:
    INSTALLED_APPS.append("allauth.socialaccount.providers.openid_connect")
    SOCIALACCOUNT_PROVIDERS["openid_connect"] = {
        "APP": {
            "provider_id": "sso",
            "name": "Single sign-on",
            "client_id": environment.text("MEMADMIN_OIDC_CLIENT_ID"),
            "secret": environment.text("MEMADMIN_OIDC_CLIENT_SECRET"),
            "settings": {
                "server_url": OIDC_ISSUER,
                "oauth_pkce_enabled": True,
                "scope": environment.text("MEMADMIN_OIDC_SCOPES", "openid profile email").split(),
            },
        }
    }
