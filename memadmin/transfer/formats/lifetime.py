"""Reads what other stores write to say when a fact began, and whether and when it ends."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import cache, lru_cache

from memadmin.core.enums import LIVE_STATUSES, Status
from memadmin.core.redaction import OPTIONAL_KINDS, redact
from memadmin.transfer.formats.columns import NAMES, key_of, listed
from memadmin.transfer.formats.fields import Fields, is_nothing
from memadmin.transfer.records import Record, Unreadable

# Stores often keep a row's marks one level down.
HOLDERS = ("metadata", "payload", "attributes", "properties")
_DELETED = "deleted"
# From the mildest to the most final.
_WORDS = {
    Status.ACTIVE: "active current valid live approved confirmed verified accepted published enabled latest "
    "stored ok true yes 1",
    Status.CLAIMED: "claimed pending proposed draft unverified unconfirmed candidate tentative "
    "pendingreview needsreview",
    Status.EXPIRED: "expired ended lapsed",
    Status.SUPERSEDED: "superseded superceded replaced outdated obsolete stale historical merged old",
    Status.RETRACTED: "retracted revoked withdrawn rejected archived paused inactive disabled invalid "
    "invalidated deprecated retired contradicted disputed quarantined suppressed hidden wrong incorrect "
    "false no 0",
    _DELETED: "deleted softdeleted removed erased forgotten purged trashed tombstone tombstoned",
}
_MEANINGS: dict[str, str] = {word: meaning for meaning, words in _WORDS.items() for word in words.split()}
_GRAVITY = list(_WORDS)
_NO = frozenset(("false", "no", "n", "f", "0", "00", "never", "falsch", "faux", "falso", "nein", "non"))
# A field such as `is_deleted` or `superseded_by` ends a row by having a value, and `is_active` by being false.
_ENDS = "deleted removed forgotten tombstone tombstoned archived retracted revoked invalid invalidated "
_ENDS += "disabled inactive deprecated obsolete superseded replaced expired ended retired withdrawn "
_ENDS += "outdated stale erased purged trashed contradicted"
_MARKS = {
    name: _MEANINGS[word]
    for word in _ENDS.split()
    for name in (word, f"is{word}", f"{word}at", f"{word}on", f"{word}by", f"{word}byid")
    if name not in NAMES["expiry"]
}
_UNLESS = {
    name: Status.SUPERSEDED if word in ("current", "latest") else Status.RETRACTED
    for word in ("active", "valid", "enabled", "current", "latest")
    for name in (word, f"is{word}")
}
_STATUS_NAMES = (*NAMES["status"], *_MARKS, *_UNLESS)
# These may be about the fact's topic, such as the date of a booking, so one that does not fit costs no row.
_LOOSE_DATES = ("validat", "validfrom", "created", "createdon", "timestamp", "date")
_CHANGE_DATES = ("updatedat", "modifiedat", "lastmodified", "lastupdated", "updated", "modified")
_LIKE_A_DATE = re.compile(r"(?:\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{4})(?:$|[T ]\d)")
_ABOUT_AN_END = re.compile(
    r"^ttl|ttl$|expir|timetolive|end(?:date|sat|son|time)$|^ends?$|until$|^(?:closed|cancell?ed|terminated)(?:at|on)$"
)


def read_lifetime(
    fields: Fields,
    record: Record,
    holders: Sequence[str] = HOLDERS,
    *,
    through_the_day: bool = False,
    is_incidental: bool = False,
) -> None:
    """`through_the_day` keeps a row until the end of a day that is given with no time, as mem0 does.

    `is_incidental` says that the format has no date of its own, so one that cannot be read costs no row.
    """
    read_dates(fields, record, is_incidental=is_incidental)
    read_status(fields, record, holders)
    for key in fields.columns("expiry", _also_within(NAMES["expiry"], tuple(holders))):
        written = str(fields.get(key))
        if key_of(written) not in _NO and (end := _end(fields, key)):
            is_a_day = ":" not in written and end.time() == datetime.min.time()
            end += timedelta(days=through_the_day and is_a_day and end.year < 9999)
            record.expires_at = min(end, record.expires_at or end)
    columns = fields.context.columns
    for name, value in fields.left.items() if "expiry" not in columns.chosen else ():
        if _may_be_an_end(name) and not is_nothing(value) and name not in columns.used["status"]:
            fields.context.warn(
                f"{listed([name])} may say when a row ends, and is only kept as metadata. "
                "If it holds expiry dates, choose it (--expiry-column)."
            )


def _end(fields: Fields, key: str) -> datetime | None:
    name, context = fields.name_of(key), fields.context
    if not _is_the_applications(fields, "expiry", name):
        return fields.moment(key)
    try:
        end = fields.moment(key)
    except Unreadable:
        context.warn(f"Where {listed([name])} is not a date, it is only kept as metadata.")
        return None
    if end and end <= context.now:
        _warn_of_nested(fields, "expiry", name)
    return end


def _is_the_applications(fields: Fields, part: str, name: str) -> bool:
    """Applications write what they like under `metadata`, such as a card's expiry or a loan's status."""
    return "." in name and part not in fields.context.columns.chosen


def _warn_of_nested(fields: Fields, part: str, name: str) -> None:
    fields.context.warn(
        f"{listed([name])} ends some rows. If it is about what a row describes, such as an order or a card, "
        f"and not about the memory, choose none (--{part}-column)."
    )


def read_dates(fields: Fields, record: Record, *, is_incidental: bool = False) -> None:
    changes = _CHANGE_DATES if fields.has_any(_CHANGE_DATES) else ()
    record.changed_at = next(filter(None, (_if_a_past_date(fields, key) for key in changes)), None)
    for key in fields.columns("date", (*NAMES["date"], *_LOOSE_DATES)):
        is_loose = (is_incidental or key in _LOOSE_DATES) and "date" not in fields.context.columns.chosen
        if not is_loose or _if_a_past_date(fields, key):
            record.observed_at = fields.moment(key)
            break
        fields.context.warn(
            f"Where {listed([fields.name_of(key)])} is not a date in the past, it is only kept as metadata."
        )
    record.changed_at = record.changed_at or record.observed_at


def warn_of_unread_date(fields: Fields, record: Record) -> None:
    columns = fields.context.columns
    if record.observed_at or columns.used["date"] or "date" in columns.chosen:
        return
    for name, value in fields.left.items():
        if (
            isinstance(value, str)
            and _LIKE_A_DATE.match(value)
            and name not in columns.used["status"]
            and not _may_be_an_end(name)
        ):
            fields.context.warn_of_value(
                "date",
                f"{listed([name])} has dates, and is only kept as metadata, so rows are dated today. "
                "If it says when they were written, choose it (--date-column).",
            )


def _if_a_past_date(fields: Fields, key: str) -> datetime | None:
    if not (name := fields.name_of(key)):
        return None
    try:
        moment = fields.context.dates.read(fields.values[name], name)
    except Unreadable:
        return None
    return moment if moment and moment <= fields.context.now else None


def read_status(fields: Fields, record: Record, holders: Sequence[str] = HOLDERS) -> None:
    """The gravest of a row's marks decides."""
    understood = _status_keys(tuple(holders))
    present = [key for name in fields.values if (key := key_of(name)) in understood]
    meanings = [_meaning(fields, key) for key in fields.columns("status", present or NAMES["status"])]
    if "status" not in fields.context.columns.chosen and key_of(str(fields.get("event"))) == "delete":
        meanings.append(_DELETED)  # As mem0 reports what a call did.
    gravest = max(meanings, key=_GRAVITY.index, default=Status.ACTIVE)
    record.deleted = gravest == _DELETED
    record.status = Status.RETRACTED if record.deleted else Status(gravest)
    if record.status == Status.SUPERSEDED:
        record.replaced_by = str(fields.get("replacedby", "supersededby", "supersededbyid") or "")


