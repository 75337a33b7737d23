"""Settings: agents and their keys."""

from collections.abc import Mapping
from typing import Any
from uuid import UUID

from django import forms
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.utils.html import format_html, format_html_join
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_http_methods, require_safe

from memadmin.access.api_keys import add_key, revoke_key, set_agent_audience, set_agent_mode
from memadmin.core import limits
from memadmin.core.actors import Actor
from memadmin.core.enums import Mode, Scope
from memadmin.core.errors import Problem
from memadmin.models import Agent, ApiKey
from memadmin.review.key_arrival import get_arrival
from memadmin.web.components import badge, link, visible, when
from memadmin.web.responses import success_response
from memadmin.web.staff.decorators import admin_view, auditor_view
from memadmin.web.staff.memories.readers import AudienceField
from memadmin.web.staff.settings.snippets import TRIAL_OWNER, code_snippets, mcp_snippets
from memadmin.web.staff.tables import Column, KeysetTable
from memadmin.web.wording import staff_message

_SCOPES = {
    Scope.READ: _("recall memories and load the context"),
    Scope.WRITE: _("write claims and propose rules"),
    Scope.VOUCH: _("say that a source is trusted, which skips review. For your code, never for the model"),
    Scope.PRIVACY: _("export and erase any customer, and make portal links. For the host application"),
}
_POWERFUL = (Scope.VOUCH, Scope.PRIVACY)
_MODES = {
    Mode.AUTO: _("may repeat, replace or join what is known, whatever its subject. Suggested for a model"),
    Mode.ADD: _("stands beside the subject’s other facts"),
    Mode.REPLACE: _("becomes its subject’s only value. For code that writes fixed fields"),
}


def _explained(uses: Mapping[Any, object]) -> list[tuple[str, str]]:
    html = '<span><strong>{}</strong> <span class="muted">{}</span></span>'
    return [(name.value, format_html(html, name, use)) for name, use in uses.items()]


def _mode_field(label: Any, **options: Any) -> forms.TypedChoiceField:
    return forms.TypedChoiceField(
        label=label, choices=lambda: _explained(_MODES), coerce=Mode, widget=forms.RadioSelect, **options
    )


class ModeForm(forms.Form):
    mode = _mode_field(_("A fact that it writes"))


class AudienceForm(forms.Form):
    audience = AudienceField(
        help_text=_(
            "Tick none for every agent. Tick the agent itself, or it cannot read back what it writes."
        )
    )


class KeyForm(forms.Form):
    agent = forms.CharField(
        label=_("Agent"),
        max_length=limits.NAME_CHARS,
        help_text=_("A new name makes a new agent. An agent may have several keys."),
        widget=forms.TextInput({"list": "agent-names", "autocomplete": "off"}),
    )
    scopes = forms.MultipleChoiceField(
        label=_("It may"),
        choices=lambda: _explained(_SCOPES),
        initial=[Scope.READ, Scope.WRITE],
        widget=forms.CheckboxSelectMultiple,
    )
    mode = _mode_field(_("Mode of a new agent: a fact that it writes"), initial=Mode.AUTO, required=False)
    change_mode = forms.BooleanField(label=_("If the agent exists, change its mode too"), required=False)
    owner = forms.CharField(
        label=_("Only for this customer (optional)"),
        required=False,
        max_length=limits.NAME_CHARS,
        help_text=_("Your application’s id for them. The key is refused for anyone else."),
    )
    source = forms.CharField(
        label=_("Source of its MCP writes (optional)"),
        required=False,
        max_length=32,
        help_text=_(
            "For a hosted client that can send only the key. An untrusted type, such as web or email."
        ),
    )

    def mode_to_set(self) -> Mode | None:
        """Another key for a running agent must not change how its other keys write, unless that was asked for."""
        given = self.cleaned_data
        applies = given["change_mode"] or not Agent.objects.filter(name=given["agent"]).exists()
        return given["mode"] if applies and given["mode"] else None


class KeyTable(KeysetTable):
    agent = Column(_("Agent and key"), css="primary")
    scopes = Column(_("Scopes"))
    mode = Column(_("Mode"), css="fit labelled")
    audience = Column(_("Writes for"), css="fit labelled")
    state = Column(_("Revoke"), css="fit", hide_label=True)

    def __init__(self, request: HttpRequest, rows: Any, *, can_change: bool, revoked: bool) -> None:
        self.can_change = can_change
        super().__init__(request, rows, exclude=[] if can_change or revoked else ["state"])

    def render_agent(self, record: ApiKey) -> str:
        owner = ""
        if record.owner:
            name = link(reverse("owner", args=[record.owner.pk]), visible(record.owner.display_name))
            owner = format_html(" · {} {}", _("only for"), name)
        if record.default_source:
            owner = format_html("{} · {} {}", owner, _("source"), record.default_source)
        used = _("Last used") if record.last_used_at else _("Never used")
        return format_html(
            '<div class="strong">{}</div>'
            '<div class="small muted"><span class="mono">{}…</span> · {} {}{}</div>'
            '<div class="small muted">{} {}</div>',
            *(visible(record.agent.name), record.prefix, _("made"), when(record.created_at), owner),
            *(used, when(record.last_used_at) if record.last_used_at else ""),
        )

    def render_scopes(self, record: ApiKey) -> str:
        badges = ((badge(scope, "warn" if scope in _POWERFUL else "neutral"),) for scope in record.scopes)
        return format_html_join(" ", "{}", badges)

    def render_mode(self, record: ApiKey) -> str:
        agent = record.agent
        if not self.can_change:
            return agent.mode
        label = format_html(
            '{} <span class="visually-hidden">{} {}</span>',
            agent.mode,
            _("Change the mode of"),
            visible(agent.name),
        )
        return link(reverse("settings_agent_mode", args=[agent.pk]), label, "button small")

    def render_audience(self, record: ApiKey) -> str:
        agent, names = record.agent, record.agent.audience or []
        words = visible(names[0]) if len(names) == 1 else _("%d agents") % len(names) if names else _("all")
        if not self.can_change:
            return str(words)
        label = format_html(
            '{} <span class="visually-hidden">{} {}</span>',
            words,
            _("Change the audience of"),
            visible(agent.name),
        )
        return link(reverse("settings_agent_audience", args=[agent.pk]), label, "button small")

    def render_state(self, record: ApiKey) -> str:
        if record.revoked_at:
            return format_html('<span class="muted">{} {}</span>', _("Revoked"), when(record.revoked_at))
        label = format_html('{} <span class="visually-hidden">{}</span>', _("Revoke"), record.prefix)
        return link(reverse("settings_key_revoke", args=[record.pk]), label, "button small")


