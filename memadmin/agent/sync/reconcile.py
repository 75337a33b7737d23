"""Reconciles one local file with its page: what to store here, and what the folder does with its copy."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from uuid import UUID

from django.db.models import Q

from memadmin.core import hashes, paths
from memadmin.core.enums import Outcome, Scope, Status
from memadmin.core.errors import Invalid
from memadmin.core.redaction import restore_secrets
from memadmin.core.sources import Source
from memadmin.core.text.merge import merge
from memadmin.models import Memory, Transition
from memadmin.models.base import visible_to
from memadmin.pages import drafts
from memadmin.pages.queries import pages_of, without_erased_links
from memadmin.pages.run_files import File, RunFiles, RunWrites
from memadmin.recall.disputed_links import DisputedLinks
from memadmin.store import fingerprints, lifecycle
from memadmin.store.change import Change
from memadmin.store.fingerprints import Reason
from memadmin.store.runs import find_run
from memadmin.store.write import ahead
from memadmin.store.write.pipeline import Written

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_TICK = timedelta(microseconds=1)
_BASE = re.compile(r"([0-9a-f]{32})\.([0-9a-f]{32})\.([0-9]{1,8})\.([0-9]{1,17})")
ERASED, REJECTED, WITHDRAWN = "erased", "rejected", "withdrawn"
_REJECTIONS_COMPARED = 50
_ALLOW = "It was not sent. Check it, then send it with --allow."
_READ_ONLY = "This key lacks the 'write' scope, so the change was not sent."


@dataclass(frozen=True, slots=True)
class BaseRevision:
    """The version that a file was last in step with. It is still of use once that row has gone."""

    memory_id: UUID
    text_print: str
    length: int
    at: datetime

    @classmethod
    def of(cls, page: Memory, owner_id: str, now: datetime) -> "BaseRevision":
        return cls(page.pk, fingerprints.of_text(owner_id, page.digest), len(page.text), now)

    @classmethod
    def parse(cls, token: str) -> "BaseRevision":
        if not (parts := _BASE.fullmatch(token)):
            raise Invalid("'base' is not one that this server gave. Pass it as it came.")
        return cls(UUID(parts[1]), parts[2], int(parts[3]), _EPOCH + int(parts[4]) * _TICK)

    def __str__(self) -> str:
        return f"{self.memory_id.hex}.{self.text_print}.{self.length}.{(self.at - _EPOCH) // _TICK}"


def revision_of(versions: Iterable[tuple[UUID, str, str]]) -> str:
    """From each version's id, status and digest. An erasure can change a row's text, so ids will not do."""
    return fingerprints.keyed(
        "revision", *sorted(f"{pk} {status} {digest}" for pk, status, digest in versions)
    )


class RemovedContent:
    """What has been decided about one path."""

    def __init__(self, change: Change, path: str) -> None:
        self._path, self._owner = path, change.owner
        self._owner_id, self._pages = (
            change.owner.called,
            pages_of(change.owner).addressed_to(change.actor),
        )
        self._hidden = pages_of(change.owner).hidden_from(change.actor)
        ids = change.owner.external_ids
        wanted = [fingerprints.of_path(each, path) for each in ids], [*map(fingerprints.of_owner, ids)]
        found = fingerprints.look_up([*wanted[0], *wanted[1]])
        self._path_erased, self._owner_erased = (fingerprints.latest(map(found.get, each)) for each in wanted)

    def row(self, base: BaseRevision | None) -> Memory | None:
        return self._pages.filter(pk=base.memory_id, path=self._path).first() if base else None

    def row_with_text(self, text: str) -> Memory | None:
        return self._pages.filter(digest=hashes.digest(text, path=self._path)).order_by("-id").first()

    def verdict_on_text(self, text: str) -> str | None:
        digest = hashes.digest(text, path=self._path)
        verdicts = (_verdict(fingerprints.of_text(each, digest)) for each in self._owner.external_ids)
        return next(filter(None, verdicts), None)

    def verdict_on_base(self, base: BaseRevision, row: Memory | None) -> str | None:
        """Whether the version that the file descends from has since been erased or rejected."""
        erased_since = any(mark and mark.at >= base.at for mark in (self._path_erased, self._owner_erased))
        if row is None and self._hidden.filter(pk=base.memory_id).exists():
            return WITHDRAWN
        if row is None:
            return ERASED if erased_since else _verdict(base.text_print)
        was_active = row.confirmed_at is not None
        if row.status == Status.REJECTED or (row.status == Status.RETRACTED and not was_active):
            return REJECTED
        # The file is a copy from before the latest draft or version, which is the one that was decided.
        later = Q(chain=row.chain, confirmed_at__isnull=False)
        if row.status == Status.SUPERSEDED and not was_active:
            if erased_since:
                return ERASED
            later |= Q(path=self._path, run=row.run_id)
        rejected = self._pages.filter(later, status=Status.REJECTED, status_at__gte=base.at)
        return REJECTED if rejected.exists() else None

    def was_cut(self, base: BaseRevision, row: Memory) -> bool:
        """An erasure elsewhere took something out of this version."""
        return fingerprints.of_text(self._owner_id, row.digest) != base.text_print

    def doubt_about_new_file(self, modified_at: datetime | None) -> str | None:
        if self._path_erased:
            return "A page at this path was erased, and this may be a copy of it."
        if self._owner_erased and (modified_at is None or modified_at < self._owner_erased.at):
            return "This file is older than the owner's erasure."
        return None

    def doubt_about_change(self, base: BaseRevision | None, text: str, accepted: str) -> str | None:
        if base and self._path_erased and self._path_erased.at >= base.at:
            return "Text at this path has been erased since the file was last synced, and may be in it."
        return (
            "It repeats lines that a person rejected."
            if self._repeats_rejected_lines(text, accepted)
            else None
        )

    def _repeats_rejected_lines(self, text: str, accepted: str) -> bool:
        """Whether a text has every line that some rejected version would have added."""
        rejected = self._pages.filter(path=self._path, status=Status.REJECTED).order_by("-id")
        lines, known = _lines(text), _lines(accepted)
        for version, replaced in rejected.values_list("text", "replaces__text")[:_REJECTIONS_COMPARED]:
            added = _lines(version) - _lines(replaced or "") - known
            if added and added <= lines:
                return True
        return False

    def without_erased_links(self, text: str) -> str:
        """An erasure takes a page's lines out of MEMORY.md, so a local copy loses them too."""
        return without_erased_links(self._owner, text) if self._path == paths.INDEX_PATH else text


