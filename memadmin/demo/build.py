"""Plays every scene in the order of time, through the operations that agents and staff use."""

import heapq
from dataclasses import dataclass

from django.utils import timezone

from memadmin.core.enums import Role
from memadmin.demo.desk import FEATURED, Desk, Scene
from memadmin.demo.scenes import (
    audiences,
    claims,
    everyday,
    feedback,
    insights,
    judge,
    pages,
    privacy,
    procedures,
    rules,
    triage,
    upkeep,
)
from memadmin.models import ApiKey, Owner, Staff


@dataclass(frozen=True, slots=True)
class Demo:
    staff: dict[Role, Staff]
    key: str
    owner: Owner


def build_demo() -> Demo:
    desk = Desk(timezone.now())
    scenes: list[Scene] = [
        *claims.bad_sender_scenes(desk),
        *claims.changed_channel_scenes(desk),
        *audiences.scenes(desk),
        *everyday.scenes(desk),
        *everyday.import_scenes(desk),
        *pages.notebook_scenes(desk),
        *pages.over_budget_scenes(desk),
        *privacy.scenes(desk),
        *rules.scenes(desk),
        *procedures.scenes(desk),
        *claims.correction_scenes(desk),
        *feedback.scenes(desk),
        *insights.scenes(desk),
        *judge.scenes(desk),
        *triage.scenes(desk),
        *upkeep.scenes(desk),
    ]
    # Each entry is (minus the days ago, the scene's number), so the oldest step comes first.
    due = [(-float("inf"), number) for number in range(len(scenes))]
    while due:
        when, number = heapq.heappop(due)
        if when > -float("inf"):
            desk.now = max(desk.now, desk.moment(-when))
        days_ago = next(scenes[number], None)
        if days_ago is not None:
            heapq.heappush(due, (-days_ago, number))
    # The scenes do not go through HTTP, where a key's use is noted.
    ApiKey.objects.update(last_used_at=desk.now)
    return Demo(desk.staff, desk.key, desk.owner(FEATURED))
