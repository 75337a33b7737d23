"""The policy in force."""

from memadmin.core.policy import Policy
from memadmin.models.policy import PolicyVersion

_DEFAULT = Policy()


def current_policy() -> Policy:
    stored = PolicyVersion.objects.order_by("-number").values_list("values", flat=True).first()
    return _DEFAULT if stored is None else Policy.from_json(stored)
