from datetime import timedelta

from django.db.models import Count
from django.utils import timezone

from memadmin.demo.build import build_demo
from memadmin.models import ApiKey, AuditEvent, Erasure, Memory, Owner, Proposal, Recall, Refusal, Repeat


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

    question = {"owner": demo.owner.external_id, "query": "contact channel"}
    key = {"Authorization": f"Bearer {demo.key}"}
    found = client.post("/api/v1/recall", question, "application/json", headers=key).json()
    assert (found["memories"][0]["text"], found["claims"][0]["text"]) == ("Prefers email", "Prefers SMS")
