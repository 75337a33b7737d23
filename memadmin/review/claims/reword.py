"""A reviewer's edit of a claim before approving it."""

import re
from dataclasses import dataclass

from memadmin.core.enums import Status
from memadmin.core.hashes import subject_key
from memadmin.core.markdown.index_edits import keep_line_endings
from memadmin.core.policy import STAFF_SOURCE
from memadmin.core.sources import Source
from memadmin.models import Memory
from memadmin.pages import drafts
from memadmin.store import lifecycle
from memadmin.store.change import Change
from memadmin.store.supersede import live_rivals, stays_open, supersede_rivals
from memadmin.store.write.pipeline import edit

_LINE_END = re.compile(r"\r\n?|\n")


@dataclass(frozen=True, slots=True)
class Rewording:
    """The edit form as it was sent. None keeps a field, and an empty string clears it."""

    text: str | None = None
    subject: str | None = None
    evidence: str | None = None


def edited_fields(claim: Memory, typed: Rewording) -> dict[str, str]:
    """The fields that the reviewer changed. What a browser does to line ends is no edit."""
    if claim.is_page:
        if typed.text is None:
            return {}
        shown = drafts.preview_draft(claim, drafts.current_page(claim)).text if claim.is_draft else claim.text
        is_same = _LINE_END.split(shown) == _LINE_END.split(typed.text)
        return {} if is_same else {"text": keep_line_endings(shown, typed.text)}
    edits = {}
    # A one-line box drops line ends, and a text area rewrites them.
    for name, line_end in (("text", "\n"), ("subject", ""), ("evidence", "\n")):
        stored, value = getattr(claim, name), getattr(typed, name)
        if value is not None and len({_LINE_END.sub(line_end, each).strip() for each in (stored, value)}) > 1:
            edits[name] = keep_line_endings(stored, value).strip()
    return edits


def store_edited(change: Change, claim: Memory, edits: dict[str, str], replacing: Memory | None) -> Memory:
    """A new row that keeps the claim's source and dates, and has the reviewer as its writer."""
    targets = [*_named_target(change, claim, edits.get("subject", claim.subject)), *filter(None, [replacing])]
    memory = edit(change, claim, Source(STAFF_SOURCE), **edits).memory  # type: ignore[arg-type]
    # Changing what was once confirmed is a correction, whose source is the reviewer.
    if claim.confirmed_at is None:
        lifecycle.copy_provenance(change, claim, memory)
        change.amend(memory, observed_at=claim.observed_at, last_observed_at=claim.last_observed_at)
    for target in targets:
        if rivals := [row for row in live_rivals(change, memory, target) if not stays_open(row, claim)]:
            change.step(memory, **supersede_rivals(change, memory, rivals))
    return memory


def _named_target(change: Change, claim: Memory, subject: str) -> list[Memory]:
    """What the claim asked to replace, unless that is a fact on the subject which the claim is leaving."""
    if claim.status != Status.CLAIMED or claim.replaces_id is None:
        return []
    old, new = subject_key(claim.subject), subject_key(subject)
    leaves = old if old and old != new else None
    return [row for row in change.filter(pk=claim.replaces_id) if subject_key(row.subject) != leaves]
