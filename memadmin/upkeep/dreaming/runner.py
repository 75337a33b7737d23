"""Asks a model about one owner at a time, within the daily token cap."""

from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import Exists, F, OuterRef, Q, Sum

from memadmin.access.policy import current_policy
from memadmin.audit.actions import Action
from memadmin.core.actors import Actor
from memadmin.core.errors import Invalid, NotFound, RateLimited, Unavailable
from memadmin.models import Dream, DreamOutcome, Owner, TranscriptEvent, UpkeepState
from memadmin.store.change import owner_transaction
from memadmin.upkeep.dreaming import providers, schemas
from memadmin.upkeep.dreaming.prompt_context import PromptContext, build_prompt_context
from memadmin.upkeep.dreaming.validate import DiscardReason, create_dream_findings
from memadmin.upkeep.owner_snapshot import OwnerSnapshot

CAP_WINDOW = timedelta(hours=24)
# What a chat template adds to the two messages.
_FRAMING_TOKENS = 100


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


def is_configured() -> bool:
    return settings.DREAM_PROVIDER != "off"


def tokens_used(now: datetime) -> int:
    recent = Dream.objects.filter(at__gt=now - CAP_WINDOW)
    return recent.aggregate(used=Sum(F("input_tokens") + F("output_tokens")))["used"] or 0


def owners_with_news(actor: Actor) -> list[Owner]:
    """Those who have waited longest come first, so that a cap starves nobody."""
    actor.require_admin()
    new_events = TranscriptEvent.objects.filter(
        owner=OuterRef("pk"), stored_at__gt=OuterRef("upkeep__dreamed_at")
    )
    news = Q(upkeep__dreamed_at=None) | Q(changed_at__gt=F("upkeep__dreamed_at")) | Exists(new_events)
    owners = Owner.objects.filter(news, paused_at=None, held_at=None, active_count__gt=0)
    return list(owners.order_by(F("upkeep__dreamed_at").asc(nulls_first=True), "-changed_at"))


def dream_on_schedule(actor: Actor) -> None:
    """A run in which nothing worked counts as failed, so the scheduler tries again soon."""
    summary = dream(actor, owners_with_news(actor))
    if summary.failures and not summary.owners:
        raise Unavailable(summary.failures[-1])


def dream(actor: Actor, owners: Iterable[Owner], advance: Callable[[], None] = lambda: None) -> DreamSummary:
    actor.require_admin()
    if not is_configured():
        raise Invalid("Dreaming is off. Set MEMADMIN_DREAM_PROVIDER and MEMADMIN_DREAM_MODEL to turn it on.")
    summary = DreamSummary()
    for owner in owners:
        try:
            with suppress(NotFound, Owner.DoesNotExist):  # Erased meanwhile.
                _dream_for_owner(actor, owner, summary)
        except RateLimited as cap:
            summary.capped = cap.detail
            break
        except providers.ProviderFailed as failure:
            summary.failures.append(failure.detail)
            if not failure.about_the_prompt:
                break
        advance()
    return summary


def _dream_for_owner(actor: Actor, owner: Owner, summary: DreamSummary) -> None:
    owner.refresh_from_db()
    if owner.hidden_from_agents:
        return
    prompt = build_prompt_context(
        OwnerSnapshot(owner, current_policy(), actor.now()), settings.DREAM_PROMPT_BYTES
    )
    # One memory and no events leave nothing to compare, unless it is a page that could be split or trimmed.
    if not (prompt.memories and (len(prompt.shown) > 1 or prompt.memories["m1"].path)):
        return
    record = _reserve_tokens(actor, prompt)
    try:
        reply = providers.ask(schemas.INSTRUCTIONS, prompt.text, schemas.SCHEMA)
    except providers.ProviderFailed as failure:
        unspent = {} if failure.may_have_run else {"input_tokens": 0, "output_tokens": 0}
        Dream.objects.filter(pk=record.pk).update(outcome=DreamOutcome.FAILED, **unspent)
        raise
    record.input_tokens = reply.input_tokens or record.input_tokens
    record.output_tokens = reply.output_tokens or min(
        record.output_tokens, len(reply.text.encode(errors="replace"))
    )
    changes = schemas.changes_in(reply.text)
    record.outcome = DreamOutcome.MALFORMED if changes is None else DreamOutcome.ANSWERED
    record.save()  # The tokens are spent, even if the owner has been erased since.
    summary.owners += 1
    summary.input_tokens += record.input_tokens
    summary.output_tokens += record.output_tokens
    summary.left_out += record.left_out
    with owner_transaction(actor, owner, Action.DREAM_FINISH) as change:
        record.filed, discarded = create_dream_findings(change, prompt, changes or [], record.pk)
        record.discarded = {DiscardReason.MALFORMED.value: 1} if changes is None else dict(discarded)
        record.save()
        UpkeepState.objects.update_or_create(owner=change.owner, defaults={"dreamed_at": prompt.snapshot.now})
        change.note(record, filed=record.filed, discarded=record.discarded)
    summary.filed += record.filed
    summary.discarded.update(record.discarded)


def _reserve_tokens(actor: Actor, prompt: PromptContext) -> Dream:
    """Count the most that the call could cost, and only then check the cap, so that two callers cannot pass it."""
    owner = prompt.snapshot.owner
    with owner_transaction(actor, owner, Action.DREAM_START) as change:
        if not prompt.is_current(change.now):
            raise NotFound("Something was erased or disputed while the prompt was being made.")
        record = Dream.objects.create(
            owner=owner,
            at=change.now,
            provider=settings.DREAM_PROVIDER,
            model=settings.DREAM_MODEL,
            outcome=DreamOutcome.RUNNING,
            # A token is at least a byte.
            input_tokens=len((schemas.INSTRUCTIONS + prompt.text).encode()) + _FRAMING_TOKENS,
            output_tokens=settings.DREAM_REPLY_TOKENS,
            left_out=prompt.left_out,
        )
        _check_cap(record)
        change.note(record, memories=len(prompt.memories), events=len(prompt.events))
    try:
        _check_cap(record)  # On PostgreSQL, a concurrent reservation shows only once it has committed.
    except RateLimited:
        record.delete()
        raise
    return record


def _check_cap(record: Dream) -> None:
    needed, used = record.input_tokens + record.output_tokens, tokens_used(record.at)
    if used > settings.DREAM_DAILY_TOKENS:
        raise RateLimited(
            f"The next call could use {needed:,} tokens, and {used - needed:,} of {settings.DREAM_DAILY_TOKENS:,} "
            "have been used in 24 hours. Wait, or raise MEMADMIN_DREAM_DAILY_TOKENS."
        )
