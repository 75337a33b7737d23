"""What has come of a new key's first calls, so that nobody waits for a memory that will not arrive."""

from dataclasses import dataclass

from memadmin.core.actors import Actor
from memadmin.models import ApiKey, AuditEvent, Conversation, Memory, Repeat, Transition

_RECENT_EVENTS = 50


@dataclass(frozen=True)
class Arrival:
    memory: Memory | None = None
    # The write said again what was already stored.
    is_repeat: bool = False
    conversation: Conversation | None = None
    # The code of a refusal that was counted against its source. Others leave no trace.
    refused: str = ""


def get_arrival(actor: Actor, key: ApiKey) -> Arrival:
    """A memory if there is one, and otherwise the latest refusal or conversation."""
    actor.require_admin()
    events = list(AuditEvent.objects.filter(actor_id=str(key.pk)).order_by("-at", "-id")[:_RECENT_EVENTS])
    memories = Memory.objects.visible_to(actor).select_related("owner").order_by("id")
    writes = Transition.objects.filter(operation__in=[event.operation for event in events], from_status="")
    if memory := memories.filter(pk__in=writes.values("memory")).first():
        return Arrival(memory)
    owners = {event.owner_id for event in events}
    repeats = Repeat.objects.filter(owner__in=owners, agent=key.agent_id, at__gte=key.created_at)
    if memory := memories.filter(pk__in=repeats.values("memory")).first():
        return Arrival(memory, is_repeat=True)
    sent = Conversation.objects.filter(owner__in=owners, key_id=key.pk)
    conversation = sent.select_related("owner").order_by("-received_at").first()
    refusal = next((event for event in events if "refused" in event.detail), None)
    if refusal and not (conversation and conversation.received_at > refusal.at):
        return Arrival(refused=refusal.detail["refused"])
    return Arrival(conversation=conversation)
