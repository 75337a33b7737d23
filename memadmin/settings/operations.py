"""Logs, scheduled jobs and metrics."""

import sys

from memadmin import environment
from memadmin.settings.services import (
    DREAM_EVERY_HOURS,
    DREAM_LLM,
    JUDGE_LLM,
    READER_LLM,
    SLACK_URL,
    WEBHOOK_URL,
)

EMBED_JOB = "memadmin.store.embedding.embed_some"
JUDGE_JOB = "memadmin.upkeep.questions.settle_questions"
UPKEEP_JOB = "memadmin.upkeep.rounds.run_upkeep"
# Each job's name, with the seconds from the end of one run to the next. A job is a function that takes an actor.
SCHEDULE = {
    "memadmin.audit.sealing.seal": 10,
    "memadmin.insights.figures.update_insights": 300,
    "memadmin.jobs.queue.delete_old_jobs": 600,
    "memadmin.operations.digest.send_digests": 900,
    "memadmin.operations.tidying.tidy": 3600,
    "memadmin.operations.webhooks.deliver_due": 2 if WEBHOOK_URL else 10,
    EMBED_JOB: 600,
    "memadmin.privacy.recovery.start": 30,
    "memadmin.review.claims.harm.score_recalls": 120,
    "memadmin.store.derived.update_terms.update_terms": 30,
    "memadmin.store.recall_log.log_left_notes": 30,
    "memadmin.review.overview.figures.refresh_trends": 300,
    "memadmin.transfer.uploads.discard_expired": 600,
    "memadmin.upkeep.policy.aligning.align_owners": 30,
    "memadmin.upkeep.policy.triage_rules.watch_rules": 60,
    UPKEEP_JOB: 600,
}
if DREAM_LLM and DREAM_EVERY_HOURS:
    SCHEDULE["memadmin.upkeep.dreaming.dreams.dream_on_schedule"] = DREAM_EVERY_HOURS * 3600
if READER_LLM:
    SCHEDULE["memadmin.conversations.reader.read_waiting"] = 2
if JUDGE_LLM:
    SCHEDULE[JUDGE_JOB] = 30
if SLACK_URL:
    SCHEDULE["memadmin.operations.chat.post_summary_if_due"] = 300
# A name is a database key and a metric label, so it never changes. It is the function's path unless listed here.
JOB_FUNCTIONS = {
    "memadmin.audit.sealing.seal": "memadmin.audit.chain.seal",
    "memadmin.operations.digest.send_digests": "memadmin.operations.mail.send_digests",
    "memadmin.operations.tidying.tidy": "memadmin.operations.cleanup.delete_expired_rows",
    EMBED_JOB: "memadmin.store.derived.passages.embed_some",
    "memadmin.privacy.recovery.start": "memadmin.privacy.ledger.replay.replay_ledger",
    "memadmin.upkeep.policy.aligning.align_owners": "memadmin.upkeep.policy.apply_policy.apply_policy_to_owners",
    UPKEEP_JOB: "memadmin.upkeep.runner.run_upkeep",
    "memadmin.upkeep.dreaming.dreams.dream_on_schedule": "memadmin.upkeep.dreaming.runner.dream_on_schedule",
}
RUN_SCHEDULE = environment.choice("MEMADMIN_SCHEDULER", "on", "on", "off") == "on"
# Set by `serve` in its workers: long work that they start is sure to be picked up.
HAS_SCHEDULER = False
METRICS_TOKEN = environment.text("MEMADMIN_METRICS_TOKEN")

LOG_LEVEL = environment.choice("MEMADMIN_LOG_LEVEL", "info", "debug", "info", "warning", "error").upper()
LOG_FORMAT = environment.choice(
    "MEMADMIN_LOG_FORMAT", "text" if sys.stderr.isatty() else "json", "json", "text"
)
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "private": {
            "()": "memadmin.logs.PrivateFormatter",
            "as_json": LOG_FORMAT == "json",
            "error_messages": LOG_LEVEL == "DEBUG",
        }
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "private"}},
    # Below WARNING, libraries log addresses and payloads.
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "memadmin": {"level": LOG_LEVEL},
        "django": {"handlers": [], "level": "WARNING"},
        # These two repeat the request log, with the whole path.
        "django.request": {"level": "ERROR"},
        "django.server": {"handlers": [], "level": "CRITICAL"},
    },
}
