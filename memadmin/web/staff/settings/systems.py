"""The other systems that hold copies, and are told of erasures."""

from typing import Any
from uuid import UUID

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from memadmin.core.actors import Actor
from memadmin.core.errors import Conflict, Invalid, NotFound
from memadmin.models import System, SystemKind
from memadmin.privacy.systems import registry
from memadmin.privacy.systems.ids import KEPT_FOR
from memadmin.web.responses import success_response
from memadmin.web.staff.decorators import admin_view
from memadmin.web.staff.privacy.tables import SYSTEM_KINDS
from memadmin.web.wording import staff_message

_FIELDS: dict[str, tuple[str, ...]] = {
    SystemKind.WEBHOOK: ("name", "url", "stores", "days"),
    SystemKind.TASK: ("name", "instructions", "stores", "days"),
    SystemKind.FOLDER: ("name", "folder", "days"),
}


class SystemForm(forms.Form):
    name = forms.CharField(
        label=_("Name"),
        help_text=_("Customers read it on their receipts, so name no person in it."),
        max_length=registry.NAME_CHARS,
    )
    url = forms.CharField(
        label=_("Address"),
        help_text=_("Erased customers’ ids are posted here, so use https:// outside your own network."),
        max_length=registry.URL_CHARS,
    )
    instructions = forms.CharField(
        label=_("What to do"),
        help_text=_("For the admin or privacy officer who gets the task. Customers never see it."),
        required=False,
        max_length=registry.INSTRUCTIONS_CHARS,
        widget=forms.Textarea(attrs={"rows": 3}),
    )
    folder = forms.CharField(
        label=_("The folder’s id"),
        help_text=_("The value of “folder” in its .memadmin-sync.json."),
        max_length=registry.FOLDER_CHARS,
    )
    days = forms.IntegerField(
        label=_("Days until it is late"),
        min_value=1,
        max_value=registry.MOST_DAYS,
        initial=registry.DEFAULT_DAYS,
    )

    def __init__(self, data: Any, kind: str, system: System | None = None) -> None:
        super().__init__(data, initial=vars(system) if system else None)
        known = sorted({*registry.imported_stores(), *(system.stores if system else ())})
        self.fields["stores"] = forms.MultipleChoiceField(
            label=_("It holds what was imported from"),
            help_text=_("It is given the ids that those rows had there. Tick none to give it all of them."),
            choices=[(store, store) for store in known],
            required=False,
            widget=forms.CheckboxSelectMultiple,
        )
        left_out = {"folder"} if system else set()
        if not known:
            left_out.add("stores")
        self.fields = {name: self.fields[name] for name in _FIELDS[kind] if name not in left_out}


@admin_view
@require_safe
def systems(request: HttpRequest, actor: Actor) -> HttpResponse:
    rows = [(system, SYSTEM_KINDS[system.kind]) for system in registry.list_systems(actor)]
    return _render(request, "systems", {"systems": rows, "kept_days": KEPT_FOR.days})


@admin_view
@require_http_methods(["GET", "HEAD", "POST"])
def add(request: HttpRequest, actor: Actor, kind: str) -> HttpResponse:
    if kind not in _FIELDS:
        raise NotFound("A system is a webhook, a task or a folder.")
    form = SystemForm(request.POST if request.method == "POST" else None, kind)
    if form.is_valid():
        try:
            system = registry.add_system(actor, SystemKind(kind), **form.cleaned_data)
        except (Invalid, Conflict) as problem:
            form.add_error(None, staff_message(problem))
        else:
            if system.kind == SystemKind.WEBHOOK:
                return _show_secret(request, system)
            return _done(request, _("Registered. It is told of erasures from now on."))
    return _render(request, "system", {"form": form, "kind": SYSTEM_KINDS[kind]}, form)


@admin_view
@require_http_methods(["GET", "HEAD", "POST"])
def edit(request: HttpRequest, actor: Actor, system_id: UUID) -> HttpResponse:
    system = registry.get_system(actor, system_id)
    form = SystemForm(request.POST if request.method == "POST" else None, system.kind, system)
    if form.is_valid():
        try:
            registry.change_system(actor, system_id, **form.cleaned_data)
        except (Invalid, Conflict) as problem:
            form.add_error(None, staff_message(problem))
        else:
            return _done(request, _("Saved."))
    waiting = system.notices.filter(acknowledged_at=None).count()
    context = {"form": form, "kind": SYSTEM_KINDS[system.kind], "system": system, "waiting": waiting}
    return _render(request, "system", context, form)


@admin_view
@require_POST
def renew_secret(request: HttpRequest, actor: Actor, system_id: UUID) -> HttpResponse:
    return _show_secret(request, registry.renew_secret(actor, system_id))


@admin_view
@require_POST
def remove(request: HttpRequest, actor: Actor, system_id: UUID) -> HttpResponse:
    registry.remove_system(actor, system_id)
    return _done(request, _("Removed. It is told of no more erasures."))


def _show_secret(request: HttpRequest, system: System) -> HttpResponse:
    return _render(request, "system_secret", {"system": system, "secret": registry.secret_of(system)})


def _done(request: HttpRequest, message: object) -> HttpResponse:
    return success_response(request, str(message), to=reverse("settings_systems"))


def _render(
    request: HttpRequest, name: str, context: dict[str, Any], form: forms.Form | None = None
) -> HttpResponse:
    status = 422 if form and form.errors else 200
    return render(request, f"staff/settings/{name}.html", context | {"tab": "systems"}, status=status)
