"""Pausing, deleting, and the receipt."""

from contextlib import suppress

from django.contrib import messages
from django.core import signing
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from memadmin.access.lookups import NO_SUCH_MEMORY, parse_id
from memadmin.core import limits
from memadmin.core.actors import Actor
from memadmin.core.errors import NotFound, RateLimited
from memadmin.models import Erasure, Memory, Owner, RequestKind, Stage
from memadmin.privacy.erasure.erase import erase_owner
from memadmin.privacy.erasure.plan import plan_owner_erasure
from memadmin.privacy.erasure.preview import preview_owner
from memadmin.privacy.portal.actions import set_paused
from memadmin.privacy.portal.links import SESSION_LIFETIME
from memadmin.privacy.portal.queries import has_internal_notes
from memadmin.privacy.receipts import find_public_receipt, public_receipt, receipt_of_erased
from memadmin.privacy.requests import ask_for_access, open_request_of
from memadmin.store.plan import PlanChanged
from memadmin.web.erasure_forms import erase_or_preview
from memadmin.web.portal.decorators import forget_visitor, open_view, owner_view, show, visitor
from memadmin.web.portal.labels import items_of

_TICKET = "portal-erasure-plan"


@owner_view
@require_safe
def your_choices(request: HttpRequest, actor: Actor, owner: Owner) -> HttpResponse:
    return show(
        request,
        "choices",
        {
            "owner": owner,
            "tab": "choices",
            "has_internal": has_internal_notes(actor, owner),
            "asked": open_request_of(owner),
            "asked_for_access": open_request_of(owner, RequestKind.ACCESS),
        },
    )


@owner_view
@require_POST
def request_access(request: HttpRequest, actor: Actor, owner: Owner) -> HttpResponse:
    ask_for_access(actor)
    messages.success(request, _("We have your request."))
    return redirect("portal_choices")


@owner_view
@require_POST
def pause(request: HttpRequest, actor: Actor, owner: Owner) -> HttpResponse:
    paused = request.POST.get("paused") == "yes"
    set_paused(actor, paused)
    if not paused:
        messages.success(request, _("Remembering is on again."))
    return redirect("portal_choices")


@owner_view
@require_http_methods(["GET", "HEAD", "POST"])
def delete_some(request: HttpRequest, actor: Actor, owner: Owner) -> HttpResponse:
    chosen = (request.POST if request.method == "POST" else request.GET).getlist("id")
    if owner.held_at:
        return redirect("portal_choices")
    if not chosen:
        messages.warning(request, _("Tick what you want to delete first."))
        return redirect("portal")
    # A tick can outlive its memory.
    ids = {parse_id(raw, NO_SUCH_MEMORY) for raw in chosen}
    found = list(Memory.objects.visible_to(actor).filter(pk__in=ids).values_list("pk", flat=True))
    if not found:
        raise NotFound(NO_SUCH_MEMORY)
    if len(found) > limits.LIST_ROWS:
        messages.warning(request, _("You can delete up to %(most)s at once.") % {"most": limits.LIST_ROWS})
        return redirect("portal")
    result = erase_or_preview(request, actor, owner, found)
    if isinstance(result, Erasure):
        return redirect("portal_receipt", result.pk)
    context, status = result
    context |= {"owner": owner, "chosen": ids, "items": items_of(owner, context["plan"].chosen, actor.now())}
    return show(request, "delete_some", context, status)


@open_view
@require_http_methods(["GET", "HEAD", "POST"])
def delete_everything(request: HttpRequest) -> HttpResponseBase:
    """A second tap finds the sign-in erased, and the browser has dropped the first reply with the receipt."""
    owner_id, seen = _read_ticket(request)
    if owner_id and (earlier := receipt_of_erased(owner_id)):
        return forget_visitor(redirect("portal_receipt", earlier.pk))
    return _delete_everything(request, seen)


@owner_view
def _delete_everything(request: HttpRequest, actor: Actor, owner: Owner, seen: str) -> HttpResponse:
    if request.method == "POST":
        with suppress(PlanChanged):
            erasure = erase_owner(actor, None, stop_remembering="stop" in request.POST, seen=seen)
            if erasure.stage == Stage.HELD:
                return redirect("portal_choices")
            # Of two taps that are served at once, the later has nothing left to count.
            return forget_visitor(redirect("portal_receipt", (receipt_of_erased(owner.pk) or erasure).pk))
    if owner.held_at:
        return redirect("portal_choices")
    changed = request.method == "POST"
    context = {
        "owner": owner,
        "ticket": signing.dumps([str(owner.pk), plan_owner_erasure(owner).stamp], salt=_TICKET),
        "counts": preview_owner(actor, owner),
        "asked": open_request_of(owner),
        "asked_for_access": open_request_of(owner, RequestKind.ACCESS),
        "changed": changed,
    }
    return show(request, "delete_everything", context, 409 if changed else 200)


def _read_ticket(request: HttpRequest) -> list[str]:
    """Whom the form was shown to, and the stamp of what it showed."""
    try:
        return signing.loads(request.POST.get("ticket", ""), salt=_TICKET, max_age=SESSION_LIFETIME)
    except signing.BadSignature:
        return ["", ""]


@open_view
@require_safe
def receipt(request: HttpRequest, erasure_id: str) -> HttpResponse:
    try:
        found = public_receipt(erasure_id)
    except NotFound:
        return show(request, "no_receipt", {"number": erasure_id}, 404)
    return show(request, "receipt", {"receipt": found, "signed_in": bool(visitor(request))})


@open_view
@require_safe
def find_receipt(request: HttpRequest) -> HttpResponse:
    number = request.GET.get("id", "").strip()
    try:
        return redirect("portal_receipt", find_public_receipt(number, request.META.get("REMOTE_ADDR", "")).pk)
    except (NotFound, RateLimited) as problem:
        context = {"number": number, "limited": isinstance(problem, RateLimited)}
        return show(request, "no_receipt", context, problem.status)
