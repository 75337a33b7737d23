from allauth.mfa.recovery_codes.internal.auth import RecoveryCodes

from tests.fixtures.sign_in import give_password, give_second_factor
from tests.guarantees.routes import ALL_STAFF, ANYONE, Row


def with_every_factor(world):
    for staff in world.staff.values():
        give_password(staff), give_second_factor(staff), RecoveryCodes.activate(staff)
    return {}


def form(route, allowed, **arguments):
    return [Row(route, method, allowed, **arguments) for method in ("GET", "POST")]


ROWS = [
    *form("account_login", ANYONE),
    *form("account_logout", ANYONE),
    *form("account_link", ANYONE),
    *form("account_reset_password", ANYONE),
    *form("mfa_authenticate", ANYONE),
    Row("account_inactive", "GET", ANYONE),
    Row("account_demo", "POST", ANYONE),
    Row("openid_connect_login", "GET", ANYONE, lambda world: {"provider_id": "sso"}),
    Row("openid_connect_callback", "GET", ANYONE, lambda world: {"provider_id": "sso"}),
    *form("account_change_password", ALL_STAFF),
    *form("account_set_password", ALL_STAFF),
    *form("mfa_index", ALL_STAFF),
    *form("mfa_activate_totp", ALL_STAFF),
    *form("account_reauthenticate", ALL_STAFF, data=with_every_factor),
    *form("mfa_reauthenticate", ALL_STAFF, data=with_every_factor),
    *form("mfa_deactivate_totp", ALL_STAFF, data=with_every_factor),
    *form("mfa_generate_recovery_codes", ALL_STAFF, data=with_every_factor),
    Row("mfa_view_recovery_codes", "GET", ALL_STAFF, data=with_every_factor),
]
