"""Each triage rule's and agent's figures: what it did, and how often spot checks found it wrong."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import Count, Q, QuerySet

from memadmin.audit.actions import Action
from memadmin.core.actors import Actor
from memadmin.core.enums import Status
from memadmin.core.triage.error_rates import ErrorRate, error_rate
from memadmin.core.triage.rules import TriageRule
from memadmin.models import AuditEvent, SpotCheck, Suspect, TriageRecord, TriageVerdict

DAYS = 30


@dataclass(frozen=True)
class Activity:
    """The claims that a rule matched, live or in shadow."""

    acted: int = 0
    # A barrier sent these to the queue instead.
    barred: int = 0
    # Of those that it acted on.
    upheld: int = 0
    reversed: int = 0

    def __bool__(self) -> bool:
        return bool(self.acted or self.barred)


def recent_checks(actor: Actor) -> QuerySet[SpotCheck]:
    actor.require_staff()
    return SpotCheck.objects.filter(accepted_at__gte=_since(actor), answered_at__isnull=False)


def rates_by_rule(actor: Actor) -> dict[str, ErrorRate]:
    return _rates(recent_checks(actor), "rule")


def rates_by_agent(actor: Actor) -> dict[str, ErrorRate]:
    """By the agent's name."""
    return _rates(recent_checks(actor).exclude(agent=None), "agent__name")


def _rates(checks: QuerySet[SpotCheck], field: str) -> dict[str, ErrorRate]:
    rows = checks.values_list(field).annotate(errors=Count("pk", filter=Q(wrong=True)), total=Count("pk"))
    return {name: error_rate(wrong, total) for name, wrong, total in rows.order_by(field)}


def recent_records(actor: Actor) -> QuerySet[TriageRecord]:
    actor.require_staff()
    return TriageRecord.objects.filter(at__gte=_since(actor))


def activity(actor: Actor, rules: tuple[TriageRule, ...]) -> dict[tuple[str, bool], Activity]:
    """By the rule's id, and whether it was in shadow."""
    actions = {rule.id: rule.action for rule in rules}
    rows = recent_records(actor).filter(rule__in=actions).values_list("rule", "shadow", "action", "verdict")
    counts: dict[tuple[str, bool], dict[str, int]] = defaultdict(lambda: defaultdict(int))
    for rule, shadow, action, verdict, total, barred in rows.annotate(
        total=Count("pk"), barred=Count("pk", filter=~Q(barriers=""))
    ).order_by():
        of_rule = counts[rule, shadow]
        of_rule["barred"] += barred
        if action == actions[rule]:
            of_rule["acted"] += total - barred
            if verdict in tuple(TriageVerdict):
                of_rule[verdict] += total - barred
    return {key: Activity(**figures) for key, figures in counts.items()}


def culprits_accepted(actor: Actor) -> QuerySet[TriageRecord]:
    """The acceptances whose memories were lately found to have caused a bad run."""
    actor.require_staff()
    blamed = Suspect.objects.filter(blamed_at__gte=_since(actor)).values("memory")
    return TriageRecord.objects.acceptances().filter(memory__in=blamed, withdrawn_at=None)


def culprits_by_rule(actor: Actor) -> dict[str, int]:
    return dict(culprits_accepted(actor).values_list("rule").annotate(Count("memory", distinct=True)))


def blamed_since_pause(actor: Actor, rule_id: str) -> tuple[int, int]:
    """How many of a rule's recent acceptances caused a bad run and no longer stand, and of how many."""
    since = max(_since(actor), pause.at) if (pause := last_pause(rule_id)) else _since(actor)
    accepted = TriageRecord.objects.acceptances().filter(rule=rule_id, at__gt=since)
    wrong = (culprits_accepted(actor) & accepted).exclude(memory__status=Status.ACTIVE).count()
    return wrong, accepted.count() if wrong else 0


def last_pause(rule_id: str) -> AuditEvent | None:
    """Its `detail` has the counts of `wrong` and `checked` that paused the rule, and `bad_runs` if those did."""
    return AuditEvent.objects.filter(action=Action.TRIAGE_PAUSE, detail__rule=rule_id).order_by("pk").last()


def answers_since_pause(rule_id: str) -> list[bool]:
    """Whether each check was wrong, in the order of acceptance. A rule that is resumed starts afresh."""
    checks = SpotCheck.objects.filter(rule=rule_id, answered_at__isnull=False)
    if pause := last_pause(rule_id):
        checks = checks.filter(accepted_at__gt=pause.at)
    return [bool(wrong) for wrong in checks.order_by("accepted_at", "pk").values_list("wrong", flat=True)]


def _since(actor: Actor) -> datetime:
    return actor.now() - timedelta(days=DAYS)
