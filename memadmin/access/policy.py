"""The policy in force."""

import json
from contextvars import ContextVar
from functools import lru_cache

from django.core.signals import request_finished
from django.dispatch import receiver

from memadmin.core.policy import Policy
from memadmin.models import Agent, PolicyVersion, sql

# Empty if none has been saved.
LATEST_POLICY = (
    'SELECT coalesce((SELECT CAST("values" AS text) FROM memadmin_policyversion '
    "ORDER BY number DESC LIMIT 1), '')"
)
_of_request: ContextVar[str | None] = ContextVar("policy", default=None)


def current_policy() -> Policy:
    """A transaction reads it anew. Outside one, an agent's request goes by what was read with its key."""
    stored = None if sql.database().in_atomic_block else _of_request.get()
    return _parse(sql.rows(LATEST_POLICY)[0][0] if stored is None else stored)


def agent_and_policy(agent_id: int | None) -> tuple[Agent | None, Policy]:
    """What a change goes by, in one statement."""
    agent = sql.first(Agent, "WHERE id = %s", [agent_id], policy=LATEST_POLICY) if agent_id else None
    return agent, _parse(vars(agent).pop("policy")) if agent else current_policy()


def keep_for_request(stored: str) -> None:
    _of_request.set(stored)


@receiver(request_finished)
def _forget(**_signal: object) -> None:
    _of_request.set(None)


@lru_cache(maxsize=2)
def _parse(stored: str) -> Policy:
    return Policy.from_json(json.loads(stored)) if stored else Policy()


def triage_rule_name(rule_id: str) -> str:
    """Its name in the latest version that has it. A restored export may name a rule that none has."""
    for values in PolicyVersion.objects.order_by("-number").values_list("values", flat=True).iterator(10):
        for rule in values.get("triage_rules", ()):
            if rule["id"] == rule_id:
                return str(rule["name"])
    return rule_id
