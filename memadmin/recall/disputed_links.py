"""Hides the lines of MEMORY.md that link to a page that the reader may not have, since they summarise it."""

from collections import defaultdict
from datetime import datetime
from functools import cached_property
from uuid import UUID

from django.db.models import Max, Q
from django.db.models.functions import Left

from memadmin.access.actors import owner_actor, reading_as
from memadmin.core.actors import Actor
from memadmin.core.enums import ActorKind, Status
from memadmin.core.markdown import frontmatter
from memadmin.core.markdown.index_edits import end_of_entry
from memadmin.core.markdown.links import PageSet, find_links
from memadmin.core.paths import INDEX_PATH, is_index_file
from memadmin.core.text.alignment import align
from memadmin.models import Memory, Owner, Transition
from memadmin.models.base import hidden_from, visible_to

# SQLite limits the length of a pattern.
_COMPARED_CHARS = 1_000


class DisputedLinks:
    """A page that staff took away after a dispute keeps its mark, so its line stays hidden."""

    def __init__(
        self,
        owner_id: UUID,
        reader: Actor | None = None,
        *,
        since: datetime | None = None,
        disputes: bool = True,
    ) -> None:
        """With no `reader`, only disputes count. With `since`, so do pages that have been given back since then."""
        self._reader, self._rows = reader, Memory.objects.filter(owner_id=owner_id)
        self._pages = self._rows.exclude(path__in=("", INDEX_PATH))
        self._withheld = hidden_from(reader) if reader else Q()
        self._given = visible_to(reader) if reader else Q()
        if disputes and (reader is None or reader.kind is not ActorKind.OWNER):
            self._withheld |= Q(restricted=True, confirmed_at__isnull=False)
            self._given &= Q(restricted=False)
        if since:
            was_withheld = Q(before__restricted=True) | Q(before__has_key="audience")
            ended = Transition.objects.filter(was_withheld, owner_id=owner_id, at__gte=since)
            self._withheld |= Q(pk__in=ended.values("memory"))
        self._includes_ended = since is not None

    @cached_property
    def _hidden(self) -> dict[str, str]:
        """Front matter by path, since a wikilink may use the name in it."""
        return self._heads(self._withheld)

    @cached_property
    def _readable(self) -> dict[str, str]:
        active = self._heads(Q(status=Status.ACTIVE) & self._given)
        return {p: head for p, head in active.items() if not (self._includes_ended and p in self._hidden)}

    @cached_property
    def _vacated(self) -> dict[str, datetime]:
        """When a page for other readers left each path that an unrelated page, which the reader has, now holds."""
        shared = self._hidden.keys() & self._readable.keys()
        if not (shared and self._reader):
            return {}
        there = self._pages.filter(path__in=shared)
        holders = there.filter(status=Status.ACTIVE).values("chain")
        gone = there.hidden_from(self._reader).exclude(chain__in=holders)
        return dict(gone.values_list("path").annotate(Max("status_at")))

    def _is_about_hidden(self, line: str, path: str) -> bool:
        if path not in self._hidden:
            return False
        if path not in self._readable:
            return True
        if path not in self._vacated:
            return False
        earlier = self._rows.filter(path=INDEX_PATH, written_at__lte=self._vacated[path])
        end = line[-_COMPARED_CHARS:]
        return earlier.filter(Q(text__contains=f"{end}\n") | Q(text__endswith=end)).exists()

    def _heads(self, condition: Q) -> dict[str, str]:
        rows = self._pages.filter(condition).order_by("pk")
        return dict(rows.values_list("path", Left("text", frontmatter.HEAD_CHARS)))

    def line_numbers(self, index: str) -> set[int]:
        """Each linking line with the lines indented under it, counted from 1."""
        if not self._hidden:
            return set()
        pages, lines = PageSet(self._hidden | self._readable), index.split("\n")
        targets = {(link.line, pages.resolve(link, INDEX_PATH)) for link in find_links(index)}
        linking = {
            number for number, path in targets if path and self._is_about_hidden(lines[number - 1], path)
        }
        return {number for start in linking for number in range(start, end_of_entry(lines, start) + 1)}

    def hide(self, index: str, start: int = 0, end: int | None = None) -> str:
        """What agents may read of the text, or of `index[start:end]`."""
        hidden = self.line_numbers(index)
        lines = enumerate(index[start:end].split("\n"), index.count("\n", 0, start) + 1)
        return "\n".join(line for number, line in lines if number not in hidden)

    def restore(self, index: str, edited: str) -> str:
        """Put the hidden lines of `index` back into a text that an agent edited without seeing them."""
        if not (hidden := self.line_numbers(index)):
            return edited
        lines = edited.split("\n")
        present = {lines[number - 1].strip() for number in self.line_numbers(edited)}
        seen: list[str] = []
        missing: dict[int, list[str]] = defaultdict(list)
        for number, line in enumerate(index.split("\n"), 1):
            if number not in hidden:
                seen.append(line)
            elif line.strip() not in present:
                missing[len(seen)].append(line)
        blocks = align(seen, lines)
        for after, entry in reversed(missing.items()):
            block = next(block for block in blocks if after <= block.old.stop)
            position = min(block.new.start + after - block.old.start, block.new.stop)
            lines[position:position] = entry
        return "\n".join(lines)


def text_for(reader: Actor, memory: Memory) -> str:
    is_index = is_index_file(memory.path)
    return DisputedLinks(memory.owner_id, reader).hide(memory.text) if is_index else memory.text


def has_withheld_lines(owner: Owner, index: str) -> bool:
    """Whether some agent, or the owner, is not given all of this text."""
    readers = (reading_as(""), owner_actor(owner))
    return any(DisputedLinks(owner.pk, reader).line_numbers(index) for reader in readers)
