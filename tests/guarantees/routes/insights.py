from memadmin.access.actors import system_actor
from memadmin.evaluation.saved import save_task
from tests.guarantees.routes import REVIEWERS, STAFF, Row


def run(world):
    return {"run_id": world.run.pk}


def task(world):
    return {"question": "How do we reach you?", "must_contain": "email"}


def saved_run(world):
    save_task(system_actor(), world.run.pk, **task(world))
    return run(world)


ROWS = [
    Row("insights", "GET", STAFF),
    Row("saved_tasks", "GET", STAFF),
    Row("saved_task", "GET", REVIEWERS, run),
    Row("saved_task", "POST", REVIEWERS, run, task),
    Row("saved_task_delete", "POST", REVIEWERS, saved_run),
]
