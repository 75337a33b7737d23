"""Known histories, and the shares, reversals and workload that the Overview must give for them."""

import pytest
from django.core.cache import cache
from django.utils import timezone

from memadmin.access.actors import owner_actor, system_actor
from memadmin.agent import memories, transcripts
from memadmin.core.triage.rules import PRESETS, RuleState, TriageAction, TriageRule
from memadmin.models import CacheEntry
from memadmin.privacy.portal import actions as portal
from memadmin.review.claims.card import Choice, decide_card, preview_card
from memadmin.review.claims.decide import approve_claim, reject_claim
from memadmin.review.claims.reword import Rewording
from memadmin.review.memories.edit import MemoryInput, correct_memory, restore_memory, retract_memory
from memadmin.review.overview import figures, trend
from memadmin.review.overview.workload import named_subjects
from memadmin.review.undo import undo_operation
from memadmin.web.staff.overview.charts import shares_of
from tests.fixtures.cast import make_agent
from tests.fixtures.memories import remember
from tests.fixtures.review import stamp
from tests.fixtures.screens import days_ago
from tests.fixtures.triage import use_rules
from tests.review.overview.test_figures import decide


def claimed(host, owner, text="Likes tea", source="email", **fields):
    return remember(host, text, source, owner=owner, run="chat", **fields).memory


def settled(actor):
    """For each: decided, reversed, set aside and undone."""
    return {
        each.by: (each.decided, each.reversed, each.set_aside, each.undone) for each in trend(actor).settled
    }


def test_staff_are_reversed_by_a_retraction_a_correction_or_a_restore(host, reviewer):
    kept, outdated, retracted, corrected = (claimed(host, name, subject="drink") for name in "abcd")
    restored, rejected = claimed(host, "e"), claimed(host, "f")
    for claim in (kept, outdated, retracted, corrected):
        decide(approve_claim, reviewer, claim)
    decide(reject_claim, reviewer, restored), decide(reject_claim, reviewer, rejected)
    remember(host, "Likes coffee", owner="b", subject="drink")
    retract_memory(reviewer, retracted.pk)
    correct_memory(reviewer, corrected.pk, MemoryInput(text="Likes green tea"))
    restore_memory(reviewer, restored.pk)
    assert settled(reviewer) == {"rules": (0, 0, 0, 0), "customers": (0, 0, 0, 0), "staff": (6, 3, 0, 0)}


def test_what_was_undone_is_neither_a_decision_nor_a_reversal(host, reviewer):
    claim = claimed(host, "a")
    undo_operation(reviewer, [decide(reject_claim, reviewer, claim).operation])
    decide(approve_claim, reviewer, claim)
    undo_operation(reviewer, [retract_memory(reviewer, claim.pk).operation])
    assert settled(reviewer)["staff"] == (1, 0, 0, 1)


def test_a_reworded_claim_is_reversed_when_its_new_wording_is(host, reviewer):
    done = decide(approve_claim, reviewer, claimed(host, "a"), rewording=Rewording(text="Likes mint tea"))
    assert settled(reviewer)["staff"] == (1, 0, 0, 0)
    retract_memory(reviewer, done.memory.pk)
    assert settled(reviewer)["staff"] == (1, 1, 0, 0)


def test_each_line_of_a_card_is_one_decision_and_its_undo_takes_all_back(host, reviewer):
    (
        claimed(days_ago(host, 2), "ana", "Likes tea", subject="drink"),
        claimed(host, "ana", "Likes milk", subject="drink"),
    )
    untrue = claimed(host, "ana", "Has a cat")
    flips = {line.id: Choice.APPROVE for line in preview_card(reviewer, untrue.owner).lines} | {
        untrue.pk: Choice.REJECT
    }
    card = preview_card(reviewer, untrue.owner, flips)
    done = decide_card(reviewer, untrue.owner, seen=card.stamp, lines=list(flips), choices=flips)
    assert (len(done.decided), settled(reviewer)["staff"]) == (3, (3, 0, 0, 0))
    assert trend(reviewer).reviewers[0].approved == sum(
        line.choice == Choice.APPROVE for line in done.decided
    )
    undo_operation(reviewer, [done.operation])
    assert settled(reviewer)["staff"] == (0, 0, 0, 3)


