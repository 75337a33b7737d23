"""Staff bring an index back within its budget. Each fix names the memory that was on screen."""

from collections.abc import Collection
from dataclasses import dataclass, field
from uuid import UUID

from memadmin.access.lookups import get_memory
from memadmin.audit.actions import Action
from memadmin.core import paths
from memadmin.core.actors import Actor
from memadmin.core.enums import Kind, Status
from memadmin.core.errors import Conflict, NotFound
from memadmin.core.markdown import index_edits
from memadmin.core.policy import STAFF_SOURCE
from memadmin.core.sources import Source
from memadmin.core.text.alignment import align
from memadmin.models import Memory, Owner
from memadmin.pages.edit import ExpectedVersion, Saved, write_new_page, write_version
from memadmin.recall.disputed_links import has_withheld_lines
from memadmin.store.change import Change, owner_transaction
from memadmin.store.plan import Plan
from memadmin.store.write import ahead
from memadmin.store.write.pipeline import edit

INDEX_CHANGED = "The index has changed since you looked, so nothing was saved. Check it, then try again."


@dataclass(frozen=True, slots=True)
class IndexEdit:
    """The texts that a fix will store. The screen shows this value, and `apply_index_edit` writes it."""

    action: Action
    text: str
    new_pages: dict[str, str] = field(default_factory=dict)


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


@ahead.outside_lock
def shorten_fact(actor: Actor, seen: Memory, text: str) -> Saved:
    actor.require_reviewer()
    with owner_transaction(actor, seen.owner, Action.INDEX_SHORTEN) as change:
        fact = _get_active(change, seen)
        return Saved.of(change, edit(change, fact, Source(STAFF_SOURCE), rewords=True, text=text))


def plan_shorten_line(page: Memory, number: int, text: str) -> IndexEdit:
    return IndexEdit(Action.INDEX_SHORTEN, index_edits.replace_line(page.text, number, text))


def plan_move_to_top(page: Memory, number: int, heading: str = "") -> IndexEdit:
    return IndexEdit(Action.INDEX_MOVE, index_edits.move_to_top(page.text, number, heading))


def plan_move_section(page: Memory, number: int, path: str, summary: str) -> IndexEdit:
    section, path = index_edits.section_at(page.text, number), paths.clean_path(path)
    index_text, page_text = index_edits.move_section(page.text, section, path, summary)
    return IndexEdit(Action.INDEX_SPLIT, index_text, {path: page_text})


@ahead.outside_lock
def apply_index_edit(actor: Actor, seen: ExpectedVersion, plan: IndexEdit) -> Saved:
    """`plan` was made from `seen`. It is one operation, so one Undo takes back a new page and its link."""
    actor.require_reviewer()
    with owner_transaction(actor, seen.page.owner, plan.action) as change:
        page = _get_active(change, seen.locked(change))
        for path, text in plan.new_pages.items():
            if has_withheld_lines(change.owner, text):
                raise Conflict(
                    "This section has a line about a disputed page, or one that not everyone may read, which "
                    "they could read on the new page. Decide the dispute, or remove that line, first."
                )
            write_new_page(change, path, text, like=page)
        return Saved.of(change, write_version(change, page, plan.text))


def line_in(current: Memory, earlier: Memory, number: int) -> int | None:
    """Where a line of an earlier version is now, unless it has changed."""
    for block in align(earlier.text.split("\n"), current.text.split("\n")):
        if block.same and number - 1 in block.old:
            return number + block.new.start - block.old.start
    return None


def set_recall_only(actor: Actor, owner: Owner, ids: Collection[UUID], wanted: bool) -> tuple[Plan, UUID]:
    """Leave facts out of the index, or put them back: all or none. Returns what changed, and the operation."""
    actor.require_reviewer()
    action = Action.INDEX_LEAVE_OUT if wanted else Action.INDEX_PUT_BACK
    with owner_transaction(actor, owner, action) as change:
        facts = change.filter(
            pk__in=ids, status=Status.ACTIVE, kind=Kind.SEMANTIC, path="", pinned=False, restricted=False
        )
        if len(facts) != len(set(ids)) or any(fact.recall_only == wanted for fact in facts):
            raise Conflict(INDEX_CHANGED)
        for fact in facts:
            change.step(fact, recall_only=wanted)
        change.note(facts=len(facts))
        return change.applied, change.operation


def _get_active(change: Change, seen: Memory) -> Memory:
    memory = change.get(seen.pk)
    if memory.status != Status.ACTIVE or memory.kind != Kind.SEMANTIC:
        raise Conflict(INDEX_CHANGED)
    return memory
