"""The items of a LangGraph store, as LangGraph and langmem write them."""

import json
import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

from memadmin.core.errors import Invalid
from memadmin.transfer.files.json_rows import JsonFile, Row
from memadmin.transfer.formats.columns import key_of, listed
from memadmin.transfer.formats.fields import Fields, Items, ReadContext, as_text, convert_each
from memadmin.transfer.formats.lifetime import read_lifetime
from memadmin.transfer.formats.plain_rows import finish, foreign_id, read_kind, text_of
from memadmin.transfer.records import Record, Unreadable

_TEXT_NAMES = ("content", "text", "memory", "fact", "data")
_SEARCH_LIMIT = 10
# Segments that name a sort of memory, and so no person.
_SORT = re.compile(
    "memor(?:y|ies)|facts?|(?:user)?profiles?|preferences|prefs|notes|episodes|triples|(?:chit)?chat|todos?"
    "|instructions|semantic|episodic|procedural|users?|customers|people|context|history|settings"
)
_CHOOSE = "Say which segment is the owner (--owner-segment N, where 0 is the first)."


def read_langgraph(file: JsonFile, context: ReadContext) -> Items:
    namespaces, count = _Namespaces(context), 0

    def convert(fields: Fields) -> Record:
        namespace = _namespace(fields)
        record = Record(text="", subject=fields.column("subject"))
        if "owner" in context.columns.chosen:
            record.owner = fields.owner()
        else:
            namespaces.read_owner(namespace, record)
        is_rendered = _read_text(fields, record)
        # In a value that is rendered whole, a field such as `status` is part of what it says.
        read_lifetime(fields, record, () if is_rendered else ("value", "valuemetadata"))
        read_kind(fields, record, ("value",))
        if "id" in context.columns.chosen:
            record.original_id = foreign_id(fields)
        elif (key := fields.get("key")) is not None:
            record.original_id = json.dumps([*namespace, str(key)], ensure_ascii=False)
            context.columns.used["id"][fields.name_of("key")] = None
        fields.values.pop(fields.name_of("namespace"), None)
        return finish(fields, record)

    for item in convert_each(map(_with_parsed_value, file.rows()), context, convert):
        count += 1
        yield item
    namespaces.check()
    if count == _SEARCH_LIMIT:
        context.warn_of_round_count(
            "",
            f"The file has exactly {count} rows, which is where a LangGraph search stops by default.",
            "If the store has more, export again with a higher limit.",
        )


def _with_parsed_value(row: Row) -> Row:
    """A dump of the store's table has the value as JSON text."""
    if isinstance(row.value, dict) and isinstance(value := row.value.get("value"), str) and value[:1] == "{":
        with suppress(ValueError, RecursionError):
            return replace(row, value=row.value | {"value": json.loads(value)})
    return row


def _namespace(fields: Fields) -> list[str]:
    namespace = fields.get("namespace", "prefix")
    if isinstance(namespace, str):
        return namespace.split(".")  # As the store's table has it. A segment cannot hold a full stop.
    if not isinstance(namespace, list):
        raise Unreadable("'namespace' is not a list.")
    return [str(segment) for segment in namespace]


def _read_text(fields: Fields, record: Record) -> bool:
    """Returns whether the text is a rendering of the value, which is then kept as it was."""
    if "text" in fields.context.columns.chosen:
        text, is_rendered = text_of(fields), False
    else:
        name = fields.name_of("value") or "value"
        value = fields.values.get(name)
        fields.context.columns.used["text"][name] = None
        text, rest = _without_text(value)
        if is_rendered := not text:
            inner = (
                value.get("content")
                if isinstance(value, dict) and value.keys() <= {"kind", "content"}
                else None
            )
            text = as_text(value if inner is None else inner)
        else:
            fields.left[name] = rest
    if not text.strip():
        raise Unreadable("Its value is empty.")
    record.text = text
    return is_rendered


def _without_text(value: Any) -> tuple[str, dict[str, Any]]:
    """A value's text, if one field holds it, and the rest of the value."""
    names = {key_of(name): name for name in value} if isinstance(value, dict) else {}
    for name in (names[key] for key in _TEXT_NAMES if key in names):
        found, rest = value[name], {key: item for key, item in value.items() if key != name}
        if isinstance(found, str) and found.strip():
            return found, rest
        if isinstance(found, dict) and isinstance(found.get("content"), str):
            inner = {key: item for key, item in found.items() if key != "content"}
            return found["content"], rest | ({name: inner} if inner else {})
    return "", {}


def _is_a_sort(segment: str) -> bool:
    return bool(_SORT.fullmatch(key_of(segment)))


class _Namespaces:
    """Takes the owner from each namespace, and checks the guess that it is the last segment."""

    def __init__(self, context: ReadContext) -> None:
        self._context, self._segment = context, context.options.owner_segment
        self._first: list[str] = []
        self._last_varies = self._rest_varies = False
        self._sort = ""

    def read_owner(self, namespace: list[str], record: Record) -> None:
        segment = -1 if self._segment is None else self._segment
        self._context.columns.used["owner"][f"namespace[{segment}]"] = None
        record.owner = namespace[segment] if -len(namespace) <= segment < len(namespace) else ""
        if self._segment is None and len(namespace) > 1:
            self._first = self._first or namespace
            self._last_varies |= namespace[-1] != self._first[-1]
            self._rest_varies |= namespace[:-1] != self._first[:-1]
            self._sort = self._sort or (record.owner if _is_a_sort(record.owner) else "")
            if others := [each for each in namespace[:-1] if not _is_a_sort(each)]:
                record.other_people["namespace"] = "/".join(others)
        elif self._segment is None and _is_a_sort(record.owner):
            self._context.warn(
                f"The namespace {listed([record.owner])} is taken as the owner, so all its rows go to one. If they "
                "are about different people, take the owner from the key or the value (--owner-column)."
            )

    def check(self) -> None:
        if not self._first:
            return
        shown = listed([self._sort or self._first[-1]])
        if self._rest_varies and (self._sort or not self._last_varies):
            raise Invalid(
                f"Nothing was imported. The last namespace segment, {shown}, would be the owner, but another "
                f"segment varies, so several people could be filed as one. {_CHOOSE}"
            )
        has_another = not all(map(_is_a_sort, self._first[:-1]))
        if self._sort or (has_another and not self._last_varies):
            self._context.warn(
                f"The last namespace segment, {shown}, is taken as the owner. "
                "If that is wrong, choose another (--owner-segment)."
            )
