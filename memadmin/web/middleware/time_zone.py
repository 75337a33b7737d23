"""Shows times, and reads dates, in the browser's time zone. static/js/03-time-zone.js sets the cookie."""

from functools import cache
from zoneinfo import available_timezones

from django.http import HttpRequest, HttpResponseBase
from django.utils import timezone

from memadmin.web.middleware import Handler

COOKIE = "memadmin_zone"
_known_zones = cache(available_timezones)


def viewer_time_zone(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponseBase:
        name = request.COOKIES.get(COOKIE)
        with timezone.override(name if name and name in _known_zones() else None):
            return get_response(request)

    return middleware
