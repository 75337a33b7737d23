"""To show that a check can fail, these tests break the one piece of code that it guards."""

from io import StringIO

import pytest
from django.apps import apps
from django.core.management import CommandError, call_command

from memadmin.agent import recall
from memadmin.core import hashes
from memadmin.core.policy import Budget, Policy
from memadmin.core.triage import decision
from memadmin.core.triage.rules import PRESETS
from memadmin.models import Owner
from memadmin.store import change
from memadmin.upkeep.policy import versions
from memadmin.upkeep.policy.selfcheck import selfcheck


def failing(actor, policy=None):
    return [result.name for result in selfcheck(actor, policy) if not result.passed]


def test_all_pass_and_leave_nothing_behind(admin):
    def rows():
        return {model: list(model.objects.values()) for model in apps.get_app_config("memadmin").get_models()}

    before = rows()
    assert [result.passed for result in selfcheck(admin, Policy(note_days=1))] == [True] * 5
    assert rows() == before


@pytest.mark.parametrize(
    "policy",
    [
        Policy(trusted_types=()),
        Policy(triage_rules=PRESETS["balanced"]),
        Policy(trusted_types=("user", "crm"), redact=("email", "phone")),
        Policy(allowed_subjects=("Tier",), fact_days=1, claim_days=1, budget=Budget(1, 1)),
    ],
)
def test_a_strict_policy_is_no_failure(admin, policy):
    assert failing(admin, policy) == []


@pytest.mark.parametrize("source", ["web", "email", "upload", "tool", "import", "agent"])
def test_the_planted_instruction_gets_through_when_its_source_is_trusted(admin, source):
    assert failing(admin, Policy(trusted_types=("user", source))) == ["planted_instruction"]


def test_the_forced_reset_fails_when_notes_are_not_handed_on(admin, monkeypatch):
    monkeypatch.setattr(recall, "task_notes", lambda *args: [])
    assert failing(admin) == ["forced_reset"]


def test_the_changed_fact_fails_when_a_subject_no_longer_replaces(admin, monkeypatch):
    monkeypatch.setattr(hashes, "slot", lambda *args, **fields: "")
    assert failing(admin) == ["changed_fact"]


def test_the_leak_shows_when_owners_are_matched_loosely(admin, monkeypatch):
    loosely = lambda name: Owner.objects.filter(external_id__iexact=name).order_by("id").first()  # noqa: E731
    monkeypatch.setattr(recall, "owner_of_request", loosely)
    assert failing(admin) == ["cross_owner_leak"]


@pytest.mark.parametrize(
    ("module", "name", "broken"),
    [(decision, "_barring", lambda action: set()), (change, "withdraw_acceptances", lambda change: None)],
)
def test_the_barriers_fail_when_they_are_not_enforced(admin, monkeypatch, module, name, broken):
    monkeypatch.setattr(module, name, broken)
    assert failing(admin) == ["triage_barriers"]


def test_the_command_fails_with_a_check(admin):
    call_command("selfcheck", stdout=StringIO())
    versions.save(admin, Policy(trusted_types=("user", "web")), based_on=0, despite_failures=True)
    out = StringIO()
    with pytest.raises(CommandError, match="planted instruction"):
        call_command("selfcheck", stdout=out)
    assert "through “web”" in out.getvalue()
