"""Playbooks and procedures: their lines, their versions, and an admin's own changes."""

from collections.abc import Callable
from typing import Any
from uuid import UUID

from django.forms import Form
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from memadmin.access.policy import current_policy
from memadmin.core.actors import Actor
from memadmin.core.errors import Conflict, Invalid, Problem
from memadmin.core.rules import procedures
from memadmin.models import Playbook, Proposal, ProposalStatus
from memadmin.rules import playbooks, propose
from memadmin.rules.preview import load_of
from memadmin.rules.procedures import Usage, usage_of
from memadmin.rules.queries import attributed_lines, text_of, versions_of
from memadmin.web.pagination import paginate
from memadmin.web.responses import error_response, success_response
from memadmin.web.staff.decorators import admin_view, staff_view
from memadmin.web.staff.rules.forms import EditForm, EditProcedureForm, NewRuleForm
from memadmin.web.staff.rules.tables import FINDING_LOOKS, PlaybookTable, playbook_name
from memadmin.web.wording import staff_message

VERSIONS_A_PAGE = 12


@staff_view
@require_safe
def index(request: HttpRequest, actor: Actor) -> HttpResponse:
    rows, budget = playbooks.written_playbooks(actor).filter(name=""), current_policy().budget
    context = {
        "tab": "playbooks",
        "shared": PlaybookTable(request, rows.filter(owner=None), budget=budget, prefix="shared_"),
        "personal": PlaybookTable(request, rows.exclude(owner=None), budget=budget),
    }
    return render(request, "staff/rules/playbooks.html", context)


@staff_view
@require_safe
def detail(request: HttpRequest, actor: Actor, playbook_id: UUID) -> HttpResponse:
    playbook, budget = playbooks.get_playbook(actor, playbook_id), current_policy().budget
    number = version_number(request.GET, "version", playbook.version)
    version = playbooks.get_version(playbook, number) if number else None
    history = paginate(request, versions_of(playbook), ["-number"], per_page=VERSIONS_A_PAGE)
    context: dict[str, Any] = {
        "playbook": playbook,
        "name": playbook_name(playbook),
        "version": version,
        "lines": attributed_lines(version) if version else [],
        "budget": budget,
        "load": load_of(version.text if version else "", budget),
        "history": history,
        "waiting": playbook.proposals.filter(status=ProposalStatus.PENDING).count(),
    }
    if playbook.name:
        context |= {
            "usage": usage_of([playbook]).get(playbook.pk, Usage()),
            "finding": FINDING_LOOKS.get(version.finding)
            if version and number == playbook.version and version.finding not in version.dismissed
            else None,
        }
    return render(request, "staff/rules/playbook.html", context)


@staff_view
@require_safe
def compare(request: HttpRequest, actor: Actor, playbook_id: UUID) -> HttpResponse:
    old = version_number(request.GET, "from") if request.GET.get("from") else None
    return _comparison(request, actor, playbook_id, old)


@admin_view
@require_POST
def roll_back(request: HttpRequest, actor: Actor, playbook_id: UUID) -> HttpResponse:
    to, seen = version_number(request.POST, "to"), version_number(request.POST, "seen")
    plan = request.POST.get("plan", "")
    try:
        version = playbooks.roll_back(actor, playbook_id, to=to, seen_version=seen, seen_plan=plan)
    except (Conflict, Invalid) as conflict:
        error_response(request, conflict)
        return _comparison(request, actor, playbook_id, to, conflict.status)
    message = gettext("Rolled back: version %(new)d has the text of version %(old)d.")
    if not to:
        message = gettext("Rolled back: version %(new)d is empty.")
    if plan:
        message += " " + gettext("The other side of the move changed with it.")
    return success_response(
        request, message % {"new": version.number, "old": to}, to=reverse("playbook", args=[playbook_id])
    )


@admin_view
@require_http_methods(["GET", "HEAD", "POST"])
def write(request: HttpRequest, actor: Actor) -> HttpResponse:
    return proposal_form(
        request,
        NewRuleForm(request.POST or None),
        lambda typed: propose.add_rules(actor, **typed),
        heading=gettext("Write a rule"),
    )


@admin_view
@require_http_methods(["GET", "HEAD", "POST"])
def edit(request: HttpRequest, actor: Actor, playbook_id: UUID) -> HttpResponse:
    playbook = playbooks.get_playbook(actor, playbook_id)
    if playbook.name:
        return _edit_procedure(request, actor, playbook)
    form = EditForm(request.POST or None, initial={"base": playbook.version, "text": text_of(playbook)})
    return proposal_form(
        request,
        form,
        lambda typed: propose.rewrite(actor, playbook_id, **typed),
        playbook=playbook,
        name=playbook_name(playbook),
        heading=gettext("Edit the playbook"),
    )


def _edit_procedure(request: HttpRequest, actor: Actor, playbook: Playbook) -> HttpResponse:
    def send(typed: dict[str, Any]) -> Proposal:
        fields = procedures.parse(text_of(playbook, typed["base"])).fields
        text = "" if removes else procedures.Procedure(typed["description"], typed["body"], fields).text
        return propose.rewrite(actor, playbook.pk, base=typed["base"], text=text, reason=typed["reason"])

    now, removes = procedures.parse(text_of(playbook)), "remove" in request.POST
    form = EditProcedureForm(
        request.POST or None,
        initial={"base": playbook.version, "description": now.description, "body": now.body},
    )
    form.fields["description"].required = form.fields["body"].required = not removes
    heading = gettext("Edit the procedure")
    return proposal_form(
        request,
        form,
        send,
        playbook=playbook,
        name=playbook_name(playbook),
        heading=heading,
        can_remove=bool(now.body),
    )


def proposal_form(
    request: HttpRequest,
    form: Form,
    propose: Callable[[dict], Proposal],
    template: str = "staff/rules/write.html",
    /,
    **context: object,
) -> HttpResponse:
    if form.is_valid():
        try:
            proposal = propose(form.cleaned_data)
        except Problem as problem:
            form.add_error(None, staff_message(problem))
        else:
            message = gettext("Proposed. Nothing changes until it is approved.")
            return success_response(request, message, to=reverse("proposal", args=[proposal.pk]))
    status = Invalid.status if form.is_bound else 200
    return render(request, template, {"form": form, **context}, status=status)


def _comparison(
    request: HttpRequest, actor: Actor, playbook_id: UUID, old: int | None, status: int = 200
) -> HttpResponse:
    playbook = playbooks.get_playbook(actor, playbook_id)
    new = playbooks.get_version(playbook, version_number(request.GET, "to", playbook.version))
    old = new.number - 1 if old is None else old
    can_roll_back = actor.is_admin and old < new.number == playbook.version
    plan = playbooks.plan_rollback(playbook, old) if can_roll_back else None
    context = {
        "playbook": playbook,
        "name": playbook_name(playbook),
        "plan": plan,
        "follow_ons": [(step, text_of(step.playbook)) for step in plan.follow_ons] if plan else [],
        "old_number": old,
        "old_text": playbooks.get_version(playbook, old).text if old else "",
        "new": new,
        "can_roll_back": can_roll_back,
    }
    return render(request, "staff/rules/compare.html", context, status=status)


def version_number(values: QueryDict, name: str, default: int | None = None) -> int:
    raw = values.get(name, "")
    if not raw and default is not None:
        return default
    if not (raw.isascii() and raw.isdigit() and len(raw) < 10):
        raise Invalid(gettext("“%s” must be a version number.") % name)
    return int(raw)
