"""The scheduled job that has the language model read waiting conversations.

A conversation's state is its list of unread batches. A batch leaves it in the transaction that writes its facts, so a
restart neither loses a batch nor writes one twice.
"""

import logging
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import takewhile
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import Count

from memadmin.access.actors import key_actor
from memadmin.access.lookups import lock_owner
from memadmin.access.policy import current_policy
from memadmin.audit.actions import Action
from memadmin.conversations import extraction
from memadmin.conversations.extraction import Discard, Fact, Piece, Shown
from memadmin.conversations.messages import ASSISTANT, CUSTOMER
from memadmin.core import audiences, hashes
from memadmin.core.actors import Actor
from memadmin.core.enums import Mode, Scope
from memadmin.core.errors import NotFound, Problem, RateLimited
from memadmin.core.policy import OWN_SOURCE
from memadmin.core.screening import gives_orders
from memadmin.core.sources import Source
from memadmin.llm.calls import Call
from memadmin.llm.config import LanguageModel
from memadmin.llm.failures import Cause, ProviderFailed
from memadmin.models import (
    Agent,
    ApiKey,
    Conversation,
    ConversationStatus,
    Dream,
    DreamOutcome,
    TranscriptEvent,
)
from memadmin.recall.transcripts import INSIDE_ROLES, events_for_models, kept_events
from memadmin.store import fingerprints
from memadmin.store.change import Change, owner_transaction
from memadmin.store.write import ahead
from memadmin.store.write.pipeline import Write, write
from memadmin.store.write.prepare import prepare_writes

logger = logging.getLogger(__name__)

_CALLS_IN_A_RUN = 100
# For one batch, which is halved after each. Then it waits for `memadmin conversations retry`.
_MOST_TRIES = 3
# When so many conversations fail in a row, the fault is not theirs.
_FAILING_IN_A_ROW = 3
_RECENT_CALLS = 30
_LONGEST_PAUSE_SECONDS = 300
_PAUSE_AT_CAP = timedelta(minutes=1)
_MALFORMED = "The model's reply was not the JSON that was asked for. Check MEMADMIN_LLM_MODEL."


@dataclass(frozen=True, slots=True)
class _Reading:
    """One batch, on its way to the model."""

    conversation: Conversation
    batch: dict[str, Any]
    events: dict[int, TranscriptEvent]
    shown: list[Shown]
    call: Call


def read_waiting(actor: Actor) -> int:
    """Returns the number of steps taken. Stops quietly at the token cap; a provider's failure is raised."""
    actor.require_admin()
    for steps in range(_CALLS_IN_A_RUN):
        conversation = Conversation.objects.waiting().select_related("owner").order_by("due_at", "pk").first()
        if (
            not (settings.READER_LLM and conversation)
            or Conversation.objects.holding_up(actor.now()).exists()
        ):
            return steps
        try:
            with suppress(NotFound):  # Erased meanwhile.
                _read_next_batch(actor, settings.READER_LLM, conversation)
        except RateLimited as cap:
            _hold_up(actor, conversation, _PAUSE_AT_CAP, cap.detail)
            return steps
    return _CALLS_IN_A_RUN


def retry_failed(actor: Actor) -> int:
    """Queue again what was given up, and end any pause."""
    actor.require_admin()
    now, failed = actor.now(), Conversation.objects.filter(status=ConversationStatus.FAILED)
    Conversation.objects.holding_up(now).update(due_at=now)
    return sum(
        failed.filter(pk=pk).update(
            status=ConversationStatus.WAITING,
            batches=[batch | {"tries": 0} for batch in batches],
            detail="",
            due_at=now,
            finished_at=None,
        )
        for pk, batches in list(failed.values_list("pk", "batches"))
    )


def count_by_status() -> dict[str, int]:
    counts = dict(Conversation.objects.values_list("status").annotate(Count("pk")))
    return {status.value: counts.get(status, 0) for status in ConversationStatus}


def _read_next_batch(actor: Actor, model: LanguageModel, conversation: Conversation) -> None:
    reading = _begin(actor, model, conversation)
    if reading is None:
        return
    record = reading.call.record
    try:
        results = extraction.read_reply(reading.call.send().answer, reading.shown)
    except ProviderFailed as failure:
        _after_failure(actor, reading, failure)
        return
    record.outcome = DreamOutcome.MALFORMED if results is None else DreamOutcome.ANSWERED
    record.save()
    if results is None:
        _after_failure(actor, reading, ProviderFailed(_MALFORMED, Cause.BAD_REQUEST))
        return
    _file(actor, conversation, reading, results)


