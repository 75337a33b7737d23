"""A run's transcript, as staff read it."""

from django.db.models import QuerySet

from memadmin.access.policy import current_policy
from memadmin.core.actors import Actor
from memadmin.models.agents import Run
from memadmin.models.transcripts import TranscriptEvent
from memadmin.recall.transcripts import kept_events


def transcript_of(actor: Actor, run: Run) -> QuerySet[TranscriptEvent]:
    actor.require_staff()
    return kept_events(run.owner, current_policy(), actor.now()).filter(run=run).defer("terms")
