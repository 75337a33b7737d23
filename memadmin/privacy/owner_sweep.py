"""Deletes every row that the inventory says is about an owner, and keeps them from coming back."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any
from uuid import UUID

from memadmin.models.agents import Run
from memadmin.models.memories import Memory
from memadmin.models.owners import Owner
from memadmin.privacy import inventory, shared_rules
from memadmin.store import fingerprints
from memadmin.store.fingerprints import Reason
from memadmin.store.kept_replies import forget_replies
from memadmin.store.removal import delete_owners_rows

_SWEPT = (*reversed(inventory.ABOUT_AN_OWNER), inventory.OWNER)


def count_rows(owner: Owner) -> dict[str, int]:
    return {table.category: count for table in _SWEPT if (count := table.rows_of(owner).count())}


def target_of(owner: Owner, stop_remembering: bool) -> dict[str, Any]:
    """What the ledger keeps of an owner: the fingerprints of their id, runs, texts and paths."""
    name = owner.external_id
    runs = Run.objects.filter(owner=owner).values_list("name", flat=True)
    prints = {fingerprints.of_run(name, run) for run in runs}
    for digest, path in Memory.objects.filter(owner=owner).values_list("digest", "path"):
        prints.add(fingerprints.of_text(name, digest))
        if path:
            prints.add(fingerprints.of_path(name, path))
    return {
        "owner_print": fingerprints.of_owner(name),
        "fingerprints": sorted(prints),
        "stop_remembering": stop_remembering,
    }


def keep_out(target: Mapping[str, Any], at: datetime) -> None:
    own = target["owner_print"]
    earlier = fingerprints.look_up([own]).get(own)
    stopped = target["stop_remembering"] or (earlier is not None and earlier.reason == Reason.STOPPED)
    fingerprints.remember([own], Reason.STOPPED if stopped else Reason.ERASED, at)
    fingerprints.remember(target["fingerprints"], Reason.ERASED, at)


def sweep(owner: Owner, erasure_id: UUID) -> dict[str, int]:
    """The caller holds the owner's lock. One statement for each table, children first."""
    shared_rules.put_before_an_admin(shared_rules.lines_from(owner), erasure_id)
    forget_replies(owner.external_id)
    return {table.category: delete_owners_rows(table.model, owner) for table in _SWEPT}
