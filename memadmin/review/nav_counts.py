"""The navigation's counts. Every staff page shows them, so they come from counters and small indexes."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from memadmin.core.actors import Actor
from memadmin.core.triage.rules import RuleState
from memadmin.models import OPEN, ProposalStatus, sql

DUE_SOON = timedelta(days=7)
QUESTIONS_COUNTED = 500
BAD_RUNS_COUNTED = 500
# Adding up a long queue reads a row for each of its customers, so the sum is kept for a moment.
LONG_QUEUE, _KEPT_SECONDS = 10_000, 5
_long_queue: tuple[float, int] | None = None


@dataclass(frozen=True)
class NavCounts:
    # A disputed fact waits too, but not since it was written, so it has no part in this age.
    oldest_claim_at: datetime | None
    claims: int
    # 1 once there is a page or a draft anywhere. Until then, no tab leads to them.
    uses_pages: int
    proposals: int
    requests: int
    requests_due_soon: int
    requests_late: int
    # Copies in other systems that wait for a person: tasks, and whatever is late.
    notices: int
    notices_late: int
    over_budget: int
    questions: int
    bad_runs: int
    # 1 once staff have looked into one. Until then, and while none waits, no link leads to them.
    had_bad_runs: int
    # The actor's own background work that is unfinished, and all that is still listed. An admin has everybody's.
    jobs: int
    listed_jobs: int
    # Whether the queue's tabs of claims that were handed to the actor, and of disputes, can have any to count.
    any_assigned_or_disputed: bool
    daily_capacity: int | None
    paused_triage_rules: int
    has_more_questions: bool = False


# Raw SQL: through the ORM, the claims queue takes 12% more CPU time, and a list of memories 20% more.
# Planning takes longer than counting. PostgreSQL keeps one plan, as constants are written out and `due` hides its time.
_OPEN_REQUESTS = (
    f"SELECT count(*) FROM memadmin_erasure WHERE stage IN {tuple(stage.value for stage in OPEN)}"
)
_NOTICES = "SELECT count(*) FROM memadmin_erasurenotice WHERE acknowledged_at IS NULL"
_JOBS = "SELECT count(*) FROM memadmin_job WHERE (%s OR started_by_id = %s)"
# Only for an owner with something due, whose counter may include a question of which one fact has expired.
_UNEXPIRED_QUESTIONS = """
    SELECT count(*) FROM memadmin_memory older
    WHERE owner_id = due.id AND outdated_by_id IS NOT NULL AND NOT coalesce(expires_at <= %s, FALSE)
        AND NOT coalesce((SELECT expires_at FROM memadmin_memory WHERE id = older.outdated_by_id) <= %s, FALSE)
"""
_COUNTS = f"""
    SELECT
        (SELECT written_at FROM memadmin_memory
            WHERE queued AND status = 'claimed' AND NOT coalesce(expires_at <= %s, FALSE)
            ORDER BY written_at LIMIT 1),
        (SELECT count(*) FROM (SELECT 1 FROM memadmin_memory
            WHERE NOT (path = '') ORDER BY owner_id, path LIMIT 1) AS pages),
        (SELECT count(*) FROM memadmin_proposal WHERE status = '{ProposalStatus.PENDING.value}'),
        ({_OPEN_REQUESTS}), ({_OPEN_REQUESTS} AND due_at <= %s), ({_OPEN_REQUESTS} AND due_at <= %s),
        ({_NOTICES} AND (due_at <= %s OR system_id IN (SELECT id FROM memadmin_system WHERE kind = 'task'))),
        ({_NOTICES} AND due_at <= %s),
        (SELECT count(*) FROM memadmin_owner WHERE load > 1),
        (SELECT coalesce(sum(outdated_count), 0) FROM (SELECT outdated_count FROM memadmin_owner
            WHERE outdated_count > 0 AND NOT coalesce(next_expiry_at <= %s, FALSE)
            ORDER BY next_expiry_at LIMIT {QUESTIONS_COUNTED + 1}) AS counted)
        + (SELECT coalesce(sum(({_UNEXPIRED_QUESTIONS})), 0) FROM (SELECT id FROM memadmin_owner
            WHERE outdated_count > 0 AND next_expiry_at <= (SELECT %s)
            ORDER BY next_expiry_at LIMIT {QUESTIONS_COUNTED + 1}) AS due),
        (SELECT count(*) FROM (SELECT 1 FROM memadmin_feedback WHERE outcome = 'bad' AND decided_at IS NULL
            LIMIT {BAD_RUNS_COUNTED}) AS bad_runs),
        (SELECT count(*) FROM (SELECT 1 FROM memadmin_feedback WHERE decided_at IS NOT NULL LIMIT 1) AS decided),
        ({_JOBS} AND finished_at IS NULL), ({_JOBS}),
        EXISTS (SELECT 1 FROM memadmin_reservation WHERE staff_id = %s AND handed_by_id IS NOT NULL)
            OR EXISTS (SELECT 1 FROM memadmin_memory WHERE queued AND restricted AND restricted IN (TRUE)),
        (SELECT max(daily_capacity) FROM memadmin_queuesettings),
        (SELECT CAST("values" AS text) FROM memadmin_policyversion ORDER BY number DESC LIMIT 1)
"""
# An owner's counter still counts a claim that has expired since their last write, so those are taken off.
_WITH_CLAIMS = f"""{_COUNTS},
        (SELECT coalesce(sum(queued_count), 0) FROM memadmin_owner WHERE queued_count > 0)
        - (SELECT count(*) FROM memadmin_memory WHERE queued AND expires_at <= %s)
"""


@contextmanager
def changing_the_queue() -> Iterator[None]:
    """So that staff see what their own decision did, in its reply and on the next page."""
    global _long_queue
    _long_queue = None
    yield
    _long_queue = None


def get_nav_counts(actor: Actor) -> NavCounts:
    global _long_queue
    actor.require_staff()
    now, staff_id = actor.now(), actor.staff_id or 0
    parameters = [now, now + DUE_SOON, *[now] * 7, *[actor.is_admin, staff_id] * 2, staff_id]
    until, claims = _long_queue or (0, 0)
    if time.monotonic() < until:
        [(oldest, *counts, policy)] = sql.rows(_COUNTS, parameters)
    else:
        [(oldest, *counts, policy, claims)] = sql.rows(_WITH_CLAIMS, [*parameters, now])
        _long_queue = (time.monotonic() + _KEPT_SECONDS, claims) if claims >= LONG_QUEUE else None
    if oldest is not None:
        # SQLite gives a naive time in UTC, perhaps as text.
        oldest = datetime.fromisoformat(str(oldest))
        oldest = oldest if oldest.tzinfo else oldest.replace(tzinfo=UTC)
    rules = json.loads(policy or "{}").get("triage_rules", ())
    counts.append(sum(rule["state"] == RuleState.PAUSED for rule in rules))
    found = NavCounts(oldest, claims, *counts)
    questions = int(found.questions)
    return replace(
        found, questions=min(questions, QUESTIONS_COUNTED), has_more_questions=questions > QUESTIONS_COUNTED
    )
