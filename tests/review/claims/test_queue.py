from datetime import timedelta
from functools import partial
from uuid import uuid4

import pytest
from django.utils import timezone

from memadmin.access.actors import acting_at, owner_actor, staff_actor
from memadmin.core.errors import Conflict, Forbidden, Invalid
from memadmin.models import Memory, Owner, Reservation, ReviewNote, Transition
from memadmin.privacy.portal.actions import dispute_memory
from memadmin.review.claims import assignment
from memadmin.review.claims.bulk import bulk_approve, bulk_reject
from memadmin.review.claims.decide import approve_claim, reject_claim
from memadmin.review.claims.detail import get_claim_detail
from memadmin.review.claims.queue import (
    QueueFilter,
    QueueTab,
    count_assigned_and_disputed,
    filter_queue,
    reserve_next,
    reserved_by_others,
)
from memadmin.review.nav_counts import get_nav_counts
from memadmin.review.overview import trend
from memadmin.review.owners import find_owners
from memadmin.review.sources.queries import GroupBy, get_source_record, source_group_named
from memadmin.review.sources.ranking import list_sources
from memadmin.store import lifecycle
from tests.fixtures.cast import make_agent, make_staff
from tests.fixtures.memories import remember, take_step
from tests.fixtures.review import at_once, stamp
from tests.fixtures.soundness import assert_sound

EVERYTHING = QueueFilter()


@pytest.fixture
def colleague(db):
    return staff_actor(make_staff("reviewer", "Bo Reviewer"))


@pytest.fixture
def queue(host):
    """In order of arrival: an ordinary claim, a contradiction, a sensitive one, and one from an import."""
    remember(host, "Prefers email", subject="channel")
    return [
        remember(host, "Likes tea", "email", sender="ana@example.com").memory,
        remember(host, "Prefers SMS", "web", subject="channel").memory,
        remember(host, "Pays by invoice", "email", owner="bo", sender="x@other.example").memory,
        remember(make_agent(name="sales"), "Owns a cat", "import", owner="bo", ref="old.json").memory,
    ]


def listed(actor, queue, **filters):
    selection = QueueFilter(**filters)
    return [queue.index(claim) for claim in filter_queue(actor, selection).order_by(*selection.order)]


def later(actor, **span):
    return acting_at(actor, timezone.now() + timedelta(**span))


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({}, [2, 1, 0, 3]),
        ({"by_age": True}, [0, 1, 2, 3]),
        ({"source": "email"}, [2, 0]),
        ({"source": "ana@example.com"}, [0]),
        ({"source": "Other.example"}, [2]),
        ({"source": "old.json"}, [3]),
        ({"owner": "bo"}, [2, 3]),
        ({"owner": "b"}, []),
        ({"risk": "high"}, [2, 1]),
        ({"risk": "low"}, [0, 3]),
        ({"risk": "contradicts"}, [1]),
    ],
)
def test_order_and_filters(reviewer, queue, filters, expected):
    assert listed(reviewer, queue, **filters) == expected


def test_filters_by_internal_ids(reviewer, queue):
    assert listed(reviewer, queue, agent=queue[3].agent_id) == [3]
    assert listed(reviewer, queue, owner=str(queue[0].owner_id)) == [1, 0]


def test_an_expired_claim_leaves_the_queue_by_the_clock(reviewer, queue):
    assert listed(later(reviewer, days=31), queue) == []


def test_skipping_walks_the_queue_and_comes_round_again(reviewer, queue):
    walked, claim = [], None
    for _ in range(5):
        claim = Memory.objects.get(pk=reserve_next(reviewer, EVERYTHING, claim))
        walked.append(queue.index(claim))
    assert (walked, Reservation.objects.count()) == ([2, 1, 0, 3, 2], 1)


def test_a_reservation_steers_colleagues_for_a_while_and_blocks_no_decision(
    reviewer, colleague, auditor, queue
):
    assert reserve_next(reviewer, EVERYTHING) == reserve_next(reviewer, EVERYTHING) == queue[2].pk
    assert reserve_next(colleague, EVERYTHING) == queue[1].pk
    assert reserve_next(auditor, EVERYTHING) == queue[0].pk
    assert Reservation.objects.count() == 2
    assert reserve_next(later(colleague, minutes=6), EVERYTHING) == queue[2].pk
    assert approve_claim(reviewer, queue[2].pk, seen=stamp(queue[2])).memory.status == "active"


