"""Triages a claim: finds the rule that decides it, carries out its action, and records both."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from django.db.models import Q

from memadmin.audit.actions import Action
from memadmin.core.enums import ActorKind, Kind, Mode, Role, Status
from memadmin.core.judge import Subjects
from memadmin.core.limits import HANDED_FOR
from memadmin.core.risk import Risk
from memadmin.core.triage.decision import Decision, decide, matches_writer, shadow_decisions
from memadmin.core.triage.rules import RuleState, TriageAction, TriageRule
from memadmin.models import Memory, Reservation, Run, Staff, Transition, TriageRecord
from memadmin.models.base import new_id
from memadmin.recall.transcripts import INSIDE_ROLES
from memadmin.store.change import Change
from memadmin.store.conflicts.detect import mark_conflicts
from memadmin.store.derived.fields import expiry_for
from memadmin.store.recall_log import catch_up
from memadmin.store.runs import mark_exposed
from memadmin.store.supersede import copy_verdict, supersede_rivals
from memadmin.store.triage.features import current_features
from memadmin.store.triage.standing import Standing, standing_of
from memadmin.store.triage.support import CUSTOMER_ROLE

_NOTICES = {
    TriageAction.ACCEPT: "A triage rule accepted this. No person has confirmed it.",
    TriageAction.ASK: "A triage rule left this to the owner: ask them, then confirm or deny it.",
    TriageAction.KEEP: "A triage rule keeps this as a labelled claim. It is not queued for review.",
    TriageAction.EPISODE: "A triage rule kept this as an episode, not as a lasting fact.",
}


@dataclass(frozen=True, slots=True)
class Triaged:
    accepted: bool = False
    notices: Sequence[str] = ()
    replaced: Sequence[Memory] = ()
    # The facts that an acceptance may conflict with. The older of each pair is marked.
    conflicts: Sequence[Memory] = ()


def triage(change: Change, claim: Memory) -> Triaged:
    """For a claim that has just been stored."""
    rules = _rules_for(change, claim)
    return _triage(change, claim, rules, []) if rules else Triaged()


def triage_again(change: Change, claim: Memory) -> Triaged:
    """For a waiting claim with new support. One that a person has touched is theirs."""
    rules = _rules_for(change, claim)
    if not any(rule.min_runs > 1 or rule.verified_evidence is not None for rule in rules):
        return Triaged()
    change.flush()
    settled = Q(actor_kind__in=(ActorKind.STAFF, ActorKind.OWNER)) | Q(action=Action.TRIAGE_ACCEPT)
    if Transition.objects.filter(settled, memory=claim).exists() or _is_with_a_person(change, claim):
        return Triaged()
    return _triage(change, claim, rules, list(claim.triage_records.all()))


def transcript_arrived(change: Change, run: Run, roles: Collection[str]) -> None:
    """Call once the events are stored. Tool output exposes the run, and the customer's turns may verify evidence."""
    catch_up(change)  # Who may read these events depends on what the run was given.
    if not set(roles) <= set(INSIDE_ROLES):
        mark_exposed(change, run, has_tool_output=True)
    if CUSTOMER_ROLE in roles and any(
        rule.verified_evidence is not None for rule in change.policy.triage_rules
    ):
        for claim in change.filter(run=run, status=Status.CLAIMED, evidence__gt=""):
            triage_again(change, claim)


def _rules_for(change: Change, claim: Memory) -> list[TriageRule]:
    if not change.policy.triage_rules or (claim.status, claim.kind) != (Status.CLAIMED, Kind.SEMANTIC):
        return []
    agent = claim.agent.name if claim.agent else ""
    return [
        rule
        for rule in change.policy.triage_rules
        if rule.state != RuleState.OFF and matches_writer(rule, agent, claim.source_type)
    ]


def _is_with_a_person(change: Change, claim: Memory) -> bool:
    reserved = Reservation.objects.filter(memory=claim, until__gt=change.now, by_rule=False)
    return reserved.exists() or claim.notes.exists()


