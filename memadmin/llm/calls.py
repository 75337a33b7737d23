"""Records each call to a language model, and keeps all uses within one daily token cap."""

from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db.models import F, Sum

from memadmin.core.errors import RateLimited
from memadmin.llm import providers
from memadmin.llm.config import LanguageModel
from memadmin.llm.failures import Cause, ProviderFailed
from memadmin.models import Dream, DreamOutcome

CAP_WINDOW = timedelta(hours=24)
# What a chat template adds to the two messages.
_FRAMING_TOKENS = 100
_OUTCOMES = {Cause.CUT_OFF: DreamOutcome.CUT_OFF, Cause.REFUSED: DreamOutcome.REFUSED}


def tokens_used(now: datetime) -> int:
    recent = Dream.objects.filter(at__gt=now - CAP_WINDOW)
    return recent.aggregate(used=Sum(F("input_tokens") + F("output_tokens")))["used"] or 0


class Call:
    def __init__(self, model: LanguageModel, instructions: str, prompt: str, schema: dict[str, Any]) -> None:
        self.model, self.instructions, self.prompt, self.schema = model, instructions, prompt, schema

    def reserve(self, **fields: Any) -> Dream:
        """Count the most that it could cost, and only then check the cap, so that two callers cannot pass it."""
        self.record = Dream.objects.create(
            provider=self.model.provider,
            model=self.model.name,
            outcome=DreamOutcome.RUNNING,
            # A token is at least a byte.
            input_tokens=len((self.instructions + self.prompt).encode()) + _FRAMING_TOKENS,
            output_tokens=self.model.reply_tokens,
            **fields,
        )
        self._check_cap()
        return self.record

    def send(self) -> providers.Reply:
        """After `reserve`, and outside any transaction. The caller sets the outcome of a call that is answered."""
        record = self.record
        self._check_cap()  # On PostgreSQL, a concurrent reservation shows only once it has committed.
        try:
            reply = providers.ask(self.model, self.instructions, self.prompt, self.schema)
        except ProviderFailed as failure:
            if not failure.may_have_run:
                record.input_tokens = record.output_tokens = 0
            self._record_failure(failure)
            raise
        record.input_tokens = reply.input_tokens or record.input_tokens
        if not reply.output_tokens and not reply.failure:
            record.output_tokens = min(record.output_tokens, len(reply.text.encode(errors="replace")))
        record.output_tokens = reply.output_tokens or record.output_tokens
        if reply.failure:
            self._record_failure(reply.failure)
            raise reply.failure
        record.save()  # The tokens are spent, even if the owner has been erased since.
        return reply

    def _record_failure(self, failure: ProviderFailed) -> None:
        self.record.outcome = _OUTCOMES.get(failure.cause, DreamOutcome.FAILED)
        self.record.save()

    def _check_cap(self) -> None:
        record, cap = self.record, settings.LLM_DAILY_TOKENS
        needed, used = record.input_tokens + record.output_tokens, tokens_used(record.at)
        if used > cap:
            record.delete()
            raise RateLimited(
                f"The next call could use {needed:,} tokens, and {used - needed:,} of {cap:,} have been used in "
                "24 hours. Wait, or raise MEMADMIN_LLM_DAILY_TOKENS (also named MEMADMIN_DREAM_DAILY_TOKENS)."
            )
