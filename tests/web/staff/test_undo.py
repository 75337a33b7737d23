import re
from datetime import timedelta

import pytest
from django.utils import timezone

from memadmin.access.actors import acting_at
from memadmin.review.claims.bulk import bulk_reject
from memadmin.review.claims.decide import approve_claim, reject_claim
from memadmin.review.memories.edit import restore_memory
from memadmin.review.recent_decisions import recent_decisions
from memadmin.review.sources.queries import GroupBy, source_group_named
from memadmin.review.sources.revoke import revoke_source
from memadmin.review.undo import preview_undo, undo_operation
from tests.fixtures.memories import remember, statuses
from tests.fixtures.review import queries, stamp


def approved(host, actor, owner="ana"):
    remember(host, "Prefers email", subject="channel", owner=owner)
    claim = remember(
        host, "Prefers SMS", "email", subject="channel", owner=owner, sender="x@spam.example"
    ).memory
    return approve_claim(actor, claim.pk, seen=stamp(claim))


def confirm_undo(screen, operation):
    preview = screen.get(f"/decisions/{operation}/").text
    seen = re.search(r'name="seen" value="(\w+)"', preview)[1]
    return preview, lambda: screen.post(
        f"/undo/{operation}/", {"seen": seen, "next": "/decisions/"}, follow=True
    )


def test_a_decision_is_listed_previewed_and_undone(screen, host, reviewer, admin):
    mine, theirs = approved(host, reviewer), approved(host, admin, "bo")
    listed = screen.get("/decisions/").text
    assert [f"/decisions/{each.operation}/" in listed for each in (mine, theirs)] == [True, False]
    assert 'href="/decisions/"' in screen.get("/owners/").text
    preview, send = confirm_undo(screen, mine.operation)
    assert "Afterwards 1 memory is active, 1 memory is claimed." in preview
    assert "Undone. Now 1 memory is active, 1 memory is claimed." in send().text
    assert statuses() == [("Prefers email", "active"), ("Prefers SMS", "claimed")]
    assert [each.is_undone for each in recent_decisions(reviewer)] == [True]
    assert screen.get(f"/decisions/{theirs.operation}/").status_code == 403


def test_an_undo_that_would_now_do_something_else_is_shown_again(screen, host, reviewer):
    claims = [remember(host, "Likes tea", "web", owner=owner).memory for owner in ("ana", "bo")]
    operation = bulk_reject(reviewer, {claim.pk: stamp(claim) for claim in claims}).operation
    _preview, send = confirm_undo(screen, operation)
    restore_memory(reviewer, claims[1].pk)
    again = send()
    assert (again.status_code, statuses()) == (409, [("Likes tea", "rejected")])
    assert "It stays as it is for 1 customer." in again.text


def test_a_claim_whose_time_ran_out_meanwhile_is_not_said_to_wait_again(host, reviewer):
    claim = remember(host, "Likes tea", "web").memory
    operation = reject_claim(reviewer, claim.pk, seen=stamp(claim)).operation
    later = acting_at(reviewer, timezone.now() + timedelta(days=31))
    assert [step.to_status for step in preview_undo(later, operation).steps] == ["expired"]
    assert [step.to_status for step in undo_operation(later, [operation]).steps] == ["expired"]


def test_a_revocation_is_one_line_however_many_customers(screen, host, reviewer):
    for owner in ("ana", "bo"):
        approved(host, reviewer, owner)
    source = source_group_named(reviewer, GroupBy.SENDER, "x@spam.example")
    revoked = revoke_source(reviewer, source)
    latest = recent_decisions(reviewer)[0]
    assert (latest.operation, latest.owners, latest.memories) == (revoked.operation, 2, 4)
    confirm_undo(screen, revoked.operation)[1]()
    assert statuses("bo") == [("Prefers email", "superseded"), ("Prefers SMS", "active")]


def test_the_list_costs_the_same_queries_for_one_decision_and_for_ten(screen, host, reviewer):
    approved(host, reviewer)
    one = queries(screen, "/decisions/")
    for n in range(9):
        approved(host, reviewer, f"o{n}")
    assert queries(screen, "/decisions/") == one


@pytest.mark.parametrize("action", ["add", "pin"])
def test_whatever_offers_undo_on_a_memorys_page_is_among_my_decisions(screen, host, action):
    memory = remember(host, "Likes tea").memory
    path = f"/owners/{memory.owner_id}/add/" if action == "add" else f"/memories/{memory.pk}/pin/"
    screen.post(path, {"text": "Likes jam", "kind": "semantic"})
    [decision] = screen.get("/decisions/").context["decisions"]
    assert decision.example.text == ("Likes jam" if action == "add" else "Likes tea")
