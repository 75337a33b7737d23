"""The form for one triage rule."""

import hashlib
import secrets
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.text import capfirst
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from memadmin.core import limits
from memadmin.core.enums import Role
from memadmin.core.errors import Invalid
from memadmin.core.policy import MOST_SPOT_CHECKS, OWN_SOURCE
from memadmin.core.topics import Category
from memadmin.core.triage import rules as core
from memadmin.core.triage.edits import Rules, with_rule, without_rule
from memadmin.core.triage.rules import Backing, RuleState, TriageAction, TriageRule
from memadmin.models import Agent, Staff
from memadmin.web.staff.triage.sentences import ACTIONS, BACKINGS, CATEGORIES, RISKS
from memadmin.web.wording import staff_message

_STATES = {
    RuleState.SHADOW: _("In shadow: only record what it would do"),
    RuleState.LIVE: _("Live"),
    RuleState.OFF: _("Off"),
}
_EVIDENCE = {None: "", True: "yes", False: "no"}
# These start folded away, unless the rule uses one.
_RARER = ("with_risks", "without_risks", "replaces", "min_runs", "max_agent_error", "verified_evidence")


def _ticks(label: Any, choices: Mapping[Any, Any], coerce: Any, **options: Any) -> forms.Field:
    return forms.TypedMultipleChoiceField(
        label=label,
        choices=[(value.value, capfirst(words)) for value, words in choices.items()],
        coerce=coerce,
        required=False,
        widget=forms.CheckboxSelectMultiple,
        **options,
    )


