"""Who may open a staff view. The view gets the actor, and any Problem that it raises is shown."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import wraps
from typing import Any

from django.http import HttpRequest, HttpResponseBase

from memadmin.access.actors import staff_actor
from memadmin.core.actors import Actor
from memadmin.core.errors import Invalid, Problem
from memadmin.review.nav_counts import changing_the_queue
from memadmin.web.responses import STAFF_FRAME, problem_response
from memadmin.web.resubmit import sign_in_first

View = Callable[..., HttpResponseBase]


def _guard(require: Callable[[Actor], None]) -> Callable[[View], View]:
    def decorate(view: View) -> View:
        @wraps(view)
        def guarded(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
            if not request.user.is_authenticated:
                return sign_in_first(request)
            actor = request.actor = staff_actor(request.user)  # type: ignore[attr-defined]
            try:
                require(actor)
                if any("\x00" in value for _, values in request.GET.lists() for value in values):
                    raise Invalid("The address holds a NUL character. Remove it.")
                with changing_the_queue() if request.method == "POST" else nullcontext():
                    return view(request, actor, *args, **kwargs)
            except Problem as problem:
                return problem_response(request, problem, STAFF_FRAME)

        return guarded

    return decorate


# A privacy officer passes only the first three, so a new screen is closed to them unless it says otherwise.
lookup_view = _guard(Actor.require_staff)
exporter_view = _guard(Actor.require_exporter)
privacy_view = _guard(Actor.require_request_handler)
staff_view = _guard(Actor.require_whole_dashboard)
reviewer_view = _guard(Actor.require_reviewer)
admin_view = _guard(Actor.require_admin)
auditor_view = _guard(Actor.require_auditor)
