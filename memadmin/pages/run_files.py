"""The pages as one run reads and writes them: the active ones, with its own drafts in their place."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from django.db.models import Q

from memadmin.core import paths
from memadmin.core.actors import Actor
from memadmin.core.enums import Scope, Status
from memadmin.core.errors import Conflict, Invalid, Problem, SourceBlocked
from memadmin.core.markdown.links import Move
from memadmin.core.risk import Risk
from memadmin.core.screening import gives_orders
from memadmin.core.sources import Source, classify_source
from memadmin.models import Memory, MemoryQuerySet, Owner, Run
from memadmin.pages.queries import Bytes, LinkMap, active_pages, case_twin, drafts_of
from memadmin.recall.disputed_links import DisputedLinks, text_for
from memadmin.store import fingerprints, lifecycle
from memadmin.store.change import Change
from memadmin.store.runs import find_run
from memadmin.store.write import ahead, guards
from memadmin.store.write.pipeline import Write, Written, write, write_many

_BATCH = 200


class File(NamedTuple):
    id: UUID
    path: str
    size: int
    is_draft: bool


class RunFiles:
    def __init__(self, agent: Actor, owner: Owner | None, run: Run | None, now: datetime) -> None:
        self._agent = agent
        self._hidden = self._restricted = self._readable = Memory.objects.none()
        if owner is None or owner.hidden_from_agents:
            return
        self._hidden = active_pages(owner, now).hidden_from(agent)
        active = active_pages(owner, now).addressed_to(agent)
        self._restricted = active.filter(restricted=True)
        self._readable = active.filter(restricted=False)
        if run and run.drafting:
            # A draft repeats the page that it was made from, so it is hidden when that is.
            drafts = drafts_of(owner, now).addressed_to(agent).filter(run=run, restricted=False)
            self._readable |= drafts.exclude(chain__in=self._restricted.values("chain"))

    def versions(self, path: str) -> list[Memory]:
        """The run's draft, then the active page, of those that exist."""
        return sorted(self._readable.filter(path=path), key=lambda row: not row.is_draft)

    def page(self, path: str) -> Memory | None:
        return next(iter(self.versions(path)), None)

    def text_of(self, page: Memory) -> str:
        return text_for(self._agent, page)

    def within(self, location: str) -> list[File]:
        """Everything at or beneath a location, in path order. A draft comes after the page that it covers."""
        rows = _within(self._readable, location).values_list("pk", "path", Bytes("text"), "status")
        found = (File(pk, path, size, status == Status.CLAIMED) for pk, path, size, status in rows)
        inside = (file for file in found if _is_within(file.path, location))
        return sorted(inside, key=lambda file: (file.path, file.is_draft))

    def exists(self, location: str) -> bool:
        return location == paths.ROOT or _any_within(self._readable, location)

    def refuse_unless_usable(self, path: str) -> None:
        """Refuse a path beneath a page, or one that would overwrite a disputed page that the run cannot see."""
        for above in self._readable.filter(path__in=paths.folders_above(path)).values_list("path", flat=True):
            raise Invalid(f"{above} is a page, so nothing can lie beneath it. Choose another path.")
        near = Q(path__in=paths.folders_above(path)) | Q(path__startswith=f"{path}/")
        in_the_way = _within(self._restricted, path) | self._hidden.filter(near)
        for other, is_disputed in in_the_way.values_list("path", "restricted"):
            if _is_within(other, path) or paths.is_beneath(path, other):
                when = " while staff review it" if is_disputed else ""
                raise Conflict(f"The path {path} is not available{when}. Choose another path.")


def _within(rows: MemoryQuerySet, location: str) -> MemoryQuerySet:
    return rows.filter(Q(path=location) | Q(path__startswith=f"{location}/"))


def _any_within(rows: MemoryQuerySet, location: str) -> bool:
    found = _within(rows, location).values_list("path", flat=True)
    return any(_is_within(path, location) for path in found)


def _is_within(path: str, location: str) -> bool:
    """SQLite's LIKE ignores case, so what it finds is compared again."""
    return path == location or paths.is_beneath(path, location)


