"""A task's chain of runs and notes."""

from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_GET, require_POST

from memadmin.access.rows import get_owner, parse_id
from memadmin.core.actors import Actor
from memadmin.core.vocabulary import STANDING, Outcome
from memadmin.review import tasks
from memadmin.web.paging import paginate
from memadmin.web.replies import back, done
from memadmin.web.staff.guards import reviewer_view, staff_view


@staff_view
@require_GET
def task(request: HttpRequest, actor: Actor, owner_id: UUID) -> HttpResponse:
    owner, run = get_owner(actor, owner_id), request.GET.get("run")
    run_id = parse_id(run, _("There is no such run.")) if run else None
    name = tasks.task_name(actor, owner, name=request.GET.get("name", ""), run_id=run_id)
    page = paginate(request, tasks.runs_of(actor, owner, name), ["started_at"])
    legs, is_capped = tasks.legs_of(actor, owner, name, page.rows)
    context = {"owner": owner, "task": name, "page": page, "legs": legs, "standing": STANDING}
    return render(request, "staff/tasks/task.html", context | {"cap": tasks.NOTES_SHOWN if is_capped else 0})


@reviewer_view
@require_POST
def promote(request: HttpRequest, actor: Actor, memory_id: UUID) -> HttpResponse:
    text = request.POST.get("text", "").replace("\r\n", "\n")
    written, operation = tasks.promote(actor, memory_id, text=text, subject=request.POST.get("subject", ""))
    to = back(request, "/claims/")
    if written.outcome is Outcome.REPEATED:
        return done(request, _("That is already a fact or a claim, so nothing was added."), to=to)
    return done(request, _("Promoted. It waits in Claims."), to=to, undo=operation)
