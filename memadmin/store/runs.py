"""Finds or starts the run that an operation belongs to."""

from datetime import datetime
from uuid import UUID

from memadmin.core import limits
from memadmin.core.actors import Actor
from memadmin.models import sql
from memadmin.models.agents import Run
from memadmin.models.owners import Owner
from memadmin.store.change import Change


def find_run(owner_id: UUID, agent_id: int | None, name: str) -> Run | None:
    runs = sql.select(Run, "WHERE owner_id = %s AND name = %s", [owner_id, name])
    return next((run for run in runs if run.agent_id == agent_id), None)


def start_run(actor: Actor, owner: Owner, name: str, task: str, now: datetime) -> Run:
    run = Run(owner=owner, agent_id=actor.agent_id, name=name, task=task, started_at=now)
    sql.insert([run])
    return run


def open_run(change: Change, name: str | None, task: str = "") -> Run | None:
    if not name:
        return None
    limits.check_text("run", name, limits.NAME_CHARS)
    run = change.runs.get(name) or find_run(change.owner.pk, change.actor.agent_id, name)
    if run is None:
        run = start_run(change.actor, change.owner, name, task, change.now)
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
