"""The first and last instant of a calendar day in a time zone."""

from datetime import UTC, date, datetime, time, timedelta, tzinfo


def start_of(day: date, zone: tzinfo) -> datetime:
    return datetime.combine(_convertible(day), time.min, zone)


def end_of(day: date, zone: tzinfo) -> datetime:
    # Where clocks go back at midnight, the day ends at the second 23:59.
    return datetime.combine(_convertible(day), time.max, zone).replace(fold=1)


def week_of(moment: datetime) -> date:
    """The Monday that starts its week, in UTC."""
    day = moment.astimezone(UTC).date()
    return day - timedelta(days=day.weekday())


def _convertible(day: date) -> date:
    """The calendar's first and last day would overflow on their way to UTC."""
    return min(max(day, date.min + timedelta(days=1)), date.max - timedelta(days=1))
