"""Tasks that staff make from runs that went wrong. They are the owner's data, and go with the owner."""

from uuid import UUID

from django.db.models import QuerySet

from memadmin.access.lookups import parse_id
from memadmin.audit.actions import Action
from memadmin.core import limits
from memadmin.core.actors import Actor
from memadmin.core.errors import Conflict, NotFound
from memadmin.core.rules.edits import with_lf
from memadmin.evaluation.tasks import Phrase, Task
from memadmin.models import Run, SavedTask
from memadmin.store.change import Change, owner_transaction
from memadmin.store.write import ahead

_NO_SUCH_RUN = "There is no such run. Its customer may have been erased."


def saved_tasks(actor: Actor) -> QuerySet[SavedTask]:
    actor.require_staff()
    return SavedTask.objects.select_related("owner", "run__agent", "saved_by")


def tasks_to_run(actor: Actor) -> list[Task]:
    """Not those of a paused or held owner, whose words must not go to a model."""
    rows = saved_tasks(actor).order_by("pk")
    return [as_task(row) for row in rows if not row.owner.hidden_from_agents]


def as_task(row: SavedTask) -> Task:
    return Task(
        name=str(row.run_id),
        owner=row.owner.external_id,
        question=row.question,
        must_contain=phrases_in(row.must_contain),
        must_not_contain=phrases_in(row.must_not_contain),
        agent=row.run.agent.name if row.run.agent else "",
    )


def phrases_in(text: str) -> tuple[Phrase, ...]:
    return tuple(tuple(map(str.strip, line.split("|"))) for line in text.splitlines() if line.strip())


def get_run(actor: Actor, run_id: UUID | str) -> Run:
    actor.require_staff()
    run = Run.objects.select_related("owner", "agent").filter(pk=parse_id(run_id, _NO_SUCH_RUN)).first()
    if run is None:
        raise NotFound(_NO_SUCH_RUN)
    return run


def last_exchange(run: Run) -> tuple[str, str]:
    """The customer's last message that got an answer, and that answer, as far as the transcript has them."""
    events = run.events.order_by("-position")
    answer = events.filter(role="assistant").first()
    asked = (events.filter(position__lt=answer.position) if answer else events).filter(role="user").first()
    return asked.text[: limits.QUERY_CHARS] if asked else "", answer.text if answer else ""


def stamp_of(row: SavedTask | None) -> str:
    return row.saved_at.isoformat() if row else ""


@ahead.outside_lock
def save_task(
    actor: Actor,
    run_id: UUID | str,
    *,
    question: str,
    must_contain: str = "",
    must_not_contain: str = "",
    seen: str = "",
) -> SavedTask:
    """`seen` is the stamp of the task that is being edited, if any."""
    actor.require_reviewer()
    run = get_run(actor, run_id)
    typed = {"question": question, "must_contain": must_contain, "must_not_contain": must_not_contain}
    for name, text in typed.items():
        limits.check_text(name, text, limits.QUERY_CHARS)
    with owner_transaction(actor, run.owner, Action.EVALUATION_SAVE_TASK) as change:
        earlier = _task_of(change, run)
        if seen and earlier is None:
            raise Conflict("Someone has deleted this task since you opened it. Save again to bring it back.")
        if stamp_of(earlier) != seen:
            raise Conflict(
                "Someone has changed this task since you opened it. Save again to replace their version."
            )
        row = earlier or SavedTask(owner=change.owner, run=run)
        for name, text in typed.items():
            setattr(row, name, ahead.redact(with_lf(text).strip(), change.policy.redact).text)
        row.saved_at, row.saved_by_id = change.now, actor.staff_id
        as_task(row)  # It refuses what could not be run.
        row.save()
        change.note(run)
    return row


def delete_task(actor: Actor, run_id: UUID | str) -> SavedTask | None:
    """Returns what was deleted, of which no copy is stored."""
    actor.require_reviewer()
    run = get_run(actor, run_id)
    with owner_transaction(actor, run.owner, Action.EVALUATION_DELETE_TASK) as change:
        if row := _task_of(change, run):
            row.delete()
            change.note(run)
    return row


def _task_of(change: Change, run: Run) -> SavedTask | None:
    if not Run.objects.filter(pk=run.pk, owner=change.owner).exists():
        raise NotFound(_NO_SUCH_RUN)
    return SavedTask.objects.filter(run=run).first()
