"""The past days that a question names, such as "in June" or "last week". English and ISO dates, in UTC."""

import re
from datetime import date
from typing import NamedTuple

from dateutil.relativedelta import MO, relativedelta

_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_COUNTS = {"a": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6}
# A date without a year may mean any of this many.
_YEARS_BACK = 5
_MONTH = rf"(?P<month>{'|'.join(f'{name[:3]}(?:{name[3:]})?' for name in _MONTHS)}|sept)\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
# The most exact first. A month needs a number or a preposition, since May and June are also names.
_DATES = [
    re.compile(rf"\b{pattern}(?![\w-])", re.I | re.A)
    for pattern in (
        rf"(?<!-){_YEAR}-(?P<month>\d\d)-(?P<day>\d\d)",
        rf"{_DAY} (?:of )?{_MONTH}(?:,? {_YEAR})?",
        rf"{_MONTH} {_DAY}(?:,? {_YEAR})?",
        rf"{_MONTH},? (?:of )?{_YEAR}",
        rf"(?:in|during|last) {_MONTH}",
        rf"(?:in|during) {_YEAR}",
    )
]
_UNIT = "(day|week|month|year)"
_RELATIVE = re.compile(
    rf"\b(?:yesterday|last {_UNIT}|(\d\d?|{'|'.join(_COUNTS)}) {_UNIT}s? ago)\b(?! of\b)", re.I | re.A
)
# Before a date, these make it the edge of a period.
_EDGE = re.compile(r"\b(?:before|after|since|until|till|by)(?: the)? $", re.I)
# Each unit's length, and the way from a day to the start of the unit that holds it.
_UNITS = {
    "day": (relativedelta(days=1), relativedelta()),
    "week": (relativedelta(weeks=1), relativedelta(weekday=MO(-1))),
    "month": (relativedelta(months=1), relativedelta(day=1)),
    "year": (relativedelta(years=1), relativedelta(month=1, day=1)),
}


class Period(NamedTuple):
    words: str
    # Each from its first day to the day after its last.
    spans: tuple[tuple[date, date], ...]


def period_named_by(question: str, today: date) -> Period | None:
    match = next(filter(None, (pattern.search(question) for pattern in (*_DATES, _RELATIVE))), None)
    if match is None or _EDGE.search(question, 0, match.start()):
        return None
    spans = [_counted_back(match, today)] if match.re is _RELATIVE else _on_calendar(match, today)
    past = tuple(span for span in spans if span[0] <= today)
    return Period(match[0], past) if past else None


def _counted_back(match: re.Match[str], today: date) -> tuple[date, date]:
    count = (match[2] or "1").lower()
    length, to_start = _UNITS[(match[1] or match[3] or "day").lower()]
    first = today + to_start - length * (_COUNTS.get(count) or int(count))
    return first, first + length


def _on_calendar(match: re.Match[str], today: date) -> list[tuple[date, date]]:
    year, month, day = (match.groupdict().get(part) for part in ("year", "month", "day"))
    length, _ = _UNITS["day" if day else "month" if month else "year"]
    if month and not month.isdigit():
        month = [name[:3] for name in _MONTHS].index(month[:3].lower()) + 1
    spans = []
    for each in [int(year)] if year else range(today.year - _YEARS_BACK, today.year + 1):
        try:
            first = date(each, int(month or 1), int(day or 1))
        except ValueError:
            continue
        spans.append((first, first + length))
    return spans
