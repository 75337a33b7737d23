import re
from collections import Counter
from datetime import timedelta
from html import unescape
from urllib.parse import urljoin, urlsplit

from django.db.models import Count
from django.urls import resolve
from django.utils import timezone

from memadmin.access.actors import staff_actor
from memadmin.access.policy import current_policy
from memadmin.demo.build import build_demo
from memadmin.insights.figures import get_insights
from memadmin.insights.weeks import ALL_AGENTS
from memadmin.models import (
    ApiKey,
    AuditEvent,
    Erasure,
    Memory,
    Owner,
    Proposal,
    Recall,
    Refusal,
    Repeat,
    TriageRecord,
)
from memadmin.review.claims.today import get_today, todays_items
from memadmin.review.overview import trend
from memadmin.review.triage.rates import culprits_by_rule


def check_that_no_link_is_closed_to_the_officer(client, officer):
    """Not a test of its own, which would have to build the demo again."""
    client.force_login(officer)
    assert client.get("/")["Location"] == "/requests/"
    # One memory of each sort, since what a memory's page links to depends on its story.
    sorts = Memory.objects.values_list("status", "source_type", "judge_reason", "accepted_by", "pk")
    waiting = ["/", "/find/?q=refund", "/find/?q=chat-0974", "/owners/?show=over"]
    samples = [f"/memories/{pk}/" for pk in {tuple(sort): pk for *sort, pk in sorts}.values()]
    samples += [
        f"/owners/{pk}/"
        for pk in Memory.objects.exclude(outdated_by=None).values_list("owner", flat=True)[:1]
    ]
    waiting += samples
    visited, visits, closed = set(), Counter(), {}
    while waiting:
        url = waiting.pop(0)
        route = resolve(urlsplit(url).path).url_name
        if url in visited or (visits[route] >= 6 and url not in samples):
            continue
        visited.add(url), visits.update([route] if url not in samples else [])
        response = client.get(url, follow=True)
        if response.status_code != 200:
            closed[route] = url
        elif not response.streaming:
            links = re.findall(r'<a [^>]*href="([/?][^"#]*)', response.text)
            waiting += [urljoin(url, unescape(link)) for link in links]
    assert closed == {}
    assert {"owner", "memory", "request", "request_register", "notice"} <= visits.keys()


def test_the_demo_holds_every_story(transactional_db, client):
    demo = build_demo()

    assert Owner.objects.count() >= 30
    assert timezone.now() - Memory.objects.earliest("written_at").written_at > timedelta(days=58)
    assert AuditEvent.objects.count() > 300
    assert Recall.objects.exists()
    assert (
        Memory.objects.filter(source_sender="accounts@fernway-billing.example", status="claimed").count() == 3
    )
    assert Owner.objects.filter(lines_total__gt=200, size_total__lte=25_000).exists()
    assert Owner.objects.filter(lines_total__lte=200, size_total__gt=25_000).exists()
    assert Owner.objects.filter(page_count__gt=2).exists()
    assert (
        Proposal.objects.filter(status="pending").values("playbook").annotate(n=Count("id")).filter(n__gt=1)
    )
    assert Erasure.objects.filter(completed_at=None).exists()
    assert Refusal.objects.filter(code="source_blocked").exists()
    assert not ApiKey.objects.filter(last_used_at=None).exists()
    assert set(Memory.objects.outdated().values_list("text", flat=True)) == {
        "Picks up repairs on Saturdays",
        "Prefers a leather saddle",
        "Works night shifts",
    }
    assert Repeat.objects.exclude(text="").get().memory.text == "Is allergic to latex"
    assert Memory.objects.get(text="Lives in Rotterdam").status == "superseded"
    assert Memory.objects.filter(subject="allergies", status="active").count() == 2

    assert {rule.state for rule in current_policy().triage_rules} == {"live", "shadow", "paused"}
    assert {record.action for record in TriageRecord.objects.all()} >= {"accept", "ask", "episode", "hand"}
    assert TriageRecord.objects.exclude(withdrawn_at=None).exists()
    reviewer = staff_actor(demo.staff["reviewer"])
    today = get_today(reviewer)
    assert today.kept["spot_checks"]
    assert today.kept["bad_runs"] == 2
    assert culprits_by_rule(reviewer) == {"own-words": 1}
    assert {item.kind for item in todays_items(reviewer, today)} == {"card", "group", "alone"}
    assert all(each.count for each in trend(reviewer).settled)
    insights = get_insights(reviewer)
    assert insights.of(ALL_AGENTS).outcomes.verdict == "better"
    assert {"worse", "better"} <= {comparison.verdict for comparison in insights.changes.values()}
    client.force_login(demo.staff["admin"])
    assert "Handed to you" in client.get("/").text
    listed = client.get("/rules/procedures/").text
    assert all(words in listed for words in ("Unused", "Worse since its edit", "9 of 9"))
    assert "Its run was reported good" in client.get("/rules/").text

    question = {"owner": demo.owner.external_id, "query": "contact channel"}
    key = {"Authorization": f"Bearer {demo.key}"}
    found = client.post("/api/v1/recall", question, "application/json", headers=key).json()
    assert (found["memories"][0]["text"], found["claims"][0]["text"]) == ("Prefers email", "Prefers SMS")

    check_that_no_link_is_closed_to_the_officer(client, demo.staff["privacy"])
