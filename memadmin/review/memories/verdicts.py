"""What the judge did with a memory, and taking it back."""

from dataclasses import dataclass
from uuid import UUID

from django.db.models import Q

from memadmin.access.lookups import get_memory
from memadmin.access.policy import current_policy
from memadmin.audit.actions import Action
from memadmin.core.actors import Actor
from memadmin.core.enums import ActorKind, Status
from memadmin.core.errors import Conflict
from memadmin.core.judge import Level
from memadmin.core.policy import Policy
from memadmin.models import Memory, Repeat, Transition
from memadmin.review.memories.history import MemoryHistory
from memadmin.review.questions import Applied, marked_facts
from memadmin.store.change import owner_transaction
from memadmin.store.conflicts import revert
from memadmin.store.conflicts.resolve import Question, question_of
from memadmin.store.plan import Plan
from memadmin.store.write import ahead

_SHOWN = 50


@dataclass(frozen=True)
class Replacement:
    replaced: Memory
    reinstatement: revert.Reinstatement | None
    # Why it cannot be taken back.
    obstacle: str = ""


@dataclass(frozen=True)
class Verdicts:
    questions: list[Question]
    replacements: list[Replacement]
    # Each folded wording, with what storing it would do.
    wordings: list[tuple[Repeat, Plan]]
    # The operation in which the language model took off its label.
    kept_by_model: UUID | None


def get_verdicts(actor: Actor, story: MemoryHistory) -> Verdicts:
    memory, policy, now = story.memory, current_policy(), actor.now()
    marked = marked_facts(actor, memory.owner_id).filter(Q(pk=memory.pk) | Q(outdated_by=memory.pk))
    is_asked = memory.owner.outdated_count and story.status == Status.ACTIVE
    # On the newer fact's page, only what the judge replaced: a person's or an agent's choice is no news.
    judged = [
        v.memory for v in story.versions if v.memory.pk == memory.supersedes_id and v.memory.judge_reason
    ]
    replaced = [memory] if story.current else judged if story.status == Status.ACTIVE else []
    wordings = revert.folded_wordings(memory).order_by("-at", "-pk")[:_SHOWN] if memory.repeats else []
    return Verdicts(
        questions=[question_of(row, policy) for row in marked.order_by("pk")[:_SHOWN]] if is_asked else [],
        replacements=[_replacement(actor, row, policy) for row in replaced if revert.was_replaced(row)],
        wordings=[(repeat, revert.plan_unfold(repeat, policy, now)) for repeat in wordings],
        kept_by_model=_kept_by_model(memory) if story.status == Status.ACTIVE else None,
    )


def _kept_by_model(memory: Memory) -> UUID | None:
    if memory.judge_level != Level.LANGUAGE_MODEL or memory.outdated_by_id:
        return None
    answers = Transition.objects.filter(memory=memory, action=Action.CONFLICT_KEEP_BOTH, cancelled=False)
    latest = answers.order_by("pk").last()
    return latest.operation if latest and latest.actor_kind == ActorKind.SYSTEM else None


def _replacement(actor: Actor, replaced: Memory, policy: Policy) -> Replacement:
    try:
        return Replacement(replaced, revert.Reinstatement(replaced, policy, actor.now()))
    except Conflict as obstacle:
        return Replacement(replaced, None, obstacle.detail)


def reinstate_memory(actor: Actor, memory_id: UUID, seen: str) -> Applied:
    actor.require_reviewer()
    with owner_transaction(actor, get_memory(actor, memory_id).owner, Action.MEMORY_REINSTATE) as change:
        return Applied(revert.reinstate(change, memory_id, seen), change.operation)


@ahead.outside_lock
def unfold_wording(actor: Actor, memory_id: UUID, repeat_id: UUID, seen: str) -> Applied:
    actor.require_reviewer()
    with owner_transaction(actor, get_memory(actor, memory_id).owner, Action.MEMORY_UNFOLD) as change:
        return Applied(revert.unfold(change, memory_id, repeat_id, seen), change.operation)