def _triage(change: Change, claim: Memory, rules: list[TriageRule], earlier: list[TriageRecord]) -> Triaged:
    catch_up(change)
    standing, subjects = standing_of(change, claim), Subjects.of(change.policy.subjects)
    features = current_features(change, claim, standing, rules)
    change.amend(claim, triaged=True, risk=features.risk)
    for decision in shadow_decisions(rules, features, subjects):
        _record(change, claim, decision, earlier, shadow=True)
    decision = decide(rules, features, subjects)
    rule, action = decision.rule, decision.action
    has_left = rule and action == TriageAction.HAND and not _can_review(rule.assignee)
    # Its writer will look it up by its key, which an episode does not keep. An internal note is not for the owner.
    is_misplaced = (action == TriageAction.EPISODE and claim.key) or (
        action == TriageAction.ASK and claim.internal
    )
    if has_left or is_misplaced:
        decision, action = Decision(rule), TriageAction.QUEUE
    if not _record(change, claim, decision, earlier, shadow=False):
        return Triaged()
    if earlier:
        Reservation.objects.filter(memory=claim, by_rule=True).delete()
    notices = [_NOTICES[action]] if action in _NOTICES else []
    if rule and action == TriageAction.ACCEPT:
        with change.by_triage(Action.TRIAGE_ACCEPT, claim, rule.id):
            return Triaged(True, notices, standing.replaced, _accept(change, claim, rule, standing))
    _route(change, claim, rule, action)
    return Triaged(notices=notices)


def _can_review(staff_id: int | None) -> bool:
    return Staff.objects.filter(
        pk=staff_id or 0, is_active=True, role__in=(Role.ADMIN, Role.REVIEWER)
    ).exists()


def _record(
    change: Change, claim: Memory, decision: Decision, earlier: list[TriageRecord], *, shadow: bool
) -> bool:
    """Whether the decision differs from the last."""
    rule = decision.rule.id if decision.rule else ""
    fields = {"rule": rule, "action": decision.action, "barriers": " ".join(decision.barriers)}
    last = next((row for row in earlier if row.shadow == shadow and (row.rule == rule or not shadow)), None)
    if last is None:
        about = {"owner": change.owner, "memory": claim, "agent_id": claim.agent_id}
        change.attach(TriageRecord(**about, **fields, shadow=shadow, at=change.now))
    elif all(getattr(last, name) == value for name, value in fields.items()):
        return False
    else:
        TriageRecord.objects.filter(pk=last.pk).update(**fields, at=change.now)
    return True


def _accept(change: Change, claim: Memory, rule: TriageRule, standing: Standing) -> list[Memory]:
    inherited = supersede_rivals(change, claim, [*standing.replaced, *standing.closed])
    copy_verdict(change, claim, standing.replaced)
    for row in standing.waiting:
        change.amend(row, risk=int(row.risk | Risk.CONTRADICTS))
    change.step(
        claim,
        **inherited,
        status=Status.ACTIVE,
        accepted_by=rule.id,
        confirmed_at=change.now,
        expires_at=expiry_for(claim, change.policy, Status.ACTIVE, change.now, claim.fixed_expiry),
        asked_at=None,
        set_aside=False,
    )
    # With `add`, the writer says that both are true.
    return [] if claim.mode == Mode.ADD else mark_conflicts(change, claim, standing.conflicts)


def _route(change: Change, claim: Memory, rule: TriageRule | None, action: TriageAction) -> None:
    fields: dict[str, object] = {
        "asked_at": (claim.asked_at or change.now) if action == TriageAction.ASK else None,
        "set_aside": action == TriageAction.KEEP,
    }
    if action == TriageAction.EPISODE:
        by_policy = change.policy.expiry(Kind.EPISODIC, Status.CLAIMED, is_page=False, since=change.now)
        fields |= {"kind": Kind.EPISODIC, "mode": Mode.REPLACE, "chain": new_id(), "replaces_id": None}
        fields |= {"expires_at": by_policy, "judge_reason": "", "judge_level": ""}
        change.amend(claim, index_line="", line_bytes=0, line_utf16=0)
    is_handed = action == TriageAction.HAND
    if not is_handed and all(getattr(claim, name) == value for name, value in fields.items()):
        return
    with change.by_triage(Action.TRIAGE_ROUTE, claim, rule.id if rule else "", to=action.value):
        change.step(claim, at=None, **fields)
    if rule and is_handed:
        change.flush()
        # Screens take a reservation with `handed_by` as handed over, and one without as merely opened.
        terms = {"staff_id": rule.assignee, "handed_by_id": rule.assignee, "until": change.now + HANDED_FOR}
        Reservation.objects.update_or_create(
            memory=claim, defaults={"owner": change.owner, "by_rule": True, **terms}
        )
