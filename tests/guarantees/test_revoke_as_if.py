"""Revoking leaves what a history without the source leaves, and does what its preview showed."""

import random

import pytest

from memadmin.core.errors import Problem
from memadmin.models import Memory, Owner
from memadmin.review.sources.queries import GroupBy, source_group_named
from memadmin.review.sources.revoke import preview_revoke, revoke_source
from memadmin.review.undo import undo_operation
from memadmin.store import lifecycle
from tests.fixtures.memories import remember, take_step

EVE, MAL, OTHER = "eve@bad.example", "mal@worse.example", "crm@shop.example"
SUBJECTS = ("channel", "city", "diet")


def history(rng):
    """Writes and staff decisions. A decision names the write that it is about."""
    steps = []
    for number in range(rng.randint(4, 14)):
        writes = [at for at, step in enumerate(steps) if step["do"] == "write"]
        if writes and rng.random() < 0.3:
            steps.append(
                {"do": rng.choice(["approve", "approve", "retract"]), "write": rng.choice(writes[-3:])}
            )
            continue
        subject, sender = rng.choice(SUBJECTS[: 1 + number % 3]), rng.choice([EVE, EVE, MAL, OTHER, OTHER])
        trusted, mode = rng.random() < 0.7, "add" if rng.random() < 0.25 else "replace"
        steps.append(
            {
                "do": "write",
                "subject": subject,
                "text": f"{subject} {rng.choice('abc') if trusted and mode == 'replace' else number}",
                "sender": sender,
                "mode": mode,
                "source": "system" if trusted else "email",
                "names": rng.choice(writes) if writes and sender == EVE and rng.random() < 0.4 else None,
            }
        )
    return steps


def play(host, admin, owner, steps, without=(), only=None):
    """Returns the decisions that were taken. With `only`, just those are tried."""
    rows, taken = {}, set()
    for at, step in enumerate(steps):
        if step["do"] == "write":
            if step["sender"] not in without:
                named = rows.get(step["names"])
                fields = {name: step[name] for name in ("subject", "sender", "mode")}
                supersedes = named.pk if named else None
                rows[at] = remember(
                    host, step["text"], step["source"], owner=owner, supersedes=supersedes, **fields
                ).memory
        elif (row := rows.get(step["write"])) and (only is None or at in only):
            row.refresh_from_db()
            # Retracting a text that two sources gave is a decision about both, which a replay cannot split.
            if only is None and (row.repeats or not _is_unique(steps, step["write"])):
                continue
            try:
                take_step(admin, lifecycle.activate if step["do"] == "approve" else lifecycle.retract, row)
                taken.add(at)
            except Problem:
                assert only is None, "A decision on another source's row was no longer possible."
    return taken


def _is_unique(steps, at):
    return sum(step.get("text") == steps[at]["text"] for step in steps) == 1


def live(owner):
    rows = Memory.objects.filter(owner__external_id=owner).live()
    return sorted(rows.values_list("subject", "text", "status", "source_address"))


def statuses_by_id():
    return dict(Memory.objects.values_list("pk", "status"))


def revoke_as_shown(admin, sender):
    if (source := source_group_named(admin, GroupBy.SENDER, sender)) is None:
        return None
    before, shown = statuses_by_id(), preview_revoke(admin, source).plan
    expected = {step.memory.pk: step.to_status for step in shown.steps if step not in shown.kept}
    result = revoke_source(admin, source, seen=shown.stamp)
    changed = {pk: status for pk, status in statuses_by_id().items() if before.get(pk) != status}
    created = Memory.objects.filter(pk__in=changed.keys() - before.keys()).values_list("text", "status")
    assert {pk: status for pk, status in changed.items() if pk in before} == expected
    assert sorted(created) == sorted((step.memory.text, step.to_status) for step in shown.kept)
    assert result.applied.same_effect(shown)
    assert not preview_revoke(admin, source).plan.steps
    return result


@pytest.mark.parametrize(("seeds", "in_steps"), [(range(8), False), (range(140, 148), True)], ids=str)
def test_revoking_equals_a_replay_without_the_sender(host, admin, request, seeds, in_steps):
    if in_steps:
        request.getfixturevalue("smallest_steps")
    for seed in seeds:
        steps = history(random.Random(seed))
        taken = play(host, admin, "real", steps)
        before = live("real")
        if (result := revoke_as_shown(admin, EVE)) and result.applied.steps:
            undo_operation(admin, [result.operation])
            assert live("real") == before, seed
        # Only Eve names rows to replace, so she always goes.
        without = [(EVE,), (EVE, MAL), (MAL, EVE)][seed % 3]
        for sender in without:
            revoke_as_shown(admin, sender)
        play(host, admin, "replay", steps, without, only=taken)
        assert live("real") == live("replay"), seed
        Owner.objects.all().delete()