@ahead.outside_lock
def _begin(actor: Actor, model: LanguageModel, conversation: Conversation) -> _Reading | None:
    with owner_transaction(actor, conversation.owner, Action.CONVERSATION_READ) as change:
        return _start(change, model, conversation)


@ahead.outside_lock
@transaction.atomic
def _file(actor: Actor, conversation: Conversation, reading: _Reading, results: list[Fact | Discard]) -> None:
    if found := _lock(actor, conversation, reading.batch):
        _write_facts(*found, reading, results)


def _lock(
    actor: Actor, stale: Conversation, batch: dict[str, Any] | None = None
) -> tuple[Conversation, Actor] | None:
    """The conversation as it is now, and the key's actor. None if it, or this batch, is no longer to be read."""
    stale.owner.reached_by = stale.filed_under
    owner = lock_owner(stale.owner)
    conversation = Conversation.objects.waiting().select_related("run").filter(pk=stale.pk).first()
    if owner is None or conversation is None or (batch and batch not in conversation.batches):
        return None
    conversation.owner = owner
    keys = ApiKey.objects.select_related("owner").filter(revoked_at=None)
    key = keys.filter(pk=conversation.key_id).first() if conversation.key_id else None
    if key and not owner.hidden_from_agents:
        if not key.covers(owner.pk):
            key.owner = None  # A merge has suspended it. What it sent before is still read.
        agent = key_actor(key)
        # The key has not seen the model's words, so it vouches for none, whatever sources the policy trusts.
        return conversation, replace(agent, now=actor.now, scopes=agent.scopes - {Scope.VOUCH})
    cause = "Remembering was paused for this owner" if key else "The key that sent it is no longer in use"
    conversation.finish(ConversationStatus.STOPPED, actor.now(), f"{cause}, so the rest was not read.")
    conversation.save()
    return None


def _start(change: Change, model: LanguageModel, stale: Conversation) -> _Reading | None:
    if not (found := _lock(change.actor, stale)):
        return None
    conversation, _ = found
    batch = conversation.next_batch(_MOST_TRIES)
    pieces = [Piece(*piece) for piece in batch["pieces"]] if batch else []
    kept = kept_events(change.owner, change.policy, change.now).filter(run=conversation.run).defer("terms")
    events = {event.position: event for event in kept.filter(position__in=[p.position for p in pieces])}
    if batch is None or any(piece.position not in events for piece in pieces):
        detail = "Its transcript was deleted before it could be read."
        conversation.finish(ConversationStatus.STOPPED, change.now, detail)
        conversation.save()
        return None
    questions = _questions(change, conversation, events)

    def show(position: int, start: int, end: int) -> Shown:
        # The policy may redact more than it did when this was stored.
        text, asked = (
            ahead.redact(each, change.policy.redact).text
            for each in (events[position].text[start:end], questions.get(position, ""))
        )
        return Shown(events[position].role, text, asked)

    shown = ahead.together(lambda: [show(*piece) for piece in pieces])
    call = Call(model, *extraction.build_request(shown, change.policy.allowed_subjects))
    call.reserve(owner=change.owner, at=change.now, conversation_id=conversation.pk)
    # To the back of the line, so that neither a long conversation nor a crash keeps the others waiting.
    conversation.due_at = change.now
    conversation.save(update_fields=["due_at"])
    change.note(conversation.run, conversation=conversation.pk, events=len(events))
    return _Reading(conversation, batch, events, shown, call)


def _questions(
    change: Change, conversation: Conversation, events: dict[int, TranscriptEvent]
) -> dict[int, str]:
    """What the customer was answering. Once the assistant has read outside text, its words may carry it."""
    own = events_for_models(change.owner, change.policy, change.now).filter(run=conversation.run)
    before = own.filter(role=ASSISTANT, position__in=[position - 1 for position in events])
    if first_outside := own.exclude(role__in=INSIDE_ROLES).order_by("position").values("position").first():
        before = before.filter(position__lt=first_outside["position"])
    return {
        asked.position + 1: extraction.question_before(answer.text, asked.role, asked.text)
        for asked in before.defer("terms")
        if (answer := events[asked.position + 1]).role == CUSTOMER and audiences.covers(asked, conversation)
    }


