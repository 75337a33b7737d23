"""One run: what it wrote, what it was given, and which of its rules have changed since."""

from dataclasses import dataclass
from uuid import UUID

from django.db.models import Count, Model, OuterRef, QuerySet, Subquery
from django.db.models.functions import Coalesce

from memadmin.core.actors import Actor
from memadmin.core.errors import NotFound
from memadmin.models.agents import Run
from memadmin.models.history import Recall
from memadmin.models.memories import Memory
from memadmin.models.owners import Owner
from memadmin.models.rules import Playbook, PlaybookVersion
from memadmin.models.sources import Refusal
from memadmin.recall.log import ids_in
from memadmin.review.owners import record_opening
from memadmin.rules.reading import current_versions

# The run's page lists what this many of its latest calls were given.
CALLS_READ = 100


@dataclass(frozen=True)
class RulesSince:
    playbook: Playbook
    # None if the playbook was begun after the run had loaded its rules.
    loaded: PlaybookVersion | None
    current: PlaybookVersion

    @property
    def has_changed(self) -> bool:
        return (self.loaded.text if self.loaded else "") != self.current.text


@dataclass(frozen=True)
class Given:
    loaded: QuerySet[Memory]
    recalled: QuerySet[Memory]
    calls: int
    is_capped: bool
    rules: list[RulesSince]


def _count_of(model: type[Model]) -> Coalesce:
    rows = model._base_manager.filter(run=OuterRef("pk")).order_by().values("run")
    return Coalesce(Subquery(rows.annotate(count=Count("pk")).values("count")), 0)


def runs_of(actor: Actor, owner: Owner) -> QuerySet[Run]:
    actor.require_staff()
    return owner.runs.select_related("agent").annotate(
        writes=_count_of(Memory), refused=_count_of(Refusal), reads=_count_of(Recall)
    )


def open_run(actor: Actor, run_id: UUID) -> Run:
    actor.require_staff()
    run = Run.objects.select_related("owner", "agent").filter(pk=run_id).first()
    if run is None:
        raise NotFound("There is no such run. Its owner may have been erased.")
    record_opening(actor, run.owner)
    return run


def given_to(actor: Actor, run: Run) -> Given:
    actor.require_staff()
    calls = list(run.recalls.order_by("-at", "-pk")[:CALLS_READ])
    loads = run.recalls.filter(via="context")

    def memories(recalls: list[Recall]) -> QuerySet[Memory]:
        ids = {pk for recall in recalls for pk in ids_in(recall.memory_ids)}
        return Memory.objects.filter(owner=run.owner, pk__in=ids)

    count, first_load = run.recalls.count(), loads.order_by("at", "pk").first()
    return Given(
        loaded=memories(
            [call for call in calls if call.via == "context"] + ([first_load] if first_load else [])
        ),
        recalled=memories([call for call in calls if call.via != "context"]),
        calls=count,
        is_capped=count > CALLS_READ,
        rules=_rules_since(run, first_load) if first_load else [],
    )


def _rules_since(run: Run, load: Recall) -> list[RulesSince]:
    versions = PlaybookVersion.objects.filter(pk__in=ids_in(load.playbook_version_ids))
    loaded = {version.playbook_id: version for version in versions}
    theirs = current_versions().filter(playbook__agent=run.agent_id).select_related("playbook")
    current = (theirs.filter(playbook__owner=None) | theirs.filter(playbook__owner=run.owner)).order_by(
        "playbook"
    )
    return [RulesSince(version.playbook, loaded.get(version.playbook_id), version) for version in current]
