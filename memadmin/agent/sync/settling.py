"""Settles one file against its page: what is stored here, and what the folder does with its copy."""

from dataclasses import dataclass, field
from datetime import datetime

from memadmin.agent.sync.marks import Base
from memadmin.agent.sync.staleness import ERASED, Past
from memadmin.core.merging import merge
from memadmin.core.redaction import redact
from memadmin.core.sources import Source
from memadmin.core.unredacting import restore_secrets
from memadmin.core.vocabulary import Outcome, Scope, Status
from memadmin.models.history import Transition
from memadmin.models.memories import Memory
from memadmin.pages import drafts
from memadmin.pages.run_files import File, RunFiles
from memadmin.pages.run_writes import RunWrites
from memadmin.store import lifecycle
from memadmin.store.change import Change
from memadmin.store.runs import find_run
from memadmin.store.writing import Written

_ALLOW = "It was not sent. Check it, then send it with --allow."
_READ_ONLY = "This key lacks the 'write' scope, so the change was not sent."


@dataclass(frozen=True, slots=True, kw_only=True)
class LocalFile:
    path: str
    # None if there is no such file.
    text: str | None = None
    base: Base | None = None
    edited: bool = True
    modified_at: datetime | None = None
    allow: bool = False


@dataclass(slots=True)
class Settled:
    action: str
    # The version that the file is now in step with.
    page: Memory | None = None
    text: str | None = None
    cause: str | None = None
    sent: str | None = None
    notices: list[str] = field(default_factory=list)


class Settlement:
    def __init__(self, change: Change, run: str, source: Source, file: LocalFile, *, trusted: bool) -> None:
        self.change, self.run, self.source, self.file, self.trusted = change, run, source, file, trusted
        self.written: list[Written] = []
        self.past = Past(change, file.path)
        self.base = self.past.row(file.base)
        own_run = find_run(change.owner.pk, change.actor.agent_id, run)
        # The folder's own draft comes first.
        self.versions = change.adopt(RunFiles(change.owner, own_run, change.now).versions(file.path))
        self.current = self.versions[0] if self.versions else None
        self.local = self.past.without_erased_links(file.text or "")
        self.redaction = redact(self.local, change.policy.redact)
        # The local text as this server would hold it. Every comparison and merge uses this.
        self.sent = self.redaction.text if file.edited or self.base is None else self.base.text

    def settle(self) -> Settled:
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
            replaced = self.change.select("id = %s", [self.base.replaces_id]) if self.base.replaces_id else []
            return self._merge(replaced[0].text if replaced else "")
        if self.sent == self.base.text and self.current is None:
            return self._bring_down(None, "withdrawn")
        return self._merge(self.base.text)

    def _overruled(self) -> str | None:
        """Erasure and rejection beat any local edit."""
        file, base = self.file, self.base
        if file.base and (verdict := self.past.verdict_on_base(file.base, base)):
            return verdict
        if file.base and base and self.past.was_cut(file.base, base):
            lost_only_links = file.base.length - len(base.text) == len(file.text or "") - len(self.local)
            if not file.edited or not lost_only_links:
                self.sent = self.redaction.text
                return ERASED
        if file.text is None or file.allow or any(self.sent == version.text for version in self.versions):
            return None
        with_its_links = redact(file.text, self.change.policy.redact).text
        return self.past.verdict_on_text(self.sent) or self.past.verdict_on_text(with_its_links)

    def _deleted(self) -> Settled:
        page = self.current
        if page is None or self.base is None or self.base.pk != page.pk:
            return self._bring_down(page, "changed")
        if Scope.WRITE not in self.change.actor.scopes:
            return Settled("hold", notices=[_READ_ONLY])
        going = [version for version in self.versions if version.is_draft or self.trusted]
        staying = next((version for version in self.versions if version not in going), None)
        if going:
            self._writes().delete([File(row.pk, row.path, 0, row.is_draft) for row in going])
        if staying is None:
            return Settled("remove", sent="retracted")
        notice = "The page is still active: deleting one needs --trust, or a person in the dashboard."
        return Settled("hold", staying, notices=[notice])

    def _without_base(self) -> Settled:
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
            return Settled("hold", notices=[f"{doubt} {_ALLOW}"])
        return self._merge("")

    def _was_retracted_by_this_key(self, page: Memory) -> bool:
        steps = Transition.objects.filter(owner=self.change.owner, memory__chain=page.chain)
        return steps.filter(to_status=Status.RETRACTED, actor_id=self.change.actor.id).exists()

    def _merge(self, ancestor: str) -> Settled:
        theirs = self._server_text()
        merged = merge(ancestor, ancestor if theirs is None else theirs, self.sent)
        if merged.conflicts:
            return self._bring_down(self.current, "conflict")
        if self.current and merged.text == self.current.text:
            return self._bring_down(self.current, "changed")
        if Scope.WRITE not in self.change.actor.scopes:
            return Settled("hold", notices=[_READ_ONLY])
        doubt = self.past.doubt_about_change(self.file.base, merged.text, theirs or "")
        if doubt and not self.file.allow:
            return Settled("hold", notices=[f"{doubt} {_ALLOW}"])
        return self._store(merged.text, rebased=self.current is not None and theirs != self.current.text)

    def _server_text(self) -> str | None:
        """With a draft waiting, what its approval would give. A clash there is left to the reviewer."""
        if len(self.versions) == 2 and not (merged := drafts.preview(*self.versions)).conflicts:
            return merged.text
        return self.current.text if self.current else None

    def _store(self, text: str, *, rebased: bool) -> Settled:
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

    def _bring_down(self, page: Memory | None, cause: str, text: str | None = None) -> Settled:
        if page is None:
            return Settled("remove", cause=cause)
        restored = restore_secrets(self.local, self.sent, page.text if text is None else text)
        if restored.text == self.file.text:
            return Settled("keep", page)
        if cause in ("changed", "merged") and not restored.is_whole:
            cause = "conflict"  # The local copy is the only one with the secret.
        elif cause in ("changed", "merged") and self.local != (self.file.text or ""):
            cause = ERASED
        return Settled("write", page, restored.text, cause)

    def _writes(self) -> RunWrites:
        return RunWrites(self.change, self.run, self.source)
