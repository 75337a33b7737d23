"""Keeps a memory's search terms and vectors up to date."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet

from memadmin.core.actors import Actor
from memadmin.core.enums import LIVE_STATUSES, Kind
from memadmin.core.text import terms
from memadmin.core.text.search import Languages, Stored, stored_terms
from memadmin.models import Memory, Owner, Passage, sql
from memadmin.recall.cache import versions
from memadmin.recall.embeddings import Embedder, embedder
from memadmin.recall.stale_terms import Titled, passage_text, passage_texts
from memadmin.store.write import ahead

# The writer waits for them, so past this many characters a page gets its vectors from the scheduled job.
_EMBEDDED_AT_ONCE = 16_000
_BATCH = 128
_BATCHES_IN_A_JOB = 20


def is_searchable(memory: Memory) -> bool:
    """Staff can find a fact in any status. A page's old versions would only repeat its current one."""
    return memory.kind != Kind.WORKING and (not memory.is_page or memory.status in LIVE_STATUSES)


@dataclass(slots=True)
class Cut:
    """A passage of a text that may not be stored yet."""

    start: int
    end: int
    text: str
    stored: Stored
    vector: bytes | None = None
    vector_model: str = ""


def add_passages(memories: Sequence[Memory], languages: Languages) -> None:
    searchable = list(filter(is_searchable, memories))
    texts = [Titled(memory.text, memory.subject, memory.path) for memory in searchable]
    cuts = ahead.together(cut, texts, languages)
    rows = [
        Passage(
            owner_id=memory.owner_id,
            memory_id=memory.pk,
            start=each.start,
            end=each.end,
            vector=each.vector,
            vector_model=each.vector_model,
            **each.stored._asdict(),
        )
        for memory, own in zip(searchable, cuts, strict=True)
        for each in own
    ]
    sql.insert(rows)


def cut(texts: Sequence[Titled], languages: Languages) -> list[list[Cut]]:
    """The passages of each text, with one call to the model for all."""
    cuts = [ahead.call(_cut, text, languages) for text in texts]
    early = [each for own in cuts for each in own if each.start < _EMBEDDED_AT_ONCE]
    if early and (model := embedder()):
        for each, vector in zip(early, ahead.each(model.embed, [each.text for each in early]), strict=True):
            each.vector, each.vector_model = vector, model.tag
    return cuts


def _cut(whole: Titled, languages: Languages) -> list[Cut]:
    spans = terms.passages(whole.text) if whole.path else [(0, len(whole.text))]
    texts = [passage_text(whole, *span) for span in spans]
    return [Cut(*span, text, stored_terms(text, languages)) for span, text in zip(spans, texts, strict=True)]


def rebuild_passages(memories: Sequence[Memory], languages: Languages) -> None:
    if memories:
        Passage.objects.filter(memory__in=memories).delete()
        add_passages(memories, languages)


def lacking_vectors(model: Embedder) -> QuerySet[Passage]:
    return Passage.objects.exclude(vector_model=model.tag)


def embed_batches(actor: Actor, model: Embedder) -> Iterator[int]:
    """Yields the size of each batch once it is committed, so stopping loses at most one."""
    actor.require_admin()
    last_id = 0
    while batch := list(lacking_vectors(model).filter(pk__gt=last_id).order_by("pk")[:_BATCH]):
        last_id = batch[-1].pk
        texts = passage_texts((row.pk, row.memory_id, row.start, row.end) for row in batch)
        vectors, by_owner = (
            dict(zip(texts, model.embed(list(texts.values())), strict=True)),
            defaultdict(list),
        )
        for row in batch:
            if row.pk in vectors:
                row.vector, row.vector_model = vectors[row.pk], model.tag
                by_owner[row.owner_id].append(row)
        for owner_id, rows in by_owner.items():
            _save_vectors(owner_id, rows)
        yield len(texts)


@transaction.atomic
def _save_vectors(owner_id: UUID, rows: list[Passage]) -> None:
    """A passage that was erased, or moved to another owner, matches no row."""
    if owner := Owner.objects.select_for_update().filter(pk=owner_id).first():
        Passage.objects.filter(owner=owner).bulk_update(rows, ["vector", "vector_model"])
        versions.note_changes(owner, {row.memory_id for row in rows})
        owner.save(update_fields=versions.VERSION_FIELDS)


def embed_some(actor: Actor) -> None:
    """The scheduled job: the rest of long pages, and a share of whatever else lacks a vector."""
    if model := embedder():
        sum(islice(embed_batches(actor, model), _BATCHES_IN_A_JOB))
