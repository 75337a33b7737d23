"""The printable register of requests."""

from datetime import UTC

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from memadmin.core.actors import Actor
from memadmin.core.errors import Invalid
from memadmin.privacy.portal.branding import current_branding
from memadmin.privacy.register import get_register
from memadmin.web.staff.decorators import lookup_view
from memadmin.web.staff.privacy.forms import PeriodForm
from memadmin.web.staff.privacy.tables import HOLD_REASONS, Names, outcome_of, subject_of


@lookup_view
@require_safe
def register(request: HttpRequest, actor: Actor) -> HttpResponse:
    today = actor.now().astimezone(UTC).date()
    form = PeriodForm({"first": today.replace(month=1, day=1), "last": today} | request.GET.dict())
    context: dict[str, object] = {"form": form, "organisation": current_branding().name}
    if form.is_valid():
        try:
            found = get_register(actor, **form.cleaned_data)
        except Invalid as problem:
            form.add_error(None, problem.detail)
        else:
            names = Names([line.request for line in found.lines])
            context["register"] = found
            context["rows"] = [
                {
                    "line": line,
                    "what": subject_of(line.request),
                    "outcome": outcome_of(line.request),
                    "hold": HOLD_REASONS.get(line.request.hold_reason),
                    "asked_by": names.of(line.request.requested_by_kind, line.request.requested_by_id),
                    "closed_by": names.closer_of(line.request),
                }
                for line in found.lines
            ]
    return render(request, "staff/requests/register.html", context, status=422 if form.errors else 200)
