"""Staff sessions."""

from datetime import timedelta

from django.conf import settings
from django.contrib.sessions.backends.db import SessionStore
from django.contrib.sessions.models import Session
from django.utils import timezone

from tests.fixtures.cast import make_staff


def test_a_session_ends_when_it_expires(db, client):
    client.force_login(make_staff("admin", "Ada Admin"))
    assert client.get("/owners/").status_code == 200
    Session.objects.update(expire_date=timezone.now() - timedelta(seconds=1))
    assert client.get("/owners/").status_code == 302
    assert not client.cookies[settings.SESSION_COOKIE_NAME].value


def test_an_unknown_key_is_not_adopted(db):
    session = SessionStore("chosen-by-a-stranger")
    assert session.load() == {}
    assert session.session_key is None
