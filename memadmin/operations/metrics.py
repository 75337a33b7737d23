"""Prometheus metrics. All are read from the database, so every process gives the same answer."""

from collections.abc import Iterator, Mapping
from datetime import datetime

from django.conf import settings

from memadmin.audit.chain import head_in_database
from memadmin.core.actors import Actor
from memadmin.models import Conversation, ConversationStatus, Finding, FindingStatus, ScheduledJob
from memadmin.operations.digest import oldest_proposal_at
from memadmin.operations.webhooks import outbox_counts
from memadmin.review.nav_counts import get_nav_counts

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"


def exposition(actor: Actor) -> str:
    return "".join(f"{line}\n" for metric in _metrics(actor) for line in _lines(*metric))


def _metrics(actor: Actor) -> list[tuple[str, str, float | Mapping[str, float]]]:
    now, counts, outbox = actor.now(), get_nav_counts(actor), outbox_counts()
    findings = Finding.objects.filter(status=FindingStatus.OPEN).count()
    unread = Conversation.objects.filter(status=ConversationStatus.FAILED)
    jobs = ScheduledJob.objects.filter(name__in=settings.SCHEDULE).order_by("name")

    def age(moment: datetime | None) -> int:
        return max(0, round((now - moment).total_seconds())) if moment else 0

    return [
        ("claims_waiting", "Claims in the review queue.", counts.claims),
        (
            "oldest_claim_age_seconds",
            "How long the oldest queued claim has waited.",
            age(counts.oldest_claim_at),
        ),
        ("proposals_waiting", "Rule proposals that await an admin.", counts.proposals),
        (
            "oldest_proposal_age_seconds",
            "How long the oldest proposal has waited.",
            age(oldest_proposal_at()),
        ),
        ("requests_open", "Deletion requests not yet carried out.", counts.requests),
        ("requests_due_soon", "Open requests that are due within a week, or late.", counts.requests_due_soon),
        ("requests_late", "Open requests past their due date.", counts.requests_late),
        ("owners_over_budget", "Owners whose index does not load whole.", counts.over_budget),
        ("findings_open", "Upkeep findings that await a person.", findings),
        (
            "conversations_waiting",
            "Conversations that the model has yet to read.",
            Conversation.objects.waiting().count(),
        ),
        ("conversations_failed", "Conversations with a part that it could not read.", unread.count()),
        ("webhooks_waiting", "Webhooks that will be tried.", outbox["waiting"]),
        ("webhooks_given_up", "Webhooks whose every attempt failed.", outbox["given_up"]),
        ("audit_events_sealed_total", "Events in the audit log's hash chain.", head_in_database().position),
        (
            "job_failures",
            "Failed runs of a job since its last success.",
            {job.name: job.failures for job in jobs},
        ),
        (
            "job_last_success_timestamp_seconds",
            "When a job last succeeded, or 0.",
            {job.name: round(job.succeeded_at.timestamp()) if job.succeeded_at else 0 for job in jobs},
        ),
    ]


def _lines(name: str, meaning: str, values: float | Mapping[str, float]) -> Iterator[str]:
    yield f"# HELP memadmin_{name} {meaning}"
    yield f"# TYPE memadmin_{name} {'counter' if name.endswith('_total') else 'gauge'}"
    if isinstance(values, Mapping):
        # Prometheus keeps the label "job" for itself.
        yield from (f'memadmin_{name}{{name="{job}"}} {value}' for job, value in values.items())
    else:
        yield f"memadmin_{name} {values}"
