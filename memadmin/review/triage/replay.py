"""What a list of triage rules would have done with past claims, beside what people made of them."""

from collections import Counter
from dataclasses import dataclass, field
from uuid import UUID

from memadmin.core.actors import Actor
from memadmin.core.enums import ActorKind, Kind, Status
from memadmin.core.judge import Subjects
from memadmin.core.policy import Policy
from memadmin.core.triage.decision import Barrier, Decision, decide, matches
from memadmin.core.triage.rules import RuleState, TriageAction, TriageRule
from memadmin.models import Memory, Transition, TriageRecord, TriageVerdict
from memadmin.store.triage.features import past_features
from memadmin.store.triage.verdicts import latest_verdicts

# Of each: the latest claims that people decided, that triage accepted and people judged, and that arrived.
LATEST = 1_000
EXAMPLES = 20
_OTHER_EXAMPLES = 5


@dataclass
class RuleReplay:
    rule: TriageRule
    acted: int = 0
    # What people made of those. The rejected were also retracted or rewritten.
    approved: int = 0
    by_staff: int = 0
    by_customers: int = 0
    rejected: list[Memory] = field(default_factory=list)
    examples: list[Memory] = field(default_factory=list)
    # It was the first to match, but could not act.
    barred: int = 0
    barriers: Counter[Barrier] = field(default_factory=Counter)
    taken_earlier: int = 0

    @property
    def reasons(self) -> list[tuple[str, int]]:
        return [(barrier.reason, count) for barrier, count in self.barriers.most_common()]

    @property
    def undecided(self) -> int:
        return self.acted - self.approved - self.by_staff - self.by_customers

    def count(
        self, claim: Memory, decision: Decision, verdict: tuple[TriageVerdict, Transition] | None
    ) -> None:
        if decision.action != self.rule.action:
            self.barred += 1
            self.barriers.update(decision.barriers)
            return
        self.acted += 1
        if verdict and verdict[0] == TriageVerdict.REVERSED:
            self.by_staff += verdict[1].actor_kind == ActorKind.STAFF
            self.by_customers += verdict[1].actor_kind != ActorKind.STAFF
            self.rejected += [claim][: EXAMPLES - len(self.rejected)]
        else:
            self.approved += verdict is not None
            self.examples += [claim][: _OTHER_EXAMPLES - len(self.examples)]


@dataclass
class Replay:
    claims: int
    # For each live rule, by its id.
    of_rule: dict[str, RuleReplay]
    queued_before: int = 0
    queued_after: int = 0


def replay(actor: Actor, current: Policy, proposed: Policy) -> Replay:
    actor.require_admin()
    claims, subjects = _past_claims(), Subjects.of(proposed.subjects)
    features, verdicts = past_features(claims, proposed), latest_verdicts([claim.pk for claim in claims])
    live = [rule for rule in proposed.triage_rules if rule.state == RuleState.LIVE]
    result = Replay(len(claims), {rule.id: RuleReplay(rule) for rule in live})
    for claim in claims:
        known = features[claim.pk]
        decision = decide(live, known, subjects)
        result.queued_before += _reaches_staff(decide(current.triage_rules, known, subjects))
        result.queued_after += _reaches_staff(decision)
        if decision.rule:
            result.of_rule[decision.rule.id].count(claim, decision, verdicts.get(claim.pk))
            for later in live[live.index(decision.rule) + 1 :]:
                result.of_rule[later.id].taken_earlier += matches(later, known, subjects)
    return result


def _reaches_staff(decision: Decision) -> bool:
    return decision.action in (TriageAction.QUEUE, TriageAction.HAND)


def _past_claims() -> list[Memory]:
    """Newest first. Decisions are looked up apart, since in a busy queue few of the latest claims have one."""
    steps = Transition.objects.filter(cancelled=False, memory__kind=Kind.SEMANTIC).order_by("-at")
    decided = steps.filter(from_status=Status.CLAIMED, to_status__in=[Status.ACTIVE, Status.REJECTED])
    records = TriageRecord.objects.filter(shadow=False).order_by("-at")
    ids: set[UUID] = set()
    for rows in (
        decided.filter(actor_kind__in=[ActorKind.STAFF, ActorKind.OWNER]),
        records.acceptances().exclude(verdict=""),
        steps.filter(from_status="", to_status=Status.CLAIMED),
        records.filter(action=TriageAction.EPISODE),
    ):
        ids.update(rows.values_list("memory", flat=True)[:LATEST])
    # No rule reads a page's text, which can be a megabyte.
    claims = Memory.objects.filter(pk__in=ids).select_related("owner", "run")
    return sorted([*claims.filter(path=""), *claims.exclude(path="").defer("text")], key=lambda m: m.pk)[::-1]
