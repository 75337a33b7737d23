"""Records what a run was given."""

from collections.abc import Iterable
from uuid import UUID

from django.db import transaction

from memadmin.access.owners import lock_owner
from memadmin.core.actors import Actor
from memadmin.models import sql
from memadmin.models.history import Recall
from memadmin.models.owners import Owner
from memadmin.store import fingerprints
from memadmin.store.runs import find_run, mark_run, start_run


def record_recall(
    actor: Actor,
    owner: Owner,
    via: str,
    memory_ids: Iterable[UUID],
    *,
    run: str | None,
    task: str = "",
    playbook_version_ids: Iterable[UUID] = (),
) -> bool:
    """False if the owner was erased while they were being read: the caller must then give nothing."""
    with transaction.atomic():
        if lock_owner(owner) is None:
            return False
        now = actor.now()
        found = find_run(owner.pk, actor.agent_id, run) if run else None
        # The name of a run from before an erasure must not be stored again.
        if run and not found and not fingerprints.look_up([fingerprints.of_run(owner.external_id, run)]):
            found = start_run(actor, owner, run, task, now)
        elif found and task and not found.task:
            mark_run(found, task=task)
        row = Recall(
            owner=owner,
            agent_id=actor.agent_id,
            run=found,
            via=via,
            at=now,
            memory_ids=_joined(memory_ids),
            playbook_version_ids=_joined(playbook_version_ids),
        )
        sql.insert([row])
    return True


def _joined(ids: Iterable[UUID]) -> str:
    return " ".join(dict.fromkeys(pk.hex for pk in ids))