def _write_facts(
    conversation: Conversation, agent: Actor, reading: _Reading, results: list[Fact | Discard]
) -> None:
    policy, discarded = current_policy(), []
    # Left unsaid if it is the agent's default, so that a fact is no wider than one that it restates.
    is_default = conversation.audience == Agent.objects.get(pk=agent.agent_id or 0).audience
    audience = None if is_default else conversation.audience or ()

    def as_write(result: Fact) -> Write:
        return Write(
            text=result.text,
            # A subject can decide what a fact replaces, so a model gives one only from the policy's list.
            subject=result.subject if policy.allowed_subjects else "",
            source=Source(OWN_SOURCE if result.role == CUSTOMER else result.role),
            evidence=result.quote,
            mode=Mode.AUTO,
            run=conversation.run.name,
            observed_at=next(iter(reading.events.values())).at,
            expires_at=conversation.expires_at,
            metadata=conversation.metadata,
            audience=audience,
            internal=conversation.internal or None,
        )

    def prepare() -> None:
        prepare_writes(agent, policy, [as_write(result) for result in results if isinstance(result, Fact)])
        for result in results:
            ahead.call(gives_orders, ahead.redact(result.text, policy.redact).text)

    ahead.together(prepare)
    for result in results:
        if isinstance(result, Discard):
            discarded.append([result.reason, _safe_to_keep(conversation, result.text)])
            continue
        request = as_write(result)
        try:
            with owner_transaction(agent, conversation.owner, Action.MEMORY_WRITE) as change:
                written = write(change, request)
            conversation.written.append([str(written.memory.pk), written.outcome.value])
        except Problem as problem:
            is_harmless = problem.code in ("invalid", "queue_full")
            discarded.append([problem.code, _safe_to_keep(conversation, result.text) if is_harmless else ""])
    conversation.discarded += discarded
    _replace_batch(agent, conversation, reading.batch, [])
    record = reading.call.record
    record.filed, record.discarded = len(results) - len(discarded), Counter(why for why, _ in discarded)
    record.save()


def _safe_to_keep(conversation: Conversation, text: str) -> str:
    """A discarded fact's text, unless it gives orders or was rejected or erased."""
    text = ahead.redact(text, current_policy().redact).text
    ids, digest = conversation.owner.external_ids, hashes.digest(text)
    marks = [mark for each in ids for mark in fingerprints.matching_memory(each, digest, text)]
    return "" if ahead.call(gives_orders, text) or fingerprints.look_up(marks) else text


def _after_failure(actor: Actor, reading: _Reading, failure: ProviderFailed) -> None:
    logger.warning("A conversation could not be read. %s", failure.detail)
    calls = Dream.objects.filter(conversation_id__isnull=False).order_by("-at", "-pk")[:_RECENT_CALLS]
    failed = list(takewhile(lambda call: call.outcome != DreamOutcome.ANSWERED, calls))
    is_general = len({call.conversation_id for call in failed}) >= _FAILING_IN_A_ROW
    if failure.cause is Cause.PROVIDER or (
        is_general and failure.cause not in (Cause.REFUSED, Cause.TOO_LONG)
    ):
        pause = timedelta(seconds=min(2 ** len(failed) - 2, _LONGEST_PAUSE_SECONDS))
        _hold_up(actor, reading.conversation, pause, failure.detail)
        raise failure
    with transaction.atomic():
        if found := _lock(actor, reading.conversation, reading.batch):
            conversation, _ = found
            conversation.detail = failure.detail
            _replace_batch(actor, conversation, reading.batch, _next_tries(reading, failure))
    if not failure.about_the_prompt:
        raise failure


def _next_tries(reading: _Reading, failure: ProviderFailed) -> list[dict[str, Any]]:
    pieces, tries = [Piece(*piece) for piece in reading.batch["pieces"]], reading.batch["tries"] + 1
    smaller = extraction.halves(pieces, {position: event.text for position, event in reading.events.items()})
    if tries >= _MOST_TRIES or (len(smaller) == 1 and failure.cause in (Cause.REFUSED, Cause.TOO_LONG)):
        return [{"pieces": pieces, "tries": _MOST_TRIES}]
    return [{"pieces": half, "tries": tries} for half in smaller]


def _replace_batch(
    actor: Actor, conversation: Conversation, batch: dict[str, Any], others: list[dict[str, Any]]
) -> None:
    place, now = conversation.batches.index(batch), actor.now()
    conversation.batches[place : place + 1] = others
    if not conversation.batches:
        conversation.finish(ConversationStatus.DONE, now)
    elif conversation.next_batch(_MOST_TRIES) is None:
        conversation.status, conversation.finished_at = ConversationStatus.FAILED, now
    conversation.save()


def _hold_up(actor: Actor, conversation: Conversation, pause: timedelta, detail: str) -> None:
    """No conversation is read until the pause is over, as the next would fare no better."""
    Conversation.objects.waiting().filter(pk=conversation.pk).update(
        due_at=actor.now() + pause, detail=detail
    )
