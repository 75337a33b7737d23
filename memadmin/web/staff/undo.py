"""Where every screen's Undo button posts."""

from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from memadmin.access.rows import parse_id
from memadmin.core.actors import Actor
from memadmin.review import undoing
from memadmin.web.replies import back, done, refuse
from memadmin.web.staff.guards import reviewer_view


@reviewer_view
@require_POST
def undo(request: HttpRequest, actor: Actor, operation_id: UUID) -> HttpResponse:
    others = [parse_id(raw, _("There is no such change to undo.")) for raw in request.POST.getlist("also")]
    undone = undoing.undo(actor, [operation_id, *others])
    if not undone.refusals:
        return done(request, _("Undone."), to=back(request, "/"))
    counts = {"undone": undone.owners, "total": undone.owners + len(undone.refusals)}
    messages.warning(request, _("Undone for %(undone)d of %(total)d owners.") % counts)
    refuse(request, undone.refusals[0])
    return HttpResponseRedirect(back(request, "/"))
