from datetime import UTC, datetime, timedelta

import pytest
from django.apps import apps
from django.db.migrations.loader import MigrationLoader

from memadmin.agent import recall
from memadmin.core.errors import Conflict, Forbidden, Invalid, NotFound, OwnerPaused
from memadmin.models import Erasure, Memory, RequestNote
from memadmin.privacy import requests
from memadmin.privacy.erasure.erase import erase_memories, erase_owner, execute_request
from memadmin.privacy.receipts import due_date
from tests.fixtures.memories import remember
from tests.fixtures.privacy import as_owner


@pytest.mark.parametrize(
    ("asked", "due"),
    [
        ((2026, 3, 2), (2026, 4, 2)),
        ((2026, 1, 31), (2026, 2, 28)),
        ((2028, 1, 30), (2028, 2, 29)),
        ((2026, 8, 31), (2026, 9, 30)),
        ((2026, 12, 31), (2027, 1, 31)),
    ],
)
def test_due_at_the_end_of_the_day_in_one_calendar_month(asked, due):
    assert due_date(datetime(*asked, 9, tzinfo=UTC)) == datetime(*due, 23, 59, 59, 999_999, tzinfo=UTC)


@pytest.fixture
def fact(host):
    return remember(host, "Likes tea").memory


@pytest.fixture
def logged(fact, reviewer):
    return requests.log_request(
        reviewer, "ana", received_at=reviewer.now() - timedelta(days=9), note="By phone"
    )


def test_a_reviewer_logs_and_an_admin_carries_out(logged, reviewer, admin):
    with pytest.raises(Forbidden):
        execute_request(reviewer, logged.pk)
    assert Memory.objects.exists()
    receipt = execute_request(admin, logged.pk)
    assert (receipt.pk, receipt.requested_by_id, receipt.closed_by_id) == (logged.pk, reviewer.id, admin.id)
    assert receipt.due_at == due_date(logged.requested_at)
    assert not Memory.objects.exists()
    assert not RequestNote.objects.exists()
    with pytest.raises(Conflict, match="already been carried out"):
        execute_request(admin, logged.pk)


def test_an_erasure_through_another_door_closes_the_open_request(logged, host):
    assert erase_owner(host, "ana").pk == logged.pk


def test_what_cannot_be_logged(logged, host, reviewer, auditor):
    remember(host, "Likes coffee", owner="ben")
    with pytest.raises(Conflict, match="already has an open request"):
        requests.log_request(reviewer, "ana")
    with pytest.raises(NotFound):
        requests.log_request(reviewer, "be")
    with pytest.raises(Invalid, match="future"):
        requests.log_request(reviewer, "ben", received_at=reviewer.now() + timedelta(days=2))
    with pytest.raises(Forbidden):
        requests.log_request(auditor, "ben")


def test_a_hold_keeps_the_data_and_hides_it_from_agents(logged, fact, host, admin):
    requests.hold_request(admin, logged.pk, "legal_claim")
    assert recall.recall(host, "ana", "tea")["memories"] == []
    with pytest.raises(OwnerPaused):
        remember(host, "More")
    assert erase_owner(host, "ana").stage == erase_owner(as_owner(), None).stage == "held"
    with pytest.raises(Conflict, match="held"):
        execute_request(admin, logged.pk)
    with pytest.raises(Conflict, match="held"):
        erase_memories(admin, "ana", [fact.pk])

    requests.release_request(admin, logged.pk)
    assert len(recall.recall(host, "ana", "tea")["memories"]) == 1
    assert execute_request(admin, logged.pk).hold_reason == "legal_claim"


def test_a_hold_needs_an_admin_and_a_reason(logged, admin, reviewer):
    with pytest.raises(Forbidden):
        requests.hold_request(reviewer, logged.pk, "identity")
    for reason in ("", "because", "other"):
        with pytest.raises(Invalid):
            requests.hold_request(admin, logged.pk, reason)


def test_withdrawing_lifts_a_hold_and_allows_a_new_request(logged, host, admin):
    requests.hold_request(admin, logged.pk, "other", "Asked by someone else")
    requests.withdraw_request(admin, logged.pk)
    assert len(recall.recall(host, "ana", "tea")["memories"]) == 1
    assert requests.log_request(admin, "ana").pk != logged.pk


@pytest.mark.parametrize("hour", [0, 9, 23])
def test_a_stored_request_is_moved_to_the_end_of_its_due_day(logged, hour):
    Erasure.objects.update(due_at=datetime(2026, 4, 2, hour, tzinfo=UTC))
    [migration] = [
        m for (_, name), m in MigrationLoader(None).disk_migrations.items() if "due_at_end" in name
    ]
    migration.operations[0].code(apps, None)
    assert Erasure.objects.get().due_at == datetime(2026, 4, 2, 23, 59, 59, 999_999, tzinfo=UTC)
