"""How a view answers an action: a notice, perhaps with Undo, an error, or a download."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

from django.contrib import messages
from django.contrib.messages.storage.base import Message
from django.http import FileResponse, HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext_lazy as _
from django_htmx.http import reswap, retarget

from memadmin.core.actors import Actor
from memadmin.core.errors import Problem
from memadmin.privacy.export import spooled_export
from memadmin.web.wording import staff_message

STAFF_FRAME = "staff/base.html"
TITLES = {
    403: _("You cannot do that"),
    404: _("There is nothing here"),
    409: _("That has changed since you looked"),
    503: _("Not available just now"),
}
LOOKS = {
    messages.SUCCESS: ("good", "check-circle"),
    messages.WARNING: ("warn", "exclamation-triangle"),
    messages.ERROR: ("bad", "exclamation-circle"),
}
OperationId = UUID | int | str


@dataclass(frozen=True)
class Notice:
    tone: str
    icon: str
    undo_url: str = ""
    undo_also: Sequence[str] = ()
    undo_next: str = ""
    memory_url: str = ""


def success_response(
    request: HttpRequest,
    message: str,
    *,
    to: str,
    undo: OperationId | Sequence[OperationId] | None = None,
    undo_to: str = "",
    undo_url: str = "",
) -> HttpResponse:
    """Redirect, and say there what happened. The message travels in a cookie, so it must quote no memory."""
    operations = [undo] if isinstance(undo, OperationId) else undo or []
    if operations:
        undo_url = reverse("undo", args=[operations[0]])
    also = [str(each) for each in operations[1:]]
    tags = json.dumps({"url": undo_url, "also": also, "next": undo_to}) if undo_url else ""
    messages.success(request, message, extra_tags=tags)
    return HttpResponseRedirect(to)


def error_response(request: HttpRequest, problem: Problem) -> None:
    """Put the refusal on the next page that is drawn, for a view that goes on to show the new state."""
    messages.error(request, staff_message(problem), extra_tags=_memory_tag(problem))


def _memory_tag(problem: Problem) -> str:
    """A refusal may name the memory that stands in the way."""
    return json.dumps({"memory": str(problem.extra["memory_id"])}) if "memory_id" in problem.extra else ""


def redirect_back(request: HttpRequest, default: str) -> str:
    """Where the form's `next` field asks to return to, if that is on this site."""
    wanted = request.POST.get("next", "")
    is_local = wanted.startswith("/") and wanted.isprintable()
    return wanted if is_local and url_has_allowed_host_and_scheme(wanted, None) else default


def problem_response(request: HttpRequest, problem: Problem, frame: str = "narrow.html") -> HttpResponse:
    """With htmx only a notice is swapped in, so that what was typed stays where it is."""
    if request.headers.get("HX-Request"):
        notice = Message(
            messages.ERROR, staff_message(problem), _memory_tag(problem) if frame == STAFF_FRAME else ""
        )
        response = render(request, "components/notices.html", {"messages": [notice]}, status=problem.status)
        return reswap(retarget(response, "#notices"), "outerHTML show:none")  # type: ignore[arg-type]
    referrer = request.headers.get("Referer", "")
    context = {
        "frame": frame,
        "title": TITLES.get(problem.status, _("That could not be done")),
        "detail": staff_message(problem),
        "is_gone": problem.status == 404,
        "memory_id": problem.extra.get("memory_id") if frame == STAFF_FRAME else None,
        "back": referrer if url_has_allowed_host_and_scheme(referrer, {request.get_host()}) else "/",
    }
    return render(request, "errors/problem.html", context, status=problem.status)


def as_notice(message: Message) -> Notice:
    tone, icon = LOOKS.get(message.level, ("info", "information-circle"))
    if not (message.extra_tags or "").startswith("{"):
        return Notice(tone, icon)
    tags = json.loads(message.extra_tags or "")
    if "memory" in tags:
        return Notice(tone, icon, memory_url=reverse("memory", args=[tags["memory"]]))
    return Notice(tone, icon, tags["url"], tags["also"], tags["next"])


def export_response(actor: Actor, external_id: str, filename: str) -> FileResponse:
    file = spooled_export(actor, external_id)
    return FileResponse(file, as_attachment=True, filename=filename, content_type="application/json")