@pytest.mark.django_db(transaction=True)
def test_reviewers_who_start_at_once_get_different_claims(queue):
    team = [staff_actor(make_staff("reviewer", f"R{n} Reviewer")) for n in range(5)]
    taken = at_once(*(partial(reserve_next, each, EVERYTHING) for each in team))
    assert set(taken) == {None, *(claim.pk for claim in queue)}


def test_a_claim_that_is_handed_over_comes_first_for_the_colleague(reviewer, colleague, queue):
    assignment.hand_over(reviewer, queue[3].pk, colleague.staff_id, "You know him.")
    assert reserve_next(colleague, EVERYTHING) == queue[3].pk
    assert reserve_next(colleague, EVERYTHING, queue[3]) == queue[2].pk
    assert (listed(colleague, queue, show="mine"), ReviewNote.objects.get().text) == ([3], "You know him.")
    assert reserve_next(reviewer, QueueFilter(source="old.json")) is None
    assert reserve_next(later(reviewer, days=4), QueueFilter(source="old.json")) == queue[3].pk


def test_the_tabs_count_what_they_list_and_rows_name_who_holds_them(reviewer, colleague, queue):
    assignment.hand_over(reviewer, queue[3].pk, colleague.staff_id)
    fact = Memory.objects.get(status="active")
    dispute_memory(owner_actor(fact.owner), fact.pk)
    taken = reserve_next(reviewer, QueueFilter(risk="sensitive"))
    for actor, sizes in ((colleague, (1, 1)), (reviewer, (0, 1)), (later(colleague, days=4), (0, 1))):
        listed_sizes = tuple(
            filter_queue(actor, QueueFilter(show=show)).count() for show in (QueueTab.MINE, QueueTab.DISPUTED)
        )
        assert count_assigned_and_disputed(actor) == listed_sizes == sizes
    ids = [claim.pk for claim in queue]
    assert reserved_by_others(reviewer, ids) == {queue[3].pk: "Bo Reviewer"}
    assert reserved_by_others(colleague, ids).keys() == {queue[3].pk, taken}
    assert reserved_by_others(later(colleague, days=4), ids) == {}


def test_only_a_colleague_who_can_decide_is_handed_a_claim(reviewer, auditor, queue):
    for staff_id in (auditor.staff_id, reviewer.staff_id, 999):
        with pytest.raises(Invalid):
            assignment.hand_over(reviewer, queue[0].pk, staff_id)


def test_asking_the_customer_moves_a_claim_from_the_queue_to_the_top_of_the_agents(api, reviewer, queue):
    for claim in queue[:2]:
        assignment.ask_customer(reviewer, claim.pk)
        assert queue.index(claim) not in listed(reviewer, queue)
        assert listed(reviewer, queue, show="asked") == [queue.index(claim)]
        assert api.get("/context", owner="ana").json()["claims"][0]["id"] == str(claim.pk)
        assignment.ask_customer(reviewer, claim.pk, asked=False)
    assert listed(reviewer, queue) == [2, 1, 0, 3]


def test_bulk_approval_leaves_what_is_risky_stale_contested_or_gone(host, reviewer, colleague, queue):
    contested = [
        remember(host, f"Lives in {city}", "web", subject="city").memory for city in ("Porto", "Faro")
    ]
    disputed, decided = (remember(host, text, "web").memory for text in ("Has a dog", "Has a van"))
    take_step(reviewer, lifecycle.set_restricted, disputed, True)
    seen = {claim.pk: stamp(claim) for claim in (*queue, *contested, disputed, decided)} | {uuid4(): ""}
    unnamed = remember(host, "Arrived later", "web").memory
    reject_claim(colleague, decided.pk, seen=seen[decided.pk])

    result = bulk_approve(reviewer, seen)
    assert result.decided == [queue[0], queue[3]]
    assert set(result.left) == set(seen) - {queue[0].pk, queue[3].pk}
    assert "Bo Reviewer" in result.left[decided.pk]
    assert set(filter_queue(reviewer, EVERYTHING)) == {queue[1], queue[2], *contested, disputed, unnamed}
    assert Transition.objects.filter(operation=result.operation).values("owner").distinct().count() == 2


