"""The changes that one run makes to pages. Whether each is a draft is the write policy's to say."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from memadmin.core.errors import Invalid, Problem, SourceBlocked
from memadmin.core.risk import Risk
from memadmin.core.screening import gives_orders
from memadmin.core.sources import Source, weigh
from memadmin.models.memories import Memory
from memadmin.pages.run_files import File, RunFiles
from memadmin.store import admission, fingerprints, lifecycle
from memadmin.store.change import Change
from memadmin.store.runs import find_run
from memadmin.store.writing import Write, Written, write, write_many

_BATCH = 200


class RunWrites:
    def __init__(self, change: Change, run: str, source: Source) -> None:
        admission.admit(change, run)
        self._change, self._run_name, self._source = change, run, source
        self._run = find_run(change.owner.pk, change.actor.agent_id, run)
        self.files = RunFiles(change.owner, self._run, change.now)
        self.written: list[Written] = []

    def save(self, path: str, text: str, over: Memory | None = None) -> Memory:
        """`over` is what the run saw at this path."""
        return self._record(write(self._change, self._request(path, text, over)), over)

    def delete(self, files: Sequence[File]) -> None:
        self._refuse_unless_free_to("delete", files)
        for batch in self._batches(files):
            for page in batch:
                lifecycle.retract(self._change, page)
        self._change.note(pages=len(files), run=self._run.pk if self._run else None)

    def rename(self, files: Sequence[File], old: str, new: str) -> None:
        self._refuse_unless_free_to("rename", files)
        for batch in self._batches(files):
            requests = [self._move(page, new + page.path.removeprefix(old)) for page in batch]
            for page, result in zip(batch, write_many(self._change, requests), strict=True):
                if isinstance(result, Problem):
                    raise result
                moved = self._record(result, page)
                if page.is_draft:
                    # The same chain, so that erasing the page reaches its drafts under the old name.
                    self._change.amend(moved, chain=page.chain, replaces_id=page.replaces_id)
                    lifecycle.supersede(self._change, page)
        self._change.note(pages=len(files))

    def _batches(self, files: Sequence[File]) -> Iterator[list[Memory]]:
        for start in range(0, len(files), _BATCH):
            ids = [file.id for file in files[start : start + _BATCH]]
            yield self._change.adopt(Memory.objects.filter(pk__in=ids).order_by("pk"))

    def _request(self, path: str, text: str, earlier: Memory | None) -> Write:
        # An edit is later than the version that it edits, even if that one's clock ran ahead.
        observed_at = max(self._change.now, earlier.last_observed_at) if earlier else None
        return Write(text=text, path=path, source=self._source, run=self._run_name, observed_at=observed_at)

    def _move(self, page: Memory, path: str) -> Write:
        request = self._request(path, page.text, page)
        return replace(request, supersedes=None if page.is_draft else page.pk, metadata=page.metadata)

    def _record(self, written: Written, earlier: Memory | None) -> Memory:
        self.written.append(written)
        if earlier and earlier.is_draft and written.memory.is_draft:
            self._keep_flags(earlier, written.memory)
        return written.memory

    def _keep_flags(self, earlier: Memory, draft: Memory) -> None:
        """An edit that names a better source must not wash the warnings off a draft."""
        kept = earlier.risk & Risk.BAD_SOURCE
        if earlier.risk & Risk.GIVES_ORDERS and gives_orders(draft.text):
            kept |= Risk.GIVES_ORDERS
        if kept:
            self._change.amend(draft, risk=int(draft.risk | kept))

    def _refuse_unless_free_to(self, verb: str, files: Iterable[File]) -> None:
        active = next((file for file in files if not file.is_draft), None)
        if active is None:
            return
        provenance = weigh(self._source, self._change.actor, self._change.policy, str)
        if not provenance.trusted or (self._run and self._run.drafting):
            raise Invalid(
                f"Cannot {verb} {active.path}: this run's changes are held for review, so it cannot {verb} "
                "an active page. Edit the page instead, and a person will decide."
            )
        if fingerprints.look_up(fingerprints.of_provenance(provenance)):
            raise SourceBlocked(f"Staff have blocked this source, so it cannot {verb} a page.")
