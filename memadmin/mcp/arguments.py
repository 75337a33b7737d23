"""Reads a tool's arguments as clients and models send them, where they can mean only one thing."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic import AfterValidator, BeforeValidator
from pydantic.fields import FieldInfo

# An empty one of these is an empty file, or a deletion.
_MAY_BE_EMPTY = ("file_text", "old_str", "new_str", "insert_text", "new")
_UNSET = ("", "null", "none", "undefined", "[]")
_JSON_LIST = re.compile(r'\[ ?"[^"\\\x00-\x1f]*"(?: ?, ?"[^"\\\x00-\x1f]*")* ?\]')
_TWO_NUMBERS = re.compile(r"""[\[(]? ?["']?(\d{1,9})["']? ?[,:-] ?["']?(-?\d{1,9})["']? ?[\])]?""")


def _in_utc(moment: datetime) -> datetime:
    if not 1900 <= moment.year <= 9000:
        raise ValueError("the year must be from 1900 to 9000")
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _through_the_day(value: object) -> object:
    return f"{value}T23:59:59Z" if isinstance(value, str) and len(value) == len("2026-12-20") else value


# A date alone is the start of that day for the first, and its end for the second.
Moment = Annotated[datetime, AfterValidator(_in_utc)]
LastMoment = Annotated[Moment, BeforeValidator(_through_the_day)]


def as_meant(sent: Mapping[str, Any], fields: Mapping[str, FieldInfo]) -> dict[str, Any]:
    """What is still wrong afterwards is left for validation to name."""
    meant = {}
    for name, value in sent.items():
        if name not in fields:
            meant[name] = value
        elif fields[name].is_required() or not _is_unset(name, value, fields[name]):
            meant[name] = _converted(value, _types(fields[name]))
    return meant


def _types(field: FieldInfo) -> set[object]:
    return {get_origin(each) or each for each in (field.annotation, *get_args(field.annotation))}


def _is_unset(name: str, value: object, field: FieldInfo) -> bool:
    if not isinstance(value, str) or name in _MAY_BE_EMPTY:
        return value is None or value == []
    is_free_text = str in _types(field) and name != "supersedes"
    return not value.strip() if is_free_text else value.strip().lower() in _UNSET


def _converted(value: object, types: set[object]) -> object:
    if not isinstance(value, str):
        return value
    if list in types and (pair := _TWO_NUMBERS.fullmatch(" ".join(value.split()))):
        return list(pair.groups())
    if list in types and _JSON_LIST.fullmatch(value.strip()):
        return json.loads(value.strip())
    if dict in types:
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value.strip().lower() if Literal in types else value
