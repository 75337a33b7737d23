"""Makes the notices of an erasure, one for each system that it concerns, and keeps its receipt in step with them."""

from collections.abc import Collection, Mapping
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID, uuid5

from django.db.models import QuerySet

from memadmin.audit.actions import Action
from memadmin.audit.log import record
from memadmin.core.actors import Actor
from memadmin.core.enums import ActorKind
from memadmin.models import (
    Erasure,
    ErasureNotice,
    ErasureScope,
    Owner,
    Run,
    Stage,
    System,
    SystemKind,
    WebhookDelivery,
)
from memadmin.pages.budget_report import SYNC_RUN_PREFIX
from memadmin.privacy.erasure.plan import ErasurePlan
from memadmin.privacy.ledger.file import Entry
from memadmin.privacy.systems.ids import Ids, ids_of_memories, ids_of_owners, read_ids
from memadmin.store import fingerprints


def registered() -> QuerySet[System]:
    return System.objects.filter(removed_at=None).order_by("name")


def waiting() -> QuerySet[ErasureNotice]:
    return ErasureNotice.objects.filter(acknowledged_at=None)


def notices_of(erasure: Erasure) -> list[ErasureNotice]:
    rows = erasure.notices.select_related("system", "delivery").defer("sealed_ids")
    return list(rows.order_by("system__name", "pk"))


def receipt_still_waiting(external_id: str, now: datetime) -> Erasure | None:
    """Nothing links an id to its receipt, but its fingerprint has the same time, and a notice has the id."""
    for erased in fingerprints.look_up([fingerprints.of_owner(external_id)]).values():
        for notice in waiting().filter(erasure__closed_at=erased.at, erasure__scope=ErasureScope.OWNER):
            if (ids := read_ids(notice, now)) and external_id in ids.owners:
                return notice.erasure
    return None


def notice_id(erasure_id: UUID, system_id: UUID) -> UUID:
    return uuid5(erasure_id, system_id.hex)


def systems_to_tell(owner: Owner, plan: ErasurePlan | None = None) -> list[tuple[System, Ids]]:
    """With a plan, only some memories go, and only a system that is known to hold one of them is told."""
    if not (systems := list(registered())):
        return []
    ids = ids_of_memories(owner, plan.erased) if plan is not None else ids_of_owners([owner])
    told = []
    for system in systems:
        needed = ids.for_stores(system.stores)
        if system.kind == SystemKind.FOLDER:
            if (plan is None or _takes_page_text(plan)) and _syncs(system, owner, ids):
                told.append((system, needed))
        elif plan is None or needed.foreign:
            told.append((system, needed))
    return told


def _takes_page_text(plan: ErasurePlan) -> bool:
    cut = [match.memory for match in plan.matches if match.ticked and match.memory]
    return any(row.is_page for row in (*plan.erased, *cut))


def runs_of_folder(folder: str) -> QuerySet[Run]:
    name = SYNC_RUN_PREFIX + folder
    return Run.objects.filter(name=name) | Run.objects.filter(name__startswith=f"{name}-")


def _syncs(system: System, owner: Owner, ids: Ids) -> bool:
    """The hash outlasts old runs, and the runs follow a split."""
    if system.owner_print in map(fingerprints.of_owner, ids.owners):
        return True
    return runs_of_folder(system.folder).filter(owner=owner).exists()


def notify_systems(
    erasure_id: UUID, owner: Owner, now: datetime, plan: ErasurePlan | None = None
) -> dict[str, Any]:
    """Call before the rows are deleted. Returns what the ledger's entry needs to make the same notices again."""
    lines = []
    told = systems_to_tell(owner, plan)
    owed = _ids_still_owed(owner, now) if told and plan is None else {}
    for system, own in told:
        ids = own | owed.get(system.pk, own)
        _create(erasure_id, system, ids, now, system.days)
        # The stores are left to the system's row, since the ledger holds no text.
        lines.append({"id": str(system.pk), "kind": system.kind, "days": system.days, "ids": ids.digest})
    return {"systems": lines} if lines else {}


