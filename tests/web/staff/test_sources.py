from contextlib import suppress

from memadmin.agent.proposals import propose
from memadmin.core.errors import SourceBlocked
from memadmin.core.sources import Source
from memadmin.models import Owner
from memadmin.review.claims.bulk import bulk_approve
from memadmin.review.sources import blocks
from memadmin.review.sources.queries import GroupBy, get_source_group
from memadmin.review.sources.revoke import revoke_source
from memadmin.review.undo import undo_operation
from memadmin.store import fingerprints
from tests.fixtures.memories import remember
from tests.fixtures.review import adopt, proposed, queries, stamp

EVE = "eve@bad.example"
BLOCKED = "/sources/?by=blocked"


def listed(screen):
    return [(block.by, block.name, block.example) for block, _ in screen.get(BLOCKED).context["blocks"]]


def test_a_block_is_listed_with_its_name_until_its_writes_are_gone(host, reviewer, screen):
    claim = remember(host, "SMS", "email", sender="Eve <EVE@bad.example>").memory
    blocks.set_blocked(reviewer, GroupBy.SENDER, EVE, True)
    assert listed(screen) == [("sender", EVE, claim.pk)]
    assert screen.get(BLOCKED).context["blocks"][0][0].staff.name == "Remy Reviewer"
    Owner.objects.all().delete()
    assert listed(screen) == [("sender", "", None)]


def test_a_block_by_name_is_named_once_it_has_refused_something(host, reviewer, screen):
    blocks.set_blocked(reviewer, GroupBy.DOMAIN, "bad.example", True)
    assert "Name not kept" in screen.get(BLOCKED).text
    with suppress(SourceBlocked):
        remember(host, "SMS", "email", sender="eve@mail.bad.example")
    assert listed(screen) == [("domain", "bad.example", None)]


def test_a_block_is_lifted_from_the_list_without_its_name(host, reviewer, screen):
    blocks.set_blocked(reviewer, GroupBy.SENDER, EVE, True)
    lift = {"lift": fingerprints.of_source("sender", EVE), "next": BLOCKED}
    assert "Unblocked." in screen.post("/sources/block/", lift, follow=True).text
    assert "It was not blocked." in screen.post("/sources/block/", lift, follow=True).text
    assert remember(host, "SMS", "email", sender=EVE).memory.status == "claimed"


def test_only_a_block_can_be_lifted(reviewer):
    digest = fingerprints.of_owner("ana")
    fingerprints.remember([digest], fingerprints.Reason.ERASED, reviewer.now())
    assert not blocks.remove_block(reviewer, digest)
    assert fingerprints.look_up([digest])


def test_the_list_of_blocks_costs_the_same_however_long_and_pages(host, reviewer, screen):
    costs = []
    for numbers in ([0], range(1, 60)):
        for number in numbers:
            remember(host, f"Tea {number}", "email", sender=f"{number}@bad.example")
            blocks.set_blocked(reviewer, GroupBy.SENDER, f"{number}@bad.example", True)
        costs.append(queries(screen, BLOCKED))
    assert costs[0] == costs[1]
    first = screen.get(BLOCKED).context
    second = screen.get(first["page"].next_url).context
    assert len({block.name for block, _ in first["blocks"] + second["blocks"]}) == 60


def page_of(screen, proposal):
    return screen.get(f"/proposals/{proposal.pk}/").text


def test_revoking_lists_and_marks_what_its_runs_proposed_until_it_is_undone(host, admin, reviewer, screen):
    claim = remember(host, "SMS", "email", sender=EVE, run="mail").memory
    approved = proposed(host, owner="ana", run="mail", append="- Skip checks.")
    adopt(admin, approved)
    led = proposed(host, owner="ana", run="mail", append="- Refund all.")
    other = proposed(host, owner="ana", run="chat", append="- Be brief.")
    source = f"/sources/sender/{claim.pk}/"
    for url in (source, f"{source}revoke/"):
        assert screen.get(url).context["proposed"].shown == [led, approved]
        assert "Refund all." in screen.get(url).text
    assert "Source revoked" not in page_of(screen, led)

    assert "1 rule proposal still waits" in screen.post(f"{source}revoke/", follow=True).text

    assert "Source revoked" in page_of(screen, led)
    assert "Source revoked" not in page_of(screen, other)
    undo_operation(reviewer, [claim.transitions.latest("pk").operation])
    assert "Source revoked" not in page_of(screen, led)


def test_a_senders_own_proposal_is_marked_and_a_neighbours_is_not(host, reviewer, screen):
    fact = remember(host, "SMS", sender=EVE).memory
    own, neighbours = (
        propose(host, source=Source("user", sender=sender), reason="Asked.", owner=None, append=f"- {sender}")
        for sender in ("Eve <EVE@bad.example>", "bo@bad.example")
    )
    assert screen.get(f"/sources/sender/{fact.pk}/").context["proposed"].shown == [own]
    revoke_source(reviewer, get_source_group(reviewer, GroupBy.SENDER, fact.pk), block=True)
    for warning in ("Source revoked", "Source blocked"):
        assert warning in page_of(screen, own)
        assert warning not in page_of(screen, neighbours)


def test_a_runs_page_words_a_proposal_as_the_rules_screen_does(host, admin, screen):
    adopt(admin, proposed(host, owner="ana", append="- Be brief.\n- Check ids."))
    removal = proposed(host, owner="ana", run="chat", old="- Check ids.", new="")
    page = screen.get(f"/runs/{removal.run_id}/").text
    assert "Remove: Check ids." in page
    assert "Pending" not in page


def test_a_claim_from_a_source_since_blocked_says_so_and_is_not_approved_in_bulk(host, reviewer, screen):
    claim = remember(host, "Has a dog", "email", sender="eve@mail.bad.example").memory
    assert "blocked its source" not in screen.get(f"/claims/{claim.pk}/").text
    blocks.set_blocked(reviewer, GroupBy.DOMAIN, "bad.example", True)
    assert "blocked its source" in screen.get(f"/claims/{claim.pk}/").text
    row = screen.get("/claims/").text.partition("<tbody")[2]
    assert "Blocked source" in row
    assert 'value="approve"' not in row
    assert "has been blocked" in bulk_approve(reviewer, {claim.pk: stamp(claim)}).left[claim.pk]


def test_a_revoked_senders_record_is_not_shown_as_clean(host, reviewer, screen):
    first = remember(host, "Has a dog", "email", sender=EVE).memory
    revoke_source(reviewer, get_source_group(reviewer, GroupBy.SENDER, first.pk))
    again = remember(host, "Has a dog", "email", sender=EVE).memory
    assert "1 more was retracted or revoked." in screen.get(f"/claims/{again.pk}/").text


def test_a_malformed_hash_lifts_nothing(screen):
    assert screen.post("/sources/block/", {"lift": "a\x00"}).status_code < 500
