"""Gives vectors to the passages that lack one from the current model."""

from collections.abc import Iterator
from itertools import islice

from django.db.models import QuerySet

from memadmin.core.actors import Actor
from memadmin.models import sql
from memadmin.models.memories import Memory, Passage
from memadmin.recall.meaning import Embedder, embedder
from memadmin.store.passages import passage_text

_BATCH = 128
_BATCHES_IN_A_JOB = 20


def lacking_vectors(model: Embedder) -> QuerySet[Passage]:
    return Passage.objects.exclude(vector_model=model.tag)


def embed_batches(actor: Actor, model: Embedder) -> Iterator[int]:
    """Yields the size of each batch once it is committed, so stopping loses at most one."""
    actor.require_admin()
    last_id = 0
    while batch := list(lacking_vectors(model).filter(pk__gt=last_id).order_by("pk")[:_BATCH]):
        last_id = batch[-1].pk
        memories = Memory.objects.only("subject", "path", "text").in_bulk({row.memory_id for row in batch})
        batch = [row for row in batch if row.memory_id in memories]
        vectors = model.embed([passage_text(memories[row.memory_id], row.start, row.end) for row in batch])
        for passage, vector in zip(batch, vectors, strict=True):
            passage.vector, passage.vector_model = vector, model.tag
            # Each on its own, so that no lock is held across owners. An erased passage matches no row.
            sql.update(passage, ("vector", "vector_model"))
        yield len(batch)


def embed_some(actor: Actor) -> None:
    """The scheduled job: the rest of long pages, and a share of whatever else lacks a vector."""
    if model := embedder():
        sum(islice(embed_batches(actor, model), _BATCHES_IN_A_JOB))
