"""The Upkeep screen."""

from dataclasses import replace
from typing import Any
from uuid import UUID

from django.conf import settings
from django.contrib import messages
from django.db.models import Case, QuerySet, When
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_GET, require_POST

from memadmin.access.lookups import get_owner
from memadmin.core.actors import Actor
from memadmin.core.errors import Conflict, NotFound
from memadmin.insights.outcomes import around_version
from memadmin.llm.calls import tokens_used
from memadmin.models import DREAMT, Finding, FindingKind, FindingStatus, PlaybookVersion, ProcedureFinding
from memadmin.store.plan import PlanChanged
from memadmin.upkeep import on_request
from memadmin.upkeep.decide import apply_finding, dismiss_finding, undo_finding
from memadmin.upkeep.procedures import procedure_findings, unused_after
from memadmin.upkeep.queries import cards_of, findings_for, get_upkeep_job, latest_dreams
from memadmin.web.components import number
from memadmin.web.pagination import capped_count, choice_links, paginate, url_with
from memadmin.web.responses import error_response, redirect_back, success_response
from memadmin.web.staff.decorators import reviewer_view, staff_view
from memadmin.web.staff.rules.tables import FINDING_LOOKS, playbook_name
from memadmin.web.staff.upkeep.labels import KINDS, summary_of

_PER_PAGE = 20
_DREAMS_SHOWN = 10
_PROCEDURES_SHOWN = 10
# No database index sorts by severity, so a longer list is sorted by kind.
_MOST_SORTED = 2_000
_SEVERITY = Case(*(When(kind=kind, then=place) for place, kind in enumerate(FindingKind)))
_FAULTS = [kind for kind in FindingKind if kind not in (*DREAMT, FindingKind.COLD)]
# Each view's label, the status of what it lists, and its kinds.
_VIEWS: dict[str, tuple[Any, str, list[FindingKind]]] = {
    "faults": (gettext_lazy("Findings"), FindingStatus.OPEN, _FAULTS),
    "cold": (gettext_lazy("Still true?"), FindingStatus.OPEN, [FindingKind.COLD]),
    "dreams": (gettext_lazy("From dreaming"), FindingStatus.OPEN, list(DREAMT)),
    "stale": (gettext_lazy("Stale"), FindingStatus.STALE, list(DREAMT)),
    "applied": (gettext_lazy("Applied"), FindingStatus.APPLIED, list(FindingKind)),
    "dismissed": (gettext_lazy("Dismissed"), FindingStatus.DISMISSED, list(FindingKind)),
}
_DREAM_VIEWS = ("dreams", "stale")


@staff_view
@require_GET
def upkeep(request: HttpRequest, actor: Actor) -> HttpResponse:
    owner = get_owner(actor, request.GET["owner"]) if request.GET.get("owner") else None
    view = request.GET["view"] if request.GET.get("view") in _VIEWS else "faults"
    _label, status, kinds = _VIEWS[view]
    findings = findings_for(actor, owner)
    counts = _open_counts(findings)
    chosen = [kind for kind in kinds if view == "faults" and kind == request.GET.get("kind")]
    decided = status in (FindingStatus.APPLIED, FindingStatus.DISMISSED)
    rows = findings.filter(status=status, kind__in=chosen or kinds)
    if decided:
        # This condition chooses the index over all owners' decisions, which is the wrong one for one owner's.
        rows = rows if owner else rows.filter(decided_at__isnull=False)
        page = paginate(request, rows, ["-decided_at"], per_page=_PER_PAGE)
    elif view == "faults" and not chosen and sum(counts[kind][0] for kind in kinds) <= _MOST_SORTED:
        page = paginate(request, rows.annotate(severity=_SEVERITY), ["severity", "-id"], per_page=_PER_PAGE)
    else:
        page = paginate(request, rows, ["-kind", "-id"], per_page=_PER_PAGE)
    labels = {kind.value: KINDS[kind][0] for kind in kinds if counts[kind][0] or kind in chosen}
    exact = {kind: count for kind, (count, capped) in counts.items() if not capped}
    open_procedures = procedure_findings(actor, owner).count()
    context: dict[str, Any] = {
        "owner": owner,
        "view": view,
        "back": request.get_full_path(),
        "tabs": [_tab(request, name, view, counts, open_procedures) for name in _views_in_use(view, counts)],
        "kinds": choice_links(request, "kind", {"": _("All"), **labels}, exact)
        if view == "faults" and labels
        else [],
        "page": page,
        "cards": cards_of(actor, page.rows),
        "job": get_upkeep_job(actor),
        "all_owners_url": url_with(request, owner=None, after=None, before=None),
    }
    if not (chosen or page.previous_url) and (view == "dismissed" or (view == "faults" and open_procedures)):
        found = procedure_findings(actor, owner, dismissed=view == "dismissed").defer("text")
        context["procedures"] = [_procedure_card(version) for version in found[:_PROCEDURES_SHOWN]]
        context["more_procedures"] = view == "faults" and max(0, open_procedures - _PROCEDURES_SHOWN)
    if view == "dreams":
        context["dreaming"] = {
            "model": settings.DREAM_LLM.name if settings.DREAM_LLM else "",
            "cap": settings.LLM_DAILY_TOKENS,
            "used": tokens_used(actor.now()),
            "latest": latest_dreams(actor, owner.pk if owner else None, _DREAMS_SHOWN),
        }
    return render(request, "staff/upkeep/findings.html", context)


