"""mem0's filters: whose memories they ask for, and which of those they keep."""

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from memadmin.core.errors import Invalid

# A memory's fields by mem0's names, and its metadata as "metadata.NAME".
Fields = Mapping[str, Any]
_DEEPEST = 10
_MOST_CONDITIONS = 100
_TIMES = ("created_at", "updated_at", "timestamp")
_OWN_FIELDS = ("user_id", "agent_id", "app_id", "run_id", "id", "memory", *_TIMES)
_OTHER_NAMES = {"memory_ids": "id", "keywords": "memory"}
_ORDER = {"gt": operator.gt, "gte": operator.ge, "lt": operator.lt, "lte": operator.le}
_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "eq": lambda value, wanted: value is not None if wanted == "*" else value == wanted,
    "ne": operator.ne,
    "in": lambda value, wanted: any(
        each in wanted for each in (value if isinstance(value, list) else [value])
    ),
    "nin": lambda value, wanted: value not in wanted,
    "contains": operator.contains,
    "icontains": lambda value, wanted: str(wanted).casefold() in str(value or "").casefold(),
    **_ORDER,
}


@dataclass(frozen=True, slots=True)
class Filter:
    matches: Callable[[Fields], bool]
    # The only owners whose memories can match. None if anyone's can.
    owners: frozenset[str] | None = None
    # The conditions on fields other than `user_id`.
    size: int = 0


def parse_filter(given: Any, depth: int = 1) -> Filter:
    if not isinstance(given, dict):
        raise Invalid("A filter must be an object, such as {'user_id': 'ana'}.")
    if depth > _DEEPEST:
        raise Invalid(f"'filters' is nested too deeply; the limit is {_DEEPEST} levels.")
    return _all_of([_part(name, wanted, depth) for name, wanted in _few(list(given.items()))])


def _few(items: list[Any]) -> list[Any]:
    if len(items) > _MOST_CONDITIONS:
        raise Invalid(f"'filters' can have at most {_MOST_CONDITIONS} conditions.")
    return items


def _part(name: str, wanted: Any, depth: int) -> Filter:
    if name in ("AND", "OR", "NOT"):
        parts = [
            parse_filter(each, depth + 1) for each in _few(wanted if isinstance(wanted, list) else [wanted])
        ]
        if name == "AND":
            return _all_of(parts)
        either = _any_of(parts)
        return (
            either
            if name == "OR"
            else Filter(lambda fields: not either.matches(fields), size=either.size + 1)
        )
    if name == "categories":
        raise Invalid("memadmin gives memories no categories. Filter on your own 'metadata' instead.")
    if name == "metadata" and isinstance(wanted, dict):
        return _all_of([_field(f"metadata.{key}", each) for key, each in _few(list(wanted.items()))])
    if name == "keywords" and isinstance(wanted, str):
        wanted = {"icontains": wanted}
    name = _OTHER_NAMES.get(name, name)
    return _field(name if name in _OWN_FIELDS or name.startswith("metadata.") else f"metadata.{name}", wanted)


def _field(name: str, wanted: Any) -> Filter:
    if not isinstance(wanted, dict):
        wanted = {"in" if isinstance(wanted, list) and name in _OWN_FIELDS else "eq": wanted}
    if not wanted or not wanted.keys() <= _OPERATORS.keys():
        raise Invalid(f"A filter takes only these operators: {', '.join(_OPERATORS)}.")
    return _all_of([_condition(name, word, each) for word, each in wanted.items()])


def _condition(name: str, word: str, wanted: Any) -> Filter:
    if word in ("in", "nin") and not isinstance(wanted, list):
        raise Invalid(f"A filter's '{word}' takes a list.")
    by_day = name in _TIMES and isinstance(wanted, str) and len(wanted) == len("2026-03-02")
    if name in _TIMES:
        if word not in (*_ORDER, "eq", "ne"):
            raise Invalid(f"'{name}' is a time, so a filter can only compare it.")
        wanted = parse_time(name, wanted).date() if by_day else parse_time(name, wanted)

    def matches(fields: Fields) -> bool:
        try:
            return bool(_OPERATORS[word](fields[name].date() if by_day else fields.get(name), wanted))
        except TypeError:
            return False

    if name != "user_id" or word not in ("eq", "in") or wanted == "*":
        return Filter(matches, size=int(name != "user_id" or wanted != "*"))
    owners = wanted if word == "in" else [wanted]
    if not all(isinstance(owner, str) for owner in owners):
        raise Invalid("'user_id' must be text.")
    return Filter(matches, frozenset(owners))


def _all_of(parts: list[Filter]) -> Filter:
    named = [part.owners for part in parts if part.owners is not None]
    owners = frozenset.intersection(*named) if named else None
    return Filter(lambda fields: all(part.matches(fields) for part in parts), owners, _size(parts))


def _any_of(parts: list[Filter]) -> Filter:
    named = [part.owners for part in parts if part.owners is not None]
    owners = frozenset().union(*named) if len(named) == len(parts) else None
    return Filter(lambda fields: any(part.matches(fields) for part in parts), owners, _size(parts))


def _size(parts: list[Filter]) -> int:
    size = sum(part.size for part in parts)
    if size > _MOST_CONDITIONS:
        raise Invalid(f"'filters' can have at most {_MOST_CONDITIONS} conditions.")
    return size


def parse_time(name: str, given: Any) -> datetime:
    """Seconds since 1970, or ISO 8601, which is in UTC unless it says otherwise."""
    try:
        moment = (
            datetime.fromisoformat(given) if isinstance(given, str) else datetime.fromtimestamp(given, UTC)
        )
        if 1900 <= moment.year <= 9000:
            return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (TypeError, ValueError, OverflowError, OSError):
        pass
    raise Invalid(f"'{name}' must be seconds since 1970, or a date or time such as 2026-03-02T09:30:00Z.")
