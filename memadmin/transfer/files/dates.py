"""Reads dates as programs and people write them, and never guesses whether 01/02 is in January."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta, timezone

from memadmin.core.errors import Invalid
from memadmin.core.redaction import OPTIONAL_KINDS, redact
from memadmin.transfer.records import Unreadable

ORDERS = {"dmy": "day first", "mdy": "month first"}

# English, German, French, Spanish, Portuguese, Italian and Dutch. Any unambiguous beginning will do.
_MONTHS = (
    "january januar janner janvier enero janeiro gennaio januari",
    "february februar fevrier febrero fevereiro febbraio februari",
    "march marz mrz mars marzo marco maart mrt",
    "april avril abril aprile",
    "may mai mayo maio maggio mei",
    "june juni juin junio junho giugno",
    "july juli juillet julio julho luglio",
    "august aout agosto augustus",
    "september septembre septiembre setembro settembre",
    "october oktober octobre octubre outubro ottobre",
    "november novembre noviembre novembro",
    "december dezember decembre diciembre dezembro dicembre",
)
_ZONE_HOURS = {"z": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2, "est": -5, "edt": -4, "pst": -8, "pdt": -7}
_TIME = re.compile(
    r"(?:t|,? (?:at )?)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?"
    r" ?(?:(?P<half>[ap])\.?m\.?)? ?(?P<zone>[a-z]{1,4})? ?(?:(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?$"
)
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
_FILLER = re.compile(r"(?<=\d)(?:st|nd|rd|th|er)\b|\b(?:of|de)\b")
_PARTS = re.compile(r"(\d{1,4}|[a-z]{3,})[ ./,年-]+(\d\d?|[a-z]{3,})[ ./,月-]+(\d{1,4})[.日]?")
_NUMBER = re.compile(r"\d{5,13}(?:[.,]\d+)?")
_ISO = re.compile(r"\d{4}-?\d\d-?\d\d(?:$|[T ])")
_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
_CENTURY_TURNS_AT = 70


@dataclass(slots=True)
class _Column:
    """What one column's dates show about its order of day and month."""

    orders: set[str] = field(default_factory=set)
    # The first date that could be read either way. With dots, the day comes first unless others say not.
    ambiguous: str = ""
    dotted: str = ""
    place: str = ""


