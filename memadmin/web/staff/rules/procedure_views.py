"""Procedures: the list, writing one, moving a section into one, and their findings."""

from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.text import slugify
from django.utils.translation import gettext
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from memadmin.access.policy import current_policy
from memadmin.core.actors import Actor
from memadmin.core.errors import Invalid
from memadmin.core.rules import procedures
from memadmin.core.rules.edits import Edit
from memadmin.models import Proposal
from memadmin.rules import playbooks, propose
from memadmin.rules.preview import load_of
from memadmin.upkeep.procedures import set_dismissed
from memadmin.web.responses import error_response, redirect_back, success_response
from memadmin.web.staff.decorators import admin_view, reviewer_view, staff_view
from memadmin.web.staff.rules.forms import LinesForm, MoveForm, NewProcedureForm
from memadmin.web.staff.rules.playbook_views import proposal_form, version_number
from memadmin.web.staff.rules.tables import ProcedureTable, playbook_name


@staff_view
@require_safe
def index(request: HttpRequest, actor: Actor) -> HttpResponse:
    written = playbooks.written_playbooks(actor).exclude(name="")
    rows = written.exclude(text="")
    context = {
        "tab": "procedures",
        "table": ProcedureTable(request, rows),
        "removed": ProcedureTable(request, written.filter(text=""), prefix="r_"),
        "agents": rows.filter(owner=None)
        .order_by("agent__name")
        .values_list("agent__name", flat=True)
        .distinct(),
    }
    return render(request, "staff/rules/procedures.html", context)


@admin_view
@require_http_methods(["GET", "HEAD", "POST"])
def write(request: HttpRequest, actor: Actor) -> HttpResponse:
    def send(typed: dict[str, Any]) -> Proposal:
        text = procedures.Procedure(typed["description"], typed["body"]).text
        return propose.add_rules(
            actor,
            agent=typed["agent"],
            owner=typed["owner"],
            text=text,
            reason=typed["reason"],
            procedure=typed["name"],
        )

    return proposal_form(
        request, NewProcedureForm(request.POST or None), send, heading=gettext("Write a procedure")
    )


@admin_view
@require_http_methods(["GET", "HEAD", "POST"])
def move(request: HttpRequest, actor: Actor, playbook_id: UUID) -> HttpResponse:
    playbook, budget = playbooks.get_playbook(actor, playbook_id), current_policy().budget
    if playbook.name:
        raise Invalid(gettext("This is a procedure already. Only a playbook’s lines can be moved."))
    sent = request.POST or request.GET
    base = version_number(sent, "base", playbook.version)
    text = playbooks.get_version(playbook, base).text
    sections = procedures.sections(text)
    context = {"playbook": playbook, "name": playbook_name(playbook), "budget": budget, "base": base}
    context |= {"load": load_of(text, budget), "sections": sections, "asked": sent}
    chosen, status = LinesForm(sent), 200
    if "first" in sent:
        try:
            if not chosen.is_valid():
                raise Invalid(gettext("Give the numbers of the first and the last line."))
            section = propose.section_of(playbook, base, **chosen.cleaned_data)
        except Invalid as problem:
            error_response(request, problem)
            status = problem.status
        else:
            lines = chosen.cleaned_data
            title = next((each.title for each in sections if each.first == lines["first"]), "")
            initial = {
                "name": slugify(title.replace("_", " "))[: procedures.NAME_CHARS].strip("-"),
                "reason": gettext("It is needed in only some runs."),
            }
            return proposal_form(
                request,
                MoveForm(request.POST or None, initial={"base": base, **lines, **initial}),
                lambda typed: propose.move_section(actor, playbook_id, **typed),
                "staff/rules/move.html",
                **context,
                section=section,
                load_after=load_of(Edit(section, "").apply(text), budget),
            )
    return render(request, "staff/rules/move.html", context, status=status)


@reviewer_view
@require_POST
def dismiss(request: HttpRequest, actor: Actor, playbook_id: UUID) -> HttpResponse:
    number, kind = version_number(request.POST, "number"), request.POST.get("kind", "")
    reopens = "reopen" in request.POST
    set_dismissed(
        actor, playbook_id, number=number, kind=kind if kind.isalpha() else "", dismissed=not reopens
    )
    message = gettext("Reopened.") if reopens else gettext("Dismissed, until the procedure is next changed.")
    return success_response(request, message, to=redirect_back(request, reverse("upkeep")))
