from datetime import timedelta

import pytest

from memadmin.privacy.erasure.erase import erase_memories
from memadmin.privacy.erasure.preview import preview_memories
from tests.fixtures.memories import remember, statuses
from tests.fixtures.screens import days_ago


@pytest.mark.parametrize("overdue", ["chosen", "match"])
def test_a_memory_that_is_overdue_is_shown_as_expired_and_does_not_stop_the_erasure(host, reviewer, overdue):
    earlier = days_ago(host, 3)
    until = {overdue: earlier.now() + timedelta(days=1)}
    chosen = remember(earlier, "Bergen", subject="city", expires_at=until.get("chosen")).memory
    remember(earlier, "Works in Bergen", expires_at=until.get("match"))

    plan = preview_memories(reviewer, [chosen.pk])

    shown = {"chosen": plan.chosen[0].status, "match": plan.matches[0].memory.status}
    assert shown == {"chosen": "active", "match": "active", overdue: "expired"}
    erase_memories(reviewer, "ana", [chosen.pk], seen=plan.stamp)
    assert statuses() == [("Works in Bergen", shown["match"])]
