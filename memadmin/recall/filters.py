"""Narrows a search by what a memory is, before the best are chosen."""

import operator
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

from memadmin.core import limits
from memadmin.core.errors import Invalid
from memadmin.core.hashes import subject_key
from memadmin.models import MemoryQuerySet

_EQUALITY = {"$eq": True, "$ne": False}
_ORDER = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


@dataclass(frozen=True, slots=True)
class Filters:
    kind: str | None = None
    subject: str | None = None
    # Of `observed_at`. Both ends are included.
    since: datetime | None = None
    until: datetime | None = None
    metadata: Mapping[str, Any] | None = None

    def check(self) -> None:
        limits.check_text("subject", self.subject or "", limits.NAME_CHARS)
        check_fields("metadata", self.metadata)
        if self.since and self.until and self.since > self.until:
            raise Invalid("'since' is later than 'until', so nothing could match.")

    def matching(self, rows: MemoryQuerySet) -> set[UUID]:
        """Subjects and metadata are compared here, so that both databases agree."""
        lookups = {"kind": self.kind, "observed_at__gte": self.since, "observed_at__lte": self.until}
        rows = rows.filter(**{lookup: value for lookup, value in lookups.items() if value})
        subject = None if self.subject is None else subject_key(self.subject)
        return {
            row["pk"]
            for row in rows.values("pk", "subject", *(["metadata"] if self.metadata else []))
            if (subject is None or subject_key(row["subject"]) == subject)
            and (not self.metadata or has_fields(row["metadata"], self.metadata))
        }


NO_FILTERS = Filters()


def check_relevance(least: float) -> None:
    if not 0 <= least <= 1:
        raise Invalid("'min_relevance' must be from 0 to 1.")


def check_fields(field: str, wanted: Any, depth: int = 1) -> None:
    if depth > limits.METADATA_DEPTH + 1:
        raise Invalid(f"'{field}' is nested too deeply; the limit is {limits.METADATA_DEPTH} levels.")
    if _has_operators(wanted):
        if not wanted.keys() <= _EQUALITY.keys() | _ORDER.keys():
            raise Invalid(f"'{field}' takes only these operators: {' '.join([*_EQUALITY, *_ORDER])}.")
    elif isinstance(wanted, dict | list):
        for item in wanted.values() if isinstance(wanted, dict) else wanted:
            check_fields(field, item, depth + 1)


def _has_operators(wanted: Any) -> bool:
    return isinstance(wanted, dict) and any(name.startswith("$") for name in wanted)


def has_fields(value: Any, wanted: Any) -> bool:
    """Whether a JSON value is as in `{"stars": {"$gte": 4}}`."""
    if _has_operators(wanted):
        return all(_compare(value, name, bound) for name, bound in wanted.items())
    if isinstance(wanted, dict):
        return isinstance(value, dict) and all(
            has_fields(value.get(name), item) for name, item in wanted.items()
        )
    if isinstance(wanted, list):
        return isinstance(value, list) and len(value) == len(wanted) and all(map(has_fields, value, wanted))
    return _equals(value, wanted)


def _equals(value: Any, other: Any) -> bool:
    """To Python, true is 1."""
    return bool(value == other) and isinstance(value, bool) == isinstance(other, bool)


def _compare(value: Any, name: str, bound: Any) -> bool:
    """Numbers are ordered as numbers, and other strings, such as dates, as text. Nothing else has an order."""
    if name in _EQUALITY:
        return _equals(value, bound) == _EQUALITY[name]
    try:
        # A float cannot tell two long ids apart.
        return bool(
            _ORDER[name](*(each if isinstance(each, int) else float(each) for each in (value, bound)))
        )
    except (TypeError, ValueError, OverflowError):
        return isinstance(value, str) and isinstance(bound, str) and bool(_ORDER[name](value, bound))
