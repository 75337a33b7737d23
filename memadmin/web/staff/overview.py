"""The first screen: what needs me?"""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from memadmin.access.addresses import absolute_url
from memadmin.access.rows import memories_for, owners_for, with_status
from memadmin.core.actors import Actor
from memadmin.core.vocabulary import Status
from memadmin.review.excerpts import with_excerpts
from memadmin.review.overview import DECISIONS_READ, trend
from memadmin.review.waiting import waiting
from memadmin.web.staff.charts import arrivals_chart
from memadmin.web.staff.guards import staff_view

LONGEST_WAITING = 5


@staff_view
@require_safe
def overview(request: HttpRequest, actor: Actor) -> HttpResponse:
    if not owners_for(actor).exists() and not waiting(actor).proposals:
        return render(request, "staff/overview/first_steps.html", {"api_url": absolute_url("/api/v1")})
    queued = memories_for(actor).filter(with_status(Status.CLAIMED, actor.now()), queued=True)
    oldest_first = with_excerpts(queued).select_related("owner").order_by("written_at", "pk")
    figures = trend(actor)
    context = {
        "waiting_for_staff": waiting(actor),
        "trend": figures,
        "chart": arrivals_chart(figures.days),
        "decisions_read": DECISIONS_READ,
        "longest_waiting": oldest_first[:LONGEST_WAITING],
    }
    return render(request, "staff/overview/overview.html", context)
