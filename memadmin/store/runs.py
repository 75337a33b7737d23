"""Finds or starts the run that an operation belongs to, and reads the log of what runs were given."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from uuid import UUID

from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.db.models.functions import Greatest

from memadmin.access.write_behind import WriteBehind
from memadmin.core import limits
from memadmin.models import EarlyLoad, Feedback, Owner, PlaybookVersion, Recall, Run, RunOutcome, sql
from memadmin.store import fingerprints
from memadmin.store.change import Change

_IDS_IN_ONE_FILTER = 200
_early_loads = WriteBehind[EarlyLoad](transaction.atomic(sql.insert))


def run_named(owner_id: UUID, agent_id: int | None, name: str) -> sql.Read:
    tail = "WHERE owner_id = %s AND name = %s AND coalesce(agent_id, 0) = %s"
    return sql.one(Run, tail, [owner_id, name, agent_id or 0])


def find_run(owner_id: UUID, agent_id: int | None, name: str) -> Run | None:
    [run] = sql.at_once(run_named(owner_id, agent_id, name))
    return run


def open_run(change: Change, name: str | None, task: str = "") -> Run | None:
    if not name:
        return None
    limits.check_text("run", name, limits.NAME_CHARS)
    run = change.runs.get(name) or find_run(change.owner.pk, change.actor.agent_id, name)
    if run is None:
        run = Run(
            owner=change.owner, agent_id=change.actor.agent_id, name=name, task=task, started_at=change.now
        )
        sql.insert([run])
    elif task and not run.task:
        mark_run(run, task=task)
    change.runs[name] = run
    return run


def mark_run(run: Run, **fields: object) -> None:
    changed = {name: value for name, value in fields.items() if getattr(run, name) != value}
    for name, value in changed.items():
        setattr(run, name, value)
    if changed:
        sql.update(run, changed)


def mark_exposed(change: Change, run: Run, **marks: bool) -> None:
    """Record that a run may have read outside text. Its acceptances are taken back when the change ends."""
    change.check_acceptances |= not all(getattr(run, name) for name in marks)
    mark_run(run, **marks)


def record_early_load(owner_id: str, run: str, version: PlaybookVersion, now: datetime) -> None:
    _early_loads.add(EarlyLoad(digest=_early_digest(owner_id, run), version_id=version.pk, at=now))


def log_early_loads(owner: Owner, name: str) -> None:
    """Put in the log what runs of this name loaded before the owner was known. The caller holds their lock."""
    loads = EarlyLoad.objects.filter(digest__in=[_early_digest(each, name) for each in owner.external_ids])
    for pk, version, agent_id, at in loads.values_list("pk", "version", "version__playbook__agent", "at"):
        run, _ = Run.objects.get_or_create(
            owner=owner, agent_id=agent_id, name=name, defaults={"started_at": at}
        )
        mark_run(run, started_at=min(at, run.started_at))
        Recall.objects.create(
            owner=owner,
            agent_id=agent_id,
            run=run,
            via="view",
            at=at,
            given_count=0,
            playbook_version_ids=version.hex,
        )
        EarlyLoad.objects.filter(pk=pk).delete()


def _early_digest(owner_id: str, run: str) -> str:
    return fingerprints.keyed("early load", owner_id, run)


def joined_ids(ids: Iterable[UUID]) -> str:
    return " ".join(dict.fromkeys(pk.hex for pk in ids))


def ids_in(stored: str) -> list[UUID]:
    return [UUID(part) for part in stored.split()]


@dataclass(slots=True)
class Given:
    """What one run was given, as far as the log still tells."""

    # Each with the calls that gave it, oldest first.
    memories: dict[UUID, list[Recall]] = field(default_factory=dict)
    playbook_versions: dict[UUID, list[Recall]] = field(default_factory=dict)
    # Of its largest context. None if it loaded none.
    prompt_bytes: int | None = None
    calls: int = 0
    any_erased: bool = False


def given_to(run: Run) -> Given:
    given = Given()
    for call in run.recalls.order_by("at", "pk"):
        given.calls += 1
        given.any_erased |= (call.given_count or 0) > len(call.memory_ids.split())
        for pk in ids_in(call.memory_ids):
            given.memories.setdefault(pk, []).append(call)
        for pk in ids_in(call.playbook_version_ids):
            given.playbook_versions.setdefault(pk, []).append(call)
        if call.prompt_bytes is not None:
            given.prompt_bytes = max(given.prompt_bytes or 0, call.prompt_bytes)
    return given


def open_feedback(change: Change, run: Run) -> Feedback:
    """The run's feedback or, if it has none, a new row for `save_feedback`."""
    feedback = Feedback.objects.filter(run=run).first() or Feedback(
        owner=change.owner, agent_id=run.agent_id, run_started_at=run.started_at, at=change.now
    )
    feedback.run = run
    return feedback


