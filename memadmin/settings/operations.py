"""Logs, scheduled jobs and metrics."""

import sys

from memadmin import environment
from memadmin.settings.dreaming import DREAM_EVERY_HOURS, DREAM_PROVIDER
from memadmin.settings.notifications import WEBHOOK_URL

# Each job is a function that takes an actor, with the seconds from the end of one run to the next.
SCHEDULE = {
    "memadmin.audit.sealing.seal": 10,
    "memadmin.operations.digest.send_digests": 900,
    "memadmin.operations.tidying.tidy": 3600,
    "memadmin.store.embedding.embed_some": 600,
    "memadmin.privacy.recovery.start": 30,
    "memadmin.transfer.uploads.discard_expired": 600,
    "memadmin.upkeep.policy.aligning.align_owners": 30,
    "memadmin.upkeep.rounds.run_upkeep": 600,
}
if DREAM_PROVIDER != "off" and DREAM_EVERY_HOURS:
    SCHEDULE["memadmin.upkeep.dreaming.dreams.dream_on_schedule"] = DREAM_EVERY_HOURS * 3600
if WEBHOOK_URL:
    SCHEDULE["memadmin.operations.webhooks.deliver_due"] = 2
RUN_SCHEDULE = environment.choice("MEMADMIN_SCHEDULER", "on", "on", "off") == "on"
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
