from contextlib import ExitStack

import pytest
from django.db import connection

from memadmin.access.actors import system_actor
from memadmin.models import Stage
from memadmin.privacy.erasure import sqlite_vacuum
from memadmin.privacy.erasure.erase import erase_owner
from tests.fixtures.memories import remember
from tests.fixtures.privacy import files_holding

pytestmark = [pytest.mark.sqlite_only, pytest.mark.django_db(transaction=True)]
MARKER = "zqxmarkqz"


@pytest.fixture
def receipt(host, monkeypatch):
    monkeypatch.setattr(sqlite_vacuum, "CHECKPOINT_TRIES", 3)
    monkeypatch.setattr(sqlite_vacuum.background, "wake", lambda: None)
    remember(host, f"Codeword {MARKER}")
    return erase_owner(system_actor(), "ana")


def begin_reading(until):
    reader = connection.copy()
    until.callback(reader.close)
    reader.cursor().execute("BEGIN DEFERRED").execute("SELECT count(*) FROM memadmin_memory").fetchall()


def test_a_reader_that_comes_during_the_rewrite_delays_the_receipt_but_causes_no_second_one(receipt):
    statements = []
    with ExitStack() as reading:

        def note(execute, sql, *rest):
            statements.append(sql)
            if sql == "VACUUM":
                begin_reading(reading)
            return execute(sql, *rest)

        with connection.execute_wrapper(note):
            assert not sqlite_vacuum.vacuum_now(system_actor())
            assert not sqlite_vacuum.vacuum_now(system_actor())
            receipt.refresh_from_db()
            assert receipt.stage == Stage.CLEARING
            # This kind of checkpoint keeps writers out while it waits for the reader.
            assert not any("TRUNCATE" in sql for sql in statements[statements.index("VACUUM") :])
            reading.close()
            assert sqlite_vacuum.vacuum_now(system_actor())
    receipt.refresh_from_db()
    assert (statements.count("VACUUM"), receipt.stage) == (1, Stage.COMPLETED)
    assert not files_holding(MARKER)


def test_a_later_erasure_is_not_passed_off_as_covered_by_an_earlier_rewrite(receipt, host):
    assert sqlite_vacuum.vacuum_now(system_actor())
    remember(host, f"Codeword {MARKER}", owner="ben")
    erase_owner(system_actor(), "ben")
    assert sqlite_vacuum.vacuum_now(system_actor())
    assert not files_holding(MARKER)
