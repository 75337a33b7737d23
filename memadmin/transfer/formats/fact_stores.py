"""Exports of stores that hold facts: mem0, OpenMemory, LangGraph, and our own without its history."""

from datetime import timedelta
from typing import Any

from memadmin.core.enums import LIVE_STATUSES, Kind, Status
from memadmin.transfer.files.json_rows import JsonFile
from memadmin.transfer.formats.fields import Fields, Items, ReadContext, convert_each, keyword
from memadmin.transfer.records import Record, Skip, Unreadable, check_version

_MEM0_CUT_OFFS = (20, 100, 1_000)
_OPENMEMORY_STATES = {"active": Status.ACTIVE, "paused": Status.RETRACTED, "archived": Status.RETRACTED}


def read_mem0(file: JsonFile, context: ReadContext) -> Items:
    count = 0
    for item in convert_each((row for row in file.rows() if row.list_name != "relations"), context, _mem0):
        count += 1
        yield item
    if count in _MEM0_CUT_OFFS:
        context.warn(
            f"The file has exactly {count:,} rows, which is one of mem0's default cut-offs, so it may be "
            "incomplete. Export again with a higher top_k, limit or page_size."
        )
    if file.head.get("next"):
        context.warn("The file is one page of a longer list. Export the other pages too.")
    if "relations" in file.head:
        context.warn("mem0's graph relations are not imported.")


def _mem0(fields: Fields) -> Record:
    expiry_is_a_day = len(str(fields.left.get("expiration_date"))) == len("2026-03-31")
    expires_at = fields.moment("expiration_date")
    if expires_at and expiry_is_a_day and expires_at.year < 9999:
        expires_at += timedelta(days=1)  # mem0 keeps it through that day.
    record = Record(
        owner=fields.text("user_id"),
        text=fields.required("memory"),
        run=fields.text("run_id"),
        observed_at=fields.moment("created_at", "updated_at"),
        expires_at=expires_at,
        original_id=str(fields.left.get("id") or ""),
        replaced_by=str(fields.left.get("replaced_by") or ""),
        metadata=fields.metadata(),
    )
    if record.replaced_by:
        record.status = Status.SUPERSEDED
    if keyword(record.metadata.get("memory_type")) == "procedural_memory":
        record.kind = Kind.PROCEDURAL
    return record


def read_openmemory(file: JsonFile, context: ReadContext) -> Items:
    user = file.whole_head().get("user")
    owner = str(user.get("user_id") or "") if isinstance(user, dict) else ""

    def convert(fields: Fields) -> Record:
        state = keyword(fields.left.get("state")) or "active"
        if state == "deleted":
            raise Skip("It was deleted in OpenMemory.")
        if state not in _OPENMEMORY_STATES:
            raise Unreadable("'state' is none of active, paused, archived and deleted.")
        return Record(
            owner=owner,
            text=fields.required("content"),
            status=_OPENMEMORY_STATES[state],
            observed_at=fields.moment("created_at", "updated_at"),
            metadata=fields.metadata(),
        )

    return convert_each((row for row in file.rows() if row.list_name == "memories"), context, convert)


def read_langgraph(file: JsonFile, context: ReadContext) -> Items:
    segment = context.options.owner_segment

    def convert(fields: Fields) -> Record:
        namespace = fields.left.get("namespace")
        if not isinstance(namespace, list):
            raise Unreadable("'namespace' is not a list.")
        owner = str(namespace[segment]) if -len(namespace) <= segment < len(namespace) else ""
        if segment == -1 and len(namespace) > 1 and owner in ("memories", "memory", "facts", "profile"):
            context.warn(
                f"The last namespace segment, {owner!r}, is taken as the owner. "
                "If that is wrong, choose another (--owner-segment)."
            )
        text, fields.left["value"] = _without_text(fields.left.get("value"))
        observed_at = fields.moment("created_at", "updated_at")
        return Record(owner=owner, text=text, observed_at=observed_at, metadata=fields.metadata())

    return convert_each(file.rows(), context, convert)


def _without_text(value: Any, names: tuple[str, ...] = ("content", "text")) -> tuple[str, dict[str, Any]]:
    """A LangGraph value's text, and the rest of it."""
    for name in names if isinstance(value, dict) else ():
        found, rest = value.get(name), {key: item for key, item in value.items() if key != name}
        if isinstance(found, str) and found.strip():
            return found, rest
        if isinstance(found, dict) and isinstance(found.get("content"), str):
            text, inner = _without_text(found, ("content",))
            return text, rest | ({name: inner} if inner else {})
    raise Unreadable("It has no text in value.content, value.content.content or value.text.")


def read_memadmin(file: JsonFile, context: ReadContext) -> Items:
    owner = check_version(file.whole_head())["external_id"]
    context.warn(
        "Only active memories and claims are read. `memadmin import --restore` keeps ids, history and rules."
    )

    def convert(fields: Fields) -> Record:
        status = fields.text("status")
        if status not in LIVE_STATUSES or fields.left.get("restricted"):
            raise Skip("It is history, or its owner disputes it.")
        metadata = fields.left.get("metadata")
        return Record(
            owner=owner,
            status=Status(status),
            observed_at=fields.moment("observed_at"),
            expires_at=fields.moment("fixed_expiry"),
            metadata={"id": fields.text("id"), **(metadata if isinstance(metadata, dict) else {})},
            text=fields.text("text"),
            subject=fields.text("subject"),
            path=fields.text("path"),
            kind=fields.required("kind"),
            task=fields.text("task"),
            evidence=fields.text("evidence"),
        )

    return convert_each((row for row in file.rows() if row.list_name == "memories"), context, convert)
