"""The Audit screen: who did that?"""

from functools import cached_property
from operator import itemgetter
from typing import Any
from uuid import UUID

from django import forms
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.html import format_html, format_html_join
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_GET, require_safe

from memadmin.audit.actions import LABELS
from memadmin.audit.queries import (
    EventFilter,
    actor_names,
    export_events,
    find_events,
    recorded_actions,
)
from memadmin.core import limits
from memadmin.core.actors import Actor
from memadmin.core.enums import ActorKind
from memadmin.core.errors import Invalid
from memadmin.models import Agent, AuditEvent, Owner, Staff
from memadmin.templatetags.memories import REFUSALS
from memadmin.web.components import icon, link, visible
from memadmin.web.pagination import url_with
from memadmin.web.staff.audit_targets import Target, targets_of
from memadmin.web.staff.decorators import auditor_view
from memadmin.web.staff.settings.policy_forms import NAMES as POLICY_NAMES
from memadmin.web.staff.tables import Column, KeysetTable

CONTENT_TYPES = {"csv": "text/csv; charset=utf-8", "jsonl": "application/jsonl"}
_ACTORS = {
    ActorKind.STAFF: ("user-circle", _("Staff")),
    ActorKind.AGENT: ("cpu-chip", _("An agent")),
    ActorKind.OWNER: ("user", _("The customer")),
    ActorKind.SYSTEM: ("cog-6-tooth", _("System")),
}
# Details that are only ids. The export has them.
_HIDDEN = {"example", "fingerprint", "playbook"}
_WORDS = {"totp": _("authenticator app"), "provider": _("single sign-on"), "ref": _("reference")}


class AuditFilters(forms.Form):
    action = forms.CharField(label=_("Action"), required=False, max_length=40, widget=forms.Select)
    who = forms.ChoiceField(label=_("Who"), required=False)
    owner = forms.CharField(label=_("Customer id"), required=False, strip=False, max_length=limits.NAME_CHARS)
    since = forms.DateField(label=_("From"), required=False, widget=forms.DateInput({"type": "date"}))
    until = forms.DateField(label=_("To"), required=False, widget=forms.DateInput({"type": "date"}))

    def __init__(self, data: Any) -> None:
        super().__init__(data)
        actions = {*recorded_actions(), data.get("action", "")} - {""}
        labelled = sorted(
            ((action, str(LABELS.get(action, action))) for action in actions), key=itemgetter(1)
        )
        self.fields["action"].widget.choices = [("", _("Any action")), *labelled]
        self.fields["who"].choices = [  # type: ignore[attr-defined]
            ("", _("Anyone")),
            ("staff", _("Any member of staff")),
            ("system", _("System")),
            (_("Staff"), [(f"staff:{staff.pk}", staff.email) for staff in Staff.objects.order_by("email")]),
            (_("Agents"), [(f"agent:{agent.pk}", agent.name) for agent in Agent.objects.order_by("name")]),
        ]


class AuditTable(KeysetTable):
    default_sort = "-at"
    action = Column(_("Action"), css="fit audit-action")
    who = Column(_("Who"), css="audit-name")
    owner = Column(_("Customer"), css="audit-name")
    target = Column(_("Target"))
    detail = Column(_("Details"))
    at = Column(_("When"), sort="at", descending_first=True, css="fit")

    @cached_property
    def _names(self) -> dict[str, str]:
        return actor_names(self.records) | self._staff

    @cached_property
    def _owners(self) -> dict[UUID, Owner]:
        return Owner.with_merged.in_bulk({event.owner_id for event in self.records} - {None})

    @cached_property
    def _targets(self) -> dict[int, Target]:
        return targets_of(self.records, set(self._owners))

    @cached_property
    def _staff(self) -> dict[str, str]:
        return {str(staff.pk): str(staff) for staff in Staff.objects.all()}

    def _filtered(self, **criteria: str) -> str:
        return url_with(self.request, after=None, before=None, **criteria)

    def render_action(self, record: AuditEvent) -> str:
        label = LABELS.get(record.action, record.action)
        return link(self._filtered(action=record.action), label, "plain strong")

    def render_who(self, record: AuditEvent) -> str:
        icon_name, unnamed = _ACTORS[ActorKind(record.actor_kind)]
        name = visible(self._names.get(record.actor_id, str(unnamed)))
        return format_html('<span class="audit-who">{}<span>{}</span></span>', icon(icon_name), name)

    def render_owner(self, record: AuditEvent) -> str:
        if record.owner_id is None:
            return ""
        if owner := self._owners.get(record.owner_id):
            return link(reverse("owner", args=[owner.pk]), visible(owner.display_name))
        return link(self._filtered(owner=str(record.owner_id)), _("An erased customer"), "plain muted")

    def render_target(self, record: AuditEvent) -> str:
        kind, name, url = self._targets[record.pk]
        if not url:
            return format_html('<span class="muted">{}{}</span>', kind, f", {name}" if name else "")
        label = format_html('<span class="muted">{}</span> {}', kind, visible(name)) if name else kind
        return link(url, label, "wraps")

    def render_detail(self, record: AuditEvent) -> str:
        given = sorted(item for item in record.detail.items() if item[1] not in (None, "", [], {}))
        pairs = [(_word(name), _brief(value)) for name, value in given if name not in _HIDDEN]
        facts = format_html_join(" ", '<span><span class="muted">{}</span> {}</span>', pairs)
        return format_html('<span class="audit-detail">{}</span>', facts) if pairs else ""

    def render_at(self, record: AuditEvent) -> str:
        return self.when(record.at)


def _brief(value: object) -> str:
    """The export has every value in full."""
    if isinstance(value, dict):
        value = [f"{_word(name)} {_brief(item)}" for name, item in value.items()]
    if isinstance(value, list):
        more = f" +{len(value) - 4}" if len(value) > 4 else ""
        return ", ".join(_brief(item) for item in value[:4]) + more
    if isinstance(value, bool):
        return str(_("yes") if value else _("no"))
    return f"…{value[-6:]}" if isinstance(value, str) and len(value) >= 32 else _word(str(value))


def _word(code: str) -> str:
    known = _WORDS.get(code) or REFUSALS.get(code) or POLICY_NAMES.get(code) or LABELS.get(code)
    return str(known) if known else code.replace("_", " ").replace("owner", "customer")


@auditor_view
@require_safe
def log(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = AuditFilters(request.GET)
    if not form.is_valid():
        return render(request, "staff/audit/log.html", {"form": form}, status=422)
    criteria = EventFilter(**form.cleaned_data)
    table = AuditTable(request, find_events(actor, criteria))
    context = {"form": form, "table": table, "is_filtered": criteria != EventFilter()}
    return render(request, "staff/audit/log.html", context)


@auditor_view
@require_GET
def export(request: HttpRequest, actor: Actor, format_name: str) -> StreamingHttpResponse:
    form = AuditFilters(request.GET)
    if not form.is_valid():
        name, errors = next(iter(form.errors.items()))
        raise Invalid(f"{form[name].label}: {errors[0]}")
    return StreamingHttpResponse(
        export_events(actor, EventFilter(**form.cleaned_data), format_name),
        content_type=CONTENT_TYPES[format_name],
        headers={"Content-Disposition": f'attachment; filename="audit-{actor.now():%Y-%m-%d}.{format_name}"'},
    )
