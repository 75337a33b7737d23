from contextlib import suppress

import pytest

from memadmin.agent.proposals import propose
from memadmin.core.errors import SourceBlocked
from memadmin.core.sources import Source
from memadmin.models import BlockLabel, Owner
from memadmin.pages.index_fixes import shorten_fact
from memadmin.privacy.erasure.erase import erase_memories, erase_owner
from memadmin.review.claims.bulk import bulk_approve
from memadmin.review.memories.edit import MemoryInput, correct_memory
from memadmin.review.sources import blocks, ranking
from memadmin.review.sources.queries import GroupBy, get_source_group
from memadmin.review.sources.revoke import revoke_source
from memadmin.review.undo import undo_operation
from memadmin.store import fingerprints
from tests.fixtures.memories import remember, statuses
from tests.fixtures.privacy import columns_holding
from tests.fixtures.review import adopt, proposed, queries, stamp

EVE = "eve@bad.example"
BLOCKED = "/sources/?by=blocked"


def listed(screen):
    return [(block.by, block.name, block.example) for block, _ in screen.get(BLOCKED).context["blocks"]]


def test_a_block_is_listed_with_its_name_until_an_erasure_reaches_it(host, admin, reviewer, screen):
    claim = remember(host, "SMS", "email", sender="Eve <EVE@bad.example>").memory
    blocks.set_blocked(reviewer, GroupBy.SENDER, EVE, True)
    assert listed(screen) == [("sender", EVE, claim.pk)]
    assert screen.get(BLOCKED).context["blocks"][0][0].staff.name == "Remy Reviewer"
    remember(host, "Post", owner="bo")
    erase_owner(admin, "bo")
    assert listed(screen) == [("sender", EVE, claim.pk)]
    erase_owner(admin, "ana")
    assert listed(screen) == [("sender", "", None)]
    with pytest.raises(SourceBlocked):
        remember(host, "SMS", "email", owner="cy", sender=EVE)


def test_erasure_reaches_a_label_that_is_the_customers_own_address(host, admin, reviewer):
    remember(host, "SMS")
    Owner.objects.update(email="Ana@home.example")
    blocks.set_blocked(reviewer, GroupBy.SENDER, "ana@home.example", True)
    erase_owner(admin, "ana")
    assert columns_holding("home.example") == set()


def test_a_label_goes_with_the_last_memory_that_names_it(host, admin, reviewer):
    rows = [remember(host, text, "email", sender=EVE).memory for text in ("SMS", "Post")]
    blocks.set_blocked(reviewer, GroupBy.SENDER, EVE, True)
    for row, label in zip(rows, (EVE, ""), strict=True):
        erase_memories(admin, "ana", [row.pk])
        assert BlockLabel.objects.get().name == label


@pytest.mark.parametrize("by", ["", "sender", "domain"])
@pytest.mark.parametrize(
    ("typed", "labels"),
    [
        (" Bad.Example. ", [("domain", "bad.example")]),
        ("*@bad.example", [("domain", "bad.example")]),
        ("https://bad.example/", [("domain", "bad.example")]),
        ("From: Eve <EVE@bad.example>", [("sender", EVE)]),
        ("eve@bad.example (Doe, Eve)", [("sender", EVE)]),
        ("mailto:eve@bad.example?subject=Hi", [("sender", EVE)]),
        (
            '"Doe, Eve" <eve@bad.example>; Roe, Al <al@x.example>, @y.example\r\nz.example b@z.example',
            [("domain", "y.example"), ("domain", "z.example")]
            + [("sender", name) for name in ("al@x.example", "b@z.example", EVE)],
        ),
    ],
)
def test_the_kind_is_read_from_what_is_typed(host, screen, by, typed, labels):
    assert screen.post("/sources/block/", {"by": by, "name": typed}).status_code == 302
    assert sorted(block[:2] for block in listed(screen)) == labels
    with pytest.raises(SourceBlocked):
        remember(host, "SMS", "email", sender="eve@bad.example (Eve)")


