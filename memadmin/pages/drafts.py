"""Approving a draft, whose page may have been edited, renamed or deleted since it was made."""

from uuid import UUID

from memadmin.core import audiences
from memadmin.core.enums import Status
from memadmin.core.errors import Conflict
from memadmin.core.policy import STAFF_SOURCE
from memadmin.core.sources import Source
from memadmin.core.text.merge import Merged, has_conflict_marks, merge
from memadmin.models import Memory
from memadmin.store import lifecycle
from memadmin.store.change import Change
from memadmin.store.write import ahead
from memadmin.store.write.pipeline import Write, write


def current_page(draft: Memory) -> Memory | None:
    """The active page that a draft would replace: the one it was made from, wherever that is now."""
    active = Memory.objects.filter(owner_id=draft.owner_id, status=Status.ACTIVE)
    return active.filter(chain=draft.chain).first() or active.filter(slot=draft.slot).first()


def preview_draft(draft: Memory, current: Memory | None) -> Merged:
    """What the page would say once the draft is approved."""
    if current is None or current.pk == draft.replaces_id:
        return Merged(draft.text)
    base = Memory.objects.filter(pk=draft.replaces_id, chain=current.chain) if draft.replaces_id else None
    base_text = base.values_list("text", flat=True).first() if base is not None else None
    return ahead.call(merge, base_text or "", current.text, draft.text)


def rebase_edit(draft: Memory, current: Memory | None, text: str, base_id: UUID | None) -> Merged:
    """Carry over to a reviewer's edit what the page has gained since `base_id`, the version it was typed on."""
    if current is None or current.pk == base_id:
        return Merged(text, int(has_conflict_marks(text)))
    base = (
        Memory.objects.filter(owner=draft.owner_id, pk__in=[base_id]).values_list("text", flat=True).first()
    )
    return ahead.call(merge, base or "", current.text, text)


def approve_draft(change: Change, draft: Memory, *, edited_text: str | None = None) -> Memory:
    """Returns the active row. The caller checks who decides, and that they saw this draft and this page."""
    draft = change.get(draft.pk)
    if not draft.is_draft:
        raise Conflict(f"This draft is {draft.status} now, so it cannot be approved.")
    change.flush()
    current = current_page(draft)
    text = _text_to_store(draft, current, edited_text)
    path = current.path if current else draft.path
    if (path, text) == (draft.path, draft.text):
        return lifecycle.activate(change, draft)
    # The merged text holds both.
    audience = audiences.narrowest([draft.audience, current.audience if current else None])
    if current and not audiences.contains(current.audience, audience):
        raise Conflict(
            "No agent may read both this draft and the page, so they cannot be merged. "
            "Change who may read one of them first."
        )
    request = Write(
        text=text,
        path=path,
        source=Source(STAFF_SOURCE),
        evidence=draft.evidence,
        metadata=draft.metadata,
        expires_at=draft.fixed_expiry,
        audience=audience,
        internal=draft.internal or None,
    )
    page = write(change, request).memory
    if current is None or page.pk != current.pk:
        lifecycle.copy_provenance(change, draft, page)
    # Another run's copy of this draft is decided with it.
    for row in change.filter(digest=draft.digest, status=Status.CLAIMED):
        lifecycle.supersede(change, row)
    if draft.chain != page.chain:
        for row in change.select("chain = %s", [draft.chain]):
            change.step(row, chain=page.chain)
    change.note(page, draft=draft.pk)
    change.flush()
    return page


def _text_to_store(draft: Memory, current: Memory | None, edited_text: str | None) -> str:
    if edited_text is not None:
        if has_conflict_marks(edited_text):
            raise Conflict("The text still has conflict marks. Keep one side of each, and remove the marks.")
        return edited_text
    merged = preview_draft(draft, current)
    if merged.conflicts:
        raise Conflict(
            "The page has changed since this draft was made, in the same lines. Edit the draft to settle it.",
            conflicts=merged.conflicts,
        )
    return merged.text
