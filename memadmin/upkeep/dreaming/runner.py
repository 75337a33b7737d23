"""Asks a model about one owner at a time, within the daily token cap."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field

from django.conf import settings
from django.db.models import Exists, F, OuterRef, Q, Subquery

from memadmin.access.policy import current_policy
from memadmin.audit.actions import Action
from memadmin.core.actors import Actor
from memadmin.core.errors import Invalid, NotFound, RateLimited, Unavailable
from memadmin.llm.calls import Call
from memadmin.llm.config import LanguageModel
from memadmin.llm.failures import Cause, ProviderFailed
from memadmin.models import Dream, DreamOutcome, Owner, TranscriptEvent, UpkeepState
from memadmin.store.change import owner_transaction
from memadmin.upkeep.dreaming import schemas
from memadmin.upkeep.dreaming.prompt_context import build_prompt_context
from memadmin.upkeep.dreaming.validate import DiscardReason, create_dream_findings
from memadmin.upkeep.owner_snapshot import OwnerSnapshot

# So many owners in a row with a reply cut off, or with an unexplained 400, point to a setting.
_MOST_IN_A_ROW = 3
logger = logging.getLogger(__name__)


@dataclass
class DreamSummary:
    owners: int = 0
    filed: int = 0
    discarded: Counter[str] = field(default_factory=Counter)
    input_tokens: int = 0
    output_tokens: int = 0
    left_out: int = 0
    # The message of the cap, if it ended the run early, and those of the calls that failed.
    capped: str = ""
    failures: list[str] = field(default_factory=list)

    def count_tokens(self, record: Dream) -> None:
        self.input_tokens += record.input_tokens
        self.output_tokens += record.output_tokens


def owners_with_news(actor: Actor) -> list[Owner]:
    """Those who have waited longest come first, so that neither a cap nor a failing prompt starves anybody."""
    actor.require_admin()
    new_events = TranscriptEvent.objects.filter(
        owner=OuterRef("pk"), stored_at__gt=OuterRef("upkeep__dreamed_at")
    )
    news = Q(upkeep__dreamed_at=None) | Q(changed_at__gt=F("upkeep__dreamed_at")) | Exists(new_events)
    owners = Owner.objects.filter(news, paused_at=None, held_at=None, active_count__gt=0)
    calls = Dream.objects.filter(owner=OuterRef("pk"), older_id=None, conversation_id=None)
    last_call = Subquery(calls.order_by("-at").values("at")[:1])
    return list(owners.order_by(last_call.asc(nulls_first=True), "-changed_at"))


def dream_on_schedule(actor: Actor) -> None:
    """A run in which nothing worked counts as failed, so the scheduler tries again soon, unless it cost tokens."""
    summary = dream(actor, owners_with_news(actor))
    for failure in dict.fromkeys(summary.failures):
        logger.warning("Dreaming could not ask the language model. %s", failure)
    if summary.failures and not (summary.owners or summary.input_tokens):
        raise Unavailable(summary.failures[-1])


def dream(actor: Actor, owners: Iterable[Owner], advance: Callable[[], None] = lambda: None) -> DreamSummary:
    actor.require_admin()
    if not settings.DREAM_LLM:
        raise Invalid(
            "Dreaming is off. Set MEMADMIN_LLM_PROVIDER and MEMADMIN_LLM_MODEL to turn it on, "
            "and leave MEMADMIN_DREAM_PROVIDER unset."
        )
    summary, in_a_row = DreamSummary(), 0
    for owner in owners:
        answered = summary.owners
        try:
            with suppress(NotFound, Owner.DoesNotExist):  # Erased meanwhile.
                _dream_for_owner(actor, settings.DREAM_LLM, owner, summary)
        except RateLimited as cap:
            summary.capped = cap.detail
            break
        except ProviderFailed as failure:
            summary.failures.append(failure.detail)
            in_a_row += failure.cause in (Cause.CUT_OFF, Cause.BAD_REQUEST)
            if not failure.about_the_prompt or in_a_row == _MOST_IN_A_ROW:
                break
        if summary.owners > answered:
            in_a_row = 0
        advance()
    return summary


def _dream_for_owner(actor: Actor, model: LanguageModel, owner: Owner, summary: DreamSummary) -> None:
    owner.refresh_from_db()
    if owner.hidden_from_agents:
        return
    prompt = build_prompt_context(
        OwnerSnapshot(owner, current_policy(), actor.now()), settings.DREAM_PROMPT_BYTES
    )
    # One memory and no events leave nothing to compare, unless it is a page that could be split or trimmed.
    if not (prompt.memories and (len(prompt.shown) > 1 or prompt.memories["m1"].path)):
        return
    call = Call(model, schemas.INSTRUCTIONS, prompt.text, schemas.SCHEMA)
    with owner_transaction(actor, owner, Action.DREAM_START) as change:
        if not prompt.is_current(change.now):
            raise NotFound("Something was erased or disputed while the prompt was being made.")
        record = call.reserve(owner=owner, at=change.now, left_out=prompt.left_out)
        change.note(record, memories=len(prompt.memories), events=len(prompt.events))
    try:
        changes = schemas.changes_in(call.send().answer)
    except ProviderFailed as failure:
        if failure.about_the_prompt:
            summary.count_tokens(record)
        raise
    record.outcome = DreamOutcome.MALFORMED if changes is None else DreamOutcome.ANSWERED
    record.save()
    summary.owners += 1
    summary.count_tokens(record)
    summary.left_out += record.left_out
    with owner_transaction(actor, owner, Action.DREAM_FINISH) as change:
        record.filed, discarded = create_dream_findings(change, prompt, changes or [], record.pk)
        record.discarded = {DiscardReason.MALFORMED.value: 1} if changes is None else dict(discarded)
        record.save()
        UpkeepState.objects.update_or_create(owner=change.owner, defaults={"dreamed_at": prompt.snapshot.now})
        change.note(record, filed=record.filed, discarded=record.discarded)
    summary.filed += record.filed
    summary.discarded.update(record.discarded)
