"""The weeks that the insights cover. They start on Monday, in UTC, so that stored counts suit every reader."""

from datetime import date, datetime, timedelta

from django.db.models import DateField
from django.db.models.functions import Cast

from memadmin.core.text.days import week_of

# In place of an agent's id. None is for what no agent did, such as an import.
ALL_AGENTS = 0
# An agent's id, and a week's Monday or, for the whole period, None.
Row = tuple[int | None, date | None]


def last_weeks(now: datetime, count: int) -> list[date]:
    """Oldest first, up to the present one."""
    return [week_of(now) - timedelta(weeks=ago) for ago in reversed(range(count))]


def weeks_of_days(weeks: list[date]) -> dict[date, date]:
    return {monday + timedelta(days=day): monday for monday in weeks for day in range(7)}


def utc_day(field: str) -> Cast:
    """Not TruncDate, which SQLite runs in Python."""
    return Cast(field, DateField())
