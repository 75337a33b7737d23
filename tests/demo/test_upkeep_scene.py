from django.utils import timezone

from memadmin.demo.desk import Desk
from memadmin.demo.scenes import upkeep
from memadmin.models import Finding, Run


def test_the_scene_leaves_a_task_with_transcripts_and_findings_of_several_kinds(db):
    desk = Desk(timezone.now())
    for scene in upkeep.scenes(desk):
        for days_ago in scene:
            desk.now = desk.moment(days_ago)
    assert Run.objects.exclude(task="").filter(events__isnull=False).distinct().count() == 3
    kinds = {"conflict", "duplicate", "reads_like_rule", "dangling_link", "orphan_page"}
    assert set(Finding.objects.values_list("kind", flat=True)) == kinds
