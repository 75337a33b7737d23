"""The index as it would be after a change that has not been made."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from uuid import UUID

from memadmin.core import budget
from memadmin.core.actors import Actor
from memadmin.core.enums import Kind, Status
from memadmin.core.paths import INDEX_PATH
from memadmin.core.text.merge import merge
from memadmin.models import Memory, Owner
from memadmin.pages import drafts
from memadmin.pages.queries import active_pages
from memadmin.recall.disputed_links import DisputedLinks
from memadmin.recall.index import IndexLine

_MAX_DRAFTS = 20


def with_index_file(lines: Sequence[IndexLine], text: str, page_id: UUID) -> list[IndexLine]:
    file_lines = [IndexLine(line, page_id, "index_file") for line in budget.index_file_lines(text)]
    return [*_in_section(lines, "pinned"), *file_lines, *_in_section(lines, "fact")]


def with_fact(lines: Sequence[IndexLine], fact: Memory, text: str) -> list[IndexLine]:
    """The index with one fact reworded, in the same position."""
    wording = budget.fact_line(fact.subject, text, outdated=fact.outdated_by_id is not None)
    return [replace(line, text=wording) if line.memory_id == fact.pk else line for line in lines]


def with_pending(
    lines: Sequence[IndexLine], owner: Owner, now: datetime, reader: Actor
) -> tuple[int, list[IndexLine]]:
    """How many claims and drafts wait, and the index if all were approved. Of rivals, the newest wins."""
    semantic = Memory.objects.addressed_to(reader).filter(owner=owner, kind=Kind.SEMANTIC)
    claims = list(
        semantic.with_status(Status.CLAIMED, now).filter(restricted=False).defer("text", "evidence")
    )
    if not claims:
        return 0, list(lines)
    claims.sort(key=lambda claim: claim.pk)
    index_file = (
        active_pages(owner, now).addressed_to(reader).filter(path=INDEX_PATH, restricted=False).first()
    )
    active = semantic.filter(status=Status.ACTIVE).values_list("pk", "slot", "chain")
    # For each subject, path, chain and row, the newest memory that has it.
    latest: dict[object, UUID] = {key: row[0] for row in active for key in row if key}
    listed = {line.memory_id: line for line in lines if line.section != "index_file"}
    approved: dict[UUID, IndexLine] = {}
    for claim in claims:
        keys = [key for key in (claim.slot, claim.chain, claim.replaces_id) if key]
        rivals = {latest[key] for key in keys if key in latest}
        replaced = [line for pk in rivals if (line := listed.pop(pk, None) or approved.pop(pk, None))]
        latest.update(dict.fromkeys(keys, claim.pk))
        if not claim.is_page:
            is_pinned = any(line.section == "pinned" for line in replaced)
            if is_pinned or not claim.recall_only:
                approved[claim.pk] = IndexLine(claim.index_line, claim.pk, "pinned" if is_pinned else "fact")
        elif index_file is None:
            listed[claim.pk] = IndexLine(claim.index_line, claim.pk, "page")
    file_lines = _in_section(lines, "index_file")
    projected = _in_order([*reversed(approved.values()), *file_lines, *listed.values()])
    if index_drafts := [claim.pk for claim in claims if claim.path == INDEX_PATH][-_MAX_DRAFTS:]:
        text = DisputedLinks(owner.pk, reader).hide(_after_drafts(index_file, index_drafts))
        projected = with_index_file(projected, text, index_drafts[-1])
    return len(claims), projected


def _after_drafts(index_file: Memory | None, draft_ids: list[UUID]) -> str:
    before = text = index_file.text if index_file else ""
    for draft in Memory.objects.filter(pk__in=draft_ids).order_by("pk"):
        alone = drafts.preview_draft(draft, index_file)
        together = merge(before, text, alone.text)
        text = draft.text if alone.conflicts or together.conflicts else together.text
    return text


def _in_section(lines: Sequence[IndexLine], section: str) -> list[IndexLine]:
    return [line for line in lines if line.section == section]


def _in_order(lines: Sequence[IndexLine]) -> list[IndexLine]:
    return [
        line for section in ("pinned", "index_file", "page", "fact") for line in _in_section(lines, section)
    ]
