import threading

import pytest
from django.db import connection

from memadmin.agent import memories, recall
from memadmin.core.errors import Conflict, Forbidden, Invalid, PreviouslyRejected, SourceBlocked
from memadmin.core.sources import Source
from memadmin.models import AuditEvent, Memory
from memadmin.review.memories.edit import restore_memory
from memadmin.review.sources import blocks
from memadmin.review.sources import revoke as source_revoke
from memadmin.review.sources.queries import GroupBy, get_source_group, get_source_record, source_group_named
from memadmin.review.sources.ranking import list_sources
from memadmin.review.undo import undo_operation
from memadmin.store import lifecycle
from memadmin.store.change import owner_transaction
from memadmin.store.write.pipeline import Write, write_many
from tests.fixtures.memories import remember, statuses, take_step
from tests.fixtures.screens import days_ago

EVE = "eve@bad.example"


def from_eve(actor, text, source="email", **fields):
    return remember(actor, text, source, **{"sender": EVE, "subject": "channel", **fields}).memory


def revoke(actor, example, by=GroupBy.SENDER, **options):
    return source_revoke.revoke_source(actor, get_source_group(actor, by, example.pk), **options)


def test_what_was_displaced_comes_back_as_it_was_and_as_the_preview_said(host, reviewer):
    remember(host, "Email", subject="channel")
    remember(host, "Fax", "web", subject="channel")
    planted = from_eve(host, "SMS")
    take_step(reviewer, lifecycle.activate, planted)
    plan = source_revoke.preview_revoke(reviewer, get_source_group(reviewer, GroupBy.SENDER, planted.pk)).plan
    assert [(s.memory.text, s.to_status) for s in plan.brought_back] == [
        ("Email", "active"),
        ("Fax", "claimed"),
    ]
    assert statuses()[-1] == ("SMS", "active")

    revoked = revoke(reviewer, planted)

    assert statuses() == [("Email", "active"), ("Fax", "claimed"), ("SMS", "retracted")]
    assert (len(revoked.applied.retracted), len(revoked.applied.brought_back), revoked.remaining) == (1, 2, 0)


def test_it_reaches_back_past_the_sources_own_versions(host, reviewer):
    remember(host, "Post", subject="channel")
    remember(host, "Email", subject="channel")
    from_eve(host, "SMS", "system")
    revoke(reviewer, from_eve(host, "Pager", "system"))
    assert statuses() == [
        ("Post", "superseded"),
        ("Email", "active"),
        ("SMS", "retracted"),
        ("Pager", "retracted"),
    ]


def test_one_batch_of_successive_versions_is_unwound_a_step(host, reviewer):
    writes = [Write(text=text, subject="channel", source=Source("system", ref=text)) for text in "ABC"]
    with owner_transaction(host, "ana", "memory.write", create=True) as change:
        last = write_many(change, writes)[-1].memory
    revoke(reviewer, last, GroupBy.REF)
    assert statuses() == [("A", "superseded"), ("B", "active"), ("C", "retracted")]


def test_revoking_a_second_source_does_not_bring_back_the_first(host, reviewer):
    remember(host, "Email", subject="channel")
    first = from_eve(host, "SMS", "system")
    second = from_eve(host, "Pager", "system", sender="mal@worse.example")
    revoke(reviewer, first)
    assert statuses()[-1] == ("Pager", "active")
    revoke(reviewer, second)
    assert statuses() == [("Email", "active"), ("SMS", "retracted"), ("Pager", "retracted")]


@pytest.mark.parametrize("ending", [lifecycle.retract, lifecycle.expire, lifecycle.reject])
def test_what_it_displaced_comes_back_although_its_fact_has_ended(host, reviewer, ending):
    remember(host, "Email", subject="channel")
    planted = from_eve(host, "SMS")
    take_step(reviewer, lifecycle.activate, planted)
    take_step(reviewer, ending, planted)
    revoke(reviewer, planted)
    assert statuses()[0] == ("Email", "active")


