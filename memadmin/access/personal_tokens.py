"""Personal tokens: with one, a program calls the review API as that member of staff, in their current role."""

import secrets
from dataclasses import replace
from datetime import timedelta
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from memadmin.access.actors import staff_actor
from memadmin.access.api_keys import KEY_PREFIX, SHOWN_CHARS, TOKEN_PREFIX, bearer_secret, secret_digest
from memadmin.access.rate_limits import check_key_rate_limit
from memadmin.access.sign_in import has_second_factor, second_factor_required
from memadmin.audit.actions import Action
from memadmin.audit.log import record
from memadmin.core import limits
from memadmin.core.actors import Actor
from memadmin.core.enums import ActorKind, Role
from memadmin.core.errors import Conflict, Forbidden, Invalid, NotFound, Unauthorized
from memadmin.models import PersonalToken, Staff

# Every token ends, since a sign-in provider that removes somebody does not tell us.
DEFAULT_DAYS, MOST_DAYS = 90, 366
MOST_TOKENS = 20
_HOW = "Make one on your account page."


def working_tokens(actor: Actor) -> QuerySet[PersonalToken]:
    """An admin or an auditor sees everyone's, and a reviewer their own."""
    actor.require_staff()
    tokens = PersonalToken.objects.filter(revoked_at=None, expires_at__gt=actor.now()).order_by("pk")
    return tokens if actor.can_audit else tokens.filter(staff=actor.staff_id)


@transaction.atomic
def add_token(actor: Actor, staff_id: int, name: str, days: int = DEFAULT_DAYS) -> tuple[PersonalToken, str]:
    """The secret is returned only here."""
    if actor.kind is not ActorKind.SYSTEM and actor.staff_id != staff_id:
        raise Forbidden("A token acts as its holder, so only they can make it.")
    limits.check_text("name", name, limits.NAME_CHARS, required=True)
    if not 1 <= days <= MOST_DAYS:
        raise Invalid(f"A token lasts from 1 to {MOST_DAYS} days.")
    # Locked, so that a deactivation at the same moment cannot miss this token.
    staff = Staff.objects.select_for_update(no_key=True).filter(pk=staff_id, is_active=True).first()
    if staff is None:
        raise Conflict("This member of staff is deactivated. Reactivate them first.")
    _require_queue_access(staff)
    _require_second_factor(staff.pk)
    if working_tokens(actor).filter(staff=staff).count() >= MOST_TOKENS:
        raise Conflict(f"One person can have {MOST_TOKENS} tokens. Revoke one first.")
    secret = TOKEN_PREFIX + secrets.token_hex(24)
    token = PersonalToken.objects.create(
        staff=staff,
        name=name.strip(),
        digest=secret_digest(secret),
        prefix=secret[:SHOWN_CHARS],
        created_at=actor.now(),
        expires_at=actor.now() + timedelta(days=days),
    )
    record(actor, Action.TOKEN_ADD, target=staff, token=token.prefix, days=days)
    return token, secret


@transaction.atomic
def revoke_token(actor: Actor, token_id: UUID) -> PersonalToken:
    """One's own or, for an admin, anyone's."""
    actor.require_staff()
    token = PersonalToken.objects.select_for_update().filter(pk=token_id).first()
    if token is None:
        raise NotFound("There is no such token.")
    if token.staff_id != actor.staff_id and not actor.is_admin:
        raise Forbidden("Only an admin can revoke a colleague's token.")
    if token.revoked_at is None:
        token.revoked_at = actor.now()
        token.save(update_fields=["revoked_at"])
        record(actor, Action.TOKEN_REVOKE, target=token.staff, token=token.prefix)
    return token


def actor_for_token(authorization: str) -> Actor:
    secret = bearer_secret(authorization)
    if not secret:
        raise Unauthorized(f"Send a personal token in the header 'Authorization: Bearer TOKEN'. {_HOW}")
    if secret.startswith(KEY_PREFIX):
        raise Forbidden(f"An agent's key cannot review. This call needs a personal token. {_HOW}")
    held = PersonalToken.objects.filter(revoked_at=None, staff__is_active=True).select_related("staff")
    token = held.filter(digest=secret_digest(secret)).first()
    if token is None:
        raise Unauthorized(f"This token is unknown or was revoked. {_HOW}")
    if token.expires_at <= timezone.now():
        raise Unauthorized(f"This token expired on {token.expires_at:%Y-%m-%d}. {_HOW}")
    check_key_rate_limit(token)
    _require_queue_access(token.staff)
    _require_second_factor(token.staff_id)
    return replace(staff_actor(token.staff), token=token.prefix)


def _require_queue_access(staff: Staff) -> None:
    if staff.role == Role.PRIVACY:
        raise Forbidden("A token opens the review queue, which is closed to a privacy officer.")


def _require_second_factor(staff_id: int) -> None:
    if second_factor_required() and not has_second_factor(staff_id):
        raise Forbidden(
            "An admin requires a second factor. A token works only once its holder has set one up."
        )
