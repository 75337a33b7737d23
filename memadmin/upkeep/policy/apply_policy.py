"""Applies the current policy to owners one at a time, so that the work can stop and resume."""

from collections.abc import Iterable

from django.core.cache import cache
from django.db.models import QuerySet

from memadmin.audit.actions import Action
from memadmin.core.actors import Actor
from memadmin.core.errors import NotFound
from memadmin.core.policy import Policy
from memadmin.models import Owner, PolicyVersion, UpkeepState
from memadmin.store.change import owner_transaction
from memadmin.store.derived.update_expiry import GOVERNED, update_expiry_dates

# The version that every owner was last seen to follow.
_APPLIED_CACHE_KEY = "policy-settled"


def current_policy_number() -> int:
    """The defaults are version 0."""
    return PolicyVersion.objects.order_by("-number").values_list("number", flat=True).first() or 0


def owners_behind() -> QuerySet[Owner]:
    latest = PolicyVersion.objects.order_by("-number").first()
    if latest is None:
        return Owner.objects.none()
    up_to_date = UpkeepState.objects.filter(policy_number__gte=latest.number)
    return Owner.objects.filter(created_at__lte=latest.created_at).exclude(pk__in=up_to_date.values("owner"))


def count_behind() -> int:
    """Counting reads every owner, so it is done only until the job has seen that none is left."""
    return 0 if cache.get(_APPLIED_CACHE_KEY) == _latest_version() else owners_behind().count()


def _latest_version() -> object:
    """With its time, since a number can be used again after a restore."""
    return PolicyVersion.objects.order_by("-number").values_list("number", "created_at").first()


def apply_policy_to_owners(actor: Actor, at_most: int | None = None) -> int:
    """The scheduled job. Returns how many owners it updated."""
    actor.require_admin()
    latest = _latest_version()
    owners = list(owners_behind().order_by("-changed_at")[:at_most])
    for owner in owners:
        try:
            apply_policy_to_owner(actor, owner)
        except NotFound:
            continue  # Erased meanwhile.
    if (at_most is None or len(owners) < at_most) and cache.get(_APPLIED_CACHE_KEY) != latest:
        cache.set(_APPLIED_CACHE_KEY, latest, None)
    return len(owners)


def apply_policy_to_owner(actor: Actor, owner: Owner) -> Owner:
    """Returns the owner as they are afterwards."""
    if _applied_number(owner) >= current_policy_number():
        return owner
    with owner_transaction(actor, owner, Action.POLICY_ALIGN) as change:
        was = _applied_number(owner)
        versions = {
            row.number: Policy.from_json(row.values) for row in PolicyVersion.objects.filter(number__gte=was)
        }
        number = max(versions)
        change.policy = versions[number]
        # Rows may have been written under any version since the owner was last updated.
        since = [*versions.values(), *([] if was else [Policy()])]
        lifetimes = [name for name in GOVERNED if _varies(name, since)]
        if lifetimes or _varies("budget", since):
            dated = update_expiry_dates(change, lifetimes)
            change.note(change.owner, version=number, dated=dated)
        UpkeepState.objects.update_or_create(owner=change.owner, defaults={"policy_number": number})
    if change.owner.next_expiry_at and change.owner.next_expiry_at <= actor.now():
        with owner_transaction(actor, owner, Action.POLICY_ALIGN) as change:
            pass  # Taking the lock expires what is due.
    return change.owner


def _applied_number(owner: Owner) -> int:
    return UpkeepState.objects.filter(owner=owner).values_list("policy_number", flat=True).first() or 0


def _varies(setting: str, policies: Iterable[Policy]) -> bool:
    return len({getattr(policy, setting) for policy in policies}) > 1
