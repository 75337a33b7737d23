"""Pausing, deleting, and the receipt."""

from django.contrib import messages
from django.core import signing
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from memadmin.core.actors import Actor
from memadmin.core.errors import NotFound
from memadmin.models import Erasure, Owner, Stage
from memadmin.privacy.erasure.erase import erase_memories, erase_owner
from memadmin.privacy.erasure.preview import preview_memories, preview_owner
from memadmin.privacy.portal.actions import set_paused
from memadmin.privacy.portal.links import SIGN_IN
from memadmin.privacy.receipts import public_receipt, receipt_of_erased
from memadmin.privacy.requests import open_request_of
from memadmin.web.portal.decorators import forget_visitor, open_view, owner_view, show, visitor
from memadmin.web.portal.labels import items_of

_TICKET = "portal-erasure"


@owner_view
@require_safe
def your_choices(request: HttpRequest, actor: Actor, owner: Owner) -> HttpResponse:
    return show(request, "choices", {"owner": owner, "tab": "choices", "asked": open_request_of(owner)})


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
    if request.method == "POST":
        receipt = erase_memories(actor, None, chosen, everywhere="everywhere" in request.POST)
        return redirect("portal_receipt", receipt.pk)
    plan = preview_memories(actor, chosen)
    context = {
        "owner": owner,
        "chosen": chosen,
        "plan": plan,
        "items": items_of(owner, plan.chosen, actor.now()),
    }
    return show(request, "delete_some", context)


@open_view
@require_http_methods(["GET", "HEAD", "POST"])
def delete_everything(request: HttpRequest) -> HttpResponseBase:
    """A second tap finds the sign-in erased, and the browser has dropped the first reply with the receipt."""
    if earlier := _receipt_for(request.POST.get("ticket", "")):
        return forget_visitor(redirect("portal_receipt", earlier.pk))
    return _delete_everything(request)


@owner_view
def _delete_everything(request: HttpRequest, actor: Actor, owner: Owner) -> HttpResponse:
    if request.method != "POST":
        if owner.held_at:
            return redirect("portal_choices")
        ticket = signing.dumps(str(owner.pk), salt=_TICKET)
        context = {"owner": owner, "counts": preview_owner(actor, owner), "ticket": ticket}
        return show(request, "delete_everything", context)
    erasure = erase_owner(actor, None, stop_remembering="stop" in request.POST)
    if erasure.stage == Stage.HELD:
        return redirect("portal_choices")
    # Of two taps that are served at once, the later has nothing left to count.
    return forget_visitor(redirect("portal_receipt", (receipt_of_erased(owner.pk) or erasure).pk))


def _receipt_for(ticket: str) -> Erasure | None:
    try:
        return receipt_of_erased(signing.loads(ticket, salt=_TICKET, max_age=SIGN_IN))
    except signing.BadSignature:
        return None


@open_view
@require_safe
def receipt(request: HttpRequest, erasure_id: str) -> HttpResponse:
    try:
        found = public_receipt(erasure_id)
    except NotFound:
        return show(request, "no_receipt", {"typed": erasure_id}, 404)
    return show(request, "receipt", {"receipt": found, "signed_in": bool(visitor(request))})


@open_view
@require_safe
def find_receipt(request: HttpRequest) -> HttpResponse:
    # On a phone and on paper the number breaks over two lines.
    typed = "".join(request.GET.get("id", "").split())
    try:
        return redirect("portal_receipt", public_receipt(typed).pk)
    except NotFound:
        return show(request, "no_receipt", {"typed": typed}, 404)
