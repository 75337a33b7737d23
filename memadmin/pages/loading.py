"""What reaches an agent besides the index: rules always, notes by task, and the rest on demand."""

from datetime import datetime
from typing import NamedTuple

from django.db.models import Count, F, Q, QuerySet, Sum

from memadmin.access.rows import with_status
from memadmin.core.budget import Load, measure
from memadmin.core.diffs import split_lines
from memadmin.core.paths import INDEX_PATH
from memadmin.core.policy import Budget
from memadmin.core.vocabulary import Kind, Status
from memadmin.models.memories import Memory
from memadmin.models.owners import Owner
from memadmin.models.rules import Playbook, PlaybookVersion
from memadmin.pages.rows import Bytes

_LISTED_TASKS = 10
_LISTED_PLAYBOOKS = 50


class Amount(NamedTuple):
    items: int
    size: int


class Loading(NamedTuple):
    own_rules: Amount
    notes_by_task: list[tuple[str, Amount]]
    other_tasks: int
    pages: Amount
    episodes: Amount


def loading_of(owner: Owner, now: datetime) -> Loading:
    readable = Memory.objects.filter(owner=owner, restricted=False)
    is_page, is_episode = ~Q(path="") & ~Q(path=INDEX_PATH), Q(kind=Kind.EPISODIC)
    totals = readable.filter(with_status(Status.ACTIVE, now), is_page | is_episode).aggregate(
        pages=Count("pk", filter=is_page),
        page_size=Sum(Bytes("text"), filter=is_page, default=0),
        episodes=Count("pk", filter=is_episode),
        episode_size=Sum(Bytes("text"), filter=is_episode, default=0),
    )
    standing = with_status(Status.ACTIVE, now) | with_status(Status.CLAIMED, now)
    notes = readable.filter(standing, kind=Kind.WORKING).values_list("task")
    tasks = list(notes.annotate(items=Count("pk"), size=Sum(Bytes("text"))).order_by("-size", "task"))
    rules = _current_rules().filter(playbook__owner=owner)
    return Loading(
        own_rules=Amount(**rules.aggregate(items=Count("pk"), size=Sum(Bytes("text"), default=0))),
        notes_by_task=[(task, Amount(count, size)) for task, count, size in tasks[:_LISTED_TASKS]],
        other_tasks=max(0, len(tasks) - _LISTED_TASKS),
        pages=Amount(totals["pages"], totals["page_size"]),
        episodes=Amount(totals["episodes"], totals["episode_size"]),
    )


def shared_playbook_loads(limit: Budget) -> list[tuple[Playbook, Load]]:
    """Each is measured against the index's limits, on its own."""
    versions = _current_rules().filter(playbook__owner=None).select_related("playbook__agent")
    newest = versions.order_by("playbook__agent__name")[:_LISTED_PLAYBOOKS]
    return [(version.playbook, measure(split_lines(version.text), limit)) for version in newest]


def _current_rules() -> QuerySet[PlaybookVersion]:
    return PlaybookVersion.objects.filter(number=F("playbook__version"))
