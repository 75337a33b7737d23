"""The first steps of the write policy, which need no stored row: validate, redact, screen."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Any, Protocol
from uuid import UUID

from memadmin.core import audiences, hashes, limits, values
from memadmin.core.actors import Actor
from memadmin.core.enums import Kind, Mode, Status
from memadmin.core.errors import Invalid
from memadmin.core.paths import clean_path
from memadmin.core.policy import Policy
from memadmin.core.redaction import FieldRedactor
from memadmin.core.screening import drop_orders, gives_orders
from memadmin.core.sources import Provenance, Source, classify_source
from memadmin.store.change import Change
from memadmin.store.conflicts.detect import Judgement
from memadmin.store.write import ahead

_CLOCK_SKEW = timedelta(minutes=5)


class _Rewrite(Protocol):
    def __call__(self, text: str, label: str = "") -> str:
        """`label` is the subject or key that the text stands under, such as "password"."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Write:
    """A fact or, with a `path`, a page."""

    text: str
    source: Source
    subject: str = ""
    path: str = ""
    kind: str = Kind.SEMANTIC
    supersedes: UUID | str | None = None
    evidence: str = ""
    run: str | None = None
    task: str = ""
    observed_at: datetime | None = None
    # When a file was handed in, which may be long before this row's turn. An undated row is no newer than that.
    received_at: datetime | None = None
    expires_at: datetime | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    # The caller's own name for a fact. It takes the place of the subject in deciding what is replaced.
    key: str = ""
    # With a key: a JSON object, from which the text is made.
    value: dict[str, Any] | None = None
    # None is the agent's setting or, when it supersedes a row and names no subject, that row's mode.
    mode: Mode | None = None
    # The agents that may read it; empty is all. None is the agent's default, and no wider than what it replaces.
    audience: Sequence[str] | None = None
    # Kept from its owner. None is as what it replaces.
    internal: bool | None = None
    # From a file: what is already known changes nothing, and no date means "at some time in the past".
    imported: bool = False
    # It had already ended where it came from, so it goes straight to the history and replaces nothing.
    ended_as: Status | None = None
    # A person's edit of the row that it supersedes: never a repeat, and an empty subject clears it.
    is_edit: bool = False
    # The edit only rewords, so the row's dates and confirmation stay, and so do the claims against it.
    rewords: bool = False


@dataclass(slots=True)
class CleanWrite:
    write: Write
    provenance: Provenance
    notices: list[str]
    redacted: tuple[str, ...]
    # Outside text gave orders: in the memory itself, or in what came with it and has been dropped.
    gives_orders: bool = False
    dropped_orders: bool = False
    # As it was asked for. The row's own is `replace` if the policy gives its subject one value.
    mode: Mode = Mode.REPLACE
    # The end that the text names, if that is the row's expiry.
    named_end: datetime | None = None
    judgement: Judgement = field(default_factory=Judgement)


def validate_write(
    actor: Actor, policy: Policy, now: datetime, write: Write, sources: dict[Source, Provenance] | None = None
) -> CleanWrite:
    """`sources` keeps those that are classified, since the writes of a batch mostly share one."""
    scrubber = FieldRedactor(policy.redact, ahead.redact)
    if write.key:
        write = _with_key(write, scrubber)
    _validate(write, now)
    path = _page_path(write.path, scrubber.name) if write.path else ""
    sources = {} if sources is None else sources
    provenance = sources.get(write.source) or classify_source(write.source, actor, policy, scrubber.name)
    if not scrubber.found:
        sources[write.source] = provenance
    clean: dict[str, Any] = {
        "path": path,
        "audience": None if write.audience is None else audiences.clean_audience(write.audience) or (),
        "text": scrubber.text(write.text, write.subject),
        "subject": scrubber.text(write.subject).strip(),
        "evidence": scrubber.text(write.evidence),
        "metadata": _map_strings(write.metadata, scrubber.text),
    }
    if write.metadata or any(getattr(write, name) != value for name, value in clean.items()):
        write = replace(write, **clean)
    limits.check_text("subject", write.subject, limits.NAME_CHARS)
    cleaned = CleanWrite(write, provenance, provenance.notices, scrubber.found)
    if scrubber.found:
        cleaned.notices.append(f"Redacted before storing: {', '.join(scrubber.found)}.")
    if provenance.outside:
        _screen(cleaned)
    return cleaned


