"""The people and projects that memories are about."""

from collections.abc import Collection
from datetime import datetime
from itertools import chain
from typing import Any, Self
from uuid import UUID, uuid4

from django.db import models
from django.db.models import Case, Q, Subquery, Value, When
from django.db.models.functions import Coalesce

from memadmin.core.actors import Actor
from memadmin.core.enums import ActorKind
from memadmin.core.limits import LIST_ROWS
from memadmin.core.text import names
from memadmin.models.base import Identified, loose_self_link


class OwnerQuerySet(models.QuerySet["Owner"]):
    def visible_to(self, actor: Actor) -> Self:
        """Staff see every owner, and an owner sees themselves."""
        if actor.kind is ActorKind.OWNER:
            return self.filter(pk=actor.id)
        actor.require_staff()
        return self.all()

    def locked(self, ids: Collection[UUID]) -> dict[UUID, "Owner"]:
        """Those that still exist. They are locked in the order of their ids, so two callers cannot deadlock."""
        return {owner.pk: owner for owner in self.filter(pk__in=ids).order_by("pk").select_for_update()}

    def matching(self, query: str) -> Self:
        """Those whose name, id or e-mail holds every word of the query, in any order."""
        words = names.query_words(query).values()
        if query.strip() and not words:
            return self.filter(external_id=query)
        return self.filter(*(Q(search_text__contains=word) for word in words))

    def named_in(self, query: str) -> Self:
        """Those whom most words of the query name, as "de souza sms" names Ana de Souza."""
        words = names.query_words(query).values()
        if not words:
            return self.none()
        tests = [
            [Q(search_text__contains=pattern) for pattern in names.word_patterns(word)] for word in words
        ]
        score = sum((Case(When(test, then=1), default=0) for test in chain(*tests)), Value(0))
        # Each word's last test is its loosest, so only the rows that pass one need a score.
        scored = self.filter(Q(*(each[-1] for each in tests), _connector=Q.OR)).alias(score=score)
        top = list(scored.order_by("-score").values_list("pk", score)[:LIST_ROWS])
        best = [pk for pk, points in top if points == top[0][1]]
        # Listing a few ids saves the caller from reading every owner again.
        return self.filter(pk__in=best) if len(best) < LIST_ROWS else scored.filter(score=top[0][1])


class PeopleManager(models.Manager["Owner"]):
    """Leaves out the rows that only stand for a merged id."""

    def get_queryset(self) -> models.QuerySet["Owner"]:
        return super().get_queryset().filter(merged_into=None)


def owner_known_as(external_id: str) -> Subquery:
    """For a filter: the primary key of the owner who has this id, as their own or by a merge."""
    rows = Owner.with_merged.filter(external_id=external_id)
    return Subquery(rows.values(person=Coalesce("merged_into", "pk", output_field=models.UUIDField())))


class SearchTextField(models.TextField):
    """Worked out on each save. A save with `update_fields` must list it."""

    def pre_save(self, model_instance: Any, add: bool) -> str:
        text = names.search_text(model_instance.name, *model_instance.external_ids, model_instance.email)
        setattr(model_instance, self.attname, text)
        return text


class Owner(Identified):
    external_id = models.CharField(max_length=255, unique=True)
    name = models.CharField(max_length=255, blank=True)
    email = models.CharField(max_length=320, blank=True)
    # The three above, folded. Folding them in each search would take too long.
    search_text = SearchTextField(default="", editable=False)
    created_at = models.DateTimeField()
    changed_at = models.DateTimeField()
    paused_at = models.DateTimeField(null=True, blank=True)
    # Set while an erasure request is held: agents see nothing meanwhile.
    held_at = models.DateTimeField(null=True, blank=True)

    # A merged owner's row stays, with its own name, address and pause. It points at the owner who now holds
    # its data, and remembers whom it was merged with, who may since have been merged in turn.
    merged_into = loose_self_link()
    merged_with = models.UUIDField(null=True, blank=True)
    # When it was merged. For the owner who holds the data, when their ids last changed.
    linked_at = models.DateTimeField(null=True, blank=True)
    # The host's id and the primary key of each row that points here, so that no call needs a query for them.
    linked_ids = models.JSONField(default=dict, db_default=Value({}, models.JSONField()), blank=True)
    # While others are merged into it: the name, address and pause that it has by itself.
    own_details = models.JSONField(default=dict, db_default=Value({}, models.JSONField()), blank=True)

    # Counters that the store maintains, so that lists can sort and sum without reading memories.
    active_count = models.IntegerField(default=0)
    claimed_count = models.IntegerField(default=0)
    superseded_count = models.IntegerField(default=0)
    rejected_count = models.IntegerField(default=0)
    retracted_count = models.IntegerField(default=0)
    expired_count = models.IntegerField(default=0)
    queued_count = models.IntegerField(default=0)
    outdated_count = models.IntegerField(default=0)
    # Active facts that rest on a triage rule alone.
    accepted_count = models.IntegerField(default=0, db_default=0)
    page_count = models.IntegerField(default=0)
    lines_total = models.IntegerField(default=0)
    lines_loaded = models.IntegerField(default=0)
    # In the policy's unit.
    size_total = models.BigIntegerField(default=0)
    # It may be too high, never too low. It tells a write when `lines_loaded` must be measured again.
    size_loaded = models.BigIntegerField(default=0)
    # The fuller of the two meters: 1.0 is exactly the budget.
    load = models.FloatField(default=0)
    # No live memory expires before this. It may be early, never late.
    next_expiry_at = models.DateTimeField(null=True, blank=True)
    # The version of their memories, against which each process checks its cache. See `recall/cache/versions.py`.
    generation = models.UUIDField(null=True, default=uuid4, editable=False)
    recent_changes = models.TextField(default="", db_default="", editable=False)

    objects = PeopleManager.from_queryset(OwnerQuerySet)()
    with_merged = models.Manager["Owner"]()

    # Not stored: the merged row by whose id this instance was looked up, if it was.
    reached_by: UUID | None = None

    class Meta:
        indexes = [
            models.Index(fields=["changed_at", "id"], name="owner_changed"),
            models.Index(fields=["load", "id"], name="owner_load"),
            models.Index(fields=["queued_count", "id"], name="owner_queued"),
            models.Index(
                fields=["next_expiry_at", "outdated_count"],
                name="owner_questions",
                condition=Q(outdated_count__gt=0),
            ),
            models.Index(fields=["email"], name="owner_email", condition=~Q(email="")),
        ]

    @property
    def external_ids(self) -> list[str]:
        """Every id that the host has for this person, their own first."""
        return [self.external_id, *sorted(self.linked_ids, key=self.linked_ids.__getitem__)]

    @property
    def pks(self) -> list[UUID]:
        """The primary keys that go with `external_ids`."""
        return [self.pk, *sorted(map(UUID, self.linked_ids.values()))]

    @property
    def called(self) -> str:
        """The id by which the caller named them. A reply gives this one, and so reveals no other."""
        return self.id_of(self.reached_by)

    def id_of(self, filed_under: UUID | None) -> str:
        linked = (name for name, pk in self.linked_ids.items() if pk == str(filed_under))
        return next(linked, self.external_id)

    def has_overdue(self, now: datetime) -> bool:
        """Whether a memory may have expired that the counters still take for live."""
        return self.next_expiry_at is not None and self.next_expiry_at <= now

    @property
    def display_name(self) -> str:
        return self.name or self.external_id

    @property
    def over_budget(self) -> bool:
        return self.lines_loaded < self.lines_total

    @property
    def hidden_from_agents(self) -> bool:
        return self.paused_at is not None or self.held_at is not None
