"""SQLite in the data folder, or PostgreSQL where DATABASE_URL says."""

from typing import Any

import environ
from django.core.exceptions import ImproperlyConfigured

from memadmin import environment
from memadmin.settings.base import DATA_DIR
from memadmin.settings.data_folder import private_file

DATABASE_TIMEOUT = max(1, environment.number("MEMADMIN_DATABASE_TIMEOUT", 15))


def _sqlite() -> dict[str, Any]:
    return {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": private_file(DATA_DIR / "memadmin.sqlite3"),
        "OPTIONS": {
            # A deferred transaction that turns into a write fails at once instead of waiting its turn.
            "transaction_mode": "IMMEDIATE",
            "timeout": DATABASE_TIMEOUT,
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON",
        },
    }


def _postgresql(url: str) -> dict[str, Any]:
    refusal = ImproperlyConfigured(
        "DATABASE_URL must look like postgres://user:password@host:5432/name. Unset it to use SQLite."
    )
    if not url.startswith(("postgres://", "postgresql://")):
        raise refusal
    try:
        database: dict[str, Any] = environ.Env.db_url_config(url)
    except ValueError:
        raise refusal from None
    if not database.get("NAME"):
        raise refusal
    options = {
        "connect_timeout": DATABASE_TIMEOUT,
        "tcp_user_timeout": DATABASE_TIMEOUT * 1000,
    } | database.get("OPTIONS", {})
    return {**database, "ENGINE": "memadmin.postgresql", "OPTIONS": options, "LOCK_TIMEOUT": DATABASE_TIMEOUT}


_url = environment.text("DATABASE_URL")
# Each thread keeps its connection, and replaces it unasked when the database has restarted.
_reuse = {"CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}
DATABASES = {"default": _reuse | (_postgresql(_url) if _url else _sqlite())}

# Sign-in attempts are counted in the cache, so it has to be one that every process sees.
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.db.DatabaseCache",
        "LOCATION": "memadmin_cacheentry",
        "OPTIONS": {"MAX_ENTRIES": 100_000},
    }
}