def _meaning(fields: Fields, key: str) -> str:
    name, written = fields.name_of(key), str(fields.get(key))
    own_key, word = key_of(name.rpartition(".")[2]), key_of(written)
    if own_key in _MARKS:
        return Status.ACTIVE if word in _NO or not word else _MARKS[own_key]
    if own_key in _UNLESS:
        return _UNLESS[own_key] if word in _NO else _MEANINGS.get(word, Status.ACTIVE)
    if word not in _MEANINGS:
        shown = listed([redact(written[:200], OPTIONAL_KINDS).text[:30]])
        fields.context.warn_of_value(
            name,
            f"The status {shown} in {listed([name])} is not known, so its rows count as current. "
            "If they have ended, write “retracted”. If it is no status, choose none (--status-column).",
        )
    elif _MEANINGS[word] not in LIVE_STATUSES and _is_the_applications(fields, "status", name):
        _warn_of_nested(fields, "status", name)
    return _MEANINGS.get(word, Status.ACTIVE)


@cache
def _also_within(keys: tuple[str, ...], holders: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(holder + key for holder in ("", *holders) for key in keys)


@cache
def _status_keys(holders: tuple[str, ...]) -> frozenset[str]:
    return frozenset(_also_within(_STATUS_NAMES, holders))


@lru_cache(maxsize=4096)
def _may_be_an_end(name: str) -> bool:
    return bool(_ABOUT_AN_END.search(key_of(name))) and key_of(name) not in NAMES["expiry"]