def _screen(cleaned: CleanWrite) -> None:
    write = cleaned.write
    cleaned.gives_orders = any(ahead.call(gives_orders, text) for text in (write.text, write.subject) if text)
    evidence = ahead.call(drop_orders, write.evidence) if write.evidence else ""
    metadata = _map_strings(write.metadata, lambda text, label="": ahead.call(drop_orders, text))
    if evidence != write.evidence or metadata != write.metadata:
        cleaned.write = replace(write, evidence=evidence, metadata=metadata)
        cleaned.dropped_orders = True
        cleaned.notices.append(
            "Sentences that give an agent orders were dropped from the evidence or metadata."
        )


def _with_key(write: Write, scrubber: FieldRedactor) -> Write:
    limits.check_text("key", write.key, limits.KEY_CHARS, required=True)
    if write.path or write.kind != Kind.SEMANTIC or write.mode not in (None, Mode.REPLACE):
        raise Invalid("A 'key' names one semantic fact, and replaces it. Leave 'kind' and 'mode' out.")
    if scrubber.name(write.key) != write.key:
        raise Invalid("'key' holds what looks like a credential or an account number. Choose another.")
    if write.value is None:
        return write
    _validate_metadata({values.FIELD: write.value}, "value")
    value = _map_strings(write.value, scrubber.text)
    return replace(write, text=values.as_text(value), metadata=write.metadata | {values.FIELD: value})


def _page_path(raw: str, scrub: Callable[[str], str]) -> str:
    path = clean_path(raw)
    if scrub(path) != path:
        raise Invalid("'path' holds what looks like a credential or an account number. Choose another name.")
    return path


def _validate(write: Write, now: datetime) -> None:
    if write.kind not in (Kind.SEMANTIC, Kind.EPISODIC, Kind.WORKING):
        raise Invalid("'kind' must be semantic, episodic or working. A rule is proposed, not stored.")
    if write.path:
        _validate_page(write)
    else:
        limits.check_text("text", write.text, limits.FACT_CHARS, required=True)
    limits.check_text("evidence", write.evidence, limits.EVIDENCE_CHARS)
    for name, value in (("subject", write.subject), ("run", write.run or ""), ("task", write.task)):
        limits.check_text(name, value, limits.NAME_CHARS)
    if write.kind == Kind.WORKING and not write.task.strip():
        raise Invalid("A working note needs a 'task': it is returned only with that task's context.")
    if write.kind == Kind.EPISODIC and write.supersedes:
        raise Invalid("An episode is append-only. Leave 'supersedes' out.")
    if write.observed_at and write.observed_at > now + _CLOCK_SKEW:
        raise Invalid(
            "'observed_at' is more than five minutes in the future. Check the clock and the time zone."
        )
    if write.expires_at and write.expires_at <= now and not write.imported:
        raise Invalid("'expires_at' is in the past. Give a later time, or leave it out.")
    if write.metadata:
        _validate_metadata(write.metadata)


def _validate_page(write: Write) -> None:
    if write.kind != Kind.SEMANTIC or write.subject:
        raise Invalid("A page is semantic and has no subject.")
    size = len(write.text.encode(errors="replace"))
    if size > limits.PAGE_BYTES:
        raise Invalid(f"The page has {size:,} bytes; the limit is {limits.PAGE_BYTES:,} (1 MiB). Split it.")
    limits.check_text("text", write.text, limits.PAGE_BYTES)


def _validate_metadata(metadata: dict[str, Any], name: str = "metadata") -> None:
    def checked(text: str, label: str = "") -> str:
        limits.check_text(name, text, limits.METADATA_BYTES)
        return text

    _map_strings(metadata, checked)
    try:
        size = len(json.dumps(metadata, ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode())
    except (TypeError, ValueError):
        raise Invalid(f"'{name}' holds a value that JSON cannot, such as NaN or Infinity.") from None
    if size > limits.METADATA_BYTES:
        raise Invalid(f"'{name}' has {size:,} bytes; the limit is {limits.METADATA_BYTES:,} (8 KiB).")


def _map_strings(value: Any, change: _Rewrite, depth: int = 1, label: str = "") -> Any:
    if isinstance(value, str):
        return change(value, label)
    if not isinstance(value, dict | list):
        return value
    if depth > limits.METADATA_DEPTH:
        raise Invalid(
            f"'metadata' or 'value' is nested too deeply; the limit is {limits.METADATA_DEPTH} levels."
        )
    if isinstance(value, list):
        return [_map_strings(item, change, depth + 1, label) for item in value]
    return {change(str(key)): _map_strings(item, change, depth + 1, str(key)) for key, item in value.items()}


def refuse_unlisted_subject(change: Change, write: Write) -> None:
    allowed = change.policy.allowed_subjects
    if not allowed or write.path or write.kind != Kind.SEMANTIC:
        return
    if hashes.subject_key(write.subject) not in map(hashes.subject_key, allowed):
        raise Invalid(f"The policy allows facts only on these subjects: {', '.join(allowed)}.")