def save_feedback(feedback: Feedback) -> None:
    """It goes when nothing is left of it: no report, no flag and no decision."""
    run, is_kept = feedback.run, bool(feedback.reported or feedback.flagged or feedback.decided_at)
    mark_run(run, has_feedback=is_kept)
    with counting_outcome(run):
        if is_kept:
            feedback.outcome = RunOutcome.BAD if feedback.flagged else feedback.reported or feedback.outcome
            feedback.save()
            summarise_log(run)
        else:
            Feedback.objects.filter(run=run).delete()


@contextmanager
def counting_outcome(run: Run) -> Iterator[None]:
    """Keep the procedures' counts of good and bad runs in step with what the block does to the run's feedback."""
    before = _counted(run)
    yield
    after = _counted(run)
    # In one order, so that two reports cannot deadlock.
    for pk, outcome in sorted(before ^ after):
        column, step = f"{outcome}_runs", 1 if (pk, outcome) in after else -1
        PlaybookVersion.objects.filter(pk=pk).update(**{column: Greatest(F(column) + step, 0)})


def _counted(run: Run) -> set[tuple[UUID, str]]:
    """The newest version that it loaded of each procedure, with its outcome."""
    row = Feedback.objects.filter(run=run).values_list("playbook_version_ids", "outcome").first()
    loaded, outcome = row or ("", "")
    versions = PlaybookVersion.objects.filter(pk__in=ids_in(loaded)).exclude(playbook__name="")
    return {(pk, outcome) for pk in dict(versions.order_by("number").values_list("playbook", "pk")).values()}


def summarise_log(run: Run) -> None:
    """Bring up to date what the run's feedback keeps of its log. What is known already stays known."""
    calls, feedback = run.recalls.order_by(), Feedback.objects.get(run=run)
    # Erasing a memory takes its id out of the log, but not out of the count.
    if not feedback.with_memory and calls.filter(~Q(memory_ids="") | Q(given_count__gt=0)).exists():
        feedback.with_memory = True
    elif feedback.with_memory is None and not run.log_purged:
        feedback.with_memory = False
    loaded = calls.values_list("playbook_version_ids", flat=True).distinct()
    feedback.playbook_version_ids = joined_ids(
        ids_in(" ".join([feedback.playbook_version_ids, *sorted(loaded)]))
    )
    feedback.save(update_fields=["with_memory", "playbook_version_ids"])


def recalls_of(owner_id: UUID, memory_ids: Collection[UUID]) -> QuerySet[Recall]:
    """The recalls and context loads that gave any of these memories, newest first."""
    recalls = Recall.objects.filter(owner_id=owner_id).order_by("-at", "-id")
    wanted = {memory_id.hex for memory_id in memory_ids}
    if len(wanted) > _IDS_IN_ONE_FILTER:
        rows = recalls.values_list("pk", "memory_ids").iterator()
        return recalls.filter(pk__in=[pk for pk, stored in rows if not wanted.isdisjoint(stored.split())])
    if not wanted:
        return recalls.none()
    return recalls.filter(Q(*(("memory_ids__contains", part) for part in wanted), _connector=Q.OR))


def last_used(owner_id: UUID) -> dict[UUID, datetime]:
    """When each of an owner's memories was last given to a run."""
    latest: dict[str, datetime] = {}
    for at, stored in (
        Recall.objects.filter(owner_id=owner_id).order_by("at").values_list("at", "memory_ids").iterator()
    ):
        latest.update(dict.fromkeys(stored.split(), at))
    return {UUID(part): at for part, at in latest.items()}