def test_what_the_customer_has_since_stated_stays_without_the_senders_evidence(host, reviewer):
    remember(host, "Email", subject="channel")
    planted = from_eve(host, "SMS", evidence="Eve says so")
    take_step(reviewer, lifecycle.activate, planted)
    remember(host, "SMS", subject="channel")
    revoke(reviewer, planted)
    assert statuses() == [("Email", "superseded"), ("SMS", "retracted"), ("SMS", "active")]
    kept = Memory.objects.get(status="active")
    assert (kept.source_type, kept.source_sender, kept.evidence, kept.chain) == (
        "user",
        "",
        "",
        planted.chain,
    )
    assert [found["text"] for found in recall.recall(host, "ana", "SMS")["memories"]] == ["SMS"]


def test_what_the_customer_confirmed_stays(host, reviewer):
    planted = from_eve(host, "SMS")
    memories.confirm(host, "ana", str(planted.pk))
    revoke(reviewer, planted)
    assert statuses() == [("SMS", "retracted"), ("SMS", "active")]


def test_another_senders_repeat_stays_a_claim_unless_that_sender_was_revoked_too(host, reviewer):
    for owner, other in (("ana", "bo@fine.example"), ("bo", "mal@worse.example")):
        planted = from_eve(host, "SMS", owner=owner)
        from_eve(host, "SMS", owner=owner, sender=other)
    source_revoke.revoke_source(reviewer, source_group_named(reviewer, GroupBy.SENDER, "mal@worse.example"))
    revoke(reviewer, planted)
    assert statuses("ana") == [("SMS", "retracted"), ("SMS", "claimed")]
    assert statuses("bo") == [("SMS", "retracted")]


def test_two_facts_that_it_replaced_both_come_back_each_with_its_own_versions(host, reviewer):
    remember(host, "Email", subject="channel")
    older = remember(host, "Mornings", subject="time").memory
    named = remember(host, "Evenings", subject="time").memory
    planted = from_eve(host, "SMS")
    take_step(reviewer, lifecycle.activate, planted, named)
    revoke(reviewer, planted)
    assert [text for text, status in statuses() if status == "active"] == ["Email", "Evenings"]
    named.refresh_from_db()
    assert set(Memory.objects.filter(chain=named.chain)) == {older, named}


def test_a_fact_that_arrived_too_late_only_because_of_it_becomes_active(host, reviewer):
    remember(days_ago(host, 9), "Post", subject="channel")
    planted = from_eve(host, "SMS", "system")
    remember(host, "Email", subject="channel", observed_at=days_ago(host, 1).now())
    revoke(reviewer, planted)
    assert statuses() == [("Post", "superseded"), ("SMS", "retracted"), ("Email", "active")]


def test_a_claim_that_restates_the_displaced_fact_gives_way_to_it(host, reviewer):
    remember(host, "Email", subject="channel")
    planted = from_eve(host, "SMS", "system")
    remember(host, "Email", "web", subject="channel")
    revoke(reviewer, planted)
    assert statuses() == [("Email", "active"), ("SMS", "retracted"), ("Email", "superseded")]


def test_a_page_that_has_lost_its_place_in_the_tree_is_not_promised(host, reviewer):
    remember(host, "Old", path="/memories/a")
    planted = remember(host, "Bad", path="/memories/a", sender=EVE).memory
    take_step(reviewer, lifecycle.retract, planted)
    remember(host, "New", path="/memories/a/b.md")
    source = get_source_group(reviewer, GroupBy.SENDER, planted.pk)
    assert source_revoke.preview_revoke(reviewer, source).plan.steps == ()


def test_facts_that_stood_side_by_side_all_come_back_unless_the_subject_was_replaced_since(host, reviewer):
    for owner in ("ana", "bo"):
        for text in ("Email", "Post"):
            remember(host, text, subject="channel", mode="add", owner=owner)
        planted = from_eve(host, "SMS", "system", owner=owner)
    remember(host, "Fax", subject="channel", owner="bo")
    revoke(reviewer, planted)
    assert statuses() == [("Email", "active"), ("Post", "active"), ("SMS", "retracted")]
    assert [text for text, status in statuses("bo") if status == "active"] == ["Fax"]