def _ids_still_owed(owner: Owner, now: datetime) -> dict[UUID, Ids]:
    """By system. Someone erased again is not gone from it while it has their earlier ids to delete."""
    earlier = [receipt for each in owner.external_ids if (receipt := receipt_still_waiting(each, now))]
    owed: dict[UUID, Ids] = {}
    for notice in waiting().filter(erasure__in=earlier):
        if ids := read_ids(notice, now):
            owed[notice.system_id] = ids | owed.get(notice.system_id, ids)
    return owed


def restore_notices(entry: Entry, owners: Collection[Owner], plan: ErasurePlan | None = None) -> None:
    """Call before the rows are deleted again. A backup may lack a system, or some of the ids."""
    lines: list[Mapping[str, Any]] = entry.target.get("systems", [])
    if not lines:
        return
    found = ids_of_memories(plan.owner, plan.erased) if plan is not None else ids_of_owners(owners)
    for line in lines:
        unknown = {"kind": line["kind"], "removed_at": entry.at}
        system, _created = System.objects.get_or_create(pk=UUID(line["id"]), defaults=unknown)
        ids = found.for_stores(system.stores)
        _create(UUID(entry.erasure), system, ids, entry.at, line["days"], whole=ids.digest == line["ids"])


def _create(
    erasure_id: UUID, system: System, ids: Ids, at: datetime, days: int, *, whole: bool = True
) -> None:
    is_folder = system.kind == SystemKind.FOLDER  # It knows its owner, and the sync tells it the rest.
    notice = ErasureNotice.objects.create(
        pk=notice_id(erasure_id, system.pk),
        erasure_id=erasure_id,
        system=system,
        created_at=at,
        due_at=at + timedelta(days=days),
        sealed_ids=ids.seal() if ids.owners and not is_folder else None,
        ids_incomplete=not (whole or is_folder),
    )
    if can_be_sent(notice):
        WebhookDelivery.objects.create(notice=notice, due_at=at)


def can_be_sent(notice: ErasureNotice) -> bool:
    """A system that was sent only some of the ids would acknowledge what it had not done."""
    return bool(notice.system.url) and notice.sealed_ids is not None and not notice.ids_incomplete


def send_now(notice: ErasureNotice, now: datetime) -> None:
    WebhookDelivery.objects.update_or_create(notice=notice, defaults={"due_at": now, "attempts": 0})


def mark_acknowledged(actor: Actor, notice: ErasureNotice, at: datetime, staff_id: str) -> None:
    erasure = Erasure.objects.select_for_update().get(pk=notice.erasure_id)
    notice.acknowledged_at, notice.acknowledged_by_id, notice.sealed_ids = at, staff_id, None
    notice.save(update_fields=["acknowledged_at", "acknowledged_by_id", "sealed_ids"])
    WebhookDelivery.objects.filter(notice=notice).delete()
    if erasure.stage == Stage.WAITING:
        complete_unless_waiting(actor, erasure, at)


def restore_acknowledgement(actor: Actor, entry: Entry) -> None:
    notice = waiting().filter(erasure=UUID(entry.erasure), system=UUID(entry.target["system"])).first()
    if notice:
        mark_acknowledged(actor, notice, entry.at, entry.by[1] if entry.by[0] == ActorKind.STAFF else "")


def complete_unless_waiting(actor: Actor, erasure: Erasure, at: datetime) -> None:
    """The caller has locked the receipt, and nothing of what it erased is left here."""
    if waiting().filter(erasure=erasure).exists():
        erasure.stage = Stage.WAITING
    else:
        erasure.stage, erasure.completed_at = Stage.COMPLETED, at
        record(actor, Action.ERASURE_COMPLETE, target=erasure)
    erasure.save(update_fields=["stage", "completed_at"])


def state_of(notice: ErasureNotice, now: datetime) -> str:
    return "acknowledged" if notice.acknowledged_at else "late" if notice.due_at <= now else "waiting"
