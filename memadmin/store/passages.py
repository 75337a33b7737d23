"""Keeps a memory's search terms in step with it."""

from collections.abc import Sequence
from uuid import UUID

from memadmin.core import terms
from memadmin.core.paths import ROOT
from memadmin.core.vocabulary import STANDING, Kind
from memadmin.models import sql
from memadmin.models.memories import Memory, Passage
from memadmin.recall.meaning import embedder

# A write holds its owner's lock, so past this many characters a page gets its vectors from the scheduled job.
_EMBEDDED_AT_ONCE = 16_000


def is_searchable(memory: Memory) -> bool:
    """Staff can find a fact in any status. A page's old versions would only repeat its current one."""
    return memory.kind != Kind.WORKING and (not memory.is_page or memory.status in STANDING)


def passage_text(memory: Memory, start: int, end: int) -> str:
    """What a passage is found by: its stretch of the text, after the subject or the page's name."""
    name = memory.path.removeprefix(ROOT + "/").removesuffix(".md")
    title = (name if start == 0 else "") if memory.is_page else memory.subject
    return f"{title}: {memory.text[start:end]}" if title else memory.text[start:end]


def add_passages(memories: Sequence[Memory]) -> None:
    rows = []
    for memory in filter(is_searchable, memories):
        for start, end in terms.passages(memory.text) if memory.is_page else [(0, len(memory.text))]:
            found = terms.text_terms(passage_text(memory, start, end))
            rows.append(
                Passage(
                    owner_id=memory.owner_id,
                    memory_id=memory.pk,
                    start=start,
                    end=end,
                    terms=f" {' '.join(found)} ",
                    length=len(found),
                )
            )
    _embed(rows, {memory.pk: memory for memory in memories})
    sql.insert(rows)


def _embed(rows: list[Passage], memories: dict[UUID, Memory]) -> None:
    early = [row for row in rows if row.start < _EMBEDDED_AT_ONCE]
    if early and (model := embedder()):
        vectors = model.embed([passage_text(memories[row.memory_id], row.start, row.end) for row in early])
        for row, vector in zip(early, vectors, strict=True):
            row.vector, row.vector_model = vector, model.tag


def rebuild_passages(memories: Sequence[Memory]) -> None:
    if memories:
        Passage.objects.filter(memory__in=memories).delete()
        add_passages(memories)
