"""Gives facts the vectors that a write would store, and keeps them between runs."""

import shelve
from collections.abc import Iterable

from platformdirs import user_cache_path

from benchmarks.judge.data import MODEL
from memadmin.core.judge import Fact


def _passage(fact: Fact) -> str:
    return f"{fact.subject}: {fact.text}" if fact.subject else fact.text


def embedded(facts: Iterable[Fact]) -> dict[Fact, Fact]:
    wanted = set(facts)
    with shelve.open(user_cache_path("memadmin", ensure_exists=True) / "judge-vectors") as shelf:
        known = shelf.get(MODEL, {})
        if missing := sorted({_passage(fact) for fact in wanted} - set(known), key=len):
            shelf[MODEL] = known = known | dict(zip(missing, _embed(missing), strict=True))
    return {fact: fact._replace(vector=known[_passage(fact)]) for fact in wanted}


def _embed(texts: list[str]) -> list[bytes]:
    from django.conf import settings

    from memadmin.recall.embeddings import embedder, why_unavailable

    if not settings.configured:
        settings.configure(EMBEDDING_MODEL=MODEL)
    if not (model := embedder()):
        raise SystemExit(why_unavailable())
    return model.embed(texts)
