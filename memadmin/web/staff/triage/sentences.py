"""A triage rule in words."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from django.utils.text import get_text_list
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from memadmin.core.risk import Risk
from memadmin.core.topics import Category
from memadmin.core.triage.edits import Rules
from memadmin.core.triage.error_rates import ErrorRate
from memadmin.core.triage.rules import Backing, RuleState, TriageAction, TriageRule
from memadmin.models import Staff
from memadmin.web.wording import source_type_name

ACTIONS = {
    TriageAction.ACCEPT: _("Accept it"),
    TriageAction.ASK: _("Ask the customer"),
    TriageAction.KEEP: _("Keep it as a labelled claim, without queueing"),
    TriageAction.EPISODE: _("Keep it as an episode"),
    TriageAction.HAND: _("Hand it to someone"),
    TriageAction.QUEUE: _("Queue it"),
}
# After "Would have", with a count.
DONE = {
    TriageAction.ACCEPT: _("accepted %s"),
    TriageAction.ASK: _("asked the customer about %s"),
    TriageAction.KEEP: _("kept %s out of the queue"),
    TriageAction.EPISODE: _("kept %s as episodes"),
    TriageAction.HAND: _("handed over %s"),
    TriageAction.QUEUE: _("queued %s"),
}
STATES = {
    RuleState.LIVE: (_("Live"), "good", "check"),
    RuleState.SHADOW: (_("In shadow"), "info", "eye"),
    RuleState.PAUSED: (_("Paused itself"), "bad", "pause"),
    RuleState.OFF: (_("Off"), "neutral", "minus"),
}
CATEGORIES = {
    Category.PREFERENCE: _("preferences"),
    Category.PLACE: _("places"),
    Category.WORK: _("work"),
    Category.HOUSEHOLD: _("the household"),
    Category.PRODUCT: _("products"),
    Category.SMALL_TALK: _("small talk"),
    Category.SPECIAL: _("health or another special category"),
    Category.PAYMENT: _("payment"),
    Category.IDENTITY: _("identity"),
    Category.ACCESS: _("access"),
    Category.ENTITLEMENT: _("entitlements"),
}
RISKS = {
    Risk.GIVES_ORDERS: _("gives orders"),
    Risk.SENSITIVE: _("sensitive"),
    Risk.CONTRADICTS: _("contradicts a fact"),
    Risk.BAD_SOURCE: _("source rejected before"),
}
BACKINGS = {
    Backing.NOTHING: _("nothing"),
    Backing.RULE: _("what a triage rule accepted"),
    Backing.SOURCE: _("what a trusted system stated"),
    Backing.PERSON: _("what a person stated or approved"),
}
PRESET_WORDS = {
    "strict": (_("Strict"), _("No triage rules. Every claim waits for a person.")),
    "balanced": (
        _("Balanced"),
        _("An agent’s low-risk facts are accepted and spot-checked, and small talk is kept as episodes."),
    ),
}


def rule_sentence(rule: TriageRule) -> str:
    """Such as "Accept it, if a claim is from the agent “chat” and would replace nothing"."""
    action = str(ACTIONS[rule.action])
    if rule.action == TriageAction.HAND and (staff := Staff.objects.filter(pk=rule.assignee or 0).first()):
        action = gettext("Hand it to %s") % staff
    conditions = list(_conditions(rule))
    if not conditions:
        return gettext("For any claim: %s.") % _lower_first(action)
    if len(conditions) > 1:
        conditions[-1] = gettext("and %s") % conditions[-1]
    return gettext("If a claim %(conditions)s: %(action)s.") % {
        "conditions": ", ".join(conditions),
        "action": _lower_first(action),
    }


def _conditions(rule: TriageRule) -> Iterator[str]:
    if rule.agents:
        yield gettext("is written by %s") % _any_of(_quoted(rule.agents))
    if rule.source_types:
        yield gettext("has the source %s") % _any_of(_quoted(map(source_type_name, rule.source_types)))
    if about := [*_quoted(rule.subjects), *(CATEGORIES[each] for each in rule.categories)]:
        yield gettext("is about %s") % _any_of(about)
    if rule.with_risks:
        yield gettext("is marked %s") % _risks(rule.with_risks)
    if rule.without_risks:
        yield gettext("is not marked %s") % _risks(rule.without_risks)
    if rule.replaces:
        yield gettext("would replace %s") % _any_of(BACKINGS[each] for each in rule.replaces)
    if rule.min_runs > 1:
        yield gettext("was said in at least %d separate runs") % rule.min_runs
    if rule.max_agent_error is not None:
        yield (
            gettext("comes from an agent that was lately wrong at most %d%% of the time")
            % rule.max_agent_error
        )
    if rule.verified_evidence:
        yield gettext("quotes the customer word for word")
    elif rule.verified_evidence is not None:
        yield gettext("does not quote the customer word for word")


def _risks(flags: int) -> str:
    return _any_of(_quoted(label for risk, label in RISKS.items() if flags & risk))


def _quoted(names: Iterable[object]) -> list[str]:
    return [f"“{name}”" for name in names]


def _any_of(names: Iterable[object]) -> str:
    return str(get_text_list([str(name) for name in names]))


def _lower_first(words: str) -> str:
    return words[:1].lower() + words[1:]


def percent(share: float) -> str:
    return f"{share:.1%}" if 0 < share < 0.1 else f"{share:.0%}"


def interval_words(rate: ErrorRate) -> str:
    return gettext("%(low)s to %(high)s") % {"low": percent(rate.low), "high": percent(rate.high)}


class RuleChange(NamedTuple):
    what: str
    was: str = ""
    now: str = ""


def rule_changes(pair: tuple[Rules, Rules]) -> list[RuleChange]:
    before, after = ({rule.id: rule for rule in rules} for rules in pair)
    lines = [RuleChange(gettext("Deletes “%s”.") % r.name, _in_full(r)) for r in pair[0] if r.id not in after]
    for rule in after.values():
        old, state = before.get(rule.id), _lower_first(str(STATES[rule.state][0]))
        names = {"name": rule.name, "state": state}
        if old is None:
            lines.append(RuleChange(gettext("Adds “%(name)s”, %(state)s.") % names, now=_in_full(rule)))
            continue
        if old.name != rule.name:
            lines.append(
                RuleChange(gettext("Renames “%(old)s” to “%(name)s”.") % (names | {"old": old.name}))
            )
        if _in_full(old) != _in_full(rule):
            lines.append(RuleChange(gettext("Changes “%(name)s”.") % names, _in_full(old), _in_full(rule)))
        if old.state != rule.state:
            was = _lower_first(str(STATES[old.state][0]))
            lines.append(RuleChange(gettext("“%(name)s”: %(was)s → %(state)s.") % (names | {"was": was})))
    if [each for each in before if each in after] != [each for each in after if each in before]:
        lines.append(RuleChange(gettext("New order:"), now=", ".join(_quoted(r.name for r in pair[1]))))
    return lines


def _in_full(rule: TriageRule) -> str:
    limit = gettext(" Its error limit is %d%%.") % rule.error_limit
    return rule_sentence(rule) + (limit if rule.action == TriageAction.ACCEPT else "")
