"""What the tables share."""

import os
import threading
import time
from collections.abc import Callable, Collection
from enum import StrEnum
from functools import cache
from typing import Any, Self, TypeVar
from uuid import UUID

from django.db import models
from django.db.models.base import ModelState

from memadmin.core.actors import Actor
from memadmin.core.audiences import Audience, clean_audience
from memadmin.core.enums import ActorKind

M = TypeVar("M", bound=models.Model)
_lock = threading.Lock()
_last_tick = 0


def new_id() -> UUID:
    """A version 7 UUID. Ids sort by age, and are known before the row is inserted."""
    global _last_tick
    with _lock:
        tick = _last_tick = max(_last_tick + 1, time.time_ns() * 4096 // 1_000_000)
    random = int.from_bytes(os.urandom(8)) >> 2
    return UUID(int=(tick >> 12) << 80 | 7 << 76 | (tick & 0xFFF) << 64 | 2 << 62 | random)


def choices(values: type[StrEnum]) -> list[tuple[str, str]]:
    return [(value.value, value.value) for value in values]


class QuicklyMade(models.Model):
    """Django's `__init__` asks each field for its default and sets it through a descriptor.

    That was an eighth of an import. This gives the same instance, but sends no `pre_init` or `post_init`.
    """

    class Meta:
        abstract = True

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        fixed, made, links = _defaults_of(type(self))
        others = kwargs.keys() - fixed.keys()
        if args or not others <= links.keys():
            super().__init__(*args, **kwargs)
            return
        linked = [(name, kwargs.pop(name)) for name in others]
        values = self.__dict__
        values["_state"] = ModelState()
        values |= fixed
        values |= kwargs
        for name, make in made:
            if name not in kwargs:
                values[name] = make()
        for name, row in linked:
            if row is None:
                values[links[name]] = None
            else:
                setattr(self, name, row)

    @classmethod
    def from_db(cls, db: str | None, field_names: Collection[str], values: Collection[Any]) -> Self:
        """Through `__init__`, the claims queue takes 18% longer, and a list of memories 13%.

        What is not read stays out of the instance's dictionary, which is how Django defers a field.
        """
        row = cls.__new__(cls)
        vars(row).update(zip(field_names, values, strict=True), _state=ModelState())
        row._state.adding, row._state.db = False, db
        return row


@cache
def _defaults_of(
    model: type[models.Model],
) -> tuple[dict[str, object], list[tuple[str, Callable[[], object]]], dict[str, str]]:
    """Every field's default, the functions that make some anew for each row, and the columns of the links."""
    fields = model._meta.concrete_fields
    made = [
        (field.attname, field.get_default)
        for field in fields
        if field.has_default() and callable(field.default)
    ]
    links = {field.name: field.attname for field in fields if field.is_relation}
    return {field.attname: field.get_default() for field in fields}, made, links


class Identified(QuicklyMade):
    id = models.UUIDField(primary_key=True, default=new_id, editable=False)

    class Meta:
        abstract = True


class Filed(QuicklyMade):
    """An owner's row that knows which of their ids it belongs to, so that a split can give it back."""

    # The merged `Owner` row that it came with, or whose id the call named. Empty for the owner's own id.
    filed_under = models.UUIDField(null=True, blank=True)

    class Meta:
        abstract = True

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        if kwargs.get("owner") is not None:
            kwargs.setdefault("filed_under", kwargs["owner"].reached_by)
        super().__init__(*args, **kwargs)


class Sourced(models.Model):
    """Where a piece of text came from."""

    source_type = models.CharField(max_length=32)
    source_ref = models.TextField(blank=True)
    source_sender = models.TextField(blank=True)
    # The sender without display name or capitals, which anyone can vary from one message to the next.
    source_address = models.TextField(blank=True)
    source_domain = models.TextField(blank=True)
    source_url = models.TextField(blank=True)
    source_trusted = models.BooleanField(default=False)
    # The trusted type that a key without the vouch scope asked for.
    source_named_type = models.CharField(max_length=32, blank=True)

    class Meta:
        abstract = True


def in_audience(column: str, vendor: str) -> str:
    """The SQL for "this agent may read it". Its one parameter is the agent's name."""
    if vendor == "postgresql":
        return f"({column} IS NULL OR jsonb_exists({column}, %s))"
    return f"({column} IS NULL OR EXISTS (SELECT 1 FROM json_each({column}) WHERE value = %s))"


class AudienceField(models.JSONField):
    """Agents' names. Null is every agent."""

    def to_python(self, value: object) -> Audience:
        return clean_audience(value)


@AudienceField.register_lookup
class Includes(models.Lookup):
    """Django's `contains` does not work on SQLite's JSON."""

    lookup_name = "includes"
    prepare_rhs = False

    def as_sql(self, compiler: Any, connection: Any) -> Any:
        column, _ = compiler.compile(self.lhs)
        return in_audience(column, connection.vendor), [self.rhs]


def loose_self_link() -> "models.ForeignKey[Any, Any]":
    """Unindexed and unconstrained, to keep writes cheap: whoever deletes a row clears the links to it."""
    return models.ForeignKey(
        "self",
        models.DO_NOTHING,
        null=True,
        blank=True,
        related_name="+",
        db_constraint=False,
        db_index=False,
    )


class Addressed(models.Model):
    """Who may read a piece of text, besides staff."""

    audience = AudienceField(null=True, blank=True)
    # Its owner is not shown it.
    internal = models.BooleanField(default=False, db_default=False)

    class Meta:
        abstract = True


def filed_for(actor: Actor, field: str = "filed_under") -> models.Q:
    """The `Filed` rows of the ids that an actor may reach. Only a bound key can lack some."""
    if actor.only_filed is None:
        return models.Q()
    return models.Q(**{f"{field}__isnull": True}) | models.Q(**{f"{field}__in": actor.only_filed - {None}})


def visible_to(actor: Actor) -> models.Q:
    """The `Addressed` rows that an actor may read, of an owner whom they may reach."""
    if actor.kind is ActorKind.OWNER:
        return models.Q(internal=False)
    return models.Q(audience__includes=actor.agent_name) & filed_for(actor) if actor.is_agent else models.Q()


def hidden_from(actor: Actor) -> models.Q:
    """The rest. A plain negation would take a null audience for one that does not match."""
    if actor.is_agent:
        return (
            models.Q(audience__isnull=False) & ~models.Q(audience__includes=actor.agent_name)
        ) | ~filed_for(actor)
    return ~visible_to(actor) or models.Q(pk__in=())


class Judged(models.Model):
    """Why the judge folded, replaced or marked this row or, for a claim, why it would replace another."""

    # Values of `core.judge.Reason` and `Level`. Empty if the judge had no part.
    judge_reason = models.CharField(max_length=24, blank=True, default="")
    judge_level = models.CharField(max_length=24, blank=True, default="")

    class Meta:
        abstract = True
