"""An agent hands over a conversation, and asks what came of it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import Any
from uuid import UUID

from django.conf import settings

from memadmin.access.lookups import owner_id_for, parse_id
from memadmin.access.policy import current_policy
from memadmin.agent import transcripts
from memadmin.agent.serializers import serialize_memories, timestamp
from memadmin.audit.actions import Action
from memadmin.conversations import extraction, resent
from memadmin.conversations.messages import DOCUMENT, TOOL, parse_messages
from memadmin.conversations.resent import Message
from memadmin.core import audiences, limits
from memadmin.core.actors import Actor
from memadmin.core.enums import Scope
from memadmin.core.errors import Erased, NotFound, Problem
from memadmin.core.policy import OWN_SOURCE
from memadmin.core.sources import Source
from memadmin.models import Conversation, ConversationStatus, Memory, TranscriptEvent
from memadmin.models.base import filed_for
from memadmin.models.owners import owner_known_as
from memadmin.recall.transcripts import runs_hidden_from
from memadmin.store import fingerprints
from memadmin.store.change import Change, owner_transaction
from memadmin.store.write import ahead, guards
from memadmin.store.write.validate import Write, validate_write

NO_MODEL = (
    "The transcript was kept. No language model is set (MEMADMIN_LLM_PROVIDER), so nothing will be extracted."
)
_NO_SUCH_CONVERSATION = (
    "There is no such conversation. It may have been erased, or be older than transcripts are kept."
)


@ahead.outside_lock
def submit(
    actor: Actor,
    owner: str | None,
    messages: Sequence[Any],
    *,
    run: str | None = None,
    task: str = "",
    metadata: dict[str, Any] | None = None,
    observed_at: datetime | None = None,
    expires_at: datetime | None = None,
    audience: Sequence[str] | None = None,
    internal: bool = False,
) -> dict[str, Any]:
    """Store the messages that are new, and queue them to be read. From `metadata` on, it is for each fact."""
    actor.require_scope(Scope.WRITE)
    owner_id = owner_id_for(actor, owner)
    limits.check_text("run", run or "", limits.NAME_CHARS)
    limits.check_text("task", task, limits.NAME_CHARS)
    sent = [Message.of(owner_id, replace(event, at=observed_at)) for event in parse_messages(messages)]
    policy = current_policy()
    known = resent.sent_digests(owner_id, actor.agent_id, run)
    transcripts.clean_events([message.event for message in sent if message.digest not in known], policy)
    shared = Write(
        text="-",
        source=Source(OWN_SOURCE),
        metadata=metadata or {},
        observed_at=observed_at,
        expires_at=expires_at,
    )
    with suppress(Problem):
        ahead.together(validate_write, actor, policy, actor.now(), shared)
    with owner_transaction(actor, owner_id, Action.TRANSCRIPT_APPEND, create=True) as change:
        checked = validate_write(actor, change.policy, change.now, shared)
        guards.refuse_if_paused(change)
        erasures = fingerprints.look_up(guards.owner_fingerprints(change, run or ""))
        guards.refuse_if_erased(change, erasures, run or "", observed_at or change.now)
        if erasures:
            sent = _without_erased(sent)
        opened, new = resent.take_new(change, run, task, sent, dated=observed_at is not None)
        cleaned = transcripts.clean_events([message.event for message in new], change.policy)
        readers = change.audience_for(audience)
        rows = transcripts.store_events(change, opened, cleaned, readers, internal)
        conversation = Conversation(
            owner=change.owner,
            run=opened,
            key_id=actor.id,
            audience=readers,
            internal=internal,
            metadata=checked.write.metadata,
            expires_at=expires_at,
            messages=len(sent),
            new_messages=len(new),
            received_at=change.now,
            due_at=change.now,
        )
        _queue(change, conversation, rows)
    notices = transcripts.redaction_notices(
        [*checked.redacted, *(kind for each in cleaned for kind in each.found)]
    )
    if conversation.batches and any(
        row.role in (TOOL, DOCUMENT) and len(row.text) > extraction.OUTSIDE_CHARS for row in rows
    ):
        notices.append(f"Only the first {extraction.OUTSIDE_CHARS:,} characters of a tool's output are read.")
    return _present(actor, conversation, notices)


def _without_erased(sent: list[Message]) -> list[Message]:
    """A conversation with no name that outlives its owner's erasure still begins with what was erased."""
    erased = fingerprints.look_up({message.digest for message in sent})
    turns = [message for message in sent if not message.is_system]
    if not turns or turns[0].digest not in erased:
        return sent
    # Its system message may hold what was recalled.
    later = [turn for turn in turns if turn.digest not in erased]
    if not later:
        raise Erased(
            "This owner was erased after these messages were first sent. Only new ones can be stored."
        )
    return later


