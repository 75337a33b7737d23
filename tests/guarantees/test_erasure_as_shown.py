"""Over generated histories, an erasure changes what its preview showed, and a replay does the same again."""

import random
from contextlib import suppress

import pytest
from django.db import transaction

from memadmin.agent import recall, transcripts
from memadmin.core.errors import Problem
from memadmin.models import Memory, Repeat, ReviewNote, TranscriptEvent, Transition
from memadmin.privacy.erasure.erase import erase_memories
from memadmin.privacy.erasure.preview import preview_memories
from memadmin.privacy.ledger.replay import replay_missing_entries
from memadmin.privacy.portal.actions import dispute_memory
from memadmin.store import lifecycle
from memadmin.store.change import owner_transaction
from memadmin.store.undo import undo_transitions
from tests.fixtures.memories import remember, take_step
from tests.fixtures.privacy import as_owner

TOWNS = ("Oslo", "Bergen", "Porto")


def add_history(rng, host, admin, steps):
    def text():
        return rng.choice(("{}", "{}", "Lives in {}", "Flies from {} to {}")).format(*rng.sample(TOWNS, 2))

    def pick(**wanted):
        return rng.choice(Memory.objects.filter(**wanted).order_by("pk") or [Memory.objects.earliest("pk")])

    def fact(**fields):
        subject, source = rng.choice(("home", "dentist", "trip", "")), rng.choice(("user", "user", "email"))
        fields["mode"] = "replace" if fields else rng.choice(("replace", "replace", "add", "auto"))
        remember(host, text(), source, subject=subject, evidence=rng.choice(("", text())), **fields)

    def page():
        name, source = rng.choice(("a", "MEMORY")), rng.choice(("user", "web"))
        remember(host, f"- [a](a.md)\n{text()}\n", source, path=f"/memories/{name}.md", run=f"{source}-run")

    def undo():
        with owner_transaction(admin, "ana", "operation.undo") as change:
            undo_transitions(change, Transition.objects.latest("pk").operation)

    actions = (
        *(fact, fact, fact, page, undo),
        lambda: fact(supersedes=pick(status="active").pk),
        lambda: take_step(admin, lifecycle.activate, pick(status="claimed")),
        lambda: dispute_memory(as_owner(), pick().pk, text()),
        lambda: transcripts.append(host, "ana", "talk", [transcripts.Event("user", text())]),
        lambda: recall.load_context(host, "ana"),
    )
    for _ in range(steps):
        with suppress(Problem):
            rng.choice(actions)()


def contents():
    fields = dict.fromkeys((Memory, Repeat), ("text", "evidence"))
    fields |= dict.fromkeys((ReviewNote, TranscriptEvent), ("text",))
    return {
        pk: rest for model, names in fields.items() for pk, *rest in model.objects.values_list("pk", *names)
    }


@pytest.mark.parametrize("seed", range(40))
def test_what_was_shown_goes_and_goes_again_after_a_restore(host, admin, seed):
    rng = random.Random(seed)
    remember(host, "Oslo", subject="home")
    add_history(rng, host, admin, 16)
    in_backup = contents()
    with transaction.atomic():
        add_history(rng, host, admin, rng.choice((0, 8)))
        before, statuses = contents(), set(Memory.objects.values_list("pk", "status"))
        attached = [
            pair for model in (Repeat, ReviewNote) for pair in model.objects.values_list("pk", "memory")
        ]
        chosen = [rng.choice(Memory.objects.order_by("pk")).pk]
        first = preview_memories(admin, chosen)
        also = [match.mention.key for match in first.matches if rng.random() < 0.5]
        ticks = {"also": also, "everywhere": seed % 4 == 0}
        shown = preview_memories(admin, chosen, **ticks)
        counts = dict(shown.counts())

        receipt = erase_memories(admin, "ana", chosen, seen=first.stamp, **ticks)

        after = contents()
        listed = {row.pk for row in (*shown.chosen, *shown.versions, *shown.rivals)}
        listed |= {match.memory.pk for match in shown.matches if match.ticked and match.erases_row}
        listed |= {pk for pk, memory in attached if memory in listed}
        assert before.keys() - after.keys() == listed | {message.row_id for message in shown.messages}
        blanked = {match.mention.row_id for match in shown.matches if match.ticked} | set(shown.index_lines)
        assert {pk for pk in after if after[pk] != before[pk]} == blanked - listed
        assert set(Memory.objects.values_list("pk", "status")) <= statuses
        assert (receipt.counts, receipt.mentions_left) == (counts, len(shown.left))
        # The database goes back to the backup, and the ledger's file does not.
        transaction.set_rollback(True)

    assert replay_missing_entries() == 1
    assert contents() == {pk: after[pk] for pk in in_backup if pk in after}
