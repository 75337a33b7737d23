from memadmin.jobs.queue import start_job
from memadmin.jobs.runner import take_job
from memadmin.models import JobKind
from tests.guarantees.routes import ALL_STAFF, REVIEWERS, Row


def waiting(world):
    owner_id = world.owner.pk
    job = start_job(
        world.reviewer, JobKind.EXPORT, "export", {"owner_id": owner_id}, state={"owner": str(owner_id)}
    )
    return {"job_id": job.pk}


def finished(world):
    kwargs = waiting(world)
    take_job().run()
    return kwargs


ROWS = [
    Row("jobs", "GET", ALL_STAFF),
    Row("job", "GET", REVIEWERS, waiting),
    Row("job_progress", "GET", REVIEWERS, waiting),
    Row("job_cancel", "POST", REVIEWERS, waiting),
    Row("job_download", "GET", frozenset({"reviewer"}), finished),
]
