"""Exports of stores that hold facts: mem0, OpenMemory, and our own without its history."""

from collections import Counter

from memadmin.core.audiences import Audience, clean_audience
from memadmin.core.enums import LIVE_STATUSES, Status
from memadmin.core.errors import Invalid
from memadmin.transfer.files.json_rows import JsonFile
from memadmin.transfer.formats.columns import key_of
from memadmin.transfer.formats.fields import Fields, Items, ReadContext, convert_each
from memadmin.transfer.formats.plain_rows import finish, read_fact
from memadmin.transfer.records import Record, Skip, Unreadable, check_version

_MEM0_CUT_OFFS = (20, 100, 1_000)
_EXPORT_MORE = "If there are more, export again with a higher top_k, limit or page_size."


def read_mem0(file: JsonFile, context: ReadContext) -> Items:
    of_owner = Counter[str]()
    for item in convert_each((row for row in file.rows() if row.list_name != "relations"), context, _mem0):
        of_owner[item.owner if isinstance(item, Record) else ""] += 1
        yield item
    # mem0 lists one user at a time, so a file is often several lists joined.
    total = of_owner.total()
    is_counted = file.head.get("count") == total and "next" in file.head
    for owner, count in () if is_counted else [("", total), *of_owner.items()]:
        if count in _MEM0_CUT_OFFS:
            whose = "" if count == total else " for one owner"
            sign = f"The file has exactly {count:,} rows{whose}, which is one of mem0's default cut-offs."
            context.warn_of_round_count(owner, sign, _EXPORT_MORE)
    if "relations" in file.head:
        context.warn("mem0's graph relations are not imported.")


def _mem0(fields: Fields) -> Record:
    # On mem0's platform, `owner` is the account that all the users belong to.
    owner_keys = ("userid",) if fields.name_of("organization") and fields.name_of("userid") else ()
    record = read_fact(fields, owner_keys, through_the_day=True)
    record.run = fields.text("runid", "sessionid")
    return finish(fields, record)


def read_openmemory(file: JsonFile, context: ReadContext) -> Items:
    user = file.whole_head().get("user")
    own = {key_of(name): value for name, value in user.items()} if isinstance(user, dict) else {}

    def convert(fields: Fields) -> Record:
        # A row's `user_id` is the database's key for the user whom the export names.
        if own.get("userid") and (name := fields.name_of("userid")):
            is_another = own.get("id") is not None and str(fields.values[name]) != str(own["id"])
            fields.values[name] = fields.values[name] if is_another else None
        record = read_fact(fields)
        if not record.owner and "owner" not in context.columns.chosen:
            record.owner = str(own.get("userid") or "")
            context.columns.used["owner"]["user.user_id"] = None
        return finish(fields, record)

    return convert_each((row for row in file.rows() if row.list_name == "memories"), context, convert)


def _audience_of(fields: Fields) -> Audience:
    try:
        return clean_audience(fields.left.get("audience"))
    except Invalid as problem:
        raise Unreadable(problem.detail) from None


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
            # Trusting the file must not turn a triage rule's acceptance into a trusted source's word.
            status=Status.CLAIMED if fields.text("acceptedby") else Status(status),
            observed_at=fields.moment("observedat"),
            expires_at=fields.moment("fixedexpiry"),
            original_id=fields.text("id"),
            metadata={"id": fields.text("id"), **(metadata if isinstance(metadata, dict) else {})},
            text=fields.text("text"),
            subject=fields.text("subject"),
            path=fields.text("path"),
            own_key=str(fields.left.get("key") or ""),
            kind=fields.required("kind"),
            task=fields.text("task"),
            evidence=fields.text("evidence"),
            audience=_audience_of(fields),
            internal=bool(fields.left.get("internal")),
        )

    return convert_each((row for row in file.rows() if row.list_name == "memories"), context, convert)
