"""How much harm a waiting claim or question is likely to do: its risk, times how often runs are given it."""

import math
from datetime import datetime, timedelta
from uuid import UUID

from django.db import transaction
from django.db.models import Q

from memadmin.access.lookups import lock_owner
from memadmin.core.actors import Actor
from memadmin.core.risk import Risk
from memadmin.models import Memory, Owner, QueueSettings, Recall, RecallScore

WINDOW = timedelta(days=7)
WAITS = Q(queued=True) | Q(outdated_by__isnull=False)
# A search found it because it bears on the conversation. A context load gives a run every claim.
_WEIGHTS = {"recall": 1.0, "view": 1.0, "context": 0.25}
_RECALLS_IN_ONE_RUN = 20_000
_RECALLS_OF_ONE_OWNER = 500
# The log is stored behind the reply, so an entry can turn up among those that were read already.
_SETTLED_AFTER = timedelta(minutes=1)


def harm_of(memory: Memory, uses: float = 0) -> float:
    """It never falls as the risk rises, so the queue's own index ranks what has not been recalled."""
    risk = Risk.CONTRADICTS if memory.outdated_by_id else memory.risk
    return (1 + risk) * (1 + math.log2(1 + uses))


def score_recalls(actor: Actor) -> None:
    """A scheduled job, so that recall itself does no more work. It reads the log on from where it stopped."""
    now, state = actor.now(), QueueSettings.objects.get_or_create(pk=1)[0]
    recalls = Recall.objects.filter(pk__gt=state.scored_until) if state.scored_until else Recall.objects.all()
    latest = list(recalls.order_by("-pk").values_list("pk", "owner", "at")[:_RECALLS_IN_ONE_RUN])
    owners = Owner.objects.filter(Q(queued_count__gt=0) | Q(outdated_count__gt=0))
    for owner in owners.filter(pk__in={owner_id for _, owner_id, _ in latest}):
        _score_owner(owner, now)
    if latest:
        settled = next((pk for pk, _, at in latest if at < now - _SETTLED_AFTER), state.scored_until)
        QueueSettings.objects.filter(pk=1).update(scored_until=settled)
    decided = Q(memory__queued=False, memory__outdated_by=None)
    RecallScore.objects.filter(decided | Q(last_at__lt=now - WINDOW)).delete()


@transaction.atomic
def _score_owner(owner: Owner, now: datetime) -> None:
    if lock_owner(owner) is None:
        return
    rows = Memory.objects.filter(WAITS, owner=owner).only("risk", "run", "outdated_by")
    waiting = {row.pk.hex: row for row in rows}
    recalls = Recall.objects.filter(owner=owner, at__gte=now - WINDOW).order_by("-at")
    # A run counts once, however often it asks. The run that wrote a claim learns nothing from it.
    weights: dict[Memory, dict[UUID, float]] = {}
    last_at: dict[Memory, datetime] = {}
    for recall in recalls[:_RECALLS_OF_ONE_OWNER]:
        for row in filter(None, map(waiting.get, recall.memory_ids.split())):
            if recall.run_id is None or recall.run_id != row.run_id:
                runs, run = weights.setdefault(row, {}), recall.run_id or recall.pk
                runs[run] = max(runs.get(run, 0), _WEIGHTS.get(recall.via, 1))
                last_at.setdefault(row, recall.at)
    RecallScore.objects.filter(owner=owner).delete()
    RecallScore.objects.bulk_create(
        RecallScore(
            memory=row,
            owner=owner,
            runs=len(runs),
            last_at=last_at[row],
            harm=harm_of(row, sum(runs.values())),
        )
        for row, runs in weights.items()
    )
