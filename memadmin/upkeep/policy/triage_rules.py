"""Watches the triage rules: draws spot checks, and pauses a rule that is past its error limit."""

from dataclasses import replace
from typing import Any

from django.db import transaction

from memadmin.access.actors import acting_at, system_actor
from memadmin.audit.actions import Action
from memadmin.audit.log import record
from memadmin.core.actors import Actor
from memadmin.core.errors import Conflict
from memadmin.core.triage.edits import with_state
from memadmin.core.triage.error_rates import error_rate, is_past_limit
from memadmin.core.triage.rules import RuleState, TriageAction, TriageRule
from memadmin.review.triage.rates import answers_since_pause, blamed_since_pause
from memadmin.review.triage.spot_checks import draw
from memadmin.upkeep.policy import versions

_FEWEST_CULPRITS = 3


def watch_rules(actor: Actor) -> None:
    """The scheduled job."""
    actor.require_admin()
    draw(actor)
    pause_past_limit(actor)


def pause_past_limit(actor: Actor) -> list[TriageRule]:
    """Returns the rules that it paused. Whoever's answer led to it, the system does it."""
    actor.require_reviewer()
    system, paused = acting_at(system_actor(), actor.now()), []
    current = versions.version(system)
    rules = current.policy.triage_rules
    for rule in rules:
        accepts = (rule.state, rule.action) == (RuleState.LIVE, TriageAction.ACCEPT)
        if accepts and (evidence := _evidence_against(system, rule)):
            paused.append((rule, evidence))
            rules = with_state(rules, rule.id, RuleState.PAUSED)
    if not paused:
        return []
    try:
        with transaction.atomic():
            versions.add_version(system, replace(current.policy, triage_rules=rules), current)
            for rule, evidence in paused:
                record(system, Action.TRIAGE_PAUSE, rule=rule.id, **evidence)
    except Conflict:
        return []  # The policy has just changed. The job looks again within a minute.
    return [rule for rule, _ in paused]


def _evidence_against(actor: Actor, rule: TriageRule) -> dict[str, Any] | None:
    answers, limit = answers_since_pause(rule.id), rule.error_limit / 100
    if is_past_limit(answers, limit):
        return {"wrong": sum(answers), "checked": len(answers)}
    # Complaints are no sample. But with every other acceptance taken as right, they give the least rate.
    wrong, accepted = blamed_since_pause(actor, rule.id)
    if wrong >= _FEWEST_CULPRITS and error_rate(wrong, accepted, slips=0).low > limit:
        return {"wrong": wrong, "checked": accepted, "bad_runs": True}
    return None
