"""Proposals: the lists, the diff, and the decision."""

from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST, require_safe

from memadmin.access.policy import current_policy
from memadmin.core.actors import Actor
from memadmin.core.errors import Conflict
from memadmin.models.rules import ProposalStatus
from memadmin.review import blocking, source_rules
from memadmin.rules import deciding
from memadmin.rules.previews import Caution, cautions, load_of, preview, rivals_of
from memadmin.web.replies import done, refuse
from memadmin.web.staff.guards import admin_view, staff_view
from memadmin.web.staff.rules.tables import STATUS_LOOKS, ProposalTable, gist, playbook_name

CAUTIONS = {
    Caution.LARGE_REMOVAL: (_("Large removal."), _("Check that each rule that goes is meant to go.")),
    Caution.PLACEHOLDER: (
        _("Looks like a placeholder."),
        _("Words such as “rest unchanged” keep nothing: the lines that they stand for are removed."),
    ),
    Caution.INVISIBLE: (
        _("Invisible characters."),
        _("The agent reads them. The diff shows each as its code point."),
    ),
    Caution.LINK: (
        _("Holds a link."),
        _("Whoever controls that address can change what the agent finds there."),
    ),
    Caution.OUTSIDE_RUN: (
        _("Its run read outside content."),
        _("The same run wrote from an e-mail, a web page or the like, which may have suggested this rule."),
    ),
    Caution.OVER_BUDGET: (
        _("Over budget."),
        _("The playbook would be longer than an agent is sure to load."),
    ),
}


@staff_view
@require_safe
def waiting(request: HttpRequest, actor: Actor) -> HttpResponse:
    rows = deciding.proposals_for(actor).filter(status=ProposalStatus.PENDING)
    table = ProposalTable(request, rows, exclude=["status"])
    return render(request, "staff/rules/proposals.html", {"tab": "waiting", "table": table})


@staff_view
@require_safe
def decided(request: HttpRequest, actor: Actor) -> HttpResponse:
    rows = deciding.proposals_for(actor).exclude(status=ProposalStatus.PENDING)
    table = ProposalTable(request, rows, order=["-pk"])
    return render(request, "staff/rules/proposals.html", {"tab": "decided", "table": table})


@staff_view
@require_safe
def detail(request: HttpRequest, actor: Actor, proposal_id: UUID) -> HttpResponse:
    return _show(request, actor, proposal_id)


@admin_view
@require_POST
def approve(request: HttpRequest, actor: Actor, proposal_id: UUID) -> HttpResponse:
    seen, wording = request.POST.get("seen", ""), request.POST.get("wording")
    try:
        if "send_on" in request.POST:
            own = deciding.send_on(actor, proposal_id, seen=seen, wording=wording or "")
            sent = _("Your wording waits for another admin, in place of the proposal.")
            return done(request, str(sent), to=reverse("proposal", args=[own.pk]))
        version = deciding.approve(actor, proposal_id, seen=seen, wording=wording)
    except Conflict as conflict:
        refuse(request, conflict)
        return _show(request, actor, proposal_id, conflict.status)
    message = _("Approved. The agent loads version %d from its next run.") % version.number
    return done(request, message, to=reverse("rules"))


@admin_view
@require_POST
def reject(request: HttpRequest, actor: Actor, proposal_id: UUID) -> HttpResponse:
    seen, reason = request.POST.get("seen", ""), request.POST.get("reason", "")
    try:
        deciding.reject(actor, proposal_id, seen=seen, reason=reason)
    except Conflict as conflict:
        refuse(request, conflict)
        return _show(request, actor, proposal_id, conflict.status)
    return done(request, str(_("Rejected. The playbook is as it was.")), to=reverse("rules"))


def _show(request: HttpRequest, actor: Actor, proposal_id: UUID, status: int = 200) -> HttpResponse:
    proposal, budget = deciding.get_proposal(actor, proposal_id), current_policy().budget
    shown, is_pending = preview(proposal), proposal.status == ProposalStatus.PENDING
    rivals = rivals_of(proposal, shown) if is_pending else {}
    context = {
        "proposal": proposal,
        "name": playbook_name(proposal.playbook),
        "look": STATUS_LOOKS[proposal.status],
        "shown": shown,
        "is_pending": is_pending,
        "has_moved": is_pending and shown.number != proposal.base_number,
        "cautions": [CAUTIONS[each] for each in cautions(proposal, shown, budget)] if is_pending else [],
        "source_revoked": is_pending and source_rules.was_revoked(proposal),
        "source_blocked": is_pending and blocking.is_from_blocked(proposal),
        "rivals": [(each, gist(*made.changed_lines())) for each, made in rivals.items()],
        "needs_another_admin": deciding.needs_another_admin(actor, proposal),
        "has_another_admin": deciding.has_another_admin(actor),
        "budget": budget,
        "load_before": load_of(shown.before, budget),
        "load_after": load_of(shown.after, budget),
        "typed": request.POST,
    }
    return render(request, "staff/rules/proposal.html", context, status=status)
