"""Gives facts the vectors that a write would store, and keeps them between runs."""

import atexit
import shelve
from collections.abc import Iterable, Sequence
from functools import cache

from platformdirs import user_cache_path

from benchmarks.judge.data import MODEL
from memadmin.core.judge import Fact

_SHELF = user_cache_path("memadmin", ensure_exists=True) / "judge-vectors"


def _passage(fact: Fact) -> str:
    return f"{fact.subject}: {fact.text}" if fact.subject else fact.text


def embedded(facts: Iterable[Fact]) -> dict[Fact, Fact]:
    wanted = list(set(facts))
    vectors = embed([_passage(fact) for fact in wanted])
    return {fact: fact._replace(vector=vector) for fact, vector in zip(wanted, vectors, strict=True)}


def embed(texts: Sequence[str]) -> list[bytes]:
    known = _known()
    if missing := sorted(set(texts) - known.keys(), key=len):
        known.update(zip(missing, _embed(missing), strict=True))
    return [known[text] for text in texts]


@cache
def _known() -> dict[str, bytes]:
    with shelve.open(_SHELF) as shelf:
        known = shelf.get(MODEL, {})
    atexit.register(_save, known, len(known))
    return known


def _save(known: dict[str, bytes], loaded: int) -> None:
    if len(known) > loaded:
        with shelve.open(_SHELF) as shelf:
            shelf[MODEL] = known


def _embed(texts: list[str]) -> list[bytes]:
    from django.conf import settings

    from memadmin.recall.embeddings import embedder, why_unavailable

    if not settings.configured:
        settings.configure(EMBEDDING_MODEL=MODEL)
    if not (model := embedder()):
        raise SystemExit(why_unavailable())
    return model.embed(texts)
