"""Upkeep finds the faults that the data's README lists, and no others."""

import json
import os
from pathlib import Path

import pytest

from memadmin.access.actors import staff_actor, system_actor
from memadmin.core.sources import Source
from memadmin.models import Finding, Staff
from memadmin.store.change import owner_transaction
from memadmin.store.write.pipeline import Write, write_many
from memadmin.transfer.importer import import_memories
from memadmin.transfer.records import Options
from memadmin.upkeep.decide import apply_finding
from memadmin.upkeep.queries import cards_of
from memadmin.upkeep.runner import open_counts, run_upkeep

DATA = Path(os.environ["CHECK_DATA"])
FAULTS = {
    "jamieadams-nerd__umrs-project": {"over_budget": 1, "orphan_page": 4},
    "Ign1s-Reiga__mc-server-orchestrator": {"oversized_page": 1},
    "Bonham-Tex-Account__CSharpOS": {"dangling_link": 1},
    "1139030773-cmd__codex-workflow-system": {"dangling_link": 2},
    "Akram012388__niotebook_v0.2": {"orphan_page": 2},
    "SuperIzzo__Fwiz": {},
}


def lint():
    run_upkeep(system_actor())
    return open_counts(system_actor())


def test_every_folder_has_its_faults_listed():
    assert {folder.name for folder in (DATA / "memory-folders").iterdir()} == set(FAULTS)


@pytest.mark.parametrize("folder", FAULTS)
def test_a_real_folder_has_these_faults_and_its_fixes_make_no_new_ones(db, folder):
    import_memories(system_actor(), DATA / "memory-folders" / folder, Options(owner="project", trust=True))
    assert lint() == FAULTS[folder]
    reviewer = staff_actor(Staff.objects.create(email="reviewer@example.com", role="reviewer"))
    for _ in range(20):
        if finding := Finding.objects.filter(status="open").exclude(edits=[]).first():
            apply_finding(reviewer, finding.pk, seen=cards_of(reviewer, [finding])[0].stamp)
    assert lint() == {kind: count for kind, count in FAULTS[folder].items() if kind == "oversized_page"}


def test_observations_from_real_conversations_raise_no_false_finding(db):
    for number, conversation in enumerate(json.loads((DATA / "recall.json").read_text())):
        writes = [Write(text=memory["text"], source=Source("system")) for memory in conversation["memories"]]
        with owner_transaction(
            system_actor(), f"conversation-{number}", "memory.write", create=True
        ) as change:
            write_many(change, writes)
    found = lint()
    # One speaker does thank the other twice, in nearly the same words.
    assert found.pop("duplicate", 0) <= 1
    assert set(found) <= {"over_budget"}
