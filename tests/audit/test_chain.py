import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from io import StringIO
from uuid import uuid4

import pytest
from django.core.management import CommandError, call_command
from django.db import IntegrityError, connection, transaction

from memadmin.access.actors import system_actor
from memadmin.audit import guards
from memadmin.audit.chain import reanchor, seal, verify
from memadmin.audit.log import record
from memadmin.models import AuditEvent, AuditSeal

SYSTEM = system_actor()


@pytest.fixture
def events(transactional_db, settings, tmp_path):
    settings.LEDGER_DIR = tmp_path
    made = [record(SYSTEM, "test.event", number=number, share=0.5, ids=["a", None]) for number in range(5)]
    assert seal(SYSTEM) == 5
    return [event.pk for event in made]


def tamper(*changes):
    guards.remove(connection)
    for change in changes:
        change()
    guards.install(connection)


def faults():
    return [(fault.kind, fault.event) for fault in verify(SYSTEM).faults]


@pytest.mark.parametrize("table", ["memadmin_auditevent", "memadmin_auditseal"])
def test_the_database_refuses_to_change_the_log(events, table):
    column = "action" if table.endswith("event") else "digest"
    statements = [f"UPDATE {table} SET {column} = 'x'", f"DELETE FROM {table}"]
    own_way = {"postgresql": f"TRUNCATE {table}", "sqlite": f"REPLACE INTO {table} SELECT * FROM {table}"}
    for statement in [*statements, own_way[connection.vendor]]:
        with pytest.raises(IntegrityError, match="append-only"), connection.cursor() as cursor:
            cursor.execute(statement)
    assert (verify(SYSTEM).checked, faults()) == (5, [])


@pytest.mark.parametrize(
    "change",
    [
        {"at": datetime(2020, 1, 1, tzinfo=UTC)},
        {"action": "other"},
        {"actor_kind": "staff"},
        {"actor_id": "1"},
        {"owner_id": uuid4()},
        {"target_type": "memory"},
        {"target_id": "1"},
        {"operation": uuid4()},
        {"detail": {}},
    ],
    ids=lambda change: next(iter(change)),
)
def test_a_change_to_any_field_is_found(events, change):
    tamper(lambda: AuditEvent.objects.filter(pk=events[2]).update(**change))
    assert faults() == [("changed", events[2])]


def test_a_missing_event_is_found(events):
    tamper(AuditEvent.objects.filter(pk=events[2]).delete)
    assert faults() == [("missing", events[2])]


@pytest.mark.parametrize("place", [0, 2])
def test_an_event_removed_with_its_link_is_found(events, place):
    number = events[place]
    tamper(AuditEvent.objects.filter(pk=number).delete, AuditSeal.objects.filter(event_id=number).delete)
    assert faults() == [("gap", events[place + 1])]


def test_a_lost_end_stays_visible_until_an_operator_accepts_it(events):
    last = events[-1]
    tamper(AuditEvent.objects.filter(pk=last).delete, AuditSeal.objects.filter(event_id=last).delete)
    record(SYSTEM, "test.later"), record(SYSTEM, "test.later"), seal(SYSTEM)
    assert faults() == [("cut_short", None)]
    assert reanchor(SYSTEM)
    assert faults() == []
    assert AuditEvent.objects.get(action="audit.reanchor").detail["had_reached"] == 5


def test_the_chain_cannot_be_rebuilt_without_the_key(events, settings):
    real_key, settings.FINGERPRINT_KEY = settings.FINGERPRINT_KEY, "a guess"
    tamper(AuditSeal.objects.all().delete)
    seal(SYSTEM)
    settings.FINGERPRINT_KEY = real_key
    assert faults() == [*(("changed", number) for number in events), ("cut_short", None)]


def test_writers_and_sealers_at_once_make_one_whole_chain(events):
    def work(_):
        for _ in range(10):
            record(SYSTEM, "test.event")
            seal(SYSTEM)
        connection.close()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    verdict = verify(SYSTEM)
    assert (verdict.checked, verdict.unsealed, verdict.faults) == (45, 0, [])


@pytest.mark.postgresql_only
def test_an_open_writer_holds_nobody_up_and_is_sealed_when_it_commits(events):
    def overtake():
        record(SYSTEM, "test.second")
        try:
            return seal(SYSTEM)
        finally:
            connection.close()

    with ThreadPoolExecutor(1) as pool, transaction.atomic():
        record(SYSTEM, "test.first")
        assert pool.submit(overtake).result(60) == 1
    assert (seal(SYSTEM), faults()) == (1, [])


def test_the_command_fails_on_a_fault_and_mends_the_guards(events):
    guards.remove(connection)
    output = StringIO()
    with pytest.raises(CommandError, match="not whole"):
        call_command("audit", "verify", "--json", stdout=output)
    assert [fault["kind"] for fault in json.loads(output.getvalue())["faults"]] == ["unguarded"]
    call_command("audit", "guard", stdout=output)
    call_command("audit", "verify", stdout=output)
    assert "whole: 5 events" in output.getvalue()


def test_a_backlog_can_be_sealed_a_part_at_a_time(events, monkeypatch):
    monkeypatch.setattr("memadmin.audit.chain._BATCH", 2)
    for _ in range(5):
        record(SYSTEM, "test.event")
    assert [seal(SYSTEM, most=4) for _ in range(3)] == [4, 1, 0]
    assert (verify(SYSTEM).checked, faults()) == (10, [])
