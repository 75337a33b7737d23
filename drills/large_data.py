"""Fills the database of the isolation drills, and prints what they need to know of it.

Run as `python -m drills.large_data FACTS CLAIMS MEGABYTES` with the installation's environment.
"""

import json
import random
import sys
from datetime import timedelta

import django

django.setup()

from django.conf import settings
from django.db import connection
from django.test import Client
from django.utils import timezone

from benchmarks import sentences
from drills.bystanders import READER
from memadmin.access.actors import acting_at, key_actor, system_actor
from memadmin.access.api_keys import add_key
from memadmin.access.staff import add_staff
from memadmin.core.enums import Scope
from memadmin.core.sources import Source
from memadmin.models import Memory, Owner, ScheduledJob
from memadmin.privacy.portal.links import create_link, sign_in
from memadmin.store.change import owner_transaction
from memadmin.store.write.pipeline import Write, write_many
from memadmin.web.portal.decorators import COOKIE

BATCH = 2_000
USER, MAIL = Source("user"), Source("email", "newsletter-1", "offers@example.com")
dice = random.Random(1)


def write(actor, owner, count, source=USER):
    for start in range(0, count, BATCH):
        writes = [Write(text=sentences.fact(dice), source=source) for _ in range(min(BATCH, count - start))]
        with owner_transaction(actor, owner, "memory.write", create=True) as change:
            write_many(change, writes)


def sqlite_megabytes():
    size = "SELECT page_count * page_size / 1e6 FROM pragma_page_count, pragma_page_size"
    return connection.cursor().execute(size).fetchone()[0]


def fill(host, facts, claims, megabytes):
    write(host, READER, 200)
    write(host, "one-fact", 1)
    # Long unused, so that upkeep has findings to store.
    write(acting_at(host, timezone.now() - timedelta(days=200)), "large", facts // 5)
    write(host, "large", facts - facts // 5)
    # An agent may not leave so many waiting. An import may.
    write(system_actor(), "mailed", claims, MAIL)
    while connection.vendor == "sqlite" and sqlite_megabytes() < megabytes:
        write(host, f"other-{dice.random()}", BATCH)
    connection.cursor().execute(
        "VACUUM ANALYZE" if connection.vendor == "postgresql" else "PRAGMA wal_checkpoint(TRUNCATE)"
    )


def main(facts, claims, megabytes):
    system, browser = system_actor(), Client()
    key, secret = add_key(system, "support", Scope)
    browser.force_login(add_staff(system, "ada@example.com", "admin"))
    # Upkeep is heavy work too, and is to run only in its own drill.
    ScheduledJob.objects.create(name=settings.UPKEEP_JOB, due_at=timezone.now() + timedelta(days=1))
    fill(key_actor(key), facts, claims, megabytes)
    token = create_link(system, "large").url.rpartition("=")[2]
    about = {
        "key": secret,
        "cookies": {
            settings.SESSION_COOKIE_NAME: browser.session.session_key,
            COOKIE: sign_in(token, system.now()),
        },
        "large": str(Owner.objects.get(external_id="large").pk),
        "claim": str(Memory.objects.filter(owner__external_id="mailed").earliest("pk").pk),
        "facts": Memory.objects.filter(owner__external_id="large").count(),
        "claims": Memory.objects.filter(owner__external_id="mailed", status="claimed").count(),
        "upkeep_job": settings.UPKEEP_JOB,
    }
    connection.close()
    print(json.dumps(about))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
