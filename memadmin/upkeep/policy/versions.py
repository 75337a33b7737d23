"""Reading the policy's versions, and saving the next."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from django.db import IntegrityError, transaction

from memadmin.audit.actions import Action
from memadmin.audit.log import record
from memadmin.core.actors import Actor
from memadmin.core.errors import Conflict, Invalid, NotFound
from memadmin.core.policy import Policy
from memadmin.models import PolicyVersion
from memadmin.upkeep.policy.apply_policy import apply_policy_to_owners, current_policy_number
from memadmin.upkeep.policy.selfcheck import selfcheck

# So that a small installation is up to date before the page loads. The scheduler does the rest.
_ALIGNED_AT_ONCE = 100
_POLICY_CHANGED = "Somebody has changed the policy since you opened it. Look at it again before you save."


@dataclass(frozen=True, slots=True)
class Version:
    number: int
    policy: Policy
    # None for version 0, the defaults.
    row: PolicyVersion | None = None


def version(actor: Actor, number: int | None = None) -> Version:
    """By default, the one in force."""
    actor.require_staff()
    number = current_policy_number() if number is None else number
    row = PolicyVersion.objects.select_related("created_by").filter(number=number).first()
    if row is None and number:
        raise NotFound("The policy has no such version.")
    return Version(number, Policy.from_json(row.values) if row else Policy(), row)


def history(actor: Actor, count: int) -> list[tuple[Version, dict[str, tuple[Any, Any]]]]:
    """The latest versions, newest first, each with what it changed."""
    actor.require_staff()
    rows = PolicyVersion.objects.select_related("created_by").order_by("-number")[: count + 1]
    found = [*(Version(row.number, Policy.from_json(row.values), row) for row in rows), Version(0, Policy())]
    return [(new, old.policy.changes_to(new.policy)) for new, old in pairwise(found)][:count]


def save(actor: Actor, policy: Policy, *, based_on: int, despite_failures: bool = False) -> int:
    """`based_on` is the version that the admin saw. Returns the new version's number."""
    actor.require_admin()
    policy.validate()
    current = version(actor)
    if current.number != based_on:
        raise Conflict(_POLICY_CHANGED)
    if not current.policy.changes_to(policy):
        raise Invalid("This is the policy already in force, so nothing was saved.")
    failed = [result.name for result in selfcheck(actor, policy) if not result.passed]
    if failed and not despite_failures:
        raise Invalid(
            "A self-check fails under this policy. To save it all the same, say that you accept that."
        )
    number = add_version(actor, policy, current, failed)
    apply_policy_to_owners(actor, _ALIGNED_AT_ONCE)
    return number


def add_version(actor: Actor, policy: Policy, current: Version, failed_checks: Sequence[str] = ()) -> int:
    """Without the checks of `save`. Raises Conflict if `current` is no longer in force."""
    actor.require_admin()
    changed = list(current.policy.changes_to(policy))
    try:
        with transaction.atomic():
            row = PolicyVersion.objects.create(
                number=current.number + 1,
                values=policy.to_json(),
                created_at=actor.now(),
                created_by_id=actor.staff_id,
            )
            record(actor, Action.POLICY_CHANGE, target=row, changed=changed, failed_checks=failed_checks)
    except IntegrityError:
        raise Conflict(_POLICY_CHANGED) from None
    return row.number