class RuleForm(forms.Form):
    name = forms.CharField(label=_("Name"), max_length=core.RULE_NAME_CHARS)
    action = forms.TypedChoiceField(label=_("Action"), choices=list(ACTIONS.items()), coerce=TriageAction)
    assignee = forms.ModelChoiceField(
        Staff.objects.filter(is_active=True, role__in=[Role.ADMIN, Role.REVIEWER]).order_by("name", "email"),
        label=_("Hand it to"),
        required=False,
    )
    error_limit = forms.IntegerField(
        label=_("Error limit, in %"),
        min_value=1,
        max_value=100,
        help_text=_("It pauses itself once spot checks show that it is wrong more often than this."),
    )
    agents = _ticks(_("Agents"), {}, str)
    source_types = forms.CharField(
        label=_("Source types"),
        required=False,
        help_text=_("With commas, such as agent, email. “agent” is the model’s own word."),
    )
    subjects = forms.CharField(
        label=_("Subjects"),
        required=False,
        widget=forms.Textarea({"rows": 2}),
        help_text=_("One on each line. Erasing a customer does not reach the policy, so name nobody."),
    )
    categories = _ticks(_("Or categories"), CATEGORIES, Category)
    with_risks = _ticks(_("Has one of these marks"), RISKS, int)
    without_risks = _ticks(_("Has none of these marks"), RISKS, int)
    replaces = _ticks(_("Would replace"), BACKINGS, Backing)
    verified_evidence = forms.ChoiceField(
        label=_("Evidence"),
        required=False,
        choices=[
            ("", _("Any")),
            ("yes", _("Found word for word in the customer’s turn")),
            ("no", _("Not found there")),
        ],
    )
    min_runs = forms.IntegerField(
        label=_("Said in at least this many runs"), min_value=1, max_value=core.MOST_RUNS, required=False
    )
    max_agent_error = forms.IntegerField(
        label=_("Agent lately wrong at most, in %"),
        min_value=0,
        max_value=100,
        required=False,
        help_text=_("An agent with few decided claims has no record, and does not match."),
    )
    position = forms.TypedChoiceField(label=_("Place in the order"), coerce=int)
    state = forms.TypedChoiceField(label=_("State"), coerce=RuleState, widget=forms.RadioSelect)
    # Part of a new rule's id. It is in the form so that sending it twice makes one rule.
    unique = forms.RegexField(r"^[0-9a-f]{6}\Z", widget=forms.HiddenInput)

    def __init__(self, data: QueryDict | None, rules: Rules, rule: TriageRule) -> None:
        """`rule` is the one to edit or, with no id, a draft."""
        self.rules, self.original = rules, rule
        initial = asdict(rule) | {
            "source_types": ", ".join(rule.source_types),
            "subjects": "\n".join(rule.subjects),
            "with_risks": [risk.value for risk in RISKS if rule.with_risks & risk],
            "without_risks": [risk.value for risk in RISKS if rule.without_risks & risk],
            "verified_evidence": _EVIDENCE[rule.verified_evidence],
            "min_runs": rule.min_runs if rule.min_runs > 1 else None,
            "position": rules.index(rule) if rule in rules else 0,
            "unique": secrets.token_hex(3),
        }
        super().__init__(data, initial=initial)
        # A draft's link may name an agent that has no key yet.
        named = {*rule.agents, *(data.getlist("agents") if data else ())}
        agents = sorted({*Agent.objects.values_list("name", flat=True), *named})
        others = without_rule(rules, rule.id)
        paused = {RuleState.PAUSED: _("Paused")} if rule.state == RuleState.PAUSED else {}
        choices = {
            "agents": zip(agents, agents, strict=True),
            "position": enumerate([gettext("First"), *(gettext("After “%s”") % r.name for r in others)]),
            "state": (paused | _STATES).items(),
        }
        for name, options in choices.items():
            self.fields[name].choices = list(options)  # type: ignore[attr-defined]

    @property
    def uses_rarer_conditions(self) -> bool:
        return any(self[name].value() not in (None, "", [], ()) for name in _RARER)

    def clean(self) -> None:
        if self.cleaned_data.get("action") == TriageAction.HAND and not self.cleaned_data.get("assignee"):
            self.add_error("assignee", gettext("Choose who gets these claims."))
        if not self.errors:
            try:
                core.validate_rules(self.proposed())
            except Invalid as problem:
                raise forms.ValidationError(staff_message(problem)) from None

    def rule(self) -> TriageRule:
        values = self.cleaned_data
        return TriageRule(
            id=self.original.id or core.new_rule_id(values["name"], values["unique"]),
            name=values["name"],
            action=values["action"],
            state=values["state"],
            assignee=values["assignee"].pk if values["action"] == TriageAction.HAND else None,
            error_limit=values["error_limit"],
            agents=self._listed("agents", values["agents"]),
            source_types=self._listed(
                "source_types", values["source_types"].lower().replace(",", " ").split()
            ),
            subjects=self._listed("subjects", [line.strip() for line in values["subjects"].splitlines()]),
            categories=self._listed("categories", values["categories"]),
            with_risks=sum(set(values["with_risks"])),
            without_risks=sum(set(values["without_risks"])),
            replaces=self._listed("replaces", values["replaces"]),
            min_runs=values["min_runs"] or 1,
            max_agent_error=values["max_agent_error"],
            verified_evidence={"yes": True, "no": False}.get(values["verified_evidence"]),
        )

    def _listed(self, name: str, values: list[Any]) -> tuple[Any, ...]:
        """The same values in another order are no change."""
        listed, before = tuple(dict.fromkeys(filter(None, values))), getattr(self.original, name)
        return before if set(before) == set(listed) else listed

    def proposed(self) -> Rules:
        return with_rule(self.rules, self.rule(), self.cleaned_data["position"])


class SpotChecksForm(forms.Form):
    spot_checks = forms.IntegerField(label=_("Spot checks a day"), min_value=0, max_value=MOST_SPOT_CHECKS)


def stamp_of(*shown: object) -> str:
    """Binds Save to the version and the rules that were replayed."""
    return hashlib.sha256(repr(shown).encode()).hexdigest()[:16]


def draft_from(query: QueryDict) -> TriageRule:
    """What a link suggests, with `agent`, `subject`, `source` and `action`."""
    agents, subjects, sources = (
        tuple(
            value[: limits.NAME_CHARS] for value in query.getlist(name)[: core.MOST_VALUES] if value.strip()
        )
        for name in ("agent", "subject", "source")
    )
    action = next((each for each in TriageAction if each == query.get("action")), TriageAction.ACCEPT)
    accepts = action == TriageAction.ACCEPT
    return TriageRule(
        id="",
        name=capfirst(", ".join((*subjects, *agents, *sources)))[: core.RULE_NAME_CHARS],
        action=action,
        state=RuleState.SHADOW,
        agents=agents,
        subjects=subjects,
        source_types=sources or ((OWN_SOURCE,) if accepts else ()),
    )