def _queue(change: Change, conversation: Conversation, rows: list[TranscriptEvent]) -> None:
    if not settings.READER_LLM:
        conversation.finish(ConversationStatus.KEPT, change.now, NO_MODEL)
    elif batches := extraction.plan_batches([(row.position, row.role, row.text) for row in rows]):
        conversation.batches = [{"pieces": pieces, "tries": 0} for pieces in batches]
    else:
        conversation.finish(ConversationStatus.DONE, change.now, "There was nothing new to read.")
    conversation.save(force_insert=True)


def get(actor: Actor, conversation_id: str, owner: str | None = None) -> dict[str, Any]:
    actor.require_scope(Scope.WRITE)
    rows = Conversation.objects.filter(filed_for(actor)).select_related("owner", "run")
    if owner is not None or actor.bound_owner is not None:
        rows = rows.filter(owner=owner_known_as(owner_id_for(actor, owner)))
    conversation = rows.filter(pk=parse_id(conversation_id, _NO_SUCH_CONVERSATION)).first()
    if conversation is None or not (
        conversation.run.agent_id == actor.agent_id or _may_read(actor, conversation)
    ):
        raise NotFound(_NO_SUCH_CONVERSATION)
    if conversation.status == ConversationStatus.WAITING:
        if not settings.READER_LLM:
            conversation.detail = "It waits until a language model is set again (MEMADMIN_LLM_PROVIDER)."
        elif held_up := Conversation.objects.holding_up(actor.now()).first():
            conversation.detail = held_up.detail
    return _present(actor, conversation, [])


def _may_read(actor: Actor, conversation: Conversation) -> bool:
    """As its transcript."""
    hidden = set[UUID]().union(*runs_hidden_from(actor, conversation.owner))
    return audiences.may_read(actor, conversation) and conversation.run_id not in hidden


def _present(actor: Actor, conversation: Conversation, notices: list[str]) -> dict[str, Any]:
    owner, now = conversation.owner, actor.now()
    may_read = (
        Scope.READ in actor.scopes
        and not owner.hidden_from_agents
        and audiences.may_read(actor, conversation)
    )
    ids = [memory_id for memory_id, _ in conversation.written] if may_read else []
    readable = list(Memory.objects.readable_by(actor, owner, now).filter(pk__in=ids)) if ids else []
    owner_id = owner.id_of(conversation.filed_under)
    memories = {shown["id"]: shown for shown in serialize_memories(actor, readable, owner_id, now)}
    return {
        "id": str(conversation.pk),
        "owner": owner_id,
        "run": conversation.run.name,
        "status": conversation.status,
        "detail": conversation.detail or None,
        "messages": conversation.messages,
        "new_messages": conversation.new_messages,
        "written": [
            {"id": memory_id, "outcome": outcome, "memory": memories.get(memory_id)}
            for memory_id, outcome in conversation.written
        ],
        "discarded": [
            {"reason": reason, "text": (may_read and text) or None} for reason, text in conversation.discarded
        ],
        "notices": [*notices, *([NO_MODEL] if conversation.status == ConversationStatus.KEPT else [])],
        "received_at": timestamp(conversation.received_at),
        "finished_at": timestamp(conversation.finished_at),
    }
