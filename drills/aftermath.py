"""Holds an installation's database to a crowd's record, which comes as JSON on standard input."""

import json
import sys

import django

django.setup()

from django.db import connection, transaction
from django.utils import timezone

from memadmin.models import (
    AuditEvent,
    Owner,
    Transition,
)
from tests.fixtures.soundness import assert_marks_are_gone, assert_sound, marks_in


def check(written, decided, erased, being_approved, being_erased):
    """Returns how many rows were stored although no reply said so."""
    owners = Owner.objects.select_for_update()
    rows = {str(row.pk): row for owner in owners for row in assert_sound(owner, timezone.now())}
    for memory_id in written.keys() - being_erased:
        assert memory_id in rows, "An acknowledged write is lost."
        row, sent = rows[memory_id], written[memory_id]
        assert (row.owner.external_id, row.text) == (sent["owner"], sent["text"]), "A write was altered."
    for row in rows.values():
        assert {f"owner-{mark[2]}" for mark in marks_in(row.text)} == {row.owner.external_id}, "Owners mixed."
        if row.source_type == "email" and row.confirmed_at:
            assert str(row.pk) in being_approved, "Untrusted text became active, and nobody approved it."
    steps = Transition.objects.filter(from_status="claimed", actor_kind="staff")
    outcomes = {(str(memory_id), status) for memory_id, status in steps.values_list("memory_id", "to_status")}
    for memory_id, decision in decided.items():
        status = "active" if decision == "approve" else "rejected"
        assert (memory_id, status) in outcomes, "An acknowledged decision is lost."
    assert_marks_are_gone(marks_in([written[memory_id]["text"] for memory_id in erased]))
    assert not marks_in(list(AuditEvent.objects.values())), "The audit log holds personal text."
    if connection.vendor == "sqlite":
        assert connection.cursor().execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    return len(rows.keys() - written.keys())


if __name__ == "__main__":
    with transaction.atomic():
        print(f"stored without a reply: {check(**json.load(sys.stdin))}")
