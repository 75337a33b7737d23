"""API keys: made once, stored as a hash, checked on every request."""

import hashlib
import secrets
from collections.abc import Iterable
from uuid import UUID

from django.db import transaction

from memadmin.access.owners import lock_or_create_owner, owner_id_for
from memadmin.audit.log import record
from memadmin.core import limits
from memadmin.core.actors import Actor
from memadmin.core.errors import Invalid, NotFound, Unauthorized
from memadmin.core.vocabulary import Scope
from memadmin.models import sql
from memadmin.models.agents import Agent, ApiKey

KEY_PREFIX = "mak_"
_SHOWN_CHARS = 10


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def ensure_agent(actor: Actor, name: str) -> Agent:
    actor.require_admin()
    limits.check_text("agent", name, limits.NAME_CHARS, required=True)
    with transaction.atomic():
        agent, created = Agent.objects.get_or_create(name=name.strip(), defaults={"created_at": actor.now()})
        if created:
            record(actor, "agent.add", target=agent)
    return agent


@transaction.atomic
def add_key(
    actor: Actor, agent_name: str, scopes: Iterable[str], owner: str | None = None
) -> tuple[ApiKey, str]:
    """Make a key, and the agent if it is new. The secret is returned here and never again."""
    actor.require_admin()
    wanted = set(scopes)
    unknown = sorted(wanted - set(Scope))
    if unknown or not wanted:
        cause = f"'{unknown[0]}' is not a scope" if unknown else "A key needs at least one scope"
        raise Invalid(f"{cause}. Choose from {', '.join(Scope)}.")
    bound = None if owner is None else lock_or_create_owner(owner_id_for(actor, owner), actor.now())
    secret = KEY_PREFIX + secrets.token_hex(24)
    key = ApiKey.objects.create(
        agent=ensure_agent(actor, agent_name),
        owner=bound,
        digest=_digest(secret),
        prefix=secret[:_SHOWN_CHARS],
        scopes=[scope.value for scope in Scope if scope in wanted],
        created_at=actor.now(),
    )
    record(actor, "key.add", owner=bound, target=key, scopes=key.scopes)
    return key, secret


@transaction.atomic
def revoke_key(actor: Actor, key_id: UUID) -> ApiKey:
    actor.require_admin()
    key = ApiKey.objects.select_for_update().filter(pk=key_id).first()
    if key is None:
        raise NotFound("There is no such key.")
    if key.revoked_at is None:
        key.revoked_at = actor.now()
        key.save(update_fields=["revoked_at"])
        record(actor, "key.revoke", target=key)
    return key


def authenticate(secret: str) -> ApiKey:
    key = sql.first(ApiKey, "WHERE digest = %s AND revoked_at IS NULL", [_digest(secret)])
    if key is None:
        raise Unauthorized("This key is unknown or was revoked. Make one with 'memadmin key add'.")
    return key