def test_customers_settle_in_the_portal_or_through_an_agent(host, reviewer):
    confirmed, denied, relayed = (claimed(host, name) for name in "abc")
    portal.confirm_memory(owner_actor(confirmed.owner), confirmed.pk, stamp(confirmed))
    portal.deny_claim(owner_actor(denied.owner), denied.pk)
    memories.confirm(host, "c", str(relayed.pk))
    portal.correct_memory(owner_actor(confirmed.owner), confirmed.pk, "Likes coffee")
    assert settled(reviewer) == {"rules": (0, 0, 0, 0), "customers": (3, 1, 0, 0), "staff": (0, 0, 0, 0)}


def test_triage_rules_accept_or_set_aside_and_only_what_they_leave_is_work(host, reviewer):
    shadow = TriageRule(id="shadow", name="Shadow", action=TriageAction.KEEP, state=RuleState.SHADOW)
    keep = TriageRule(id="keep", name="Keep", action=TriageAction.KEEP, source_types=("web",))
    use_rules(shadow, keep, *PRESETS["balanced"])
    _right, wrong, _exposed = (claimed(host, name, source="agent") for name in "abc")
    claimed(host, "d", "Mentioned that it is raining", "agent"), claimed(host, "e", source="web")
    claimed(host, "f", "Pays by card", "agent")
    retract_memory(reviewer, wrong.pk)
    transcripts.append(host, "c", "chat", [transcripts.Event("tool", "A web page")])

    counted = trend(reviewer)

    assert settled(reviewer) == {"rules": (3, 2, 2, 0), "customers": (0, 0, 0, 0), "staff": (0, 0, 0, 0)}
    assert (counted.totals["arrived"], counted.totals["by_rules"], counted.totals["approved"]) == (6, 5, 0)
    assert (counted.workload.total, counted.reviewers) == (2, [])


def test_decisions_before_the_period_do_not_count(host, reviewer):
    claim = claimed(days_ago(host, 40), "a")
    decide(approve_claim, days_ago(reviewer, 39), claim)
    retract_memory(reviewer, claim.pk)
    assert (settled(reviewer)["staff"], trend(reviewer).workload.total) == ((0, 0, 0, 0), 0)


@pytest.fixture
def work(host):
    mail = make_agent(name="mail & post")
    for owner, subject, mode in (("a", "drink", "add"), ("b", "Drink ", "auto"), ("c", "Drink", "replace")):
        claimed(mail, owner, subject=subject, mode=mode)
    claimed(host, "d", subject="said once"), claimed(host, "e"), remember(host, "Likes tea", subject="drink")


def test_the_work_is_grouped_by_agent_and_by_subject_however_it_is_spelt(work, reviewer):
    workload = trend(reviewer).workload
    assert [(each.name, each.claims) for each in workload.agents] == [("mail & post", 3), ("support", 2)]
    assert [(each.name, each.claims) for each in named_subjects(reviewer, workload)] == [("Drink", 3)]


def test_only_an_admin_gets_links_that_draft_a_triage_rule(work, client, admin_staff, reviewer_staff):
    client.force_login(admin_staff)
    rows = (context := client.get("/").context)["agents"][:1] + context["subjects"]
    for row, condition in zip(rows, ("mail &amp; post", "Drink"), strict=True):
        assert row["draft_url"].replace("&", "&amp;") in client.get("/").text
        assert condition in client.get(row["draft_url"]).text
    client.force_login(reviewer_staff)
    assert "Draft a triage rule" not in client.get("/").text


def test_a_busy_store_is_counted_by_the_job_and_its_cache_holds_no_subject(
    work, host, reviewer, monkeypatch, django_assert_max_num_queries
):
    monkeypatch.setattr(figures, "BUSY", 2)
    with timezone.override("Asia/Tokyo"):
        assert trend(reviewer).totals["arrived"] == 5
        claimed(host, "f")
        with django_assert_max_num_queries(2):
            assert trend(reviewer).totals["arrived"] == 5
    figures.refresh_trends(system_actor())
    with timezone.override("Asia/Tokyo"), django_assert_max_num_queries(2):
        assert trend(reviewer).totals["arrived"] == 6
    kept = [cache.get(key.split(":", 2)[2]) for key in CacheEntry.objects.values_list("pk", flat=True)]
    assert ("mail & post" in str(kept), "drink" in str(kept).lower()) == (True, False)


@pytest.mark.parametrize(
    ("counts", "percents"), [([1, 1, 1], [34, 33, 33]), ([0, 0, 0], [0, 0, 0]), ([1, 0, 7], [13, 0, 87])]
)
def test_shares_add_up_to_a_hundred(counts, percents):
    assert [share.percent for share in shares_of(counts)] == percents
