"""Staff edit a page. Each edit names the version that was on screen, so an agent's edit is never lost."""

from dataclasses import replace
from typing import NamedTuple
from uuid import UUID

from memadmin.audit.actions import Action
from memadmin.core import audiences, paths
from memadmin.core.actors import Actor
from memadmin.core.enums import Outcome, Status
from memadmin.core.errors import Conflict, Invalid
from memadmin.core.markdown.index_edits import keep_line_endings
from memadmin.core.markdown.links import Move
from memadmin.core.policy import STAFF_SOURCE
from memadmin.core.sources import Source
from memadmin.core.text.merge import has_conflict_marks, merge
from memadmin.models import Memory, Owner
from memadmin.pages.queries import LinkMap, active_pages
from memadmin.store.change import Change, owner_transaction
from memadmin.store.write import ahead
from memadmin.store.write.pipeline import Write, Written, edit, write
from memadmin.store.write.prepare import prepare_writes


class ExpectedVersion(NamedTuple):
    """The version that a form was filled from. Its length reveals an erasure, which edits a version in place."""

    page: Memory
    length: int

    def locked(self, change: Change) -> Memory:
        page = change.get(self.page.pk)
        if len(page.text) != self.length:
            raise Conflict(
                "Lines were erased from this page after you opened it, and saving could bring them back. "
                "Copy your changes, then open the page again."
            )
        return page


class Saved(NamedTuple):
    memory: Memory
    # None if nothing changed, so that there is nothing to undo.
    operation: UUID | None
    redacted: tuple[str, ...] = ()
    merged: bool = False
    # The other pages whose links were updated.
    relinked: tuple[str, ...] = ()

    @classmethod
    def of(cls, change: Change, written: Written, *, merged: bool = False) -> "Saved":
        operation = None if written.outcome is Outcome.REPEATED else change.operation
        return cls(written.memory, operation, written.redacted, merged)


class EditConflict(Conflict):
    """Carries what the form needs to try again: the page as it is now, and a text that has both sides."""

    def __init__(self, detail: str, *, current: Memory | None, text: str) -> None:
        super().__init__(detail)
        self.current, self.text = current, text


@ahead.outside_lock
def create_page(actor: Actor, owner: Owner, path: str, text: str, like: Memory | None = None) -> Saved:
    actor.require_reviewer()
    with owner_transaction(actor, owner, Action.PAGE_CREATE) as change:
        return Saved.of(change, write_new_page(change, path, keep_line_endings("", text), like))


@ahead.outside_lock
def edit_page(actor: Actor, seen: ExpectedVersion, path: str, text: str, update_links: bool = False) -> Saved:
    """Another path renames the page. What has changed since `seen` is merged in."""
    actor.require_reviewer()
    path, text = paths.clean_path(path), keep_line_endings(seen.page.text, text)
    if has_conflict_marks(text) and not has_conflict_marks(seen.page.text):
        raise Invalid("The text still has conflict marks. Keep one side of each, and remove the marks.")
    with owner_transaction(actor, seen.page.owner, Action.PAGE_EDIT) as change:
        base = _require_confirmed(seen.locked(change))
        current = _active_in_chain(change, base)
        if current is None:
            gone = "This page was deleted while you edited it. Save again to store your text as a new page."
            raise EditConflict(gone, current=None, text=text)
        merged = ahead.call(merge, base.text, current.text, text)
        if merged.conflicts:
            raise EditConflict(
                "The same lines were changed while you edited. Both versions are in the text, between marks: "
                "keep what is right, remove the marks and save again.",
                current=current,
                text=merged.text,
            )
        path, text = current.path if path == base.path else path, merged.text
        linking: list[tuple[Memory, str]] = []
        if update_links and path != current.path:
            text, linking = _relinked(change, current.path, path, text)
            staff = Source(STAFF_SOURCE)
            prepare_writes(
                actor, change.policy, [Write(text=new, path=page.path, source=staff) for page, new in linking]
            )
        written = write_version(change, current, text, path)
        for page, relinked in linking:
            write_version(change, page, relinked)
        change.note(written.memory, outcome=written.outcome)
        saved = Saved.of(change, written, merged=current.text != base.text)
        return saved._replace(relinked=tuple(page.path for page, _ in linking))


def _relinked(change: Change, old: str, new: str, text: str) -> tuple[str, list[tuple[Memory, str]]]:
    """The text of a page that is about to move, and each other page that needs a new text."""
    links = LinkMap(change.owner, change.now)
    backlinks = links.backlinks(old)
    if backlinks.is_partial:
        raise Conflict("There is too much text to find every link to this page. Save without updating links.")
    move = Move(old, new, links.targets, links.targets.after_move(old, new))
    pages = (change.get(page.pk) for page, _ in backlinks.pages)
    # A disputed page stays as it is until the dispute is decided.
    texts = ((page, move.relinked(page.text, page.path)) for page in pages if not page.restricted)
    return move.relinked(text, old), [(page, new_text) for page, new_text in texts if new_text != page.text]


@ahead.outside_lock
def restore_version(actor: Actor, version: Memory, seen_current: str) -> Saved:
    """Write an earlier text as a new version. `seen_current` is the active version's id, or empty."""
    actor.require_reviewer()
    with owner_transaction(actor, version.owner, Action.PAGE_RESTORE) as change:
        version = _require_confirmed(change.get(version.pk))
        current = _active_in_chain(change, version)
        if (str(current.pk) if current else "") != seen_current:
            raise Conflict("This page has changed since you looked. Check its history, then restore again.")
        if current is None:
            _check_path_free(change, version.path)
        elif not audiences.covers(version, current):
            raise Conflict(
                "That version has fewer readers than the page has now, so restoring it would show its text to "
                "more. Change who may read one of them first."
            )
        return Saved.of(change, write_version(change, current or version, version.text))


def write_new_page(change: Change, path: str, text: str, like: Memory | None = None) -> Written:
    """Text that comes out of another page keeps the readers of that one, `like`."""
    path = paths.clean_path(path)
    _check_path_free(change, path)
    request = Write(text=text, path=path, source=Source(STAFF_SOURCE))
    return write(
        change, replace(request, audience=like.audience, internal=like.internal) if like else request
    )


def write_version(change: Change, page: Memory, text: str, path: str = "") -> Written:
    if path and path != page.path:
        _check_path_free(change, path)
    if page.status == Status.ACTIVE:
        return edit(change, page, Source(STAFF_SOURCE), text=text, path=path or page.path)
    request = Write(text=text, path=page.path, source=Source(STAFF_SOURCE), supersedes=page.pk)
    return write(change, replace(request, evidence=page.evidence, metadata=page.metadata))


def _require_confirmed(version: Memory) -> Memory:
    if not version.is_page or version.confirmed_at is None:
        raise Invalid("Only a page that has been active can be edited or restored. Decide a draft in Claims.")
    return version


def _active_in_chain(change: Change, version: Memory) -> Memory | None:
    active = Memory.objects.filter(chain=version.chain, status=Status.ACTIVE)
    return next(iter(change.adopt(active)), None)


def _check_path_free(change: Change, path: str) -> None:
    if active_pages(change.owner, change.now).filter(path=path).exists():
        raise Conflict(f"There is already a page at {path}. Choose another path, or edit that page.")
