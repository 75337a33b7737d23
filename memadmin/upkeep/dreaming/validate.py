"""Validates a model's proposed changes and turns them into findings. Nothing that it says is taken on trust."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import Any
from uuid import UUID

from django.db import transaction

from memadmin.audit.actions import Action
from memadmin.core import paths
from memadmin.core.audiences import is_open_to_all
from memadmin.core.enums import Kind
from memadmin.core.errors import Invalid, Problem
from memadmin.core.fixes import Edit, Op
from memadmin.core.hashes import text_key
from memadmin.core.markdown import frontmatter
from memadmin.core.markdown.links import link_to
from memadmin.core.redaction import redact
from memadmin.core.screening import reads_like_rule
from memadmin.models import Finding, FindingKind
from memadmin.recall.transcripts import INSIDE_ROLES
from memadmin.store.change import Change, owner_transaction
from memadmin.upkeep import fixes
from memadmin.upkeep.checks.links import listing
from memadmin.upkeep.create_findings import as_finding, key_of
from memadmin.upkeep.dreaming import schemas
from memadmin.upkeep.dreaming.prompt_context import PromptContext
from memadmin.upkeep.owner_snapshot import Fault, Row

_SHORTEST_QUOTE = 8
_REASON_CHARS = 500
# Numbers and addresses: the parts of a fact that do most harm when they are made up.
_SPECIFIC = re.compile(r"https?://[^\s)>\]]*[\w/]|[\w.+-]{1,64}@[\w.-]*\w|\d+")


class DiscardReason(StrEnum):
    MALFORMED = "malformed"
    QUOTE_NOT_FOUND = "quote_not_found"
    # Its quotes are real, but are not what this type of change needs.
    UNSUPPORTED = "unsupported"
    BAD_TARGET = "bad_target"
    RULE = "rule"
    # The write policy would refuse it as a claim.
    REFUSED = "refused"
    ALREADY_FILED = "already_filed"
    OVERTAKEN = "overtaken"
    TOO_MANY = "too_many"


class Discard(Exception):
    def __init__(self, why: DiscardReason) -> None:
        self.why = why


class EditBuilder:
    """Builds the edits of one change. `rows` collects the memories that it touches, the main one first."""

    def __init__(self, prompt: PromptContext) -> None:
        self.prompt, self.snapshot = prompt, prompt.snapshot
        self.rows: list[Row] = []
        self.redacted: set[str] = set()

    def build(self, proposed: schemas.Proposed) -> tuple[FindingKind, list[Edit]]:
        match proposed:
            case schemas.Correct():
                return FindingKind.DREAM_CORRECT, self._correct(proposed)
            case schemas.Merge():
                return FindingKind.DREAM_MERGE, self._merge(proposed)
            case schemas.AddLink():
                return FindingKind.DREAM_LINK, self._link(proposed)
            case schemas.Split():
                return FindingKind.DREAM_SPLIT, self._split(proposed)
            case schemas.Trim():
                return FindingKind.DREAM_TRIM, self._trim(proposed)

    def redact(self, text: str, label: str = "") -> str:
        result = redact(text, self.snapshot.policy.redact, label)
        self.redacted.update(result.found)
        return result.text

    def _correct(self, proposed: schemas.Correct) -> list[Edit]:
        target = self._target(proposed.memory)
        _require(target.text.count(proposed.old) == 1 and proposed.old != proposed.new)
        events = [self.prompt.events[quote.id] for quote in proposed.quotes if quote.id in self.prompt.events]
        _require(any(event.at >= target.last_observed_at for event in events), DiscardReason.UNSUPPORTED)
        text = self.redact(target.text.replace(proposed.old, proposed.new), target.subject)
        _require(bool(text.strip()))
        # Its copies are just as wrong. The one that upkeep would keep is corrected, so both fixes can be applied.
        copies = (
            self.snapshot.facts_by_text.get(text_key(target.text), []) if len(target.text.split()) > 1 else []
        )
        copies = [row for row in copies if is_open_to_all(row)]
        kept, *others = self.rows = list(copies) if target in copies else [target]
        return [Edit.rewriting(kept, text), *(Edit.of(Op.FOLD, row, optional=True) for row in others)]

    def _merge(self, proposed: schemas.Merge) -> list[Edit]:
        kept, *others = map(self._target, dict.fromkeys(proposed.memories))
        _require(bool(others) and all(row.path != paths.INDEX_PATH and not row.key for row in others))
        _require(all((row.kind, bool(row.path)) == (kept.kind, bool(kept.path)) for row in others))
        _require(any(quote.id in proposed.memories for quote in proposed.quotes), DiscardReason.UNSUPPORTED)
        text = self.redact(proposed.text, kept.subject)
        first = Edit.rewriting(kept, text) if text.strip() and text != kept.text else Edit.of(Op.KEEP, kept)
        return [first, *(Edit.of(Op.FOLD, row) for row in others)]

    def _link(self, proposed: schemas.AddLink) -> list[Edit]:
        source, to = self._target(proposed.memory), self._target(proposed.to)
        _require(bool(source.path and to.path) and source != to)
        _require(to.path not in self.snapshot.page_set.linked_from(source.text, source.path))
        return [listing(source, to), Edit.of(Op.KEEP, to)]

    def _split(self, proposed: schemas.Split) -> list[Edit]:
        source = self._target(proposed.memory)
        try:
            pages = {paths.clean_path(page.path): self.redact(page.text) for page in proposed.pages}
        except Invalid:
            raise Discard(DiscardReason.BAD_TARGET) from None
        _require(source.path not in ("", paths.INDEX_PATH) and len(pages) == len(proposed.pages))
        _require(pages.keys().isdisjoint([*self.snapshot.all_pages, paths.INDEX_PATH]))
        # The page stays, as a list of links, so that what leads to it still leads somewhere.
        links = "".join(f"- [{paths.stem(path)}]({link_to(path, source.path)})\n" for path in pages)
        created = [Edit(Op.CREATE.value, path=path, text=text) for path, text in pages.items()]
        return [Edit.rewriting(source, frontmatter.split(source.text)[0] + links), *created]

    def _trim(self, proposed: schemas.Trim) -> list[Edit]:
        index = self._target(proposed.memory)
        wordings = {line.old.strip(): " ".join(self.redact(line.new).split()) for line in proposed.lines}
        lines = index.text.split("\n")
        _require(
            index.path == paths.INDEX_PATH and wordings.keys() <= {line.strip() for line in lines} - {""}
        )
        kept = [line for line in lines if wordings.get(line.strip()) != ""]
        text = "\n".join(
            line.replace(line.strip(), wordings.get(line.strip(), line.strip())) for line in kept
        )
        _require(len(text) < len(index.text))
        return [Edit.rewriting(index, text)]

    def _target(self, name: str) -> Row:
        row = self.prompt.memories.get(name)
        if row is None or row.kind == Kind.EPISODIC:
            raise Discard(DiscardReason.BAD_TARGET)
        self.rows.append(row)
        return row


def _require(holds: bool, why: DiscardReason = DiscardReason.BAD_TARGET) -> None:
    if not holds:
        raise Discard(why)


def create_dream_findings(
    change: Change, prompt: PromptContext, changes: Sequence[Any], dream_id: UUID
) -> tuple[int, Counter[str]]:
    """Returns how many became findings, and how many were discarded for each reason."""
    if not prompt.is_current(change.now):
        return 0, +Counter({DiscardReason.OVERTAKEN.value: len(changes)})
    filed, discarded = 0, +Counter({DiscardReason.TOO_MANY.value: len(changes) - schemas.MOST_CHANGES})
    for raw in changes[: schemas.MOST_CHANGES]:
        try:
            _build_finding(change, prompt, raw, dream_id).save(force_insert=True)
            filed += 1
        except Discard as discard:
            discarded[discard.why.value] += 1
    return filed, discarded


def _build_finding(change: Change, prompt: PromptContext, raw: Any, dream_id: UUID) -> Finding:
    if (proposed := schemas.parse(raw)) is None:
        raise Discard(DiscardReason.MALFORMED)
    quotes = [_verify_quote(quote, prompt) for quote in proposed.quotes]
    if not quotes:
        raise Discard(DiscardReason.QUOTE_NOT_FOUND)
    builder = EditBuilder(prompt)
    kind, edits = builder.build(proposed)
    rows = builder.rows
    added = list(_new_lines(edits, rows))
    if any(reads_like_rule(line) for line in added):
        raise Discard(DiscardReason.RULE)
    detail = {
        "dream": str(dream_id),
        "reason": builder.redact(proposed.reason)[:_REASON_CHARS],
        "quotes": quotes,
        "warnings": list(_warnings(builder, proposed, added)),
    }
    quoted = [prompt.memories[quote.id] for quote in proposed.quotes if quote.id in prompt.memories]
    # The same change in other words is the same finding, so a dismissal holds. A new event may say more.
    events = (
        sorted({quote["event"] for quote in quotes if "event" in quote}) if proposed.type == "correct" else []
    )
    fault = Fault(kind, (*sorted(row.id for row in rows), *events[-1:]), [*rows, *quoted], detail, edits)
    finding = as_finding(change, fault, key_of(change.owner, fault))
    if Finding.objects.filter(owner=change.owner, key=finding.key).exists():
        raise Discard(DiscardReason.ALREADY_FILED)
    finding.risk = _dry_run(change, finding)
    return finding


def _verify_quote(quote: schemas.Quote, prompt: PromptContext) -> dict[str, Any]:
    """Word for word, apart from spacing, and long enough to mean something."""
    text, shown = (" ".join(each.split()) for each in (quote.text, prompt.shown.get(quote.id, "")))
    if not text or text not in shown or len(text) < min(_SHORTEST_QUOTE, len(shown)):
        raise Discard(DiscardReason.QUOTE_NOT_FOUND)
    if (event := prompt.events.get(quote.id)) is None:
        return {"text": text, "memory": str(prompt.memories[quote.id].id)}
    place = {"event": str(event.pk), "run": str(event.run_id), "position": event.position}
    return {"text": text, "role": event.role, **place}


def _new_lines(edits: Sequence[Edit], rows: Sequence[Row]) -> Iterator[str]:
    """The lines that the model wrote, as against those that it moved or left."""
    texts = {str(row.id): row.text for row in rows}
    known = {line.strip() for text in texts.values() for line in text.split("\n")}
    for edit in edits:
        if edit.op in (Op.CREATE, Op.REWRITE):
            lines = map(str.strip, edit.applied_to(texts.get(edit.memory, "")).split("\n"))
            yield from (line for line in lines if line and line not in known)


def _warnings(builder: EditBuilder, proposed: schemas.Proposed, added: list[str]) -> Iterator[str]:
    prompt = builder.prompt
    events = [prompt.events[quote.id] for quote in proposed.quotes if quote.id in prompt.events]
    sources = [
        *(quote.text for quote in proposed.quotes),
        *(f"{row.path} {row.text}" for row in builder.rows),
    ]
    if any(event.role not in INSIDE_ROLES for event in events):
        yield "outside_event"
    if set(_SPECIFIC.findall("\n".join(added))) - set(_SPECIFIC.findall("\n".join(sources))):
        yield "unquoted_detail"
    if any(row.person_backed and not row.path for row in builder.rows):
        yield "person_backed"
    if builder.redacted:
        yield "redacted"


def _dry_run(change: Change, finding: Finding) -> int:
    """Apply the fix and roll it back: this runs all of a claim's checks. Returns the claim's risk."""
    if not fixes.fix_applies(finding, fixes.targets_of([finding]), change.now):
        raise Discard(DiscardReason.OVERTAKEN)
    risk = 0
    try:
        with transaction.atomic():
            with owner_transaction(change.actor, change.owner, Action.FINDING_APPLY) as trial:
                for memory in fixes.apply_fix(trial, finding):
                    risk |= memory.risk
            transaction.set_rollback(True)
    except Problem:
        raise Discard(DiscardReason.REFUSED) from None
    return risk
