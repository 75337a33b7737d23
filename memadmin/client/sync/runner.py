"""One sync pass over a folder. The server decides about each file; this finds which to ask about."""

import os
import re
import secrets
import socket
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from memadmin.client import errors
from memadmin.client.clients import Client
from memadmin.client.shapes import Revisions, Source, SyncedFile
from memadmin.client.sync.folder import Content, Folder, SyncError, locked_folder
from memadmin.client.sync.names import page_name

STATE_FILE = ".memadmin-sync.json"
_MOST_BYTES = 64 * 1024 * 1024
ROOT = "/memories/"
_CONFLICT_COPY = re.compile(r"(.+)\.conflict-[0-9a-f]{8}")
_EDITOR_BACKUP = re.compile(r".*~|(?:.*/)?#[^/]*#")
_SENT = {"stored": "sent", "claimed": "sent for review", "retracted": "retracted"}
_FILE_REFUSALS = (errors.Invalid, errors.Conflict, errors.TooLarge, errors.Refused)


class Entry(BaseModel):
    """One file as of the last sync. The state file holds names and hashes, and no text."""

    sha256: str
    # The server's own marks: the version that the file was in step with, and the state of its path then.
    base: str
    revision: str | None
    # The file had another name, because its own was taken.
    aside: bool = False


class State(BaseModel):
    owner: str | None = None
    folder: str = Field(default_factory=lambda: secrets.token_hex(6))
    files: dict[str, Entry] = {}

    @classmethod
    def load(cls, folder: Folder) -> "State":
        try:
            content = folder.read(STATE_FILE, _MOST_BYTES)
            return cls.model_validate_json(content.data) if content else cls()
        except (ValidationError, SyncError, OSError):
            raise SyncError(
                f"{STATE_FILE} cannot be read. Delete it: the next sync compares every file."
            ) from None

    def save(self, folder: Folder) -> None:
        folder.write(STATE_FILE, self.model_dump_json(indent=1).encode())


@dataclass(frozen=True)
class Options:
    owner: str | None = None
    trust: bool = False
    dry_run: bool = False
    # Files to send although they may be stale copies.
    allow: Collection[str] = ()
    audience: list[str] | None = None
    internal: bool | None = None


@dataclass(frozen=True)
class Result:
    file: str
    outcome: str
    notices: list[str] = field(default_factory=list)


# What the server would not take, by the file's name, hash and revision at the time.
Stuck = dict[tuple[str, str, str | None], Result]


def sync_once(client: Client, path: Path, options: Options, stuck: Stuck | None = None) -> Iterator[Result]:
    """Passes that share `stuck` do not send such a file again until it or its page has changed."""
    options = replace(options, allow={_name_within(path, given) for given in options.allow})
    with locked_folder(path, create=not options.dry_run) as folder:
        yield from _Pass(client, folder, options, {} if stuck is None else stuck).run()


def _name_within(folder: Path, given: str) -> str:
    """A file is named from the folder or, as a shell completes it, from the working directory."""
    full = folder / given if os.path.lexists(folder / given) else given
    name = os.path.relpath(os.path.realpath(full), os.path.realpath(folder))
    return page_name(given if name.startswith("..") else name)


