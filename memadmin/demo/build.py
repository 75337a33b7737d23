"""Plays every scene in the order of time, through the operations that agents and staff use."""

import heapq
from dataclasses import dataclass

from django.utils import timezone

from memadmin.core.vocabulary import Role
from memadmin.demo.customers import FEATURED
from memadmin.demo.desk import Desk, Scene
from memadmin.discovery import modules_in
from memadmin.models.agents import ApiKey
from memadmin.models.owners import Owner
from memadmin.models.staff import Staff


@dataclass(frozen=True, slots=True)
class Demo:
    staff: dict[Role, Staff]
    key: str
    owner: Owner


def build_demo() -> Demo:
    desk = Desk(timezone.now())
    scenes: list[Scene] = [
        scene for module in modules_in("memadmin.demo.scenes") for scene in module.scenes(desk)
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
