"""allauth's sign-in, with the member of staff read by plain SQL because every page reads one."""

from allauth.account import auth_backends

from memadmin.models import Staff, sql


class AuthenticationBackend(auth_backends.AuthenticationBackend):
    def get_user(self, user_id: int) -> Staff | None:
        return sql.first(Staff, "WHERE id = %s AND is_active", [user_id])
