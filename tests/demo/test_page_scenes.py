from django.utils import timezone

from memadmin.demo.desk import Desk
from memadmin.demo.scenes import pages
from memadmin.models import Memory, Owner
from memadmin.pages import drafts


def test_the_sample_data_has_an_owner_over_each_limit_and_a_draft_that_merges(db):
    desk = Desk(timezone.now())
    for scene in (*pages.notebook_scenes(desk), *pages.over_budget_scenes(desk)):
        for days_ago in scene:
            desk.now = desk.moment(days_ago)
    over = [
        (owner.lines_total > 200, owner.size_total > 25_000) for owner in Owner.objects.filter(load__gt=1)
    ]
    assert sorted(over) == [(False, True), (True, False)]
    draft = Memory.objects.exclude(path="").get(status="claimed")
    merged = drafts.preview_draft(draft, drafts.current_page(draft))
    assert (merged.conflicts, "€750" in merged.text, "Schiedam" in merged.text) == (0, True, True)