def _procedure_card(version: PlaybookVersion) -> dict[str, Any]:
    return {
        "version": version,
        "name": playbook_name(version.playbook),
        "look": FINDING_LOOKS[version.finding],
        "days": unused_after(version).days,
        "comparison": around_version(version) if version.finding == ProcedureFinding.WORSE else None,
    }


def _views_in_use(current: str, counts: dict[str, tuple[int, bool]]) -> list[str]:
    dreams = settings.DREAM_LLM or current in _DREAM_VIEWS or any(counts[kind][0] for kind in DREAMT)
    return [name for name in _VIEWS if dreams or name not in _DREAM_VIEWS]


def _open_counts(findings: QuerySet[Finding]) -> dict[str, tuple[int, bool]]:
    return {kind: capped_count(findings.filter(status=FindingStatus.OPEN, kind=kind)) for kind in FindingKind}


def _tab(
    request: HttpRequest, name: str, view: str, counts: dict[str, tuple[int, bool]], procedures: int
) -> dict[str, Any]:
    label, status, kinds = _VIEWS[name]
    counted = [counts[kind] for kind in kinds if status == FindingStatus.OPEN]
    total = sum(count for count, _capped in counted) + (procedures if name == "faults" else 0)
    return {
        "url": url_with(request, view=name, kind=None, after=None, before=None),
        "label": label,
        "current": name == view,
        "count": number(total) + ("+" if any(capped for _count, capped in counted) else "") if total else "",
    }


@reviewer_view
@require_POST
def apply(request: HttpRequest, actor: Actor, finding_id: UUID) -> HttpResponse:
    retracting = request.POST.get("retract", "")
    try:
        applied = apply_finding(actor, finding_id, seen=request.POST.get("seen", ""), retracting=retracting)
    except PlanChanged as changed:
        error_response(request, changed)
        return _look_again(request, actor, finding_id, changed)
    except (Conflict, NotFound) as problem:
        error_response(request, problem)
        return HttpResponseRedirect(_back(request))
    return _decided(request, summary_of(applied), finding_id)


def _look_again(request: HttpRequest, actor: Actor, finding_id: UUID, changed: PlanChanged) -> HttpResponse:
    [card] = cards_of(actor, [get_object_or_404(findings_for(actor, None), pk=finding_id)])
    context = {
        "card": replace(card, stamp=changed.plan.stamp),
        "unexpected": changed.plan.steps if changed.plan.stamp != card.stamp else (),
        "back": _back(request),
    }
    return render(request, "staff/upkeep/changed.html", context, status=changed.status)


@reviewer_view
@require_POST
def run(request: HttpRequest, actor: Actor) -> HttpResponse:
    done = on_request.run_upkeep_now(actor)
    summary = done.summary
    if summary.failed:
        messages.error(
            request, _("Customers for whom upkeep failed: %d. The log names them.") % summary.failed
        )
    message = _(
        "Customers checked: %(owners)d. New findings: %(opened)d. Closed: %(closed)d. Expired: %(expired)d."
    ) % vars(summary)
    if done.jobs:
        begun = _("Large customers still being checked, under Background work: %d.") % done.jobs
        message = f"{message} {begun}" if summary.owners or summary.opened or summary.closed else begun
    if done.left:
        message += " " + _("Still to check: %d. Run it again, or leave them to the schedule.") % done.left
    elif not (summary.owners or summary.failed or done.jobs):
        message = _("Nothing has changed since upkeep last ran.")
    return success_response(request, message, to=_back(request))


@reviewer_view
@require_POST
def dismiss(request: HttpRequest, actor: Actor, finding_id: UUID) -> HttpResponse:
    try:
        dismiss_finding(actor, finding_id)
    except (Conflict, NotFound) as problem:
        error_response(request, problem)
        return HttpResponseRedirect(_back(request))
    return _decided(request, _("Dismissed. It will not be raised again."), finding_id)


@reviewer_view
@require_POST
def undo(request: HttpRequest, actor: Actor, finding_id: UUID) -> HttpResponse:
    undo_finding(actor, finding_id)
    return success_response(request, _("Undone."), to=_back(request))


@reviewer_view
@require_POST
def recheck(request: HttpRequest, actor: Actor, owner_id: UUID) -> HttpResponse:
    if job := on_request.check_again(actor, owner_id):
        return HttpResponseRedirect(reverse("job", args=[job.pk]))
    return success_response(request, _("Checked again."), to=_back(request))


def _decided(request: HttpRequest, message: str, finding_id: UUID) -> HttpResponse:
    return success_response(
        request, message, to=_back(request), undo_url=reverse("finding_undo", args=[finding_id])
    )


def _back(request: HttpRequest) -> str:
    return redirect_back(request, reverse("upkeep"))
