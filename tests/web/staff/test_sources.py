from contextlib import suppress

from memadmin.core.errors import SourceBlocked
from memadmin.models.owners import Owner
from memadmin.review import blocking
from memadmin.review.sources import By
from memadmin.store import fingerprints
from tests.fixtures.memories import remember
from tests.fixtures.review import queries

EVE = "eve@bad.example"
BLOCKED = "/sources/?by=blocked"


def listed(screen):
    return [(block.by, block.name, block.example) for block, _ in screen.get(BLOCKED).context["blocks"]]


def test_a_block_is_listed_with_its_name_until_its_writes_are_gone(host, reviewer, screen):
    claim = remember(host, "SMS", "email", sender="Eve <EVE@bad.example>").memory
    blocking.set_blocked(reviewer, By.SENDER, EVE, True)
    assert listed(screen) == [("sender", EVE, claim.pk)]
    assert screen.get(BLOCKED).context["blocks"][0][0].staff.name == "Remy Reviewer"
    Owner.objects.all().delete()
    assert listed(screen) == [("sender", "", None)]


def test_a_block_by_name_is_named_once_it_has_refused_something(host, reviewer, screen):
    blocking.set_blocked(reviewer, By.DOMAIN, "bad.example", True)
    assert "Name not kept" in screen.get(BLOCKED).text
    with suppress(SourceBlocked):
        remember(host, "SMS", "email", sender="eve@mail.bad.example")
    assert listed(screen) == [("domain", "bad.example", None)]


def test_a_block_is_lifted_from_the_list_without_its_name(host, reviewer, screen):
    blocking.set_blocked(reviewer, By.SENDER, EVE, True)
    lift = {"lift": fingerprints.of_source("sender", EVE), "next": BLOCKED}
    assert "Unblocked." in screen.post("/sources/block/", lift, follow=True).text
    assert "It was not blocked." in screen.post("/sources/block/", lift, follow=True).text
    assert remember(host, "SMS", "email", sender=EVE).memory.status == "claimed"


def test_only_a_block_can_be_lifted(reviewer):
    digest = fingerprints.of_owner("ana")
    fingerprints.remember([digest], fingerprints.Reason.ERASED, reviewer.now())
    assert not blocking.lift(reviewer, digest)
    assert fingerprints.look_up([digest])


def test_the_list_of_blocks_costs_the_same_however_long_and_pages(host, reviewer, screen):
    costs = []
    for numbers in ([0], range(1, 60)):
        for number in numbers:
            remember(host, f"Tea {number}", "email", sender=f"{number}@bad.example")
            blocking.set_blocked(reviewer, By.SENDER, f"{number}@bad.example", True)
        costs.append(queries(screen, BLOCKED))
    assert costs[0] == costs[1]
    first = screen.get(BLOCKED).context
    second = screen.get(first["page"].next_url).context
    assert len({block.name for block, _ in first["blocks"] + second["blocks"]}) == 60
