import os
import select

import psycopg
import pytest
from django.db import connection

pytestmark = pytest.mark.postgresql_only


def test_a_session_that_was_ended_just_after_a_check_is_noticed(transactional_db):
    connection.ensure_connection()
    assert [connection.is_usable() for _ in range(3)] == [True] * 3
    with psycopg.connect(os.environ["DATABASE_URL"], autocommit=True) as other:
        other.execute("SELECT pg_terminate_backend(%s, 60000)", [connection.connection.info.backend_pid])
    assert select.select([connection.connection], [], [], 60)[0]
    assert not connection.is_usable()
    connection.close()