@pytest.mark.parametrize("restated", [False, True])
def test_what_the_judge_replaced_comes_back_unless_the_customer_said_so_too(host, reviewer, restated):
    remember(host, "Lives in Oslo", subject="city", mode="auto")
    planted = from_eve(host, "No longer lives in Oslo", "system", subject="city", mode="auto")
    assert statuses()[0] == ("Lives in Oslo", "superseded")
    if restated:
        assert remember(host, "The customer no longer lives in Oslo", subject="city", mode="auto").paraphrase
    revoke(reviewer, planted)
    active = "The customer no longer lives in Oslo" if restated else "Lives in Oslo"
    assert [text for text, status in statuses() if status == "active"] == [active]


def test_a_claim_that_it_closed_by_saying_the_same_in_other_words_reopens(host, reviewer):
    remember(host, "The customer has a dog", "web", subject="pets", mode="auto")
    planted = from_eve(host, "Has a dog", "system", subject="pets", mode="auto")
    assert statuses()[0][1] == "superseded"
    revoke(reviewer, planted)
    assert statuses() == [("The customer has a dog", "claimed"), ("Has a dog", "retracted")]


def test_what_would_have_expired_is_not_brought_back(host, reviewer):
    remember(days_ago(host, 400), "Email", subject="channel")
    revoke(reviewer, from_eve(days_ago(host, 50), "SMS", "system"))
    assert statuses() == [("Email", "superseded"), ("SMS", "retracted")]


def test_a_revoked_claim_is_restored_as_a_claim(host, reviewer):
    claim = from_eve(host, "SMS")
    revoke(reviewer, claim)
    assert statuses() == [("SMS", "retracted")]
    restore_memory(reviewer, claim.pk)
    assert statuses() == [("SMS", "claimed")]
    assert recall.recall(host, "ana", "SMS")["memories"] == []


def test_a_sender_is_one_source_under_any_spelling_and_no_wider(host, reviewer):
    first = from_eve(host, "SMS", owner="ana")
    from_eve(host, "SMS", owner="bo", sender="Eve <EVE@bad.example>")
    from_eve(host, "SMS", owner="cy", sender="steve@bad.example")
    assert {t.name: t.writes for t in list_sources(reviewer, GroupBy.SENDER).sources} == {
        EVE: 2,
        f"st{EVE}": 1,
    }
    revoke(reviewer, first)
    assert [statuses(owner)[0][1] for owner in ("ana", "bo", "cy")] == ["retracted", "retracted", "claimed"]
    revoke(reviewer, first, GroupBy.DOMAIN)
    assert statuses("cy") == [("SMS", "retracted")]


def test_a_run_can_be_revoked(host, reviewer):
    remember(host, "# Old", path="/memories/a.md", run="one")
    page = remember(host, "# New", path="/memories/a.md", run="two").memory
    revoke(reviewer, page.run, GroupBy.RUN)
    assert statuses() == [("# Old", "active"), ("# New", "retracted")]


def test_the_preview_owns_up_to_pages_that_were_built_on(host, reviewer):
    planted = remember(host, "Bad", path="/memories/a.md", run="one").memory
    remember(host, "Bad\nGood", path="/memories/a.md", run="two")
    assert (
        source_revoke.preview_revoke(
            reviewer, get_source_group(reviewer, GroupBy.RUN, planted.run_id)
        ).built_on
        == 1
    )


def test_the_runs_that_recalled_it_are_listed_before_and_after(host, reviewer):
    planted = from_eve(host, "Prefers SMS", "system")
    remember(host, "Has a dog")
    recall.recall(host, "ana", "SMS", run="misled")
    recall.recall(host, "ana", "dog", run="untouched")
    source = get_source_group(reviewer, GroupBy.SENDER, planted.pk)
    assert [use.run.name for use in source_revoke.preview_revoke(reviewer, source).exposure.uses] == [
        "misled"
    ]
    source_revoke.revoke_source(reviewer, source)
    assert [use.run.name for use in source_revoke.exposure_of_revoked(reviewer, source).uses] == ["misled"]


def test_one_undo_takes_a_revocation_back_except_where_it_was_built_on(host, reviewer):
    for owner in ("ana", "bo"):
        remember(host, "Email", subject="channel", owner=owner)
        planted = from_eve(host, "SMS", "system", owner=owner)
    revoked = revoke(reviewer, planted)
    remember(host, "Post", subject="channel", owner="bo")

    undone = undo_operation(reviewer, [revoked.operation])

    assert statuses("ana") == [("Email", "superseded"), ("SMS", "active")]
    assert statuses("bo") == [("Email", "superseded"), ("SMS", "retracted"), ("Post", "active")]
    assert (undone.owners, len(undone.refusals)) == (1, 1)


