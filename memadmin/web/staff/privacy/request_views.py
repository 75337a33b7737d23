"""Requests for deletion and for access, and their receipts."""

from contextlib import suppress
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.timezone import localdate
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from memadmin.access.lookups import get_owner
from memadmin.access.site_url import absolute_url
from memadmin.core.actors import Actor
from memadmin.core.enums import ActorKind
from memadmin.core.errors import Conflict, Invalid, NotFound
from memadmin.models import OPEN, RequestKind, Stage
from memadmin.privacy import requests
from memadmin.privacy.erasure import shared_rules
from memadmin.privacy.erasure.erase import erase_rule_line, execute_request, keep_rule_line
from memadmin.privacy.erasure.preview import preview_owner
from memadmin.privacy.receipts import find_erasure, get_erasure
from memadmin.privacy.systems.acknowledgements import waiting_notices
from memadmin.store.plan import PlanChanged
from memadmin.web.pagination import paginate
from memadmin.web.responses import success_response
from memadmin.web.staff.decorators import admin_view, exporter_view, lookup_view, privacy_view
from memadmin.web.staff.privacy.forms import AnswerForm, HoldForm, LogForm
from memadmin.web.staff.privacy.owner_views import confirm_owner_erasure, erased_response
from memadmin.web.staff.privacy.tables import (
    HOLD_REASONS,
    SCOPES,
    ClosedTable,
    Names,
    NoticeTable,
    OpenTable,
    stage_badges,
)
from memadmin.web.wording import staff_message


@lookup_view
@require_safe
def request_list(request: HttpRequest, actor: Actor) -> HttpResponse:
    not_found = ""
    if wanted := request.GET.get("id", "").strip():
        try:
            return redirect("request", find_erasure(actor, wanted).pk)
        except NotFound as problem:
            not_found = staff_message(problem)
    reviews = paginate(request, shared_rules.waiting_reviews(actor), ("pk",), per_page=10, prefix="rules_")
    context = {
        "open": OpenTable(request, requests.open_requests(actor), prefix="open_"),
        "closed": ClosedTable(request, requests.closed_requests(actor), prefix="closed_"),
        "notices": NoticeTable(request, waiting_notices(actor), prefix="systems_"),
        "reviews": reviews,
        "lines": shared_rules.with_lines(reviews.rows),
        "wanted": wanted,
        "not_found": not_found,
    }
    return render(request, "staff/requests/list.html", context, status=404 if not_found else 200)


@lookup_view
@require_safe
def request_detail(request: HttpRequest, actor: Actor, erasure_id: UUID) -> HttpResponse:
    return _show_request(request, actor, erasure_id)


def _show_request(
    request: HttpRequest,
    actor: Actor,
    erasure_id: UUID,
    sent: HoldForm | AnswerForm | None = None,
    status: int = 200,
) -> HttpResponse:
    erasure = get_erasure(actor, erasure_id)
    names, is_open = Names([erasure]), erasure.stage in OPEN
    context = {
        "erasure": erasure,
        "is_open": is_open,
        "scope": SCOPES[erasure.scope],
        "badges": stage_badges(erasure),
        "asked_by": names.of(erasure.requested_by_kind, erasure.requested_by_id),
        "held_by": names.of(ActorKind.STAFF if erasure.held_by_id else ActorKind.SYSTEM, erasure.held_by_id),
        "closed_by": names.closer_of(erasure),
        "hold_reason": HOLD_REASONS.get(erasure.hold_reason),
        "notes": requests.notes_on(erasure),
        "counts": preview_owner(actor, erasure.owner) if is_open and erasure.owner else {},
        "sent": sent,
        "hold_form": sent if isinstance(sent, HoldForm) else HoldForm(),
        "answer_form": sent if isinstance(sent, AnswerForm) else AnswerForm(auto_id="answer_%s"),
        "public_url": absolute_url(reverse("portal_receipt", args=[erasure.pk])),
    }
    return render(request, "staff/requests/detail.html", context, status=status)