def _verdict(text_print: str) -> str | None:
    mark = fingerprints.look_up([text_print]).get(text_print)
    return None if mark is None else REJECTED if mark.reason == Reason.REJECTED else ERASED


def _lines(text: str) -> set[str]:
    return {line.strip() for line in text.split("\n")} - {""}


@dataclass(frozen=True, slots=True, kw_only=True)
class LocalFile:
    path: str
    # None if there is no such file.
    text: str | None = None
    base: BaseRevision | None = None
    edited: bool = True
    modified_at: datetime | None = None
    allow: bool = False
    # As in a write.
    audience: Sequence[str] | None = None
    internal: bool | None = None


@dataclass(slots=True)
class ReconcileResult:
    action: str
    # The version that the file is now in step with.
    page: Memory | None = None
    text: str | None = None
    cause: str | None = None
    sent: str | None = None
    notices: list[str] = field(default_factory=list)


class Reconciler:
    def __init__(self, change: Change, run: str, source: Source, file: LocalFile, *, trusted: bool) -> None:
        self.change, self.run, self.source, self.file, self.trusted = change, run, source, file, trusted
        self.written: list[Written] = []
        self.past = RemovedContent(change, file.path)
        self.base = self.past.row(file.base)
        own_run = find_run(change.owner.pk, change.actor.agent_id, run)
        # The folder's own draft comes first.
        self.versions = change.adopt(
            RunFiles(change.actor, change.owner, own_run, change.now).versions(file.path)
        )
        self.current = self.versions[0] if self.versions else None
        self.local = self.past.without_erased_links(file.text or "")
        self.erased_chars = len(file.text or "") - len(self.local)
        if paths.is_index_file(file.path) and file.text is not None and (known := self.base or self.current):
            # The folder was not given these lines, so their absence is not an edit.
            hidden = DisputedLinks(change.owner.pk, change.actor, since=file.base.at if file.base else None)
            self.local = hidden.restore(known.text, self.local)
        self.redaction = ahead.redact(self.local, change.policy.redact)
        # The local text as this server would hold it. Every comparison and merge uses this.
        self.sent = self.redaction.text if file.edited or self.base is None else self.base.text

    def settle(self) -> ReconcileResult:
        if cause := self._overruled():
            return self._bring_down(self.current, cause)
        if self.file.text is None:
            return self._deleted()
        if self.base is None:
            return self._without_base()
        if (
            self.base.confirmed_at is None
            and self.base.status != Status.SUPERSEDED
            and self.base not in self.versions
        ):
            # Its draft ran out undecided, or is another run's: the change has yet to arrive.
            replaced = self.change.filter(visible_to(self.change.actor), pk=self.base.replaces_id)
            return self._merge(replaced[0].text if replaced else "")
        if self.sent == self.base.text and self.current is None:
            return self._bring_down(None, WITHDRAWN)
        return self._merge(self.base.text)

    def _overruled(self) -> str | None:
        """Erasure and rejection beat any local edit."""
        file, base = self.file, self.base
        if file.base and (verdict := self.past.verdict_on_base(file.base, base)):
            # A page that the agent may no longer read leaves the folder, unless that would lose an edit.
            return None if verdict == WITHDRAWN and file.edited else verdict
        if file.base and base and self.past.was_cut(file.base, base):
            lost_only_links = file.base.length - len(base.text) == self.erased_chars
            if not file.edited or not lost_only_links:
                self.sent = self.redaction.text
                return ERASED
        if file.text is None or file.allow or any(self.sent == version.text for version in self.versions):
            return None
        with_its_links = ahead.redact(file.text, self.change.policy.redact).text
        return self.past.verdict_on_text(self.sent) or self.past.verdict_on_text(with_its_links)

    def _deleted(self) -> ReconcileResult:
        page = self.current
        if page is None or self.base is None or self.base.pk != page.pk:
            return self._bring_down(page, "changed")
        if Scope.WRITE not in self.change.actor.scopes:
            return ReconcileResult("hold", notices=[_READ_ONLY])
        going = [version for version in self.versions if version.is_draft or self.trusted]
        staying = next((version for version in self.versions if version not in going), None)
        if going:
            self._writes().delete([File(row.pk, row.path, 0, row.is_draft) for row in going])
        if staying is None:
            return ReconcileResult("remove", sent="retracted")
        notice = "The page is still active: deleting one needs --trust, or a person in the dashboard."
        return ReconcileResult("hold", staying, notices=[notice])

    def _without_base(self) -> ReconcileResult:
        """A new file, or a copy that has lost its record of where it came from."""
        known = self.past.row_with_text(self.sent)
        if self.current and (self.sent == self.current.text or (known and known.confirmed_at)):
            return self._bring_down(self.current, "changed")
        doubt = self.past.doubt_about_new_file(self.file.modified_at)
        if self.current is None and self.file.base:
            doubt = "The server no longer has the page that this file came from."
        elif known and known.confirmed_at and not self._was_retracted_by_this_key(known):
            doubt = "This is an earlier version of a page that has been moved or withdrawn."
        if doubt and not self.file.allow:
            return ReconcileResult("hold", notices=[f"{doubt} {_ALLOW}"])
        return self._merge("")

    def _was_retracted_by_this_key(self, page: Memory) -> bool:
        steps = Transition.objects.filter(owner=self.change.owner, memory__chain=page.chain)
        return steps.filter(to_status=Status.RETRACTED, actor_id=self.change.actor.id).exists()

    def _merge(self, ancestor: str) -> ReconcileResult:
        theirs = self._server_text()
        merged = ahead.call(merge, ancestor, ancestor if theirs is None else theirs, self.sent)
        if merged.conflicts:
            return self._bring_down(self.current, "conflict")
        if self.current and merged.text == self.current.text:
            return self._bring_down(self.current, "changed")
        if Scope.WRITE not in self.change.actor.scopes:
            return ReconcileResult("hold", notices=[_READ_ONLY])
        doubt = self.past.doubt_about_change(self.file.base, merged.text, theirs or "")
        if doubt and not self.file.allow:
            return ReconcileResult("hold", notices=[f"{doubt} {_ALLOW}"])
        return self._store(merged.text, rebased=self.current is not None and theirs != self.current.text)

    def _server_text(self) -> str | None:
        """With a draft waiting, what its approval would give. A clash there is left to the reviewer."""
        if len(self.versions) == 2 and not (merged := drafts.preview_draft(*self.versions)).conflicts:
            return merged.text
        return self.current.text if self.current else None

    def _store(self, text: str, *, rebased: bool) -> ReconcileResult:
        writes, over = self._writes(), self.current
        writes.files.refuse_unless_usable(self.file.path)
        if rebased:
            # Or the new draft would inherit the old one's base, and the page's changes be merged twice.
            lifecycle.supersede(self.change, self.versions[0])
            over = self.versions[1]
        settled = self._bring_down(writes.save(self.file.path, text, over), "merged", text)
        self.written = writes.written
        settled.sent = "retracted" if (outcome := self.written[0].outcome) == Outcome.REPEATED else outcome
        if self.redaction.found:
            settled.notices.append(f"Redacted on the server, not here: {', '.join(self.redaction.found)}.")
        return settled

    def _bring_down(self, page: Memory | None, cause: str, text: str | None = None) -> ReconcileResult:
        if page is None:
            return ReconcileResult("remove", cause=cause)
        restored = ahead.call(restore_secrets, self.local, self.sent, page.text if text is None else text)
        text = restored.text
        if paths.is_index_file(page.path):
            text = DisputedLinks(page.owner_id, self.change.actor).hide(text)
        if text == self.file.text:
            return ReconcileResult("keep", page)
        if cause in ("changed", "merged") and not restored.is_whole:
            cause = "conflict"  # The local copy is the only one with the secret.
        elif cause in ("changed", "merged") and self.erased_chars:
            cause = ERASED
        return ReconcileResult("write", page, text, cause)

    def _writes(self) -> RunWrites:
        return RunWrites(self.change, self.run, self.source, self.file.audience, self.file.internal)
