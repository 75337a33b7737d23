"""Every change is recorded with its actor, in the same transaction, and the record holds no personal text."""

import pytest
from django.db import DatabaseError, connection, transaction

from memadmin.audit.log import record
from memadmin.models import AuditEvent, Memory, Transition
from tests.fixtures.memories import remember


def test_each_call_leaves_one_event_and_its_transitions(api):
    start = AuditEvent.objects.count()
    named = {"owner": "quokka-id", "run": "quokka-run"}
    source = {"type": "email", "ref": "quokka-ref", "sender": "quokka@example.com"}
    fact = api.stored("Has a quokka", subject="quokka", **named)
    yes = api.stored("Has two quokkas", source, subject="quokka", evidence="quokka", **named)
    no = api.stored("Sold the quokka", source, **named)
    api.stored("Sold the quokka", source, **named)
    api.stored("Feed the quokka", kind="working", task="quokka-task", **named)
    api.post(f"/memories/{yes['id']}/confirm", **named)
    api.post(f"/memories/{no['id']}/deny", **named)
    api.post(f"/memories/{yes['id']}/retract", owner="quokka-id")
    api.post("/tasks/end", owner="quokka-id", task="quokka-task")

    events = list(AuditEvent.objects.order_by("id").values())[start:]
    actions = ["memory.write"] * 5 + ["claim.confirm", "claim.deny", "memory.retract", "task.end"]
    assert [event["action"] for event in events] == actions
    assert {(event["actor_kind"], event["actor_id"]) for event in events} == {("agent", str(api.key.pk))}
    assert {step.operation for step in Transition.objects.all()} <= {event["operation"] for event in events}
    steps = Transition.objects.filter(memory_id=fact["id"]).order_by("id")
    assert list(steps.values_list("from_status", "to_status")) == [("", "active"), ("active", "superseded")]
    assert "quokka" not in str([events, list(Transition.objects.values())])


def test_a_change_that_cannot_be_recorded_does_not_happen(host):
    def refuse_the_log(execute, statement, *rest):
        return execute(statement.replace("memadmin_auditevent", "no_such_table"), *rest)

    with pytest.raises(DatabaseError), connection.execute_wrapper(refuse_the_log):
        remember(host, "Has a dog")
    assert not Memory.objects.exists()


def test_the_log_refuses_free_text(host):
    with pytest.raises(ValueError, match="enumerated"), transaction.atomic():
        record(host, "memory.write", why="Ana has a dog")
