"""Writing a whole page, for a program that keeps its own copy."""

from collections.abc import Sequence
from hashlib import sha256
from typing import Any

from memadmin.access.lookups import owner_id_for
from memadmin.access.policy import current_policy
from memadmin.agent.serializers import serialize_memory, serialize_references
from memadmin.audit.actions import Action
from memadmin.core import limits, paths
from memadmin.core.actors import Actor
from memadmin.core.enums import Scope
from memadmin.core.errors import Conflict
from memadmin.core.sources import Source
from memadmin.models import Memory
from memadmin.pages.notices import notices_after
from memadmin.pages.run_files import RunWrites
from memadmin.recall.disputed_links import text_for
from memadmin.store.change import owner_transaction
from memadmin.store.write import ahead
from memadmin.store.write.pipeline import Write
from memadmin.store.write.prepare import prepare_writes


@ahead.outside_lock
def put_page(
    actor: Actor,
    *,
    owner: str | None,
    path: str,
    text: str,
    source: Source,
    run: str,
    if_sha256: str | None = None,
    audience: Sequence[str] | None = None,
    internal: bool | None = None,
) -> dict[str, Any]:
    """`if_sha256` is the hash of the text that this replaces. Empty means that there must be no page."""
    actor.require_scope(Scope.WRITE)
    owner_id, path = owner_id_for(actor, owner), paths.clean_path(path)
    limits.check_text("run", run, limits.NAME_CHARS, required=True)
    prepare_writes(actor, current_policy(), [Write(text=text, path=path, source=source)])
    with owner_transaction(actor, owner_id, Action.PAGE_PUT, create=True) as change:
        load_before = change.owner.load
        writes = RunWrites(change, run, source, audience, internal)
        writes.files.refuse_unless_usable(path)
        versions = writes.files.versions(path)
        if if_sha256 is not None:
            _check_precondition(actor, versions, if_sha256.lower())
        page = writes.save(path, text, versions[0] if versions else None)
    return {
        "outcome": writes.written[0].outcome,
        "memory": serialize_memory(actor, page, change.now),
        "proposal": None,
        "replaced": serialize_references(actor, writes.written[0].replaced),
        "conflicts": serialize_references(actor, writes.written[0].conflicts),
        "notices": notices_after(change, writes.written, load_before),
    }


def _check_precondition(actor: Actor, versions: list[Memory], expected: str) -> None:
    """The run's own draft will do, and so will the active page, which is all that a listing gives."""
    hashes = [sha256(text_for(actor, version).encode()).hexdigest() for version in versions]
    if all(version.is_draft for version in versions):
        hashes.append("")
    if expected not in hashes:
        state = "has changed" if versions else "does not exist"
        raise Conflict(f"The page {state}, so 'if_sha256' does not match. Read it again, merge, and retry.")
