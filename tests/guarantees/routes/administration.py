from memadmin.access.actors import system_actor
from memadmin.access.api_keys import add_key, ensure_agent
from tests.fixtures.sign_in import give_second_factor
from tests.guarantees.routes import ADMIN, ANYONE, Row

LOG_READERS = ADMIN | {"auditor"}


def key(world):
    return {"key_id": add_key(system_actor(), "spare", ["read"])[0].pk}


def agent(world):
    return {"agent_id": ensure_agent(system_actor(), "spare").pk}


def colleague(world):
    return {"staff_id": world.staff["reviewer"].pk}


def colleague_with_factor(world):
    give_second_factor(world.staff["reviewer"])
    return colleague(world)


ROWS = [
    *(Row(route, "GET", LOG_READERS) for route in ("audit", "audit_csv", "audit_jsonl")),
    *(Row(route, "GET", LOG_READERS) for route in ("settings", "settings_agents", "settings_staff")),
    Row("settings_agents", "POST", ADMIN, data=lambda world: {"agent": "new", "scopes": "read"}),
    Row("settings_agent_audience", "GET", ADMIN, agent),
    Row("settings_agent_audience", "POST", ADMIN, agent),
    Row("settings_agent_mode", "GET", ADMIN, agent),
    Row("settings_agent_mode", "POST", ADMIN, agent, lambda world: {"mode": "add"}),
    Row("settings_key_arrival", "GET", ADMIN, key),
    Row("settings_key_revoke", "GET", ADMIN, key),
    Row("settings_key_revoke", "POST", ADMIN, key),
    Row("settings_staff", "POST", ADMIN, data=lambda world: {"email": "new@example.com", "role": "admin"}),
    Row("settings_require_totp", "POST", ADMIN),
    Row("settings_relax_totp", "POST", ADMIN),
    Row("settings_member", "GET", LOG_READERS, colleague),
    Row("settings_member_role", "POST", ADMIN, colleague, lambda world: {"role": "admin"}),
    Row("settings_member_link", "POST", ADMIN, colleague),
    Row("settings_member_deactivate", "POST", ADMIN, colleague),
    Row("settings_member_reactivate", "POST", ADMIN, colleague),
    Row("settings_member_reset_totp", "POST", ADMIN, colleague_with_factor),
    # The metrics have a token of their own, which tests/operations/test_metrics.py tries.
    *(Row(route, "GET", ANYONE) for route in ("healthz", "readyz", "metrics")),
]
