"""The search box, and the address that a help desk links to."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from memadmin.core.actors import Actor
from memadmin.review.global_search import ExactMatches, find_exact_matches, global_search
from memadmin.review.sources.queries import GroupBy
from memadmin.web.staff.decorators import lookup_view


@lookup_view
@require_safe
def find(request: HttpRequest, actor: Actor) -> HttpResponse:
    query = request.GET.get("q", "")
    if not query.strip():
        return render(request, "staff/find.html")
    exact = find_exact_matches(actor, query)
    if destination := _only_destination(exact):
        return destination
    context = {"site_query": query.strip(), "exact": exact, "found": global_search(actor, query.strip())}
    return render(request, "staff/find.html", context)


def _only_destination(exact: ExactMatches) -> HttpResponse | None:
    """An owner comes before a run of that name, and a run before a source. Two of a kind are listed."""
    if exact.owners:
        return redirect("owner", exact.owners[0].pk) if len(exact.owners) == 1 else None
    if exact.runs:
        return redirect("run", exact.runs[0].pk) if len(exact.runs) == 1 else None
    if exact.sources and exact.sources[0].by is GroupBy.REF:
        return redirect("source", GroupBy.REF.value, exact.sources[0].example)
    return None
