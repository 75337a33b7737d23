"""Only the parts of allauth that are used have an address. There is no sign-up."""

from allauth.account import views as account
from allauth.mfa.base import views as mfa
from allauth.mfa.recovery_codes import views as recovery_codes
from allauth.mfa.totp import views as totp
from django.urls import path
from django.views.decorators.http import require_http_methods, require_safe

from memadmin.web.accounts import oidc, tokens, views

_form = require_http_methods(["GET", "HEAD", "POST"])
_OWN_PAGE = {"template": "account/own.html", "then": ""}
_INVITATION = {"template": "account/choose_password.html", "then": "/"}

urlpatterns = [
    path("accounts/", views.account, _OWN_PAGE, name="account_change_password"),
    path("accounts/", views.account, _OWN_PAGE, name="mfa_index"),
    path("accounts/login/", views.SignInView.as_view(), name="account_login"),
    path("accounts/logout/", _form(account.logout), name="account_logout"),
    path("accounts/inactive/", require_safe(account.account_inactive), name="account_inactive"),
    path("accounts/link/", views.link, name="account_link"),
    path("accounts/demo/", views.demo_sign_in, name="account_demo"),
    path("accounts/password/set/", views.account, _INVITATION, name="account_set_password"),
    path("accounts/password/reset/", views.forgot_password, name="account_reset_password"),
    path("accounts/tokens/", tokens.tokens, name="account_tokens"),
    path("accounts/tokens/<uuid:token_id>/revoke/", tokens.revoke, name="account_token_revoke"),
    path("accounts/reauthenticate/", _form(account.reauthenticate), name="account_reauthenticate"),
    path("accounts/2fa/authenticate/", _form(mfa.authenticate), name="mfa_authenticate"),
    path("accounts/2fa/reauthenticate/", _form(mfa.reauthenticate), name="mfa_reauthenticate"),
    path("accounts/2fa/totp/activate/", _form(totp.activate_totp), name="mfa_activate_totp"),
    path("accounts/2fa/totp/deactivate/", _form(totp.deactivate_totp), name="mfa_deactivate_totp"),
    path(
        "accounts/2fa/codes/",
        require_safe(recovery_codes.view_recovery_codes),
        name="mfa_view_recovery_codes",
    ),
    path(
        "accounts/2fa/codes/new/",
        _form(recovery_codes.generate_recovery_codes),
        name="mfa_generate_recovery_codes",
    ),
    path("accounts/oidc/<slug:provider_id>/login/", oidc.start, name="openid_connect_login"),
    path(
        "accounts/oidc/<slug:provider_id>/login/callback/",
        oidc.finish,
        name="openid_connect_callback",
    ),
]
