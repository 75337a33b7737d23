"""The search box, and the address that a help desk links to."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from memadmin.core.actors import Actor
from memadmin.review.finding import Exact, exactly, search
from memadmin.review.sources import By
from memadmin.web.staff.guards import staff_view


@staff_view
@require_safe
def find(request: HttpRequest, actor: Actor) -> HttpResponse:
    query = request.GET.get("q", "")
    if not query.strip():
        return render(request, "staff/find.html")
    exact = exactly(actor, query)
    if destination := _only_destination(exact):
        return destination
    context = {"site_query": query.strip(), "exact": exact, "found": search(actor, query.strip())}
    return render(request, "staff/find.html", context)


def _only_destination(exact: Exact) -> HttpResponse | None:
    """An owner comes before a run of that name, and a run before a source. Two of a kind are listed."""
    if exact.owners:
        return redirect("owner", exact.owners[0].pk) if len(exact.owners) == 1 else None
    if exact.runs:
        return redirect("run", exact.runs[0].pk) if len(exact.runs) == 1 else None
    if exact.origins and exact.origins[0].by is By.REF:
        return redirect("source", By.REF.value, exact.origins[0].example)
    return None
