import pytest
from django.utils import timezone

from memadmin.access.actors import system_actor
from memadmin.core.enums import Status
from memadmin.models import Memory, Owner
from memadmin.pages import drafts
from memadmin.pages.budget_report import Amount, BudgetReport, get_other_content
from memadmin.pages.index_fixes import set_recall_only
from memadmin.pages.index_preview import with_pending
from memadmin.review.memories.edit import MemoryInput, correct_memory
from memadmin.store import lifecycle
from memadmin.store.change import owner_transaction
from tests.fixtures.memories import remember, take_step
from tests.fixtures.pages import INDEX, numbered_lines


def report():
    return BudgetReport(Owner.objects.get(), timezone.now())


def test_lines_know_their_place_in_the_index_and_in_the_file(tool, host, reviewer):
    tool.create(INDEX, "---\nname: x\n---\n" + numbered_lines(200))
    take_step(reviewer, lifecycle.set_pinned, remember(host, "Pinned").memory, True)
    remember(host, "A fact that is the heaviest line")
    found = report()
    ends = [found.lines[0], found.lines[1], *found.lines[-3:]]
    assert [(line.number, line.file_line, line.loads) for line in ends] == [
        (1, 0, True),
        (2, 4, True),
        (200, 202, True),
        (201, 203, False),
        (202, 0, False),
    ]
    assert (found.heaviest[0].number, found.heaviest[0].cost) == (202, 35)
    assert not found.measured.is_cut_by_size


def test_both_units_are_given_only_where_they_differ(tool):
    tool.create(INDEX, "plain")
    assert report().measured.in_other_unit is None
    tool.replace(INDEX, "plain", ("队" * 333 + "\n") * 26)
    measured = report().measured
    assert (measured.load.lines_loaded, measured.is_cut_by_size) == (25, True)
    assert (measured.in_other_unit.lines_loaded, measured.in_other_unit.size_total) == (26, 8_684)


@pytest.mark.parametrize("has_index_file", [False, True])
def test_the_pending_index_is_the_one_that_approving_everything_gives(
    tool, web_tool, host, reviewer, has_index_file
):
    tool.create("/memories/a.md", "a")
    if has_index_file:
        tool.create(INDEX, "one\ntwo\nthree\n")
        web_tool.replace(INDEX, "one", "first")
        web_tool.but(run="run-3").replace(INDEX, "three", "third\nfourth")
    web_tool.replace("/memories/a.md", "a", "---\ndescription: About a\n---\n")
    web_tool.create("/memories/b.md", "b")
    take_step(reviewer, lifecycle.set_pinned, remember(host, "Email", subject="channel").memory, True)
    old = remember(host, "Lives in Porto").memory
    remember(host, "Stays as it is")
    remember(host, "Post", "email", subject="channel")
    remember(host, "Text message", "email", subject="channel")
    remember(host, "Lives in Faro", "email", supersedes=old.pk)
    remember(host, "Has a dog", "email")
    remember(host, "Phoned once", "email", kind="episodic")
    pending = report().pending
    assert pending.waiting == (8 if has_index_file else 6)
    while claim := Memory.objects.filter(status=Status.CLAIMED, kind="semantic").order_by("-id").first():
        with owner_transaction(reviewer, "ana", "claim.approve") as change:
            (drafts.approve_draft if claim.is_page else lifecycle.activate)(change, claim)
    assert sorted(pending.measured.texts) == sorted(report().measured.texts)
    assert pending.measured.texts[0] == "- channel: Text message"


def test_pages_that_the_agent_cannot_reach_from_the_index(tool):
    for name in ("near", "far", "orphan"):
        tool.create(f"/memories/{name}.md", name)
    tool.create(INDEX, "[[near]] [x](gone.md)\n" + numbered_lines(200) + "[far](far.md) [near](near.md)\n")
    reach = report().reach
    assert [path for path, _ in reach.never_linked] == ["/memories/orphan.md"]
    assert [path for path, _ in reach.linked_past_the_cut] == ["/memories/far.md"]
    assert [link.target for link in reach.dangling] == ["gone.md"]


def test_what_loads_by_task_and_on_demand(tool, host):
    tool.create(INDEX, "index")
    tool.create("/memories/a.md", "é")
    remember(host, "Step two", kind="working", task="refund")
    remember(host, "Phoned", kind="episodic")
    loading = get_other_content(Owner.objects.get(), timezone.now())
    assert loading.notes_by_task == [("refund", Amount(1, 8))]
    assert (loading.pages, loading.episodes, loading.own_rules) == (Amount(1, 2), Amount(1, 6), Amount(0, 0))


def test_a_new_version_of_a_fact_that_was_left_out_stays_out(host, reviewer):
    fact = remember(host, "Bath", subject="city").memory
    set_recall_only(reviewer, fact.owner, [fact.pk], True)
    fact = correct_memory(reviewer, fact.pk, MemoryInput(text="Bath, UK", subject="town")).written.memory
    fact = remember(host, "Bath, England", supersedes=fact.pk).memory
    claim = remember(host, "Bath, Somerset", "email", supersedes=fact.pk).memory
    assert with_pending([], fact.owner, timezone.now(), system_actor()) == (1, [])
    take_step(reviewer, lifecycle.activate, claim)
    assert (claim.status, report().lines) == ("active", [])

    remember(host, "York", subject="town")
    assert [line.text for line in report().lines] == ["- town: York"]
