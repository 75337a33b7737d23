from memadmin.agent.feedback import report
from memadmin.agent.recall import recall
from memadmin.models import Cause, Run
from memadmin.review.feedback.decide import close_run, flag_run
from tests.fixtures.memories import remember
from tests.guarantees.routes import REVIEWERS, STAFF, WRITE, Row


def bad_run(world):
    recall(world.host, "ana", "bees", run="went-wrong")
    report(world.host, "ana", "went-wrong", "bad")
    return {"run_id": Run.objects.get(name="went-wrong").pk}


def with_suspect(world):
    fact = remember(world.host, "Keeps bees").memory
    return {**bad_run(world), "memory_id": fact.pk}


def flagged(world):
    kwargs = bad_run(world)
    flag_run(world.reviewer, **kwargs)
    return kwargs


def decided(world):
    kwargs = bad_run(world)
    return {**kwargs, "operation_id": close_run(world.reviewer, kwargs["run_id"], Cause.OTHER).operation}


ROWS = [
    Row("api:send_feedback", "POST", WRITE, data=lambda w: {"owner": "ana", "run": "r", "outcome": "bad"}),
    Row("mem0:feedback", "POST", WRITE, data=lambda w: {"memory_id": str(with_suspect(w)["memory_id"])}),
    Row("bad_runs", "GET", STAFF),
    Row("feedback", "GET", STAFF, bad_run),
    Row("feedback_flag", "POST", REVIEWERS, bad_run),
    Row("feedback_unflag", "POST", REVIEWERS, flagged),
    Row("feedback_blame", "POST", REVIEWERS, with_suspect, lambda w: {"fix": "retract"}),
    Row("feedback_close", "POST", REVIEWERS, bad_run, lambda w: {"cause": "other"}),
    Row("feedback_undo", "POST", REVIEWERS, decided),
]
