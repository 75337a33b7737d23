"""Changes to the list of triage rules. Each names a rule by its id, so it can be made on a newer list too."""

from dataclasses import replace

from memadmin.core.errors import NotFound
from memadmin.core.triage.rules import RuleState, TriageAction, TriageRule

Rules = tuple[TriageRule, ...]


def find_rule(rules: Rules, rule_id: str) -> TriageRule:
    for rule in rules:
        if rule.id == rule_id:
            return rule
    raise NotFound("There is no such triage rule. It may have been deleted.")


def without_rule(rules: Rules, rule_id: str) -> Rules:
    return tuple(rule for rule in rules if rule.id != rule_id)


def with_rule(rules: Rules, rule: TriageRule, position: int) -> Rules:
    """Add the rule, or replace the one with its id. `position` counts from 0."""
    others, position = without_rule(rules, rule.id), max(0, position)
    return (*others[:position], rule, *others[position:])


def moved(rules: Rules, rule_id: str, places: int) -> Rules:
    rule = find_rule(rules, rule_id)
    return with_rule(rules, rule, rules.index(rule) + places)


def with_state(rules: Rules, rule_id: str, state: RuleState) -> Rules:
    rule = find_rule(rules, rule_id)
    return with_rule(rules, replace(rule, state=state), rules.index(rule))


def may_accept_more(before: Rules, after: Rules) -> bool:
    """Whether a live accepting rule is new, or has lost a live rule that came before it and does not accept."""
    was, now = _accepting(before), _accepting(after)
    return any(rule not in was or not was[rule] <= ahead for rule, ahead in now.items())


def _accepting(rules: Rules) -> dict[TriageRule, set[TriageRule]]:
    live = [rule for rule in rules if rule.state == RuleState.LIVE]
    return {
        rule: {other for other in live[:place] if other.action != TriageAction.ACCEPT}
        for place, rule in enumerate(live)
        if rule.action == TriageAction.ACCEPT
    }
