"""API keys: created once, stored as a hash, and checked on every request."""

import hashlib
import re
import secrets
from collections.abc import Iterable, Sequence
from typing import Any
from uuid import UUID

from django.db import transaction

from memadmin.access.actors import key_actor
from memadmin.access.lookups import (
    keep_owner_for_request,
    lock_or_create_owner,
    owner_by_own_id,
    owner_id_for,
)
from memadmin.access.policy import LATEST_POLICY, current_policy, keep_for_request
from memadmin.access.rate_limits import check_key_rate_limit
from memadmin.audit.actions import Action
from memadmin.audit.log import record
from memadmin.core import limits
from memadmin.core.actors import Actor
from memadmin.core.audiences import clean_audience
from memadmin.core.enums import Mode, Scope, SourceClass
from memadmin.core.errors import Forbidden, Invalid, NotFound, Unauthorized
from memadmin.core.policy import SOURCE_TYPE, VOUCHED_SOURCE, Policy
from memadmin.models import Agent, ApiKey, sql

KEY_PREFIX, TOKEN_PREFIX = "mak_", "mat_"
SHOWN_CHARS = 10
# What the settings shown with a new key have in place of an owner.
SAMPLE_OWNER = "OWNER_ID"
# What our samples have in place of a key, or a variable that was not expanded.
_PLACEHOLDER = re.compile(rf"KEY|{KEY_PREFIX}\w*(\.\.\.|…)|[$%<].+")
_AGENT_NAME = "SELECT name FROM memadmin_agent WHERE id = agent_id"


def secret_digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def ensure_agent(actor: Actor, name: str) -> Agent:
    actor.require_admin()
    limits.check_text("agent", name, limits.NAME_CHARS, required=True)
    with transaction.atomic():
        agent, created = Agent.objects.get_or_create(name=name.strip(), defaults={"created_at": actor.now()})
        if created:
            record(actor, Action.AGENT_ADD, target=agent)
    return agent


def may_be_default(source_type: str, policy: Policy) -> bool:
    return source_type != VOUCHED_SOURCE and policy.source_class(source_type) is not SourceClass.TRUSTED


@transaction.atomic
def add_key(
    actor: Actor,
    agent_name: str,
    scopes: Iterable[str],
    owner: str | None = None,
    mode: Mode | None = None,
    default_source: str = "",
    audience: Sequence[str] | None = None,
) -> tuple[ApiKey, str]:
    """Create a key, and its agent if that is new. The secret is returned only here."""
    actor.require_admin()
    wanted = set(scopes)
    unknown = sorted(wanted - set(Scope))
    if unknown or not wanted:
        cause = f"'{unknown[0]}' is not a scope" if unknown else "A key needs at least one scope"
        raise Invalid(f"{cause}. Choose from {', '.join(Scope)}.")
    if default_source and not SOURCE_TYPE.fullmatch(default_source):
        raise Invalid("A source type is 1 to 32 lower-case letters or underscores, such as 'web'.")
    if default_source and not may_be_default(default_source, current_policy()):
        raise Invalid(
            f"'{default_source}' is a trusted source, so it cannot be a key's default: nobody would vouch for "
            "each write. Choose an untrusted one, such as 'agent', 'web' or 'email'."
        )
    bound = None if owner is None else lock_or_create_owner(owner_id_for(actor, owner), actor.now())
    secret = KEY_PREFIX + secrets.token_hex(24)
    key = ApiKey.objects.create(
        agent=ensure_agent(actor, agent_name),
        # On the row of the id that was named, with which it leaves in a split.
        owner_id=(bound.reached_by or bound.pk) if bound else None,
        also_reaches=[str(pk) for pk in bound.pks] if bound else [],
        digest=secret_digest(secret),
        prefix=secret[:SHOWN_CHARS],
        scopes=[scope.value for scope in Scope if scope in wanted],
        default_source=default_source,
        created_at=actor.now(),
    )
    if mode:
        set_agent_mode(actor, key.agent, mode)
    if audience is not None:
        set_agent_audience(actor, key.agent, audience)
    source: dict[str, Any] = {"source": default_source} if default_source else {}
    record(actor, Action.KEY_ADD, owner=bound, target=key, scopes=key.scopes, **source)
    return key, secret


@transaction.atomic
def set_agent_mode(actor: Actor, agent: Agent, mode: Mode) -> None:
    """It applies to all of the agent's keys, for writes that name no mode."""
    actor.require_admin()
    if agent.mode != mode:
        agent.mode = mode
        agent.save(update_fields=["mode"])
        record(actor, Action.AGENT_SET_MODE, target=agent, mode=mode)


@transaction.atomic
def set_agent_audience(actor: Actor, agent: Agent, names: Sequence[str]) -> None:
    """It applies to all of the agent's keys, for writes that name no audience. No names is every agent."""
    actor.require_admin()
    if (audience := clean_audience(names)) != agent.audience:
        agent.audience = audience
        agent.save(update_fields=["audience"])
        record(actor, Action.AGENT_SET_AUDIENCE, target=agent, agents=len(audience or ()))


@transaction.atomic
def revoke_key(actor: Actor, key_id: UUID) -> ApiKey:
    actor.require_admin()
    key = ApiKey.objects.select_for_update().filter(pk=key_id).first()
    if key is None:
        raise NotFound("There is no such key.")
    if key.revoked_at is None:
        key.revoked_at = actor.now()
        key.save(update_fields=["revoked_at"])
        record(actor, Action.KEY_REVOKE, target=key)
    return key


def authenticate(secret: str, about: str = "") -> ApiKey:
    """`about` is the id of an owner to read in the same statement, for `lookups.owner_of_request`."""
    tail = "WHERE digest = %s AND revoked_at IS NULL"
    read = sql.one(ApiKey, tail, [secret_digest(secret)], agent_name=_AGENT_NAME, policy=LATEST_POLICY)
    key, owner = sql.at_once(read, owner_by_own_id(about)) if about else (*sql.at_once(read), None)
    keep_owner_for_request(owner if key else None)
    if key is None and _PLACEHOLDER.fullmatch(secret):
        raise Unauthorized(
            "The key is a placeholder. Replace it, or set the variable that it names, "
            "with a key from 'memadmin key add'."
        )
    if key is None and secret.startswith(TOKEN_PREFIX):
        raise Forbidden("A personal token opens only /api/v1/review/. This call needs an agent's key.")
    if key is None:
        raise Unauthorized("This key is unknown or was revoked. Make one with 'memadmin key add'.")
    return key


def bearer_secret(authorization: str) -> str:
    scheme, _, secret = authorization.strip().partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else ""


def actor_for_header(authorization: str, about: str = "") -> Actor:
    if not (secret := bearer_secret(authorization)):
        raise Unauthorized(
            "Send a key in the header 'Authorization: Bearer KEY'. Make one with 'memadmin key add'."
        )
    key = authenticate(secret, about)
    check_key_rate_limit(key)
    keep_for_request(vars(key)["policy"])
    return key_actor(key)
