"""Refuses a large form by its declared length, before the CSRF check would spool it to disk."""

from django.http import HttpRequest, HttpResponseBase
from django.utils.translation import gettext as _

from memadmin.core import limits
from memadmin.core.errors import TooLarge
from memadmin.web.middleware import Handler
from memadmin.web.replies import problem_response

_UPLOADS = "/imports/"


def refuse_large_bodies(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponseBase:
        declared = request.META.get("CONTENT_LENGTH") or ""
        is_upload = request.path_info.startswith(_UPLOADS) and request.content_type == "multipart/form-data"
        limit, envelope = (limits.UPLOAD_BYTES, limits.MIB) if is_upload else (limits.BODY_BYTES, 0)
        if str(declared).isdecimal() and int(declared) > limit + envelope:
            detail = _("That is larger than the limit of %d MiB. Send less at a time.") % (
                limit // limits.MIB
            )
            return problem_response(request, TooLarge(detail))
        return get_response(request)

    return middleware
