"""Writes an audit event. Call it inside the transaction that makes the change."""

import re
from uuid import UUID

from django.conf import settings
from django.db.models import Model

from memadmin.audit.actions import Action
from memadmin.core.actors import Actor
from memadmin.models import AuditEvent, Owner, WebhookDelivery, sql

# The actions that also go to the webhook. `claim.create` is recorded only where a setting asks for it.
WEBHOOK_ACTIONS = frozenset(
    {
        Action.CLAIM_APPROVE,
        Action.CLAIM_ASK,
        Action.CLAIM_CONFIRM,
        Action.CLAIM_CREATE,
        Action.CLAIM_DENY,
        Action.CLAIM_HAND_OVER,
        Action.CLAIM_NOTE,
        Action.CLAIM_REJECT,
        Action.CLAIM_UNASK,
        Action.ERASURE_COMPLETE,
        Action.ERASURE_REPLAY,
        Action.MEMORY_ERASE,
        Action.OPERATION_UNDO,
        Action.OWNER_ERASE,
        Action.REQUEST_HOLD,
        Action.REQUEST_LOG,
        Action.REQUEST_RELEASE,
        Action.REQUEST_REPEAT,
        Action.REQUEST_WITHDRAW,
        Action.RULE_APPROVE,
        Action.RULE_ERASE_LINE,
        Action.RULE_IMPORT,
        Action.RULE_KEEP_LINE,
        Action.RULE_PROPOSE,
        Action.RULE_REJECT,
        Action.RULE_ROLLBACK,
        Action.RULE_STALE,
        Action.SOURCE_REVOKE,
    }
)
_ENUMERATED = re.compile(r"[a-z0-9_.:-]{0,64}")


def record(
    actor: Actor,
    action: Action,
    *,
    owner: Owner | None = None,
    target: Model | None = None,
    operation: UUID | None = None,
    **detail: object,
) -> AuditEvent:
    if actor.token:
        detail["token"] = actor.token
    event = AuditEvent(
        at=actor.now(),
        action=action,
        actor_kind=actor.kind,
        actor_id=actor.id,
        owner_id=owner.pk if owner else None,
        target_type=str(target._meta.model_name) if target else "",
        target_id=str(target.pk) if target else "",
        operation=operation,
        detail={name: _check_detail(name, value) for name, value in detail.items()},
    )
    sql.insert([event])
    if settings.WEBHOOK_URL and action in WEBHOOK_ACTIONS:
        WebhookDelivery.objects.create(event_id=event.pk, due_at=event.at)
    return event


def _check_detail(name: str, value: object) -> object:
    """Reject free text: erasure does not reach the audit log."""
    if value is None or isinstance(value, bool | int | float):
        return value
    if isinstance(value, list | tuple):
        return [_check_detail(name, item) for item in value]
    if isinstance(value, dict):
        return {_check_detail(name, key): _check_detail(name, item) for key, item in value.items()}
    if isinstance(value, UUID | str) and _ENUMERATED.fullmatch(str(value)):
        return str(value)
    raise ValueError(f"The audit detail '{name}' must be an id, a number or an enumerated word.")
