"""Today's work in order of likely harm, the walk through it, and the team's capacity."""

from itertools import islice
from uuid import UUID

from django import forms
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_POST, require_safe

from memadmin.access.lookups import NO_SUCH_MEMORY, parse_id
from memadmin.core.actors import Actor
from memadmin.core.limits import LIST_ROWS
from memadmin.review.claims import today as work
from memadmin.review.claims.today import Item, ItemKind
from memadmin.review.claims.today_rows import describe_items
from memadmin.review.feedback import queries as feedback
from memadmin.web.pagination import PER_PAGE
from memadmin.web.responses import success_response
from memadmin.web.staff.claims.filters import IN_WALK
from memadmin.web.staff.claims.tables import stored_reasons
from memadmin.web.staff.claims.tabs import tabs_context
from memadmin.web.staff.decorators import admin_view, staff_view

# The session keeps the items that the reviewer has left behind since they started.
_PASSED, _MOST_PASSED = "passed_items", 500
_BAD_RUNS_SHOWN = 5


class CapacityForm(forms.Form):
    capacity = forms.IntegerField(
        label=gettext_lazy("Decisions a day"),
        help_text=gettext_lazy(
            "For the whole team. A customer’s card, a group, a bad run or a spot check is one. "
            "Leave it empty for no limit."
        ),
        min_value=1,
        max_value=work.MOST_CAPACITY,
        required=False,
    )


def item_url(item: Item) -> str:
    name = {ItemKind.CARD: "card", ItemKind.GROUP: "claim_group", ItemKind.ALONE: "claim"}[item.kind]
    return reverse(name, args=[item.id]) + (f"?{IN_WALK}=1" if item.kind is ItemKind.ALONE else "")


@staff_view
@require_safe
def today(request: HttpRequest, actor: Actor) -> HttpResponse:
    return _show(request, actor)


@staff_view
@require_safe
def next_item(request: HttpRequest, actor: Actor) -> HttpResponse:
    """Without `after`, the walk starts again from the top."""
    passed = []
    if after := request.GET.get("after"):
        passed = [*request.session.get(_PASSED, []), str(parse_id(after, NO_SUCH_MEMORY))][-_MOST_PASSED:]
    request.session[_PASSED] = passed
    day = work.get_today(actor)
    passed_ids = list(map(UUID, passed))

    def bad_run() -> str | None:
        run_id = feedback.reserve_next(actor, passed_ids) if "bad_runs" in day.kept else None
        return reverse("feedback", args=[run_id], query={IN_WALK: 1}) if run_id else None

    def other() -> str | None:
        item = work.reserve_next_item(actor, day, set(passed_ids))
        return item_url(item) if item else None

    # Bad runs and the rest take turns, so that neither can bury the other.
    had_its_turn = feedback.all_feedback(actor).filter(run__in=passed_ids[-1:]).exists()
    if url := (other() or bad_run()) if had_its_turn else (bad_run() or other()):
        return HttpResponseRedirect(url)
    if day.kept["spot_checks"]:
        return HttpResponseRedirect(reverse("spot_check_next"))
    if after:
        return HttpResponseRedirect(reverse("today"))
    return success_response(request, _("There is nothing else for you here."), to=reverse("today"))


@admin_view
@require_POST
def set_capacity(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = CapacityForm(request.POST)
    if not form.is_valid():
        return _show(request, actor, form)
    capacity = form.cleaned_data["capacity"]
    work.set_capacity(actor, capacity, timezone.get_current_timezone_name())
    message = _("The daily capacity is saved.") if capacity else _("There is no daily capacity now.")
    return success_response(request, message, to=reverse("today"))


def _show(request: HttpRequest, actor: Actor, refused: CapacityForm | None = None) -> HttpResponse:
    day = work.get_today(actor)
    shown = LIST_ROWS if request.GET.get("per_page") else PER_PAGE
    items = list(islice(work.todays_items(actor, day), shown + 1))
    rows = describe_items(actor, items[:shown])
    places = day.kept.get("bad_runs", 0)
    bad_runs = list(feedback.waiting(actor)[: min(places, _BAD_RUNS_SHOWN)])
    context = {
        **tabs_context(actor, "today"),
        "bad_runs": bad_runs,
        "more_bad_runs": places - len(bad_runs),
        "in_walk": f"?{IN_WALK}=1",
        "day": day,
        "rows": [(row, item_url(row.item), stored_reasons(row.memory)) for row in rows],
        "has_more": len(items) > shown,
        "longer_page_url": f"?per_page={LIST_ROWS}" if shown < LIST_ROWS else "",
        "form": refused or CapacityForm(initial={"capacity": day.capacity}),
    }
    return render(request, "staff/claims/today.html", context, status=422 if refused else 200)