@exporter_view
@require_http_methods(["GET", "HEAD", "POST"])
def log(request: HttpRequest, actor: Actor) -> HttpResponse:
    if request.method != "POST":
        owner = get_owner(actor, request.GET["owner"]) if request.GET.get("owner") else None
        kind = RequestKind.ACCESS if request.GET.get("kind") == RequestKind.ACCESS else RequestKind.DELETION
        if owner and (earlier := requests.open_request_of(owner, kind)):
            return redirect("request", earlier.pk)
        today = localdate(actor.now())
        form = LogForm(initial={"kind": kind, "owner": owner and owner.external_id, "received": today})
        return render(request, "staff/requests/log.html", {"form": form})
    form, status = LogForm(request.POST), 422
    if form.is_valid():
        given = form.cleaned_data
        try:
            logged = requests.log_request(
                actor,
                given["owner"],
                kind=given["kind"],
                received_at=given["received"],
                note=given["note"],
                stop_remembering=given["stop_remembering"],
            )
        except Invalid as problem:
            form.add_error(None, staff_message(problem))
        except NotFound:
            form.add_error(
                "owner", _("There is no customer with exactly this id. They may have been erased.")
            )
        except Conflict:
            form.add_error("owner", _("This customer already has an open request. Find it under Requests."))
            status = 409
        else:
            return success_response(
                request,
                _("Logged. An admin or a privacy officer can now carry it out."),
                to=_address(logged.pk),
            )
    return render(request, "staff/requests/log.html", {"form": form}, status=status)


@privacy_view
@require_http_methods(["GET", "HEAD", "POST"])
def execute(request: HttpRequest, actor: Actor, erasure_id: UUID) -> HttpResponse:
    if request.method == "POST":
        with suppress(PlanChanged):
            stop, seen = "stop" in request.POST, request.POST.get("seen", "")
            return erased_response(
                request, execute_request(actor, erasure_id, stop_remembering=stop, seen=seen)
            )
    erasure = get_erasure(actor, erasure_id)
    if erasure.is_access or erasure.stage != Stage.REQUESTED or erasure.owner is None:
        return redirect("request", erasure_id)
    return confirm_owner_erasure(request, actor, erasure.owner)


@privacy_view
@require_POST
def hold(request: HttpRequest, actor: Actor, erasure_id: UUID) -> HttpResponse:
    form, status = HoldForm(request.POST), 422
    if form.is_valid():
        try:
            held = requests.hold_request(actor, erasure_id, **form.cleaned_data)
        except (Invalid, Conflict) as problem:
            form.add_error(None, staff_message(problem))
            status = problem.status
        else:
            message = _("Held.") if held.is_access else _("Held. Agents no longer see this customer.")
            return success_response(request, message, to=_address(erasure_id))
    return _show_request(request, actor, erasure_id, form, status)


@privacy_view
@require_POST
def answer(request: HttpRequest, actor: Actor, erasure_id: UUID) -> HttpResponse:
    form, status = AnswerForm(request.POST, auto_id="answer_%s"), 422
    if form.is_valid():
        try:
            requests.answer_request(actor, erasure_id, **form.cleaned_data)
        except (Invalid, Conflict) as problem:
            form.add_error(None, staff_message(problem))
            status = problem.status
        else:
            return success_response(request, _("Recorded as answered."), to=_address(erasure_id))
    return _show_request(request, actor, erasure_id, form, status)


@privacy_view
@require_POST
def release(request: HttpRequest, actor: Actor, erasure_id: UUID) -> HttpResponse:
    requests.release_request(actor, erasure_id)
    return success_response(request, _("The hold is lifted."), to=_address(erasure_id))


@privacy_view
@require_POST
def withdraw(request: HttpRequest, actor: Actor, erasure_id: UUID) -> HttpResponse:
    requests.withdraw_request(actor, erasure_id)
    return success_response(request, _("Withdrawn. Nothing was erased."), to=_address(erasure_id))


@admin_view
@require_POST
def keep_line(request: HttpRequest, actor: Actor, review_id: UUID) -> HttpResponse:
    keep_rule_line(actor, review_id)
    return success_response(request, _("The line stays."), to=reverse("requests"))


@admin_view
@require_POST
def erase_line(request: HttpRequest, actor: Actor, review_id: UUID) -> HttpResponse:
    erase_rule_line(actor, review_id)
    return success_response(request, _("The line is erased from every version."), to=reverse("requests"))


def _address(erasure_id: UUID) -> str:
    return reverse("request", args=[erasure_id])
