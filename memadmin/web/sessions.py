"""Django's database sessions, read with plain SQL because every page reads one."""

from typing import Any

from django.contrib.sessions.backends import db
from django.utils import timezone

from memadmin.models import sql


class SessionStore(db.SessionStore):
    def load(self) -> dict[str, Any]:
        statement = "SELECT session_data FROM django_session WHERE session_key = %s AND expire_date > %s"
        found = sql.rows(statement, [self.session_key, timezone.now()])
        # Django's own way of finding nothing also forgets the key, so that nobody can choose one.
        return self.decode(found[0][0]) if found else super().load()
