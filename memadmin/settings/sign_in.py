"""Staff sign-in, through django-allauth."""

from typing import Any

from django.core.exceptions import ImproperlyConfigured

from memadmin import environment
from memadmin.core.vocabulary import Role
from memadmin.settings.base import CONFIGURED_URL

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

SOCIALACCOUNT_ADAPTER = "memadmin.web.accounts.single_sign_on.ProviderAdapter"
# The policy's form-action would stop a form's redirect to the provider, so a link starts it.
SOCIALACCOUNT_LOGIN_ON_GET = True
SOCIALACCOUNT_PROVIDERS: dict[str, Any] = {}
if OIDC_ISSUER:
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