@auditor_view
@require_http_methods(["GET", "HEAD", "POST"])
def keys(request: HttpRequest, actor: Actor) -> HttpResponse:
    if request.method == "POST":
        actor.require_admin()
    form = KeyForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        given = form.cleaned_data
        try:
            key, secret = add_key(
                actor,
                given["agent"],
                given["scopes"],
                given["owner"] or None,
                form.mode_to_set(),
                given["source"],
            )
        except Problem as problem:
            form.add_error(None, staff_message(problem))
        else:
            # Not a redirect: the secret would have to be kept somewhere in between.
            return _show_new_key(request, key, secret)
    revoked = "revoked" in request.GET
    rows = ApiKey.objects.filter(revoked_at__isnull=not revoked).select_related("agent", "owner")
    context = {
        "tab": "agents",
        "form": form,
        "table": KeyTable(request, rows, can_change=actor.is_admin, revoked=revoked),
        "shown": "revoked" if revoked else "working",
        "agent_names": Agent.objects.order_by("name").values_list("name", flat=True)[: limits.LIST_ROWS],
    }
    return render(request, "staff/settings/keys.html", context, status=422 if form.errors else 200)


def _show_new_key(request: HttpRequest, key: ApiKey, secret: str) -> HttpResponse:
    owner = key.owner.external_id if key.owner else TRIAL_OWNER
    context = {
        "tab": "agents",
        "api_key": key,
        "key": secret,
        "address": settings.PUBLIC_URL,
        "trial_customer": owner,
        "code_snippets": code_snippets(settings.PUBLIC_URL, secret, owner),
        "mcp_snippets": mcp_snippets(settings.PUBLIC_URL, secret, key.owner_id),
    }
    return render(request, "staff/settings/new_key.html", context)


@admin_view
@require_safe
def arrival(request: HttpRequest, actor: Actor, key_id: UUID) -> HttpResponse:
    """The part of the new key's screen that is polled. It knows the key only by its id."""
    key = get_object_or_404(ApiKey, pk=key_id)
    context = {"api_key": key, "arrival": get_arrival(actor, key)}
    return render(request, "staff/settings/arrival.html", context)


@admin_view
@require_http_methods(["GET", "HEAD", "POST"])
def mode(request: HttpRequest, actor: Actor, agent_id: int) -> HttpResponse:
    agent = get_object_or_404(Agent, pk=agent_id)
    form = ModeForm(request.POST if request.method == "POST" else None, initial={"mode": agent.mode})
    if form.is_valid():
        set_agent_mode(actor, agent, form.cleaned_data["mode"])
        message = _("The agent’s mode is %s.") % agent.mode
        return success_response(request, message, to=reverse("settings_agents"))
    context = {"agent": agent, "form": form, "tab": "agents"}
    return render(request, "staff/settings/agent_mode.html", context, status=422 if form.errors else 200)


@admin_view
@require_http_methods(["GET", "HEAD", "POST"])
def audience(request: HttpRequest, actor: Actor, agent_id: int) -> HttpResponse:
    agent = get_object_or_404(Agent, pk=agent_id)
    form = AudienceForm(
        request.POST if request.method == "POST" else None, initial={"audience": agent.audience}
    )
    form.fields["audience"].choices = AudienceField.choices_with(agent.audience)  # type: ignore[attr-defined]
    if form.is_valid():
        set_agent_audience(actor, agent, form.cleaned_data["audience"])
        message = _("What it writes from now on is for %s.") % ", ".join(
            agent.audience or [str(_("every agent"))]
        )
        return success_response(request, message, to=reverse("settings_agents"))
    context = {"agent": agent, "form": form, "tab": "agents"}
    return render(request, "staff/settings/agent_audience.html", context, status=422 if form.errors else 200)


@admin_view
@require_http_methods(["GET", "HEAD", "POST"])
def revoke(request: HttpRequest, actor: Actor, key_id: UUID) -> HttpResponse:
    if request.method == "POST":
        revoke_key(actor, key_id)
        return success_response(request, str(_("The key is revoked.")), to=reverse("settings_agents"))
    key = get_object_or_404(ApiKey.objects.select_related("agent"), pk=key_id)
    return render(request, "staff/settings/revoke_key.html", {"api_key": key, "tab": "agents"})
