from datetime import timedelta
from zoneinfo import ZoneInfo

import pytest
from django.utils import timezone

from memadmin.access.actors import acting_at
from memadmin.privacy.requests import log_request
from memadmin.review.claims.decide import approve_claim, reject_claim
from memadmin.review.claims.reword import Rewording
from memadmin.review.nav_counts import get_nav_counts
from memadmin.review.overview import trend
from memadmin.review.undo import undo_operation
from memadmin.store import lifecycle
from memadmin.store.claim_impact import get_claim_impact
from memadmin.web.staff.overview.charts import arrivals_chart, grid_step
from tests.fixtures.memories import remember, take_step
from tests.fixtures.screens import days_ago


def decide(how, actor, claim, **options):
    return how(actor, claim.pk, seen=get_claim_impact(claim, actor.now()).stamp, **options)


def test_arrivals_and_decisions_fall_on_their_days_and_reviewers(host, reviewer, admin):
    arrived = [remember(days_ago(host, 5), f"Fact {n}", "email").memory for n in range(5)]
    remember(days_ago(host, 5), "Rang", "email", kind="episodic")
    remember(days_ago(host, 5), "Trusted")
    decide(approve_claim, days_ago(reviewer, 4), arrived[0])
    decide(approve_claim, days_ago(reviewer, 3), arrived[1])
    decide(reject_claim, days_ago(reviewer, 1), arrived[2])
    decide(reject_claim, admin, arrived[3])
    undo_operation(admin, [decide(approve_claim, admin, arrived[4]).operation])

    figures = trend(reviewer)

    last_six = [(day.arrived, day.approved, day.rejected) for day in figures.days[-6:]]
    assert last_six == [(5, 0, 0), (0, 1, 0), (0, 1, 0), (0, 0, 0), (0, 0, 1), (0, 0, 1)]
    assert [(str(r.staff), r.decisions, r.approval_percent) for r in figures.reviewers] == [
        ("Remy Reviewer", 3, 67),
        ("Ada Admin", 1, 0),
    ]
    assert figures.reviewers[0].median_seconds == pytest.approx(2 * 86400, abs=600)
    arrivals = arrivals_chart(figures.days).slots[-6].bars[0]
    assert (arrivals.y, arrivals.height) == ("37.50%", "62.50%")


@pytest.mark.parametrize("rewording", [None, Rewording(text="Prefers texts", subject="channel")])
def test_an_approval_counts_once_however_many_rivals_it_ends(host, reviewer, rewording):
    rivals = [remember(host, text, "email", subject="channel").memory for text in ("Fax", "SMS", "Post")]
    decide(approve_claim, reviewer, rivals[1], rewording=rewording)
    counted = {name: count for name, count in trend(reviewer).totals.items() if count}
    assert counted == {"arrived": 3, "approved": 1, "decided": 1}


def test_the_waiting_count_and_age_go_by_the_clock(host, reviewer):
    remember(days_ago(host, 31), "Lapsed", "email")
    oldest = remember(days_ago(host, 20), "Old", "email").memory
    remember(host, "New", "email", owner="bo")
    take_step(
        reviewer, lifecycle.set_restricted, remember(days_ago(host, 90), "Disputed", owner="cy").memory, True
    )
    waits = get_nav_counts(reviewer)
    assert (waits.claims, waits.oldest_claim_at) == (3, oldest.written_at)
    assert timezone.now() - waits.oldest_claim_at > timedelta(days=19)


@pytest.mark.parametrize(("highest", "step"), [(0, 1), (4, 1), (5, 2), (13, 5), (21, 10), (8001, 3000)])
def test_the_grid_reaches_the_highest_bar(highest, step):
    assert grid_step(highest) == step


def test_requests_are_counted_by_how_soon_they_are_due(host, reviewer):
    for owner, days in (("late", 40), ("soon", 27), ("new", 0)):
        log_request(
            days_ago(reviewer, days), remember(host, "Has a dog", owner=owner).memory.owner.external_id
        )
    waits = get_nav_counts(reviewer)
    assert (waits.requests, waits.requests_due_soon, waits.requests_late) == (3, 2, 1)


def test_a_day_runs_from_midnight_in_the_viewers_zone(host, reviewer):
    midnight = (
        timezone.now().astimezone(ZoneInfo("Asia/Kolkata")).replace(hour=0, minute=0, second=0, microsecond=0)
    )
    for number, moment in enumerate([midnight - timedelta(microseconds=1), midnight, midnight]):
        remember(acting_at(host, moment), f"Fact {number}", "email")
    with timezone.override("Asia/Kolkata"):
        days = trend(reviewer).days
    assert (days[-1].date, [day.arrived for day in days[-3:]]) == (midnight.date(), [0, 1, 2])
