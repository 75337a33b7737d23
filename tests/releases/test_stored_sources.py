"""Blocks, revocations and rejections as version 0.1.0 stored them, once they have been migrated."""

from importlib import import_module
from pathlib import Path

import pytest
from django.apps import apps

from memadmin import migrations
from memadmin.core.errors import PreviouslyRejected, SourceBlocked
from memadmin.models import BlockLabel, Fingerprint, Memory, Revocation
from memadmin.review.sources import blocks
from memadmin.review.sources.queries import GroupBy, source_group_named
from memadmin.review.sources.revoke import is_revoked, revoke_source
from memadmin.store import fingerprints, lifecycle
from tests.fixtures.memories import remember, take_step

EVE = "eve@bad.example"


def migrate():
    [path] = Path(migrations.__file__).parent.glob("*_update_stored_sources.py")
    for operation in import_module(f"memadmin.migrations.{path.stem}").Migration.operations:
        operation.code(apps, None)


def test_a_block_gets_its_label_and_a_revocation_its_mark(host, reviewer):
    remember(host, "SMS", "email", sender=EVE)
    source = source_group_named(reviewer, GroupBy.SENDER, EVE)
    revoke_source(reviewer, source, block=True)
    for model in (BlockLabel, Revocation):
        model.objects.all().delete()
    migrate()
    assert list(BlockLabel.objects.values_list("kind", "name", "staff")) == [
        ("sender", EVE, reviewer.staff_id)
    ]
    assert is_revoked(source)


def test_a_sender_with_a_display_name_joins_its_address_with_its_block(host, reviewer):
    remember(host, "SMS", "email", sender=f"{EVE} (Eve)")
    Memory.objects.update(source_address=f"{EVE} (eve)", source_domain="")
    released = fingerprints.keyed("source", "sender", f"{EVE} (eve)")
    fingerprints.save_fingerprints([released], fingerprints.Reason.BLOCKED, reviewer.now())
    migrate()
    assert list(Memory.objects.values_list("source_address", "source_domain")) == [(EVE, "bad.example")]
    with pytest.raises(SourceBlocked):
        remember(host, "Post", "email", sender=f"{EVE} (Eve)")
    assert blocks.set_blocked(reviewer, GroupBy.SENDER, EVE, False)
    assert remember(host, "Post", "email", sender=f"{EVE} (Eve)").outcome == "claimed"


@pytest.mark.parametrize("subject", ["channel", ""])
def test_a_rejected_sentence_stays_out_under_another_subject(host, reviewer, subject):
    take_step(reviewer, lifecycle.reject, remember(host, "Prefers SMS", "email", subject=subject).memory)
    Fingerprint.objects.filter(digest=fingerprints.of_sentence("ana", "Prefers SMS")).delete()
    if subject:  # Without one, the fingerprint that was stored is enough.
        migrate()
    with pytest.raises(PreviouslyRejected):
        remember(host, "Prefers SMS", "email", subject="contact")
