"""Inserts memories that already have a history: from an export, or from another store."""

from collections.abc import Mapping, Sequence
from uuid import UUID

from memadmin.core import limits
from memadmin.core.enums import Status
from memadmin.core.errors import Conflict, Erased, Invalid, NotFound
from memadmin.core.paths import clean_path
from memadmin.models import Memory, sql
from memadmin.store import fingerprints
from memadmin.store.change import Change
from memadmin.store.derived import passages
from memadmin.store.derived.fields import derive_from_text
from memadmin.store.fingerprints import Reason


def refuse_erased_owner(external_id: str) -> None:
    if fingerprints.look_up([fingerprints.of_owner(external_id)]):
        raise Erased("This owner was erased here, so their export cannot be restored.")


def restore_memories(change: Change, memories: Sequence[Memory]) -> None:
    """Insert rows with the ids and statuses that they have, and all that follows from their text."""
    for memory in memories:
        if memory.is_page and clean_path(memory.path) != memory.path:
            raise Invalid("A page's path is not in its usual form.")
        limits.check_text("text", memory.text, limits.PAGE_BYTES)
        derive_from_text(memory)
    if Memory.objects.filter(chain__in={row.chain for row in memories}).exclude(owner=change.owner).exists():
        raise Conflict("Another owner already has memories with these ids.")
    sql.insert(memories)
    passages.add_passages(memories, change.policy.languages)
    for memory in memories:
        if memory.status == Status.REJECTED:
            digests = fingerprints.of_memory(
                change.owner.id_of(memory.filed_under), memory.digest, memory.fact_text
            )
            fingerprints.save_fingerprints(digests, Reason.REJECTED, memory.status_at)
    change.recount()


def link_versions(change: Change, versions: Mapping[str, tuple[UUID, str]]) -> None:
    """Join replaced rows to the chain of what replaced them, so that erasing one erases all.

    `versions` gives, for each id in the other store, our row and the id of its replacement there.
    """
    for name, (memory_id, next_name) in versions.items():
        if next_name not in versions:
            continue
        try:
            old, successor = change.get(memory_id), change.get(versions[next_name][0])
            newest = change.get(versions[_last(name, versions)][0])
        except NotFound:  # Erased since its batch was written.
            continue
        if old.status == Status.SUPERSEDED and old.chain != newest.chain:
            change.step(old, chain=newest.chain)
            change.amend(successor, supersedes_id=successor.supersedes_id or old.pk)


def _last(name: str, versions: Mapping[str, tuple[UUID, str]]) -> str:
    seen = {name}
    while (following := versions[name][1]) in versions and following not in seen:
        seen.add(name := following)
    return name
