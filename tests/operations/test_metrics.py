import re
from datetime import timedelta

import pytest
from django.utils import timezone

from memadmin.access.actors import acting_at
from tests.fixtures.memories import remember

TOKEN = "metrics-" + "0123456789" * 3


def test_metrics_give_the_depth_and_age_of_the_queue(client, settings, agent):
    settings.METRICS_TOKEN = TOKEN
    remember(acting_at(agent, timezone.now() - timedelta(days=3)), "Prefers SMS", "email")
    remember(agent, "Lives in Porto", "email", owner="bo")
    text = client.get("/metrics", headers={"Authorization": f"Bearer {TOKEN}"}).text
    values = dict(re.findall(r"^memadmin_(\w+) (\d+)$", text, re.MULTILINE))
    assert values["claims_waiting"] == "2"
    assert int(values["oldest_claim_age_seconds"]) // 3600 == 72


@pytest.mark.parametrize(
    ("configured", "sent", "status"),
    [("", "Bearer ", 404), (TOKEN, "", 401), (TOKEN, "Bearer wrong", 401), (TOKEN, "Bearer é", 401)],
)
def test_metrics_need_their_token(client, settings, db, configured, sent, status):
    settings.METRICS_TOKEN = configured
    assert client.get("/metrics", headers={"Authorization": sent}).status_code == status
