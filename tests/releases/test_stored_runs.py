"""Runs as version 0.1.0 stored them, which did not record what they had been given."""

from importlib import import_module
from types import SimpleNamespace

from django.apps import apps
from django.db import connection

from memadmin.agent import memories, recall
from memadmin.models import Run
from tests.fixtures.triage import add_turn, say


def test_the_upgrade_marks_the_runs_that_read_outside_text(host):
    claim = say(host, "Keeps a boat", "email", run="mail")
    recall.recall(host, "ana", "boat", run="while it waited")
    memories.confirm(host, "ana", str(claim.pk))
    recall.recall(host, "ana", "boat", run="once it was confirmed")
    add_turn(host, "tool", "3 results", run="tools")
    add_turn(host, "user", "Hello", run="talk")
    Run.objects.update(given_outside=False, has_tool_output=False)

    import_module("memadmin.migrations.0013_triage").mark_runs(apps, SimpleNamespace(connection=connection))

    assert [run.name for run in Run.objects.filter(given_outside=True)] == ["while it waited"]
    assert [run.name for run in Run.objects.filter(has_tool_output=True)] == ["tools"]
