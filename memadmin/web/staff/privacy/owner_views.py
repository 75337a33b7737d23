"""What staff do about one owner's privacy: erase, export, send a link. And the portal's settings."""

from uuid import UUID

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_safe

from memadmin.access.lookups import get_memory, get_owner
from memadmin.core.actors import Actor
from memadmin.core.errors import Conflict, Invalid
from memadmin.models import Stage
from memadmin.privacy.erasure import erase
from memadmin.privacy.erasure.preview import preview_memories, preview_owner
from memadmin.privacy.portal import links
from memadmin.privacy.portal.branding import current_branding, set_branding
from memadmin.privacy.requests import open_request_of
from memadmin.web.responses import export_response, success_response
from memadmin.web.staff.decorators import admin_view, reviewer_view
from memadmin.web.staff.privacy.forms import BrandingForm


@reviewer_view
@require_http_methods(["GET", "HEAD", "POST"])
def erase_memory(request: HttpRequest, actor: Actor, memory_id: UUID) -> HttpResponse:
    memory = get_memory(actor, memory_id)
    if request.method != "POST":
        context = {"memory": memory, "plan": preview_memories(actor, [memory.pk])}
        return render(request, "staff/requests/erase_memory.html", context)
    everywhere = "everywhere" in request.POST
    receipt = erase.erase_memories(actor, memory.owner.external_id, [memory.pk], everywhere=everywhere)
    return success_response(request, _("Erased."), to=reverse("request", args=[receipt.pk]))


@admin_view
@require_http_methods(["GET", "HEAD", "POST"])
def erase_owner(request: HttpRequest, actor: Actor, owner_id: UUID) -> HttpResponse:
    owner = get_owner(actor, owner_id)
    if request.method != "POST":
        if logged := open_request_of(owner):
            return redirect("request", logged.pk)
        context = {"owner": owner, "counts": preview_owner(actor, owner)}
        return render(request, "staff/requests/erase_owner.html", context)
    receipt = erase.erase_owner(actor, owner.external_id, stop_remembering="stop" in request.POST)
    if receipt.stage == Stage.HELD:
        raise Conflict(erase.HELD)
    return success_response(request, _("Erased."), to=reverse("request", args=[receipt.pk]))


@reviewer_view
@require_safe
def export_owner(request: HttpRequest, actor: Actor, owner_id: UUID) -> HttpResponseBase:
    return export_response(actor, get_owner(actor, owner_id).external_id, f"memadmin-{owner_id}.json")


@reviewer_view
@require_http_methods(["GET", "HEAD", "POST"])
def portal_link(request: HttpRequest, actor: Actor, owner_id: UUID) -> HttpResponse:
    owner = get_owner(actor, owner_id)
    if request.method != "POST":
        context = {"owner": owner, "obstacle": links.why_cannot_send(owner)}
        return render(request, "staff/requests/portal_link.html", context)
    links.send_link(actor, owner)
    return success_response(
        request, _("Sent. The link works once, within 72 hours."), to=f"/owners/{owner.pk}/"
    )


@admin_view
@require_http_methods(["GET", "HEAD", "POST"])
def portal_settings(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = BrandingForm(request.POST if request.method == "POST" else None, initial=vars(current_branding()))
    if form.is_valid():
        try:
            set_branding(actor, **form.cleaned_data)
        except Invalid as problem:
            form.add_error(None, problem.detail)
        else:
            return success_response(request, _("Saved."), to=request.path)
    context = {"form": form, "tab": "portal", "can_mail": settings.EMAIL_ENABLED}
    return render(request, "staff/requests/portal_settings.html", context, status=422 if form.errors else 200)
