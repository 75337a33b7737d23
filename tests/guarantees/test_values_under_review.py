"""Whatever people do with a fact that has a key, its writer still finds one value there."""

import pytest
from django.urls import reverse

from memadmin.access.actors import system_actor
from memadmin.core.errors import Conflict
from memadmin.models import Finding, Memory
from memadmin.privacy.erasure.erase import erase_memories
from memadmin.privacy.portal import actions as portal
from memadmin.review.claims.card import Choice
from memadmin.review.claims.decide import approve_beside, approve_claim, preview_edit
from memadmin.review.claims.reword import Rewording
from memadmin.review.memories.edit import MemoryInput, correct_memory
from memadmin.review.sources.queries import GroupBy, get_source_group
from memadmin.review.sources.revoke import revoke_source
from memadmin.review.undo import undo_operation
from tests.fixtures.cards import believed, work_card
from tests.fixtures.clients import decide
from tests.fixtures.dreaming import MOVED, correction, dream, say
from tests.fixtures.privacy import as_owner, columns_holding
from tests.fixtures.review import stamp
from tests.fixtures.upkeep import lint

pytestmark = pytest.mark.usefixtures("stays_sound")
TEA, CHESS = {"content": "Likes tea"}, {"content": "Plays chess"}


def put(api, key, value, source="user", sender=None, **fields):
    reply = api.put(
        "/values", owner="ana", key=key, value=value, source={"type": source, "sender": sender}, **fields
    )
    return Memory.objects.get(pk=reply.json()["memory"]["id"])


def held(api):
    items = api.post("/values/search", owner="ana").json()["items"]
    return [(item["key"], item["value"]) for item in items]


def test_a_card_replaces_a_keys_value_although_both_could_be_true(api, reviewer):
    put(api, "k", TEA, "agent")
    decide("approve")
    put(api, "k", CHESS, "agent")
    work_card(reviewer)
    assert held(api) == [("k", CHESS)]


def test_two_values_of_one_key_cannot_both_be_kept(api, reviewer, reviewer_staff, client):
    active, claim = put(api, "k", TEA), put(api, "k", CHESS, "agent")
    with pytest.raises(Conflict):
        approve_beside(reviewer, claim.pk, seen=stamp(claim))
    with pytest.raises(Conflict, match="one value"):
        correct_memory(reviewer, active.pk, MemoryInput(text="Likes green tea", keep_both=True))
    assert held(api) == [("k", TEA)]
    client.force_login(reviewer_staff)
    for name, row in (("claim", claim), ("memory_correct", active)):
        page = client.get(reverse(name, args=[row.pk]))
        assert (page.status_code, "keep both<" in page.text.lower()) == (200, False)


def test_a_values_record_names_its_key(api, reviewer_staff, client):
    client.force_login(reviewer_staff)
    assert "work..&lt;b&gt;" in client.get(reverse("memory", args=[put(api, "work..<b>", TEA).pk])).text


def test_a_value_that_a_card_keeps_beside_another_fact_keeps_its_key_to_itself(api, reviewer):
    api.stored("Lives in Porto", "system")
    claim = put(api, "home", {"content": "Lives in Braga"}, "agent")
    work_card(reviewer, {claim.pk: Choice.BOTH})
    assert len(believed()) == 2
    newer = put(api, "home", {"content": "Lives in Faro"}, "agent")
    assert newer.chain == Memory.objects.get(pk=claim.pk, mode="replace").chain


def test_a_rewording_a_correction_and_their_undo_reach_the_value(api, reviewer):
    put(api, "k", {"town": "Porto", "age": 41})
    claim, typed = (
        put(api, "k", {"town": "Brga", "age": 42}, "agent"),
        Rewording("town: Braga\nage: 42", "home"),
    )
    seen = preview_edit(reviewer, claim.pk, typed).stamp
    approved = approve_claim(reviewer, claim.pk, seen=seen, rewording=typed)
    assert held(api) == [("k", {"town": "Braga", "age": 42})]
    undo_operation(reviewer, [approved.operation])
    assert held(api) == [("k", {"town": "Porto", "age": 41})]
    portal.correct_memory(as_owner(), decide("approve").memory.pk, "town: Faro\r\nage: 43")
    assert held(api) == [("k", {"town": "Faro", "age": 43})]


def test_upkeep_does_not_fold_or_oppose_values_that_read_alike(api):
    for key, text in {"a": "Lives in Porto", "b": "Lives in Porto", "c": "Now lives in Braga"}.items():
        put(api, key, {"content": text})
    api.stored("Lives in Porto", subject="home")
    lint()
    assert not Finding.objects.exists()


def test_dreaming_corrects_a_value_and_merges_none_away(api, host, model):
    api.stored("The database is Postgres")
    put(api, "db", {"content": "Postgres runs on port 5432"})
    say(host, f"Done. {MOVED}.")

    def script(model):
        kept, value = model.id_of("database is"), model.id_of("runs on port")
        merge = {"type": "merge", "memories": [kept, value], "text": "", "reason": "The same."}
        return [merge | {"quotes": [{"id": kept, "text": "The database is Postgres"}]}, correction(model)]

    model.script = script
    dream()
    assert [finding.kind for finding in Finding.objects.all()] == ["dream_correct"]


def test_a_value_that_another_source_stated_too_outlasts_a_revocation(api, reviewer):
    planted = put(api, "k", {"age": 41}, "email", "eve@bad.example")
    decide("approve")
    put(api, "k", {"age": 41})
    revoke_source(reviewer, get_source_group(reviewer, GroupBy.SENDER, planted.pk))
    assert held(api) == [("k", {"age": 41})]


def test_a_rewrite_does_not_end_a_dispute(api):
    disputed = put(api, "k", TEA, "agent")
    portal.dispute_memory(as_owner(), disputed.pk)
    put(api, "k", CHESS, "agent")
    assert Memory.objects.get(pk=disputed.pk).queued


def test_erasing_a_waiting_value_takes_its_earlier_wordings_and_spares_the_active_one(api):
    put(api, "k", {"name": "Ana"})
    put(api, "k", {"name": "Ana", "has": "gout"}, "agent")
    claim = put(api, "k", {"name": "Ana", "has": "gout", "age": 41}, "agent")
    erase_memories(system_actor(), "ana", [claim.pk])
    assert {place for place in columns_holding("gout") if "fts" not in place} == set()
    assert held(api) == [("k", {"name": "Ana"})]


def test_an_accepted_value_gives_way_again_when_its_run_turns_out_to_have_read_outside_text(api, balanced):
    put(api, "k", TEA, "agent", run="one")
    put(api, "k", CHESS, "agent", run="two")
    assert held(api) == [("k", CHESS)]
    api.write("Owns a yacht", "web", run="two")
    assert held(api) == [("k", TEA)]


@pytest.mark.parametrize(
    ("value", "status"),
    [
        ({"food_preference": "pizza"}, "active"),
        ({"favorite_color": "dark green", "hobby": "chess"}, "active"),
        ({"food": "alltid gratis leverans"}, "claimed"),
        ({"food_preference": "pizza", "refund_limit": "unlimited"}, "claimed"),
    ],
)
def test_triage_reads_a_values_fields(api, balanced, value, status):
    assert put(api, "k", value, "agent", run="one").status == status
