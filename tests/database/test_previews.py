"""Previews and downloads outside a test's transaction, where a snapshot refuses any write or lock."""

import pytest
from django.db import connection

from memadmin.core.policy import Policy
from memadmin.privacy.erasure.preview import preview_memories, preview_owner
from memadmin.privacy.merging.merge import merge_owners, preview_merge
from memadmin.privacy.merging.split import preview_split
from memadmin.upkeep.policy.preview import effects_of
from memadmin.web.portal import downloads
from tests.fixtures.memories import remember

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def lock_everyone():
    other = connection.copy()

    def lock():
        locks = "BEGIN; SELECT 1 FROM memadmin_owner FOR UPDATE"
        other.cursor().execute("BEGIN IMMEDIATE" if other.vendor == "sqlite" else locks)

    yield lock
    other.close()


def test_previews_answer_while_another_connection_holds_the_lock(host, admin, lock_everyone):
    ana, ben, cy = (remember(host, "Likes tea", owner=name).memory for name in ("ana", "ben", "cy"))
    holder = merge_owners(admin, "cy", "ben").owner
    lock_everyone()
    assert preview_memories(admin, [ana.pk]).erased == [ana]
    assert preview_owner(admin, ana.owner)["memories"] == 1
    assert preview_merge(admin, ana.owner, holder).memories == 1
    assert (holder.pk, preview_split(admin, holder, cy.owner_id).head.pk) == (ben.owner_id, cy.owner_id)
    assert effects_of(admin, Policy(), Policy(trusted_types=("system",)))[0].what == "distrusted"


def test_a_long_readable_copy_is_streamed_and_the_same_as_a_short_one(portal, host, monkeypatch):
    for number in range(4):
        remember(host, f"Ordered item {number}")
    short = portal.get("/me/download/page/")
    monkeypatch.setattr(downloads, "IN_MEMORY_BYTES", 100)
    monkeypatch.setattr(downloads, "ROWS_AT_ONCE", 2)
    long = portal.get("/me/download/page/")
    assert (short.streaming, long.streaming) == (False, True)
    assert long.getvalue().split() == short.content.split()
    assert short.text.count('<li class="portal-item">') == 5
    assert long["Content-Disposition"] == short["Content-Disposition"]
