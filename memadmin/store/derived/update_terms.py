"""Rewrites stored search terms after an upgrade, a restore or a change of languages, while the server serves."""

import time
from collections.abc import Iterator
from typing import Any

from django.core.cache import cache
from django.db import transaction

from memadmin.access.policy import current_policy
from memadmin.core.actors import Actor
from memadmin.core.text.search import Languages, Stored, stored_terms, terms_version
from memadmin.models import Owner, Passage, PolicyVersion, TranscriptEvent, sql
from memadmin.recall.cache import versions
from memadmin.recall.stale_terms import passage_texts

_BATCH = 200
_BATCH_CHARS = 200_000
# What no row was last seen to be behind. Looking reads every row, so it is then done only once a day.
_SETTLED_CACHE_KEY = "terms-settled"
_SETTLED_SECONDS = 86_400

Searchable = type[Passage] | type[TranscriptEvent]


def update_terms(actor: Actor) -> int:
    """The scheduled job. Returns how many rows it updated."""
    actor.require_admin()
    policy_saved_at = PolicyVersion.objects.order_by("-number").values_list("created_at", flat=True).first()
    target = terms_version(current_policy().languages), policy_saved_at
    if cache.get(_SETTLED_CACHE_KEY) == target:
        return 0
    batches = list(update_batches())
    # Only a pass that finds nothing counts: a row may have been locked, or written under the last policy.
    if not batches:
        cache.set(_SETTLED_CACHE_KEY, target, _SETTLED_SECONDS)
    return sum(batches)


def update_batches() -> Iterator[int]:
    """Newest first. Yields the size of each batch once it is committed, so stopping loses at most one."""
    for model in (Passage, TranscriptEvent):
        below: dict[str, Any] = {}
        while True:
            languages = current_policy().languages
            behind = model.objects.filter(**below).exclude(terms_version=terms_version(languages))
            ids = list(behind.order_by("-pk").values_list("pk", flat=True)[:_BATCH])
            if not ids:
                break
            made = _made_anew(model, ids, languages)
            below = {"pk__lt": min(made, default=ids[-1])}
            yield _save(model, made)


def _made_anew(model: Searchable, ids: list[Any], languages: Languages) -> dict[Any, Stored]:
    rows: Any = model.objects.filter(pk__in=ids).order_by("-pk")
    if model is Passage:
        texts: Any = passage_texts(rows.values_list("pk", "memory_id", "start", "end")).items()
    else:
        texts = rows.values_list("pk", "text")
    made, chars = {}, 0
    for pk, text in texts:
        made[pk] = stored_terms(text, languages)
        if (chars := chars + len(text)) > _BATCH_CHARS:
            break
    return made


def _save(model: Searchable, made: dict[Any, Stored]) -> int:
    """A row's text never changes, and an erased row is not there to update, so busy rows wait for the next pass."""
    started = time.monotonic()
    with transaction.atomic():
        # It never waits for a row, so it cannot deadlock with an erasure.
        rows: Any = model.objects.filter(pk__in=made)
        if model is Passage:
            owners = Owner.objects.filter(pk__in=rows.values("owner")).select_for_update(skip_locked=True)
            locked = list(owners.values_list("pk", flat=True))
            Owner.objects.filter(pk__in=locked).update(recent_changes=versions.new_token())
            rows = rows.filter(owner__in=locked)
        ids = list(rows.select_for_update(skip_locked=True).values_list("pk", flat=True))
        for pk in ids:
            sql.update(model(pk=pk, **made[pk]._asdict()), Stored._fields)
    # SQLite has one writer and no queue, so others get as long as this took.
    time.sleep(time.monotonic() - started)
    return len(ids)
