"""Where every screen's Undo button posts."""

from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from memadmin.access.lookups import parse_id
from memadmin.core.actors import Actor
from memadmin.review.undo import undo_operation
from memadmin.web.responses import error_response, redirect_back, success_response
from memadmin.web.staff.decorators import reviewer_view


@reviewer_view
@require_POST
def undo(request: HttpRequest, actor: Actor, operation_id: UUID) -> HttpResponse:
    others = [parse_id(raw, _("There is no such change to undo.")) for raw in request.POST.getlist("also")]
    undone = undo_operation(actor, [operation_id, *others])
    if not undone.refusals:
        return success_response(request, _("Undone."), to=redirect_back(request, "/"))
    counts = {"undone": undone.owners, "total": undone.owners + len(undone.refusals)}
    messages.warning(request, _("Undone for %(undone)d of %(total)d owners.") % counts)
    error_response(request, undone.refusals[0])
    return HttpResponseRedirect(redirect_back(request, "/"))
