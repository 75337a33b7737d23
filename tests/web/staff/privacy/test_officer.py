"""The role `privacy`. Which routes it may use is in tests/guarantees/routes/, and its links in tests/demo/."""

import pytest

from memadmin.access.actors import system_actor
from memadmin.access.personal_tokens import add_token
from memadmin.core.errors import Forbidden
from memadmin.review.memories.edit import retract_memory
from memadmin.store.change import owner_transaction
from tests.fixtures.memories import remember


def test_they_change_no_memory_and_get_no_token(officer, officer_staff, host):
    fact = remember(host, "Likes tea").memory
    with pytest.raises(Forbidden):
        retract_memory(officer, fact.pk)
    with pytest.raises(Forbidden), owner_transaction(officer, fact.owner, "memory.write"):
        pass
    with pytest.raises(Forbidden, match="privacy officer"):
        add_token(system_actor(), officer_staff.pk, "Helpdesk")