def test_a_block_refuses_later_writes_until_it_is_lifted(host, reviewer):
    claim = from_eve(host, "SMS")
    assert revoke(reviewer, claim, block=True).blocked
    with pytest.raises(SourceBlocked):
        from_eve(host, "Pager", sender="Eve <Eve@bad.example>")
    assert get_source_record(reviewer, get_source_group(reviewer, GroupBy.SENDER, claim.pk)).refusals == {
        "source_blocked": 1
    }
    assert blocks.set_blocked(reviewer, GroupBy.SENDER, EVE, False)
    assert from_eve(host, "Pager").status == "claimed"
    events = AuditEvent.objects.filter(action__startswith="source.").order_by("pk")
    assert [event.action for event in events] == ["source.block", "source.revoke", "source.unblock"]
    assert "bad.example" not in str([event.detail for event in events])


def test_a_block_that_could_never_match_is_refused(reviewer):
    with pytest.raises(Invalid, match="not a domain"):
        blocks.set_blocked(reviewer, GroupBy.DOMAIN, "https://bad.example/", True)


def test_an_auditor_cannot_revoke(host, auditor):
    with pytest.raises(Forbidden):
        revoke(auditor, from_eve(host, "SMS"))


@pytest.mark.django_db(transaction=True)
def test_two_restores_at_once_give_one_claim(host, reviewer, admin):
    claim = from_eve(host, "SMS")
    revoke(reviewer, claim)
    start, outcomes = threading.Barrier(2), []

    def restore(actor):
        start.wait()
        try:
            outcomes.append(str(restore_memory(actor, claim.pk).memory.status))
        except Conflict:
            outcomes.append("told")
        finally:
            connection.close()

    threads = [threading.Thread(target=restore, args=[actor]) for actor in (reviewer, admin)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sorted(outcomes) == ["claimed", "told"]
    assert statuses() == [("SMS", "claimed")]


def test_the_list_of_sources_counts_and_orders_them(host, reviewer):
    take_step(reviewer, lifecycle.reject, from_eve(days_ago(host, 3), "SMS", run="mail-1"))
    with pytest.raises(PreviouslyRejected):
        from_eve(days_ago(host, 2), "SMS", run="mail-1")
    for owner in "abc":
        from_eve(days_ago(host, 1), "Post", owner=owner, sender="busy@shop.example")
    latest = from_eve(host, "Fax", "system", sender="crm@shop.example", run="sync")

    def first(by=GroupBy.SENDER, **options):
        return list_sources(reviewer, by, **options).sources[0]

    assert (first().name, first().writes, first().refused, first().statuses["rejected"]) == (EVE, 1, 1, 1)
    assert (first(order="writes").name, first(order="writes").owners) == ("busy@shop.example", 3)
    assert (first(order="latest").example, first(order="latest").last_at) == (latest.pk, latest.written_at)
    assert (
        first(GroupBy.DOMAIN, words="SHOP").writes,
        first(GroupBy.DOMAIN, words="shop").source_trusted,
    ) == (
        4,
        False,
    )
    assert (first(GroupBy.RUN).name, first(GroupBy.RUN, words="syn").run) == ("mail-1", latest.run)


@pytest.mark.parametrize("owner", ["ana", "bo"])
def test_what_is_overdue_is_neither_retracted_nor_left_for_a_further_step(host, reviewer, owner):
    live = from_eve(host, "Likes jazz", subject="music")
    overdue = from_eve(days_ago(host, 400), "SMS", owner=owner)
    assert (overdue.status, overdue.status_as_of(reviewer.now())) == ("claimed", "expired")
    preview = source_revoke.preview_revoke(reviewer, get_source_group(reviewer, GroupBy.SENDER, live.pk))
    assert preview.plan.retracted == [live]

    revoked = revoke(reviewer, live, seen=preview.plan.stamp)

    assert (revoked.applied.retracted, revoked.remaining, revoked.is_partial) == ([live], 0, False)
