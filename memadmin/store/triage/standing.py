"""What accepting a claim would do to the owner's other facts."""

from copy import copy
from dataclasses import dataclass

from memadmin.core import audiences
from memadmin.core.enums import Kind, Mode, Status
from memadmin.core.judge import Fact, Reason, Relation, Subjects, compare
from memadmin.core.risk import Risk
from memadmin.core.topics import stakes_of
from memadmin.core.triage.decision import Barrier
from memadmin.core.triage.rules import Backing
from memadmin.models import Memory
from memadmin.store.change import Change
from memadmin.store.conflicts.detect import Match, conflicts_of_claim
from memadmin.store.supersede import actives, live_rivals, stays_open
from memadmin.store.triage.exposure import is_outside

# So many of an owner's latest rejections and retractions are compared with a claim.
_TURNED_DOWN = 50


@dataclass(frozen=True, slots=True)
class Standing:
    replaced: list[Memory]
    # Older claims that it surely outdates, and the rival claims that go on waiting.
    closed: list[Memory]
    waiting: list[Memory]
    # Active facts that it may conflict with.
    conflicts: list[Match]
    was_turned_down: bool

    @property
    def opposed(self) -> list[Memory]:
        return [*self.replaced, *(match.memory for match in self.conflicts)]


def standing_of(change: Change, claim: Memory) -> Standing:
    if claim.is_page:
        return Standing(actives(live_rivals(change, claim)), [], [], [], was_turned_down=False)
    rivals, subjects = live_rivals(change, claim), Subjects.of(change.policy.subjects)
    replaced, claims = actives(rivals), [row for row in rivals if row.status == Status.CLAIMED]
    closed = [row for row in claims if _closes(claim, row, subjects)]
    # The writer's mode cannot be a way round what a person said, so the judge is asked in every mode.
    judged = copy(claim)
    judged.mode = Mode.AUTO
    conflicts = conflicts_of_claim(judged, change.policy, change.now, replaced)
    waiting = [row for row in claims if row not in closed]
    return Standing(replaced, closed, waiting, conflicts, _was_turned_down(change, claim, subjects))


def backing_of(opposed: list[Memory]) -> Backing:
    if any(row.person_backed or row.pinned or row.restricted for row in opposed):
        return Backing.PERSON
    if any(not row.accepted_by for row in opposed):
        return Backing.SOURCE
    return Backing.RULE if opposed else Backing.NOTHING


def replacement_barriers(claim: Memory, replaced: list[Memory], subjects: Subjects) -> set[Barrier]:
    if claim.is_page:
        return set()
    # Ending a fact about payment is about payment, whatever the new words are.
    barriers = {Barrier(stake) for row in replaced for stake in stakes_of(row.subject, row.text)}
    if len(replaced) > 1 or not all(surely_ends(claim, row, subjects) for row in replaced):
        barriers.add(Barrier.MAY_LOSE_FACT)
    return barriers


def surely_ends(claim: Memory, old: Memory, subjects: Subjects) -> bool:
    """Whether `old` is outdated if the claim is true."""
    if old.last_observed_at > claim.observed_at or (claim.fixed_expiry and not old.fixed_expiry):
        return False
    if claim.replaces_id == old.pk:
        # The judge cannot end a fact that somebody chose to keep beside others.
        return not (claim.judge_reason and old.mode == Mode.ADD)
    listed = subjects.find(claim.subject)
    if claim.slot and claim.slot == old.slot and not (listed and listed.many):
        return True
    verdict = compare(Fact(old.text, old.subject), Fact(claim.text, claim.subject), subjects)
    return verdict.relation in (Relation.REPLACES, Relation.REPEATS)


def _closes(claim: Memory, rival: Memory, subjects: Subjects) -> bool:
    """What staff should see stays in the queue, although it is outdated."""
    is_for_staff = is_outside(rival) or rival.restricted or rival.risk & ~Risk.CONTRADICTS
    if not audiences.same_readers(claim, rival):
        return False
    return not (is_for_staff or stays_open(rival, claim)) and surely_ends(claim, rival, subjects)


def _was_turned_down(change: Change, claim: Memory, subjects: Subjects) -> bool:
    """A rejected text is refused, but its paraphrase is not, and nor is a text that was retracted."""
    if not (change.owner.rejected_count or change.owner.retracted_count):
        return False
    ended = Memory.objects.filter(
        owner=change.owner, status__in=(Status.REJECTED, Status.RETRACTED), kind=Kind.SEMANTIC, path=""
    )
    fact = Fact(claim.text, claim.subject)
    for text, subject in ended.order_by("-status_at").values_list("text", "subject")[:_TURNED_DOWN]:
        verdict = compare(Fact(text, subject), fact, subjects)
        if verdict.relation is Relation.REPEATS or verdict.reason in (Reason.MAYBE_SAME, Reason.ADDS_DETAIL):
            return True
    return ended.filter(digest=claim.digest).exists()
