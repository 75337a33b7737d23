"""The policy in force."""

from memadmin.core.policy import Policy
from memadmin.models import PolicyVersion, sql

_DEFAULT = Policy()


def current_policy() -> Policy:
    stored = sql.first(PolicyVersion, "ORDER BY number DESC LIMIT 1")
    return _DEFAULT if stored is None else Policy.from_json(stored.values)
