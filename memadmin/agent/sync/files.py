"""The two operations that a synced folder calls."""

from collections import defaultdict
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

from django.db import transaction
from django.db.models import Q

from memadmin.access.lookups import find_owner, owner_id_for
from memadmin.access.policy import current_policy
from memadmin.agent.sync.reconcile import BaseRevision, LocalFile, Reconciler, revision_of
from memadmin.audit.actions import Action
from memadmin.core import limits, paths
from memadmin.core.actors import Actor
from memadmin.core.enums import Scope
from memadmin.core.errors import Forbidden, OwnerPaused
from memadmin.core.sources import Source, classify_source
from memadmin.database.lines import write_transaction
from memadmin.models import Owner
from memadmin.models.base import hidden_from
from memadmin.pages.budget_report import SYNC_RUN_PREFIX
from memadmin.pages.notices import HELD, notices_after
from memadmin.pages.queries import active_pages, drafts_of, pages_of
from memadmin.store import fingerprints
from memadmin.store.change import owner_transaction
from memadmin.store.recall_log import record_recall
from memadmin.store.runs import find_run
from memadmin.store.write import ahead
from memadmin.store.write.guards import refuse_if_paused


def list_revisions(actor: Actor, owner: str | None, folder: str, source: Source) -> dict[str, Any]:
    actor.require_scope(Scope.READ)
    owner_id, trusted = owner_id_for(actor, owner), _is_trusted(actor, source)
    found = find_owner(owner_id)
    if found and found.hidden_from_agents:
        # Not an empty list, on which the folder would act.
        raise OwnerPaused("Remembering is paused for this owner, so nothing is synced.")
    revisions = _revisions(actor, found, _run_name(owner_id, folder, trusted)) if found else {}
    return {"owner": owner_id, "revisions": revisions}


@ahead.outside_lock
def sync_file(
    actor: Actor, owner: str | None, folder: str, source: Source, file: LocalFile, *, dry_run: bool = False
) -> dict[str, Any]:
    actor.require_scope(Scope.READ)
    owner_id, trusted = owner_id_for(actor, owner), _is_trusted(actor, source)
    limits.check_text("text", file.text or "", limits.PAGE_BYTES)
    file = replace(file, path=paths.clean_path(file.path))
    with write_transaction(owner_id) if dry_run else nullcontext():
        reply = _settle(actor, owner_id, folder, source, file, trusted)
        if dry_run:
            transaction.set_rollback(True)
    return reply


def _settle(
    actor: Actor, owner_id: str, folder: str, source: Source, file: LocalFile, trusted: bool
) -> dict[str, Any]:
    with owner_transaction(actor, owner_id, Action.PAGE_SYNC, create=True) as change:
        refuse_if_paused(change)
        change.turned_away = True  # Unless something is stored, an erased owner's id must not return.
        load_before, run = change.owner.load, _run_name(owner_id, folder, trusted)
        settlement = Reconciler(change, run, source, file, trusted=trusted)
        settled = settlement.settle()
        change.flush()
        if settled.page and settled.action == "write":
            record_recall(actor, change.owner, "view", [settled.page.pk], run=run)
        revision = _revisions(actor, change.owner, run, file.path).get(file.path)
    notices = notices_after(change, settlement.written, load_before, synced=True)
    return {
        "action": settled.action,
        "sent": settled.sent,
        "cause": settled.cause,
        "text": settled.text,
        "base": str(BaseRevision.of(settled.page, owner_id, change.now)) if settled.page else None,
        "revision": revision,
        "notices": [*settled.notices, *(notice for notice in notices if notice != HELD)],
    }


def _is_trusted(actor: Actor, source: Source) -> bool:
    provenance = classify_source(source, actor, current_policy(), str)
    if provenance.named_type:
        raise Forbidden("A trusted sync needs a key with the 'vouch' scope. Use one, or leave --trust out.")
    return provenance.trusted


def _run_name(owner_id: str, folder: str, trusted: bool) -> str:
    """A run that has drafted can only draft, and one from before an erasure cannot write: each gets its own."""
    erasures = fingerprints.look_up([fingerprints.of_owner(owner_id)]).values()
    since = [f"{erasure.at:%Y%m%d%H%M%S%f}" for erasure in erasures]
    return SYNC_RUN_PREFIX + "-".join([folder, *(["trusted"] if trusted else []), *since])


def _revisions(actor: Actor, owner: Owner, run_name: str, path: str | None = None) -> dict[str, str]:
    now = actor.now()
    rows = active_pages(owner, now)
    if run := find_run(owner.pk, actor.agent_id, run_name):
        rows |= drafts_of(owner, now).filter(run=run)
    rows = rows.addressed_to(actor).filter(restricted=False, **({"path": path} if path else {}))
    versions = defaultdict(list)
    for at, pk, status, digest in rows.values_list("path", "pk", "status", "digest"):
        versions[at].append((pk, status, digest))
    if paths.INDEX_PATH in versions:
        # A dispute or an audience changes which of its lines the folder may hold.
        withheld = pages_of(owner).filter(Q(restricted=True) | hidden_from(actor))
        versions[paths.INDEX_PATH] += withheld.values_list("pk", "status", "digest")
    return {at: revision_of(found) for at, found in versions.items()}