class _Pass:
    def __init__(self, client: Client, folder: Folder, options: Options, stuck: Stuck) -> None:
        self.client, self.folder, self.options, self.stuck = client, folder, options, stuck
        self.state = State.load(folder)
        self.owner = self.state.owner if options.owner is None else options.owner
        listing = folder.listing()
        self.skipped = {page_name(name): why for name, why in listing.skipped.items()}
        # From the name on the server to the name on disk.
        self.on_disk: dict[str, str] = {}
        self.conflict_copies: dict[str, list[str]] = {}
        for name in listing.files:
            if copy := _CONFLICT_COPY.fullmatch(name):
                self.conflict_copies.setdefault(page_name(copy[1]), []).append(name)
            elif self.on_disk.setdefault(page_name(name), name) != name:
                self.skipped[page_name(name)] = (
                    "Two files have this name, in different Unicode forms or with and without `.case-`."
                )

    def run(self) -> Iterator[Result]:
        state = self.state
        listed = self._list_revisions()
        if state.owner not in (None, listed.owner):
            raise SyncError(f"This folder is synced with the owner {state.owner!r}, says its {STATE_FILE}.")
        # With every file gone, a wrong path or a disk that is not mounted is likelier than a wish to delete.
        emptied = bool(state.files) and not self.on_disk.keys() & state.files.keys()
        if emptied or state.owner is None:
            state.owner, state.files = listed.owner, {}
            if not self.options.dry_run:
                state.save(self.folder)  # Now, in case this pass is killed halfway.
        saved = state.model_copy(deep=True)
        revisions = {path.removeprefix(ROOT): revision for path, revision in listed.revisions.items()}
        yield from (Result(name, "skipped", [why]) for name, why in self.skipped.items())
        for name in sorted(set(self.options.allow) - self.on_disk.keys()):
            yield Result(name, "failed", ["--allow names it, but the folder has no such file."])
        # Deletions first: a new file may need the place of an old one.
        names = sorted({*self.on_disk, *state.files, *revisions}, key=lambda name: (self._order(name), name))
        unsettled = set(self.skipped)
        try:
            for name in names:
                if result := self._try(name, revisions.get(name)):
                    if result.outcome.startswith(("held", "skipped", "failed")):
                        unsettled.add(name)
                    yield result
        finally:
            if state != saved and not self.options.dry_run:
                state.save(self.folder)
        if listed.erasures and not self.options.dry_run:
            yield from self._acknowledge(listed.erasures, unsettled)

    def _acknowledge(self, erasures: list[str], unsettled: set[str]) -> Iterator[Result]:
        """A file that the server has not settled may be a copy of what was erased."""
        copies = {name for name in self.folder.listing().files if _CONFLICT_COPY.fullmatch(name)}
        if left := sorted(unsettled | copies):
            why = f"An erasure is not acknowledged while these may hold a copy: {', '.join(left)}."
            yield Result(".", "held", [why, "Check them, and delete them or move them out."])
        else:
            self.client.acknowledge_erasures(erasures, folder=self.state.folder)

    def _list_revisions(self) -> Revisions:
        try:
            return self.client.list_revisions(
                owner=self.owner, folder=self.state.folder, source=self._source()
            )
        except errors.Invalid as error:
            if self.owner is None and "'owner'" in error.detail:
                raise SyncError(
                    "Name the owner with --owner ID, or use a key that is bound to one."
                ) from error
            raise

    def _order(self, name: str) -> int:
        return 2 if name not in self.state.files else int(name in self.on_disk)

    def _try(self, name: str, revision: str | None) -> Result | None:
        if any(name == skipped or name.startswith(f"{skipped}/") for skipped in self.skipped):
            return None
        if any(part.startswith(".") for part in name.split("/")) or _CONFLICT_COPY.fullmatch(name):
            return Result(name, "skipped", ["Hidden files and conflict copies are not synced."])
        if _EDITOR_BACKUP.fullmatch(name):
            return Result(name, "skipped", ["It is an editor's backup."])
        try:
            return self._settle(name, revision)
        except UnicodeError:
            return Result(name, "skipped", ["It is not UTF-8 text."])
        except SyncError as error:
            return Result(name, "failed", [str(error)])
        except OSError as error:
            return Result(name, "failed", [f"{error.strerror}."])

    def _settle(self, name: str, revision: str | None) -> Result | None:
        name.encode()  # A file's name need not be UTF-8.
        local_name = self.on_disk.get(name) or self.folder.place_for(name)
        content, entry = self.folder.read(local_name), self.state.files.get(name)
        if content and name not in self.on_disk:
            raise SyncError("It appeared during the sync. The next one will take it.")
        if entry and not content and local_name != name and not entry.aside and self._has_twin(name):
            # The folder was copied from a disk that held both. That is no wish to delete one.
            entry = None
        edited = entry is None or content is None or _hash(content.data) != entry.sha256
        if entry and not edited and entry.revision == revision:
            return None
        attempt = (name, _hash(content.data) if content else "", revision)
        if attempt in self.stuck:
            return self.stuck[attempt]
        try:
            result = self._ask(name, local_name, content, entry, edited=edited)
        except errors.OwnerPaused:
            raise
        except _FILE_REFUSALS as error:
            result = Result(name, "failed", [str(error)])
        if result and result.outcome in ("held", "failed"):
            self.stuck[attempt] = result
        return result

    def _has_twin(self, name: str) -> bool:
        """Whether two synced names first differ in case alone."""
        for other in self.state.files:
            pairs = zip(name.split("/"), other.split("/"), strict=False)
            ours, theirs = next((pair for pair in pairs if pair[0] != pair[1]), (None, ""))
            if ours and ours.casefold() == theirs.casefold():
                return True
        return False

    def _ask(
        self, name: str, local_name: str, content: Content | None, entry: Entry | None, *, edited: bool
    ) -> Result | None:
        reply = self.client.sync_file(
            ROOT + name,
            owner=self.owner,
            folder=self.state.folder,
            source=self._source(name),
            text=_as_text(content.data) if content else None,
            base=entry.base if entry else None,
            edited=edited,
            modified_at=datetime.fromtimestamp(max(0, content.modified_at), UTC) if content else None,
            allow=name in self.options.allow,
            dry_run=self.options.dry_run,
            audience=self.options.audience,
            internal=self.options.internal,
        )
        notices = list(reply.notices)
        copy = (
            f"{local_name}.conflict-{_hash(content.data)[:8]}"
            if content and reply.cause == "conflict"
            else None
        )
        if copy:
            notices.append(f"Both sides changed the same lines. The local text is kept in {copy}.")
        if reply.action == "write" and not content and local_name != name:
            notices.append(
                f"This disk does not tell capitals apart, and the name is taken, so it is in {local_name}."
            )
        if not self.options.dry_run:
            self._obey(name, local_name, content, reply, copy)
        outcome = _outcome(reply, existed=content is not None)
        return Result(name, outcome, notices) if outcome else None

    def _obey(
        self, name: str, local_name: str, content: Content | None, reply: SyncedFile, copy: str | None
    ) -> None:
        data = content.data if content else None
        if reply.action in ("write", "remove"):
            now = self.folder.read(local_name)
            if (now and now.data) != data:
                raise SyncError("It changed during the sync. The next one will take it.")
            if copy and content:
                self.folder.write(copy, content.data)
            data = None if reply.text is None else reply.text.encode()
            if data is None:
                self.folder.remove(local_name)
            else:
                self.folder.write(local_name, data)
        if reply.cause == "erased":
            for stale in self.conflict_copies.get(name, []):
                self.folder.remove(stale)
        if reply.base:
            self.state.files[name] = Entry(
                sha256="" if data is None else _hash(data),
                base=reply.base,
                revision=reply.revision,
                aside=local_name != name,
            )
        elif reply.action != "hold":
            self.state.files.pop(name, None)

    def _source(self, name: str | None = None) -> Source:
        ref = name and f"sync:{self.state.folder}/{name}"[:500]
        return Source("system" if self.options.trust else "agent", ref=ref, sender=socket.gethostname())


def _outcome(reply: SyncedFile, *, existed: bool) -> str:
    here = {
        "write": "updated" if existed else "fetched",
        "remove": "removed" if existed else "",
        "hold": "held",
    }
    done = here.get(reply.action, "")
    if done and reply.cause not in (None, "changed"):
        done += f" ({reply.cause})"
    return ", ".join(filter(None, [_SENT.get(reply.sent or ""), done]))


def _as_text(data: bytes) -> str:
    if b"\x00" in data:
        raise UnicodeError
    return data.decode()


def _hash(data: bytes) -> str:
    return sha256(data).hexdigest()