class RunWrites:
    """One run's changes to pages. The write policy decides whether each is a draft."""

    def __init__(
        self,
        change: Change,
        run: str,
        source: Source,
        audience: Sequence[str] | None = None,
        internal: bool | None = None,
    ) -> None:
        guards.check_owner_accepts_writes(change, run)
        self._change, self._run_name, self._source = change, run, source
        self._audience, self._internal = audience, internal
        self._run = find_run(change.owner.pk, change.actor.agent_id, run)
        self.files = RunFiles(change.actor, change.owner, self._run, change.now)
        self.written: list[Written] = []

    def save(self, path: str, text: str, over: Memory | None = None) -> Memory:
        """`over` is what the run saw at this path."""
        if over and paths.is_index_file(path):
            text = DisputedLinks(over.owner_id, self._change.actor).restore(over.text, text)
        page = self._record(write(self._change, self._request(path, text, over)), over)
        if over is None:
            self._warn_of_twin(path)
        return page

    def delete(self, files: Sequence[File]) -> None:
        self._check_allowed("delete", files)
        for batch in self._batches(files):
            for page in batch:
                lifecycle.retract(self._change, page)
        self._change.note(pages=len(files), run=self._run.pk if self._run else None)

    def rename(self, files: Sequence[File], old: str, new: str) -> None:
        self._check_allowed("rename", files)
        for batch in self._batches(files):
            requests = [self._move(page, new + page.path.removeprefix(old)) for page in batch]
            for page, result in zip(batch, write_many(self._change, requests), strict=True):
                if isinstance(result, Problem):
                    raise result
                moved = self._record(result, page)
                if moved.is_draft and not page.is_draft:
                    raise Conflict(f"The path {moved.path} is not available. Choose another path.")
                if page.is_draft:
                    # The same chain, so that erasing the page reaches its drafts under the old name.
                    self._change.amend(moved, chain=page.chain, replaces_id=page.replaces_id)
                    lifecycle.supersede(self._change, page)
        self._change.note(pages=len(files))
        self._warn_of_twin(new)

    def links_broken_by(self, old: str, new: str) -> list[str]:
        """The pages whose links to a page would not follow it to a new path."""
        links = LinkMap(self._change.owner, self._change.now, self._change.actor)
        if old not in links.ids:
            return []
        move = Move(old, new, links.targets, links.targets.after_move(old, new))
        pages = (page for page, _ in links.backlinks(old).pages if not page.restricted)
        return [page.path for page in pages if move.relinked(page.text, page.path) != page.text]

    def _warn_of_twin(self, path: str) -> None:
        change = self._change
        if Scope.READ not in change.actor.scopes:
            return
        change.flush()
        visible = active_pages(change.owner, change.now)
        if run := self.written[-1].memory.run_id:
            visible |= drafts_of(change.owner, change.now).filter(run=run)
        if twin := case_twin(visible.addressed_to(change.actor), path):
            self.written[-1].notices.append(
                f"{path} differs only in case from {twin}. They are separate here, but collide on most laptops' "
                "disks. Rename one, or merge them."
            )

    def _batches(self, files: Sequence[File]) -> Iterator[list[Memory]]:
        for start in range(0, len(files), _BATCH):
            ids = [file.id for file in files[start : start + _BATCH]]
            yield self._change.adopt(Memory.objects.filter(pk__in=ids).order_by("pk"))

    def _request(self, path: str, text: str, earlier: Memory | None) -> Write:
        # An edit is later than the version that it edits, even if that one's clock ran ahead.
        observed_at = max(self._change.now, earlier.last_observed_at) if earlier else None
        return Write(
            text=text,
            path=path,
            source=self._source,
            run=self._run_name,
            observed_at=observed_at,
            audience=self._audience,
            internal=self._internal,
        )

    def _move(self, page: Memory, path: str) -> Write:
        if self.files.text_of(page) != page.text:
            raise Conflict(f"{page.path} cannot be renamed while staff review a page that it links to.")
        request = self._request(path, page.text, page)
        request = replace(request, audience=page.audience or (), internal=page.internal)
        return replace(request, supersedes=None if page.is_draft else page.pk, metadata=page.metadata)

    def _record(self, written: Written, earlier: Memory | None) -> Memory:
        self.written.append(written)
        if earlier and earlier.is_draft and written.memory.is_draft:
            self._keep_flags(earlier, written.memory)
        return written.memory

    def _keep_flags(self, earlier: Memory, draft: Memory) -> None:
        """Keep a draft's risk flags, even if the edit names a more trusted source."""
        kept = earlier.risk & Risk.BAD_SOURCE
        if earlier.risk & Risk.GIVES_ORDERS and ahead.call(gives_orders, draft.text):
            kept |= Risk.GIVES_ORDERS
        if kept:
            self._change.amend(draft, risk=int(draft.risk | kept))

    def _check_allowed(self, verb: str, files: Iterable[File]) -> None:
        active = next((file for file in files if not file.is_draft), None)
        if active is None:
            return
        provenance = classify_source(self._source, self._change.actor, self._change.policy, str)
        if not provenance.trusted or (self._run and self._run.drafting):
            raise Invalid(
                f"Cannot {verb} {active.path}: this run's changes are held for review, so it cannot {verb} "
                "an active page. Edit the page instead, and a person will decide."
            )
        if fingerprints.look_up(fingerprints.of_provenance(provenance)):
            raise SourceBlocked(f"Staff have blocked this source, so it cannot {verb} a page.")