class Dates:
    """Reads the dates of one file. `settled` has the order of the columns whose other dates have proved it."""

    def __init__(self, order: str = "", settled: Mapping[str, str] | None = None) -> None:
        self._given, self._settled = order, settled or {}
        self._columns: dict[str, _Column] = defaultdict(_Column)
        self._column, self.order = _Column(), order
        self.assumed_utc = False

    @property
    def ambiguous(self) -> bool:
        return any(column.ambiguous for column in self._columns.values())

    def note_place(self, place: str) -> None:
        """Call it after each row, so that a message can say where an ambiguous date is."""
        for column in self._columns.values():
            if not column.place and (column.ambiguous or column.dotted):
                column.place = place

    def read(self, value: object, name: str) -> datetime | None:
        if value is None or value == "":
            return None
        self._column, self.order = self._columns[name], self._given or self._settled.get(name, "")
        try:
            moment = self._parse(unicodedata.normalize("NFKC", str(value)).strip())
            if moment.tzinfo is None:
                self.assumed_utc |= moment.time() != datetime.min.time()
                moment = moment.replace(tzinfo=UTC)
            return moment.astimezone(UTC)
        except (ValueError, OverflowError, OSError):
            shown = redact(str(value)[:200], OPTIONAL_KINDS).text[:40]
            order = f" with the {ORDERS[self.order]}" if self.order else ""
            raise Unreadable(
                f"'{name}' is {shown!r}, which is not a date{order}. Write it as 2026-03-31."
            ) from None

    def settle(self) -> dict[str, str]:
        """The order of each column that must be read again: as its own dates prove it, or else the file's."""
        in_file = {order for column in self._columns.values() for order in column.orders}
        settled = {}
        for name, column in self._columns.items():
            orders = column.orders or in_file
            if not column.ambiguous and not (column.dotted and "mdy" in orders):
                continue
            if len(orders) != 1:
                raise Invalid(
                    f"The date {column.ambiguous or column.dotted!r} ({column.place}) is ambiguous: the day or "
                    "the month could come first. Give the date order (--date-order dmy or mdy), "
                    "or write dates as 2026-03-31."
                )
            [settled[name]] = orders
        return settled

    def mixed_columns(self) -> list[str]:
        return [name for name, column in self._columns.items() if len(column.orders) > 1]

    def _parse(self, text: str) -> datetime:
        if _ISO.match(text):
            try:
                return datetime.fromisoformat(text)
            except ValueError:
                pass
        if _NUMBER.fullmatch(text):
            return _from_number(float(text.replace(",", ".")))
        if len(text) > 80:
            raise ValueError
        plain = "".join(c for c in unicodedata.normalize("NFD", text.lower()) if not unicodedata.combining(c))
        plain = _WEEKDAY.sub("", " ".join(plain.split()))
        time = _TIME.search(plain)
        day = self._day(_FILLER.sub("", plain[: time.start()] if time else plain))
        return _at_time(day, time) if time else day

    def _day(self, text: str) -> datetime:
        parts = _PARTS.fullmatch(text)
        if parts is None:
            raise ValueError
        first, second, third = parts.groups()
        if first.isdigit() and len(first) == 4:
            year, month, day = first, second, third
        elif first.isalpha() or (second.isdigit() and self._order_of(text, int(first), int(second)) == "mdy"):
            month, day, year = first, second, third
        else:
            day, month, year = first, second, third
        if len(year) not in (2, 4):
            raise ValueError
        century = 0 if len(year) == 4 else 2000 if int(year) < _CENTURY_TURNS_AT else 1900
        return datetime(century + int(year), _month(month), int(day))  # noqa: DTZ001

    def _order_of(self, text: str, first: int, second: int) -> str:
        if self.order:
            return self.order
        if min(first, second) <= 12 < max(first, second) <= 31:
            order = "dmy" if first > 12 else "mdy"
            self._column.orders.add(order)
            return order
        if first != second and max(first, second) <= 12:
            if "." in text:
                self._column.dotted = self._column.dotted or text
            else:
                self._column.ambiguous = self._column.ambiguous or text
        return "dmy"


def _month(name: str) -> int:
    if name.isdigit():
        return int(name)
    [number] = [at for at, names in enumerate(_MONTHS, start=1) if f" {name}" in f" {names}"]
    return number


def _from_number(number: float) -> datetime:
    """A spreadsheet's count of days, or Unix time in seconds or milliseconds."""
    if 25_569 <= number < 73_051:
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86_400))
    if 1e9 <= number < 1e10 or 1e12 <= number < 1e13:
        return datetime.fromtimestamp(number if number < 1e10 else number / 1000, UTC)
    raise ValueError


def _at_time(day: datetime, time: re.Match[str]) -> datetime:
    hour = int(time["hour"])
    if (time["half"] and hour > 12) or (time["zone"] and time["zone"] not in _ZONE_HOURS):
        raise ValueError
    if time["half"]:
        hour = hour % 12 + (12 if time["half"] == "p" else 0)
    zone = timezone(timedelta(hours=_ZONE_HOURS[time["zone"]])) if time["zone"] else None
    if time["sign"]:
        offset = timedelta(hours=int(time["hours"]), minutes=int(time["minutes"] or 0))
        zone = timezone(offset if time["sign"] == "+" else -offset)
    micro = int((time["fraction"] or "").ljust(6, "0")[:6])
    second = int(time["second"] or 0)
    return day.replace(hour=hour, minute=int(time["minute"]), second=second, microsecond=micro, tzinfo=zone)
