"""What staff do about one owner's privacy: erase, export, send a link. And the portal's settings."""

from contextlib import suppress
from uuid import UUID

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from django.views.decorators.http import require_http_methods

from memadmin.access.lookups import get_memory, get_owner
from memadmin.core.actors import Actor
from memadmin.core.errors import Conflict, Invalid
from memadmin.models import Erasure, ErasureScope, Owner, RequestKind, Stage
from memadmin.privacy.erasure import erase
from memadmin.privacy.erasure.plan import plan_owner_erasure
from memadmin.privacy.erasure.preview import preview_owner
from memadmin.privacy.export_job import start_export
from memadmin.privacy.portal import links
from memadmin.privacy.portal.branding import current_branding, set_branding
from memadmin.privacy.requests import open_request_of
from memadmin.privacy.systems.notices import systems_to_tell
from memadmin.store.plan import PlanChanged
from memadmin.web.components import number
from memadmin.web.erasure_forms import erase_or_preview
from memadmin.web.responses import export_response, success_response
from memadmin.web.staff.decorators import admin_view, exporter_view, privacy_view
from memadmin.web.staff.privacy.forms import BrandingForm
from memadmin.web.wording import staff_message


@exporter_view
@require_http_methods(["GET", "HEAD", "POST"])
def erase_memory(request: HttpRequest, actor: Actor, memory_id: UUID) -> HttpResponse:
    memory = get_memory(actor, memory_id)
    result = erase_or_preview(request, actor, memory.owner, [memory.pk])
    if isinstance(result, Erasure):
        return erased_response(request, result)
    context, status = result
    systems = [system for system, _ids in systems_to_tell(memory.owner, context["plan"])]
    context |= {"memory": memory, "systems": systems}
    return render(request, "staff/requests/erase_memory.html", context, status=status)


@privacy_view
@require_http_methods(["GET", "HEAD", "POST"])
def erase_owner(request: HttpRequest, actor: Actor, owner_id: UUID) -> HttpResponse:
    owner = get_owner(actor, owner_id)
    if request.method == "POST":
        stop, seen = "stop" in request.POST, request.POST.get("seen", "")
        with suppress(PlanChanged):
            receipt = erase.erase_owner(actor, owner.external_id, stop_remembering=stop, seen=seen)
            if receipt.stage == Stage.HELD:
                raise Conflict(_("This customer's request is held, so nothing can be erased for now."))
            return erased_response(request, receipt)
    elif logged := open_request_of(owner):
        return redirect("request", logged.pk)
    return confirm_owner_erasure(request, actor, owner)


def confirm_owner_erasure(request: HttpRequest, actor: Actor, owner: Owner) -> HttpResponse:
    """A POST comes here when what it would erase is not what it was shown."""
    owner, changed = owner.merged_into or owner, request.method == "POST"
    context = {
        "owner": owner,
        "stamp": plan_owner_erasure(owner).stamp,
        "counts": preview_owner(actor, owner),
        "asked": open_request_of(owner),
        "asked_for_access": open_request_of(owner, RequestKind.ACCESS),
        "systems": [system for system, _ids in systems_to_tell(owner)],
        "changed": changed,
    }
    return render(request, "staff/requests/erase_owner.html", context, status=409 if changed else 200)


def erased_response(request: HttpRequest, receipt: Erasure) -> HttpResponse:
    count = receipt.counts["memories"]
    if receipt.scope == ErasureScope.OWNER:
        words = ngettext(
            "Erased the customer, with %s memory.", "Erased the customer, with %s memories.", count
        )
    else:
        words = ngettext("Erased %s memory.", "Erased %s memories.", count)
    message = words % number(count)
    if receipt.awaits_systems:
        message = _("%s Copies in other systems are still to be deleted.") % message
    return success_response(request, message, to=reverse("request", args=[receipt.pk]))


@exporter_view
@require_http_methods(["GET", "HEAD", "POST"])
def export_owner(request: HttpRequest, actor: Actor, owner_id: UUID) -> HttpResponseBase:
    """The buttons post, which leaves a large export to a job. A GET waits for any."""
    owner = get_owner(actor, owner_id)
    if request.method == "POST":
        job = start_export(actor, owner)
        return redirect("job", job.pk) if job else redirect(request.path)
    return export_response(actor, owner.external_id, f"memadmin-{owner_id}.json")


@exporter_view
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
            form.add_error(None, staff_message(problem))
        else:
            return success_response(request, _("Saved."), to=request.path)
    context = {"form": form, "tab": "portal", "can_mail": settings.EMAIL_ENABLED}
    return render(request, "staff/requests/portal_settings.html", context, status=422 if form.errors else 200)
