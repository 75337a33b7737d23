"""When a deletion request falls due."""

import calendar
from datetime import datetime


def one_month_after(moment: datetime) -> datetime:
    """The same day of the next month, or that month's last day when it is shorter."""
    year, month = (moment.year + 1, 1) if moment.month == 12 else (moment.year, moment.month + 1)
    return moment.replace(year=year, month=month, day=min(moment.day, calendar.monthrange(year, month)[1]))