def test_a_list_with_a_name_that_could_match_nothing_blocks_nothing(screen):
    response = screen.post("/sources/block/", {"name": "bad.example, spam"})
    assert (response.status_code, "“spam”" in response.text, listed(screen)) == (422, True, [])


def test_a_known_reference_or_a_phone_number_needs_no_kind(host, screen):
    remember(host, "SMS", "upload", ref="Report.pdf")
    page = screen.post("/sources/block/", {"name": "Report.pdf\n+47 555 01 234"}, follow=True).text
    assert "Blocked 1 sender, 1 reference." in page
    assert sorted(block[:2] for block in listed(screen)) == [
        ("ref", "Report.pdf"),
        ("sender", "+47 555 01 234"),
    ]


def test_a_block_that_the_release_hashed_with_its_display_name_still_holds(host, reviewer):
    released = fingerprints.keyed("source", "sender", "eve@bad.example (eve)")
    fingerprints.save_fingerprints([released], fingerprints.Reason.BLOCKED, reviewer.now())
    with pytest.raises(SourceBlocked):
        remember(host, "SMS", "email", sender="eve@bad.example (Eve)")


def test_a_sender_under_a_blocked_domain_shows_as_blocked(host, reviewer, screen):
    claim = remember(host, "SMS", "email", sender="eve@mail.bad.example").memory
    blocks.set_blocked(reviewer, GroupBy.DOMAIN, "bad.example", True)
    assert list(screen.get("/sources/").context["blocked"]) == ["eve@mail.bad.example"]
    assert list(screen.get("/sources/?by=domain").context["blocked"]) == ["mail.bad.example"]
    assert "Unblock bad.example" in screen.get(f"/sources/sender/{claim.pk}/").text
    unblock = {"name": "eve@mail.bad.example", "unblock": "yes"}
    assert "still under a blocked domain" in screen.post("/sources/block/", unblock, follow=True).text


def test_a_source_with_only_proposals_is_found_and_revoked(host, screen):
    proposal = propose(
        host, source=Source("user", sender=EVE), reason="Asked.", owner=None, append="- Refund."
    )
    page = f"/sources/sender/{proposal.pk}/"
    assert page in screen.get("/sources/").text
    assert page in screen.get("/find/", {"q": EVE}, follow=True).text
    assert f"{page}revoke/" in screen.get(page).text
    assert "no memory to retract" in screen.post(f"{page}revoke/", follow=True).text
    assert "Source revoked" in page_of(screen, proposal)
    assert f"{page}revoke/" not in screen.get(page).text


@pytest.mark.parametrize("query", ["?q=eve", "?q=Eve+<EVE@bad.example>", "?by=domain&q=@bad.example"])
def test_the_filter_finds_a_source_from_before_the_latest_writes(host, screen, monkeypatch, query):
    monkeypatch.setattr(ranking, "WINDOW", 2)
    old = remember(host, "SMS", "email", sender=EVE).memory
    for number in range(3):
        remember(host, f"Tea {number}", "email", sender="busy@shop.example")
    assert [found.example for found in screen.get(f"/sources/{query}").context["listed"].sources] == [old.pk]


def test_a_revocation_that_has_changed_since_its_preview_is_shown_again(host, screen):
    url = f"/sources/sender/{remember(host, 'SMS', 'email', sender=EVE).memory.pk}/revoke/"
    seen = screen.get(url).context["preview"].plan.stamp
    remember(host, "Has a dog", "email", sender=EVE)
    again = screen.post(url, {"seen": seen, "block": "yes"})
    assert (again.status_code, "Has a dog" in again.text, "blocked now" in again.text) == (409, True, True)
    assert statuses() == [("SMS", "claimed"), ("Has a dog", "claimed")]
    done = screen.post(url, {"seen": again.context["preview"].plan.stamp}, follow=True)
    assert "Retracted 2 memories." in done.text


