"""The policy in force."""

from memadmin.core.policy import Policy
from memadmin.models import PolicyVersion, sql

_DEFAULT = Policy()


def current_policy() -> Policy:
    stored = sql.first(PolicyVersion, "ORDER BY number DESC LIMIT 1")
    return _DEFAULT if stored is None else Policy.from_json(stored.values)


def triage_rule_name(rule_id: str) -> str:
    """Its name in the latest version that has it. A restored export may name a rule that none has."""
    for values in PolicyVersion.objects.order_by("-number").values_list("values", flat=True).iterator(10):
        for rule in values.get("triage_rules", ()):
            if rule["id"] == rule_id:
                return str(rule["name"])
    return rule_id
