"""Staff bring an index back within its budget. Each fix names the memory that was on screen."""

from uuid import UUID

from memadmin.access.lookups import get_memory
from memadmin.audit.actions import Action
from memadmin.core import paths
from memadmin.core.actors import Actor
from memadmin.core.enums import Kind, Status
from memadmin.core.errors import Conflict, Invalid, NotFound
from memadmin.core.markdown import index_edits
from memadmin.core.policy import STAFF_SOURCE
from memadmin.core.sources import Source
from memadmin.models import Memory
from memadmin.pages.edit import ExpectedVersion, Saved, write_new_page, write_version
from memadmin.store.change import Change, owner_transaction
from memadmin.store.write.pipeline import Write, write


def get_fact(actor: Actor, memory_id: UUID) -> Memory:
    fact = get_memory(actor, memory_id)
    if fact.is_page or fact.kind != Kind.SEMANTIC:
        raise NotFound("That memory is not a fact in the index.")
    return fact


def get_index_file(actor: Actor, memory_id: UUID) -> Memory:
    page = get_memory(actor, memory_id)
    if page.path != paths.INDEX_PATH:
        raise NotFound("That memory is not a version of MEMORY.md.")
    return page


def shorten_fact(actor: Actor, seen: Memory, text: str) -> Saved:
    actor.require_reviewer()
    with owner_transaction(actor, seen.owner, Action.INDEX_SHORTEN) as change:
        fact = _get_active(change, seen)
        request = Write(text=text, source=Source(STAFF_SOURCE), supersedes=fact.pk, evidence=fact.evidence)
        return Saved.of(change, write(change, request))


def shorten_line(actor: Actor, seen: ExpectedVersion, number: int, wording: str) -> Saved:
    actor.require_reviewer()
    with owner_transaction(actor, seen.page.owner, Action.INDEX_SHORTEN) as change:
        page = _get_locked_index_file(change, seen)
        text = index_edits.replace_line(page.text, number, wording)
        return Saved.of(change, write_version(change, page, text))


def move_to_top(actor: Actor, seen: ExpectedVersion, number: int) -> Saved:
    actor.require_reviewer()
    with owner_transaction(actor, seen.page.owner, Action.INDEX_MOVE) as change:
        page = _get_locked_index_file(change, seen)
        return Saved.of(change, write_version(change, page, index_edits.move_to_top(page.text, number)))


def move_section(actor: Actor, seen: ExpectedVersion, number: int, path: str, summary: str) -> Saved:
    """One operation, so that one Undo takes back both the new page and the link to it."""
    actor.require_reviewer()
    path = paths.clean_path(path)
    with owner_transaction(actor, seen.page.owner, Action.INDEX_SPLIT) as change:
        page = _get_locked_index_file(change, seen)
        section = index_edits.section_at(page.text, number)
        index_text, page_text = index_edits.move_section(page.text, section, path, summary)
        write_new_page(change, path, page_text)
        return Saved.of(change, write_version(change, page, index_text))


def _get_active(change: Change, seen: Memory) -> Memory:
    memory = change.get(seen.pk)
    if memory.status != Status.ACTIVE or memory.kind != Kind.SEMANTIC:
        raise Conflict("The index has changed since you looked, so nothing was saved. Open it again.")
    return memory


def _get_locked_index_file(change: Change, seen: ExpectedVersion) -> Memory:
    if seen.page.path != paths.INDEX_PATH:
        raise Invalid("Only a line of MEMORY.md can be changed in this way.")
    return _get_active(change, seen.locked(change))