def test_a_claim_that_came_to_contradict_a_fact_after_it_arrived_is_high_risk(host, reviewer):
    fact = remember(host, "Prefers email", subject="channel").memory
    take_step(reviewer, lifecycle.retract, fact)
    claim = remember(host, "Prefers SMS", "web", subject="channel").memory
    take_step(reviewer, lifecycle.restore, fact)
    assert "high-risk" in bulk_approve(reviewer, {claim.pk: stamp(claim)}).left[claim.pk]


def test_bulk_rejection_takes_risky_claims_too(reviewer, auditor, queue):
    seen = {claim.pk: stamp(claim) for claim in queue}
    with pytest.raises(Forbidden):
        bulk_reject(auditor, seen)
    with pytest.raises(Invalid):
        bulk_reject(reviewer, seen, "a\x00")
    assert not bulk_reject(reviewer, seen, "Spam.").left
    assert (listed(reviewer, queue), ReviewNote.objects.filter(text="Spam.").count()) == ([], 4)


@pytest.mark.parametrize("count", [0, 901])
def test_a_bulk_decision_names_at_most_900_claims(reviewer, count):
    with pytest.raises(Invalid, match="900"):
        bulk_approve(reviewer, {uuid4(): "" for _ in range(count)})


@pytest.mark.parametrize("typed", ["bo ", " Bo@Example.COM ", "bo@example.com"])
def test_the_owner_filter_forgives_spaces_and_an_addresss_capitals(reviewer, queue, typed):
    Owner.objects.filter(external_id="bo").update(email="BO@example.com")
    assert listed(reviewer, queue, owner=typed) == [2, 3]


def test_bulk_approval_leaves_what_its_row_did_not_show_whole(host, reviewer):
    draft = remember(host, "Likes tea\n\nAnd more\n", "web", path="/memories/a.md", run="r1").memory
    long = remember(host, "Reads a lot. " * 30, "web").memory
    result = bulk_approve(reviewer, {claim.pk: stamp(claim) for claim in (draft, long)})
    assert ["only a part" in why for why in result.left.values()] == [True, True]


def test_rivals_are_rejected_together(host, reviewer):
    rivals = [remember(host, f"Phone is {n}", "web", subject="phone").memory for n in (1, 2, 3)]
    assert bulk_reject(reviewer, {claim.pk: stamp(claim) for claim in rivals}).decided == rivals


def test_a_refusal_half_way_through_one_claim_leaves_no_trace_of_it(host, reviewer, monkeypatch):
    claims = [remember(host, f"Owns {n} bikes", "web").memory for n in range(3)]
    activate = lifecycle.activate

    def refuse_the_second(change, claim, replacing):
        activate(change, claim, replacing)
        if claim == claims[1]:
            raise Conflict("Refused late.")
        return claim

    monkeypatch.setattr(lifecycle, "activate", refuse_the_second)
    result = bulk_approve(reviewer, {claim.pk: stamp(claim) for claim in claims})
    assert (result.decided, result.left) == ([claims[0], claims[2]], {claims[1].pk: "Refused late."})
    rows = assert_sound(Owner.objects.get(), timezone.now())
    assert [(row.status, row.transitions.count()) for row in rows] == [
        ("active", 2),
        ("claimed", 1),
        ("active", 2),
    ]


def test_every_count_of_waiting_claims_goes_by_the_clock(host, reviewer):
    remember(host, "Likes tea", "email", sender="x@example.com")
    fresh = remember(later(host, days=20), "Likes milk", "email", owner="bo", sender="x@example.com").memory
    actor = later(reviewer, days=31)
    assert get_nav_counts(actor).claims == filter_queue(actor, EVERYTHING).count() == 1
    assert list(find_owners(actor, group="waiting")) == [fresh.owner]
    assert get_claim_detail(actor, fresh.pk).record.waiting == 0
    assert trend(actor).totals["expired"] == 1
    source = source_group_named(actor, GroupBy.SENDER, "x@example.com")
    counted = (list_sources(actor, GroupBy.SENDER).sources[0], get_source_record(actor, source))
    assert [each.statuses for each in counted] == [{"claimed": 1, "expired": 1}] * 2
