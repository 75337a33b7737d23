"""Shows times, and reads dates, in the browser's time zone. static/js/03-time-zone.js sets the cookie."""

import re
from contextlib import suppress
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from django.http import HttpRequest, HttpResponseBase
from django.utils import timezone

from memadmin.web.middleware import Handler

COOKIE = "memadmin_zone"
_NAME = re.compile(r"[A-Z][\w+-]*(/[A-Z][\w+-]*){0,2}", re.ASCII)


def viewer_time_zone(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponseBase:
        with timezone.override(_zone(request.COOKIES.get(COOKIE, ""))):
            return get_response(request)

    return middleware


def _zone(name: str) -> ZoneInfo | None:
    with suppress(ZoneInfoNotFoundError, ValueError, OSError):
        return ZoneInfo(name) if _NAME.fullmatch(name) else None
    return None
