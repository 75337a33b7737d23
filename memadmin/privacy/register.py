"""The register: every request that was made in a period, and what became of it."""

from collections import Counter
from dataclasses import dataclass
from datetime import UTC, date, datetime, time

from django.db.models import Q

from memadmin.audit.actions import Action
from memadmin.audit.log import record
from memadmin.core.actors import Actor
from memadmin.core.errors import Invalid
from memadmin.models import Erasure, ErasureNotice, ErasureScope, Stage

MOST_ROWS = 5_000


@dataclass(frozen=True)
class Line:
    request: Erasure
    systems: int
    systems_acknowledged: int
    # When the last of it was done, here and elsewhere, or when it was withdrawn.
    ended_at: datetime | None
    is_late: bool


@dataclass(frozen=True)
class Register:
    lines: list[Line]
    made_at: datetime

    @property
    def totals(self) -> dict[str, int]:
        """The first four add up to the number of lines."""
        withdrawn = [line for line in self.lines if line.request.stage == Stage.WITHDRAWN]
        done = [line for line in self.lines if line.request.completed_at]
        unfinished = [line for line in self.lines if not line.ended_at]
        late = sum(line.is_late for line in done)
        return {
            "in_time": len(done) - late,
            "late": late,
            "withdrawn": len(withdrawn),
            "unfinished": len(unfinished),
            "overdue": sum(line.is_late for line in unfinished),
        }


def get_register(actor: Actor, first: date, last: date, *, with_partial: bool = False) -> Register:
    """By the day that they were made, in UTC. `with_partial` adds erasures of single memories and rules."""
    actor.require_staff()
    if first > last:
        raise Invalid("The period ends before it begins. Swap the dates.")
    period = (datetime.combine(first, time.min, UTC), datetime.combine(last, time.max, UTC))
    rows = Erasure.of_any_kind.filter(requested_at__range=period)
    if not with_partial:
        rows = rows.filter(scope=ErasureScope.OWNER)
    if (count := rows.count()) > MOST_ROWS:
        raise Invalid(f"That period has {count:,} requests, and a register holds {MOST_ROWS:,}. Shorten it.")
    # A request for one of a person's other ids stands as the receipt that settled it does.
    settling = Erasure.objects.filter(pk__in=rows.values("settled_by")).in_bulk()
    notices = ErasureNotice.objects.filter(Q(erasure__in=rows) | Q(erasure__in=list(settling)))
    told = Counter(notices.values_list("erasure", flat=True))
    answers = notices.exclude(acknowledged_at=None).order_by("acknowledged_at")
    done = Counter(answers.values_list("erasure", flat=True))
    last_answer = dict(answers.values_list("erasure", "acknowledged_at"))
    now, lines = actor.now(), []
    for row in rows.prefetch_related("owner").order_by("requested_at", "pk"):
        receipt = settling[row.settled_by] if row.settled_by else row
        row.stage, row.completed_at = receipt.stage, receipt.completed_at
        # Not `completed_at`, which on SQLite moves to the day of a restore.
        has_ended = row.completed_at or row.stage == Stage.WITHDRAWN
        ended_at = last_answer.get(receipt.pk, row.closed_at) if has_ended else None
        is_late = (ended_at or now) > row.due_at
        lines.append(Line(row, told[receipt.pk], done[receipt.pk], ended_at, is_late))
    record(actor, Action.REQUEST_REGISTER, first=first.isoformat(), last=last.isoformat(), rows=len(lines))
    return Register(lines, now)
