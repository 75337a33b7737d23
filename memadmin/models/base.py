"""What the tables share."""

import os
import threading
import time
from enum import StrEnum
from typing import TypeVar
from uuid import UUID

from django.db import models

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


class Identified(models.Model):
    id = models.UUIDField(primary_key=True, default=new_id, editable=False)

    class Meta:
        abstract = True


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


class Judged(models.Model):
    """Why the judge folded, replaced or marked this row or, for a claim, why it would replace another."""

    # Values of `core.judge.Reason` and `Level`. Empty if the judge had no part.
    judge_reason = models.CharField(max_length=24, blank=True, default="")
    judge_level = models.CharField(max_length=24, blank=True, default="")

    class Meta:
        abstract = True
