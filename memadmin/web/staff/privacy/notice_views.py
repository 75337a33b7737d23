"""One system's part in an erasure: what to delete there, and confirming that it is done."""

from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from memadmin.core.actors import Actor
from memadmin.privacy.systems import acknowledgements
from memadmin.privacy.systems.ids import KEPT_FOR
from memadmin.privacy.systems.notices import can_be_sent
from memadmin.web.responses import success_response
from memadmin.web.staff.decorators import privacy_view
from memadmin.web.staff.privacy.tables import notice_badge, notice_progress


@privacy_view
@require_safe
def detail(request: HttpRequest, actor: Actor, notice_id: UUID) -> HttpResponse:
    notice = acknowledgements.get_notice(actor, notice_id)
    if notice.acknowledged_at:
        return redirect("request", notice.erasure_id)
    ids = acknowledgements.reveal_ids(actor, notice)
    context = {
        "notice": notice,
        "system": notice.system,
        "ids": ids,
        "kept_until": notice.created_at + KEPT_FOR,
        "state": notice_badge(notice),
        "progress": notice_progress(notice),
        "can_send": ids and can_be_sent(notice),
    }
    return render(request, "staff/requests/notice.html", context)


@privacy_view
@require_POST
def confirm(request: HttpRequest, actor: Actor, notice_id: UUID) -> HttpResponse:
    notice = acknowledgements.confirm(actor, notice_id)
    message = _("Recorded as deleted there.")
    return success_response(request, message, to=reverse("request", args=[notice.erasure_id]))


@privacy_view
@require_POST
def send_again(request: HttpRequest, actor: Actor, notice_id: UUID) -> HttpResponse:
    notice = acknowledgements.send_again(actor, notice_id)
    message = _("It will be sent again in a few seconds.")
    return success_response(request, message, to=reverse("request", args=[notice.erasure_id]))
