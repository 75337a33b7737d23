"""Proposals: the lists, the diff, and the decision."""

from contextlib import suppress
from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST, require_safe

from memadmin.access.policy import current_policy
from memadmin.core.actors import Actor
from memadmin.core.errors import Conflict, Invalid
from memadmin.core.rules.edits import with_lf
from memadmin.models import Playbook, ProposalStatus
from memadmin.review.sources import blocks
from memadmin.review.sources.revoke import was_revoked
from memadmin.rules.decide import (
    approve_proposal,
    get_proposal,
    has_another_admin,
    needs_another_admin,
    preview_wording,
    proposals_for,
    reject_proposal,
    reword_stale,
    send_to_second_admin,
)
from memadmin.rules.moves import moved_text
from memadmin.rules.preview import get_warnings, load_of, preview_proposal, rivals_of
from memadmin.rules.procedures import lists_around
from memadmin.rules.queries import rollbacks, rolled_back, text_of
from memadmin.web.pagination import paginate
from memadmin.web.responses import error_response, success_response
from memadmin.web.staff.decorators import admin_view, staff_view
from memadmin.web.staff.rules.playbook_views import version_number
from memadmin.web.staff.rules.tables import WARNINGS, ProposalTable, gist_of, look_of, playbook_name
from memadmin.web.staff.upkeep.labels import secret_names

_ROLLBACKS_SHOWN = 5


@staff_view
@require_safe
def waiting(request: HttpRequest, actor: Actor) -> HttpResponse:
    rows = proposals_for(actor).filter(status=ProposalStatus.PENDING)
    table = ProposalTable(request, rows, exclude=["status"])
    return render(request, "staff/rules/proposals.html", {"tab": "waiting", "table": table})


@staff_view
@require_safe
def decided(request: HttpRequest, actor: Actor) -> HttpResponse:
    rows = proposals_for(actor).exclude(status=ProposalStatus.PENDING)
    table = ProposalTable(request, rows, order=["-pk"])
    page = paginate(request, rollbacks(), ["-id"], per_page=_ROLLBACKS_SHOWN, prefix="r_")
    undone = [(version, playbook_name(version.playbook)) for version in page.rows]
    context = {"tab": "decided", "table": table, "rollbacks": undone, "rollback_page": page}
    return render(request, "staff/rules/proposals.html", context)


@staff_view
@require_safe
def detail(request: HttpRequest, actor: Actor, proposal_id: UUID) -> HttpResponse:
    return _show(request, actor, proposal_id)


@admin_view
@require_POST
def approve(request: HttpRequest, actor: Actor, proposal_id: UUID) -> HttpResponse:
    """Every button of the decision form but Reject. A refusal shows the form again, with what was typed."""
    posted = request.POST
    seen, wording = posted.get("seen", ""), posted.get("wording")
    try:
        if "preview" in posted:
            preview_wording(get_proposal(actor, proposal_id), wording or "")
            return _show(request, actor, proposal_id)
        if "send_on" in posted:
            own = send_to_second_admin(actor, proposal_id, seen=seen, wording=wording or "")
            sent = _("Your wording waits for another admin, in place of the proposal.")
            return success_response(request, str(sent), to=reverse("proposal", args=[own.pk]))
        if "reword" in posted:
            base, text = version_number(posted, "base"), posted.get("playbook", "")
            own = reword_stale(actor, proposal_id, seen=seen, base=base, text=text)
            sent = _("Proposed again, in your wording. Nothing changes until it is approved.")
            return success_response(request, str(sent), to=reverse("proposal", args=[own.pk]))
        version = approve_proposal(
            actor, proposal_id, seen=seen, wording=wording, seen_reworded=posted.get("seen_reworded", "")
        )
    except (Conflict, Invalid) as problem:
        error_response(request, problem)
        return _show(request, actor, proposal_id, problem.status)
    message = _("Approved. The agent loads version %d from its next run.") % version.number
    if version.playbook.name:
        message = _("Approved. The procedure is now at version %d.") % version.number
        if not version.text:
            message = str(_("Approved. The procedure is removed."))
    elif name := Playbook.objects.filter(moves=proposal_id).values_list("name", flat=True).first():
        message = _("Approved. The section is now the procedure %s.") % name
    return success_response(request, message, to=reverse("rules"))


@admin_view
@require_POST
def reject(request: HttpRequest, actor: Actor, proposal_id: UUID) -> HttpResponse:
    seen, reason = request.POST.get("seen", ""), request.POST.get("reason", "")
    try:
        reject_proposal(actor, proposal_id, seen=seen, reason=reason)
    except (Conflict, Invalid) as problem:
        error_response(request, problem)
        return _show(request, actor, proposal_id, problem.status)
    return success_response(request, str(_("Rejected. The rules are as they were.")), to=reverse("rules"))


def _show(request: HttpRequest, actor: Actor, proposal_id: UUID, status: int = 200) -> HttpResponse:
    proposal, budget = get_proposal(actor, proposal_id), current_policy().budget
    shown = proposed = preview_proposal(proposal)
    is_pending, is_stale = (
        proposal.status == each for each in (ProposalStatus.PENDING, ProposalStatus.STALE)
    )
    wording = with_lf(request.POST.get("wording", proposal.new))
    if is_pending and wording != proposal.new:
        with suppress(Invalid):
            shown = preview_wording(proposal, wording)
    newest = text_of(proposal.playbook) if is_stale else ""
    rivals, undone = rivals_of(proposal, shown) if is_pending else {}, rolled_back([proposal])
    context: dict[str, Any] = {
        "proposal": proposal,
        "moved_text": moved_text(proposal) if proposal.moves_to else "",
        "name": playbook_name(proposal.playbook),
        "look": look_of(proposal, undone),
        "rollback": undone.get(proposal),
        "redacted": secret_names(proposal.redacted),
        "seen": proposed.stamp,
        "wording": wording,
        "has_own_wording": wording != proposal.new,
        "is_reworded": shown != proposed,
        "is_stale": is_stale,
        "newest_text": newest,
        "playbook_text": with_lf(request.POST.get("playbook", newest)),
        "moved_again": request.POST.get("base") not in (None, str(proposal.playbook.version)),
        "shown": shown,
        "is_pending": is_pending,
        "has_moved": is_pending and shown.number != proposal.base_number,
        "cautions": [WARNINGS[each] for each in get_warnings(proposal, shown, budget)] if is_pending else [],
        "source_revoked": is_pending and was_revoked(proposal),
        "source_blocked": is_pending and blocks.is_from_blocked(proposal),
        "rivals": [(each, gist_of(each, made)) for each, made in rivals.items()],
        "needs_another_admin": needs_another_admin(actor, proposal),
        "has_another_admin": has_another_admin(actor),
        "budget": budget,
        "load_before": load_of(shown.before, budget),
        "load_after": load_of(shown.after, budget),
        "typed": request.POST,
    }
    procedure = proposal.moves_to or proposal.playbook
    if procedure.name and is_pending:
        before, after = lists_around(procedure, context["moved_text"] or shown.after, budget)
        context |= {"list_before": before, "list_after": after}
    return render(request, "staff/rules/proposal.html", context, status=status)
