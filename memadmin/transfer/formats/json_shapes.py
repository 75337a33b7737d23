"""Tells the JSON formats apart by the shape of their rows, and notices a document that is only a part."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

from memadmin.core.errors import Invalid
from memadmin.privacy.export import FORMAT as OWN_FORMAT
from memadmin.transfer.files.json_rows import JsonFile, Row, lists_in
from memadmin.transfer.files.text import TextFile
from memadmin.transfer.formats import fact_stores, langgraph, letta, mcp_graph, page_stores, plain_rows
from memadmin.transfer.formats.columns import NAMES, Columns, key_of, listed, looks_like_owner
from memadmin.transfer.formats.fields import Items, ReadContext, flattened
from memadmin.transfer.records import list_names

READERS: dict[str, Callable[[JsonFile, ReadContext], Items]] = {
    "mem0": fact_stores.read_mem0,
    "openmemory": fact_stores.read_openmemory,
    "langgraph": langgraph.read_langgraph,
    "mcp": mcp_graph.read_mcp,
    "letta": letta.read_letta,
    "anthropic": page_stores.read_anthropic,
    "memadmin": fact_stores.read_memadmin,
    "jsonl": plain_rows.read_json_rows,
}
_LISTS = ("results", "memories", "data", "items", "blocks", "core_memory", "entities", "relations")
_NEXT_PAGE = ("next", "hasmore", "nextpage", "nextcursor", "nextpagetoken", "nextpageoffset", "truncated")
_TOTALS = ("count", "total", "totalcount")
_MCP_LINES = ("entity", "relation", "observation")
_SAMPLE_ROWS = 50


def recognise(file: TextFile, start: str, context: ReadContext) -> JsonFile:
    """Sets the context's format. If none fits, that stays empty, and the context has the columns."""
    named = context.options.format
    document = JsonFile(file, {*_LISTS, *list_names()} if OWN_FORMAT in start else _LISTS)
    context.format = _json_format(document, context.columns) if named == "auto" else named
    if context.format in ("", "jsonl", "mem0") and (lists := _lists_of_rows(document, context.columns)):
        document = _NamedLists(file, lists) if len(lists) > 1 else document.with_lists(lists)
        context.format = context.format or _json_format(document, context.columns)
    if not context.format:
        for row in islice(document.rows(), _SAMPLE_ROWS):
            values = flattened(row.value) if isinstance(row.value, dict) else ()
            context.columns.see(name for name, value in values if not isinstance(value, dict))
    return document


def read_json(document: JsonFile, context: ReadContext) -> Items:
    yield from READERS[context.format](document, context)
    head = {key_of(name): value for name, value in document.head.items()}
    if context.format in ("memadmin", "letta"):
        return
    if context.format != "openmemory" and (unread := _lists_of_objects(document.head)):
        context.warn(f"The file also has {listed(unread)}, which was not read.")
    people = sorted(name for name in document.varying if looks_like_owner(name))
    if people and (not context.columns.mapping.get("owner") or context.format == "openmemory"):
        raise Invalid(
            f"Nothing was imported. The file joins lists for several people: {listed(people)} differs "
            "between them. Import each by itself, or give every row its owner."
        )
    total = max((head[key] for key in _TOTALS if type(head.get(key)) is int), default=0)
    is_a_page = any(head.get(key) for key in _NEXT_PAGE) or (head.get("previous") and not total)
    if is_a_page or total > document.row_count:
        context.incomplete = "The file is one page of a longer list."
        context.warn(f"{context.incomplete} Export the other pages too.")


class _NamedLists(JsonFile):
    """Lists under names that we do not know, which may be people's ids. Each row gets the column `list`."""

    def rows(self) -> Iterator[Row]:
        for row in super().rows():
            yield (
                replace(row, value={"list": row.list_name} | row.value)
                if isinstance(row.value, dict)
                else row
            )


def _lists_of_rows(document: JsonFile, columns: Columns) -> list[str]:
    """The lists of objects in a document that is no row itself, and has no list that we know."""
    first = next(document.rows(), None)
    if not first or first.list_name or not isinstance(first.value, dict) or _row_format(first, columns):
        return []
    return _lists_of_objects(first.value)


def _lists_of_objects(document: dict[str, Any]) -> list[str]:
    return [name for name, items in lists_in(document) if items and isinstance(items[0], dict)]


def _json_format(document: JsonFile, columns: Columns) -> str:
    """Empty if no row is of a known shape."""
    sample = list(islice(document.rows(), _SAMPLE_ROWS))
    if not sample or any(row.list_name in ("memories", *list_names()) for row in sample):
        head = document.whole_head()
        if head.get("format") == OWN_FORMAT:
            return "memadmin"
        if isinstance(head.get("user"), dict) and "memories" in head:
            return "openmemory"
        if "agents" in head:
            return "letta"
    if not sample:
        raise Invalid("The file has no rows.")
    formats = [name for row in sample if (name := _row_format(row, columns))]
    return max(formats, key=formats.count, default="")


def _row_format(row: Row, columns: Columns) -> str:
    if not isinstance(row.value, dict):
        return ""
    values = {key_of(name): value for name, value in flattened(row.value)}
    keys = values.keys()
    if "value" in keys and ("namespace" in keys or {"prefix", "key"} <= keys):
        return "langgraph"
    is_from_the_platform = {"userid", "organization"} <= keys and "text" not in keys
    if "memory" in keys and (
        is_from_the_platform or not keys & {"owner", "ownerid", "text", "subject", "agents"}
    ):
        return "mem0"
    if "text" in columns.chosen:
        return "jsonl" if key_of(columns.chosen["text"]) in keys else ""
    is_a_fact = bool(keys & set(NAMES["text"]))
    of_a_graph = keys & {"entitytype", "relationtype"} or {"name", "observations"} <= keys
    if (of_a_graph and not keys & {"text", "fact"}) or key_of(str(values.get("type"))) in _MCP_LINES:
        return "mcp" if not is_a_fact or keys & {"name", "entityname", "from"} else "jsonl"
    if {"label", "value"} <= keys or isinstance(values.get("agents"), list):
        return "letta"
    if "path" in keys and keys & {"type", "content"} and "owner" not in keys:
        return "anthropic"
    return "jsonl" if is_a_fact else ""
