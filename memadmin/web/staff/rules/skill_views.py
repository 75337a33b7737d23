"""Importing SKILL.md folders as proposals, and exporting procedures as such folders."""

import io
import zipfile
from dataclasses import astuple

from django.contrib import messages
from django.core import signing
from django.http import FileResponse, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext, ngettext
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from memadmin.core import limits
from memadmin.core.actors import Actor
from memadmin.core.errors import Conflict, Invalid, Problem
from memadmin.transfer.skills import (
    ImportPlan,
    Skill,
    State,
    export_skills,
    import_skills,
    plan_import,
    read_skills,
)
from memadmin.web.responses import error_response, success_response
from memadmin.web.staff.decorators import admin_view, staff_view
from memadmin.web.staff.rules.forms import SkillsForm
from memadmin.web.wording import staff_message

_SALT = "skills"
_LOOKS = {
    State.NEW: (_("New"), "info", "plus"),
    State.CHANGED: (_("Changed"), "info", "pencil"),
    State.UNCHANGED: (_("Already in force"), "good", "check"),
    State.WAITING: (_("Already waiting"), "neutral", "clock"),
    State.REJECTED: (_("Rejected before"), "neutral", "x-circle"),
    State.REFUSED: (_("Cannot be imported"), "bad", "exclamation-triangle"),
}


@admin_view
@require_http_methods(["GET", "HEAD", "POST"])
def upload(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = SkillsForm(request.POST or None, request.FILES or None)
    if form.is_valid():
        content = form.cleaned_data["file"].read()
        try:
            skills = read_skills(lambda: io.BytesIO(content))
        except Problem as problem:
            form.add_error("file", staff_message(problem))
        else:
            return _preview(request, plan_import(actor, form.cleaned_data["agent"].name, skills))
    return render(
        request, "staff/rules/import.html", {"form": form}, status=Invalid.status if form.is_bound else 200
    )


@admin_view
@require_POST
def confirm(request: HttpRequest, actor: Actor) -> HttpResponse:
    try:
        agent, *rows = signing.loads(request.POST.get("skills", ""), salt=_SALT)
    except signing.BadSignature:
        raise Invalid(gettext("This preview can no longer be used. Upload the file again.")) from None
    skills = [Skill(*row) for row in rows]
    try:
        done = import_skills(actor, agent, skills, seen=request.POST.get("seen", ""))
    except Conflict as problem:
        error_response(request, problem)
        return _preview(request, plan_import(actor, agent, skills), problem.status)
    if refused := sum(step.state is State.REFUSED for step in done.steps):
        messages.warning(
            request, ngettext("%d could not be imported.", "%d could not be imported.", refused) % refused
        )
    message = ngettext(
        "%d procedure is proposed. Nothing changes until it is approved.",
        "%d procedures are proposed. Nothing changes until they are approved.",
        done.proposals,
    )
    return success_response(request, message % done.proposals, to=reverse("rules"))


def _preview(request: HttpRequest, plan: ImportPlan, status: int = 200) -> HttpResponse:
    # The form carries the texts, so nothing is stored until it is sent.
    carried = signing.dumps(
        [plan.agent, *(astuple(step.skill) for step in plan.steps)], salt=_SALT, compress=True
    )
    context = {"plan": plan, "steps": [(step, _LOOKS[step.state]) for step in plan.steps], "carried": carried}
    return render(request, "staff/rules/import.html", context, status=status)


@staff_view
@require_safe
def export(request: HttpRequest, actor: Actor) -> HttpResponseBase:
    agent, content = request.GET.get("agent", ""), io.BytesIO()
    limits.check_text("agent", agent, limits.NAME_CHARS)
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for path, text in export_skills(actor, agent).items():
            archive.writestr(path, text)
    content.seek(0)
    return FileResponse(content, as_attachment=True, filename="skills.zip")
