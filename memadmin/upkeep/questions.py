"""The judge's last level: a scheduled job that asks the language model about the pairs that were left unsure."""

import logging
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import islice

from django.conf import settings
from django.db.models import Count, Exists, OuterRef, Q

from memadmin.access.policy import current_policy
from memadmin.audit.actions import Action
from memadmin.core.actors import Actor
from memadmin.core.errors import NotFound, RateLimited
from memadmin.core.judge import Fact, Level, Reason, Relation, Subjects, Verdict, fits_model, language_model
from memadmin.core.policy import Policy
from memadmin.core.redaction import redact
from memadmin.llm.calls import Call
from memadmin.llm.config import LanguageModel
from memadmin.llm.failures import Cause, ProviderFailed
from memadmin.models import Dream, DreamOutcome, Memory, MemoryQuerySet, ScheduledJob
from memadmin.recall.embeddings import embedder
from memadmin.store.change import Change, owner_transaction
from memadmin.store.conflicts import resolve

logger = logging.getLogger(__name__)

_CALLS_IN_A_RUN = 50
# Calls about one pair that time out, fail or are cut short. Then it is left to people.
_MOST_ATTEMPTS = 3


@dataclass(frozen=True, slots=True)
class JudgeStatus:
    by_meaning: bool
    load_failed: bool
    # An embedding model is set, but not the one that the judge was fitted for.
    other_model: bool
    language_model: str
    is_failing: bool

    @property
    def level(self) -> Level:
        return (
            Level.LANGUAGE_MODEL
            if self.language_model
            else Level.EMBEDDINGS
            if self.by_meaning
            else Level.WORDS
        )


def get_judge_status() -> JudgeStatus:
    named, loaded = settings.EMBEDDING_MODEL, embedder() is not None
    model = settings.JUDGE_LLM if settings.RUN_SCHEDULE else None
    failing = ScheduledJob.objects.filter(name=settings.JUDGE_JOB, failures__gt=0)
    return JudgeStatus(
        by_meaning=loaded and fits_model(named),
        load_failed=bool(named) and not loaded,
        other_model=loaded and not fits_model(named),
        language_model=model.name if model else "",
        is_failing=bool(model) and failing.exists(),
    )


def settle_questions(actor: Actor) -> None:
    """Stops quietly at the token cap. A provider's failure is raised, so that the scheduler counts it."""
    actor.require_admin()
    if not settings.JUDGE_LLM:
        return
    policy, waiting = current_policy(), _unasked(actor.now()).order_by("-outdated_by", "pk")
    fit = (older for older in waiting.iterator() if not _holds_secret(older, policy))
    batch = list(islice(fit, _CALLS_IN_A_RUN))
    fit.close()  # On SQLite, an open cursor would keep this connection on an old snapshot.
    try:
        for older in batch:
            with suppress(NotFound):  # Erased meanwhile.
                _settle(actor, settings.JUDGE_LLM, older)
    except RateLimited:
        return
    except ProviderFailed as failure:
        logger.warning("The judge could not ask the language model. %s", failure.detail)
        raise


def _open_to_a_model(now: datetime) -> MemoryQuerySet:
    rows = Memory.objects.filter(owner__paused_at=None, owner__held_at=None, restricted=False)
    # A merge may be wrong, so what it sets against each other is for staff.
    rows = rows.exclude(judge_reason=Reason.MERGED)
    return resolve.open_questions(rows, now).filter(outdated_by__restricted=False).select_related("owner")


def _unasked(now: datetime) -> MemoryQuerySet:
    calls = Dream.objects.filter(older_id=OuterRef("pk"), newer_id=OuterRef("outdated_by"))
    replied = Q(outcome__in=(DreamOutcome.ANSWERED, DreamOutcome.MALFORMED, DreamOutcome.REFUSED))
    tally = calls.values("older_id").annotate(attempts=Count("pk"), replies=Count("pk", filter=replied))
    done = tally.filter(Q(replies__gt=0) | Q(attempts__gte=_MOST_ATTEMPTS))
    return _open_to_a_model(now).filter(~Exists(done))


def _facts(older: Memory) -> tuple[Fact, Fact]:
    newer = older.outdated_by
    assert newer is not None
    return Fact(older.text, older.subject), Fact(newer.text, newer.subject)


def _holds_secret(older: Memory, policy: Policy) -> bool:
    """It was stored before the policy redacted its kind."""
    return any(redact(f"{fact.subject}: {fact.text}", policy.redact).found for fact in _facts(older))


def _is_unchanged(older: Memory, now: datetime) -> bool:
    """Whether the question that was read is still open, in the same words, and no fact was said again since."""
    row = _open_to_a_model(now).filter(pk=older.pk, outdated_by=older.outdated_by_id).first()
    return row is not None and (_facts(row), row.confirmed_at) == (_facts(older), older.confirmed_at)


def _settle(actor: Actor, model: LanguageModel, older: Memory) -> None:
    if not _is_unchanged(older, actor.now()):
        return
    old, new = _facts(older)
    prompt = language_model.prompt_for(old, new)
    call = Call(model, language_model.INSTRUCTIONS, prompt, language_model.SCHEMA)
    record = call.reserve(owner=older.owner, at=actor.now(), older_id=older.pk, newer_id=older.outdated_by_id)
    try:
        reply = call.send()
    except ProviderFailed as failure:
        if failure.cause is Cause.REFUSED:
            return  # Left to people.
        if not (failure.may_have_run or failure.about_the_prompt):
            record.delete()  # An outage uses up none of the pair's attempts.
        raise
    subjects = Subjects.of(current_policy().subjects)
    verdict = language_model.read_verdict(reply.answer, old, new, subjects)
    with owner_transaction(actor, older.owner, Action.CONFLICT_ASK_MODEL) as change:
        record.outcome = DreamOutcome.ANSWERED if verdict else DreamOutcome.MALFORMED
        record.save()
        change.note(older, newer=older.outdated_by_id, outcome=record.outcome)
        if verdict:
            change.note(relation=verdict.relation, reason=verdict.reason, level=verdict.level)
            if _is_unchanged(older, change.now):
                _apply(change, change.get(older.pk), verdict)


def _apply(change: Change, older: Memory, verdict: Verdict) -> None:
    assert older.outdated_by_id is not None
    newer = change.get(older.outdated_by_id)
    if verdict.relation is Relation.COMPATIBLE:
        if resolve.can_stand_together(older, newer, change.policy):
            change.action = resolve.Answer.BOTH.action
            resolve.keep_both(change, older, verdict)
    elif verdict.relation is not Relation.UNSURE:
        # A paraphrase with an earlier end would take the fact with it.
        ends_differ = verdict.relation is Relation.REPEATS and older.fixed_expiry != newer.fixed_expiry
        if ends_differ or resolve.needs_person(kept=newer, ended=older):
            change.amend(older, judge_reason=verdict.reason, judge_level=verdict.level)
        else:
            change.action = resolve.Answer.NEWER.action
            resolve.keep_newer(change, older, verdict)