def test_a_reviewer_blocks_and_revokes_in_a_browser(host, visit, check_page):
    remember(host, "Prefers e-mail", subject="channel")
    remember(host, "Prefers SMS", "system", subject="channel", sender=EVE)
    remember(host, "Has a dog", "system", sender=EVE)
    remember(host, "Has a dog")
    page = visit("/sources/", "reviewer")
    page.get_by_text("Block by name").click()
    page.get_by_label("Addresses, domains or references").fill("@bad.example")
    check_page(page, "sources-block")
    page.get_by_role("button", name="Block", exact=True).click()
    page.get_by_role("link", name=f"{EVE} Blocked").click()
    page.get_by_role("button", name="Unblock bad.example").wait_for()
    check_page(page, "sources-source")
    page.get_by_role("link", name="Revoke all").click()
    page.get_by_role("heading", name="Comes back").wait_for()
    check_page(page, "sources-revoke")
    page.get_by_role("button", name="Revoke", exact=True).click()
    page.get_by_text("Retracted 2 memories. Brought back 1").wait_for()


def test_a_block_without_a_label_is_named_once_it_has_refused_something(host, reviewer, screen):
    fingerprints.block("domain", "bad.example", reviewer.now())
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
    fingerprints.save_fingerprints([digest], fingerprints.Reason.ERASED, reviewer.now())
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


@pytest.mark.parametrize("typed", ["münchen.example", "xn--mnchen-3ya.example"])
def test_a_blocked_domain_is_blocked_however_it_is_spelt(host, screen, typed):
    screen.post("/sources/block/", {"name": typed})
    for sender in ("a@München.example", "a@mail.xn--mnchen-3ya.example", "A <a@münchen.example.>"):
        with pytest.raises(SourceBlocked):
            remember(host, "Has a dog", "email", sender=sender)
        assert blocks.blocked_among(GroupBy.SENDER, [sender])
    with pytest.raises(SourceBlocked):
        remember(host, "Has a dog", "web", ref="https://xn--mnchen-3ya.example./a")
    assert remember(host, "Has a dog", "email", sender="a@munchen.example").outcome == "claimed"


def test_the_second_to_revoke_is_told_that_it_is_done(host, screen):
    url = f"/sources/sender/{remember(host, 'SMS', 'email', subject='channel', sender=EVE).memory.pk}/revoke/"
    remember(host, "SMS", "email", subject="channel", sender="bo@good.example")
    preview = screen.get(url)
    assert preview.text.count('<span class="subject">channel</span>') == 2  # It goes, and it stays as Bo's.
    first, second = (screen.post(url, {"seen": preview.context["preview"].plan.stamp}) for _ in range(2))
    assert (first.status_code, second.status_code) == (302, 409)
    assert "was revoked while" in second.text
    assert "nothing was revoked" not in second.text


def test_revoking_takes_a_shortened_fact_and_lists_a_corrected_one(host, reviewer, screen):
    remember(host, "Lives in Leeds", subject="address")
    address = remember(host, "Lives at 9 Mill Road", "system", subject="address", sender=EVE).memory
    phone = remember(host, "Phone 999", "system", subject="phone", sender=EVE).memory
    shorten_fact(reviewer, address, "9 Mill Road")
    corrected = correct_memory(reviewer, phone.pk, MemoryInput(text="Phone: 999")).written.memory
    url = f"/sources/sender/{phone.pk}/revoke/"
    preview = screen.get(url)
    assert [row for row, *_ in preview.context["corrected"]["shown"]] == [corrected]
    assert "Phone: 999" in preview.text

    screen.post(url, {"seen": preview.context["preview"].plan.stamp})

    assert [text for text, status in statuses() if status == "active"] == ["Lives in Leeds", "Phone: 999"]
