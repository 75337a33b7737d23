"""Fills a database with waiting claims, a thousand for each copy. It is run as `benchmarks.dataset` is."""

import json
import random
import sys
from datetime import timedelta

from benchmarks.dataset import SAMPLE_PREFIX, copy_table  # isort: skip (it sets Django up)

from django.conf import settings
from django.db import connection, transaction
from django.test import Client
from django.utils import timezone

from benchmarks import sentences
from memadmin.access.actors import acting_at, key_actor, system_actor
from memadmin.access.api_keys import add_key
from memadmin.access.staff import add_staff
from memadmin.agent.recall import recall
from memadmin.core.actors import Actor
from memadmin.core.enums import Scope
from memadmin.core.sources import Source
from memadmin.management.database import prepare_database
from memadmin.models import Memory, Owner, Passage, RecallScore, Staff, Transition
from memadmin.review.claims.harm import score_recalls
from memadmin.review.claims.today import set_capacity
from memadmin.store.change import owner_transaction
from memadmin.store.write.pipeline import Write, write

SAMPLES, CLAIMS_EACH = 250, 4


def write_sample(host: Actor, number: int) -> None:
    """One sender writes 5% of all claims. Of the customers, 20% have a question, and 20% a recalled claim."""
    dice, owner = random.Random(number), f"{SAMPLE_PREFIX}{number}"
    sender = (
        "offers@everyone.example" if number % 5 == 0 else f"{sentences.COPY_MARK}-{number % 20}@shop.example"
    )
    writes = [Write(text=sentences.fact(dice), source=Source("agent")) for _ in range(CLAIMS_EACH - 1)]
    writes.append(Write(text=sentences.fact(dice), source=Source("email", "", sender)))
    if number % 10 == 3:
        writes[0] = Write(text=f"Refunds go to the bank account {number}", source=Source("agent"))
    if number % 5 == 1:
        texts = ("Is vegetarian", "Eats fish again")
        writes += [Write(text=text, subject="diet", source=Source("user"), mode="auto") for text in texts]
    writer = acting_at(host, timezone.now() - timedelta(days=20 * dice.random()))
    with owner_transaction(writer, owner, "memory.write", create=True) as change:
        for each in writes:
            write(change, each)
    for run in range(number % 7 if number % 5 == 2 else 0):
        recall(host, owner, writes[1].text, run=f"run-{run}")


@transaction.atomic
def fill(host: Actor, copies: int) -> None:
    for number in range(SAMPLES):
        write_sample(host, number)
    score_recalls(system_actor())
    if copies > 1:
        for model in (Owner, Memory, Passage, Transition, RecallScore):
            copy_table(model, 1, copies - 1)
    with connection.cursor() as cursor:
        # A copy has its original's digest, which would make every text a group.
        cursor.execute("UPDATE memadmin_memory SET digest = replace(CAST(id AS TEXT), '-', '')")


def main(copies: int) -> None:
    prepare_database(migrate_postgresql=True)
    system = system_actor()
    admin = Staff.objects.first() or add_staff(system, "admin@example.com", "admin")
    if not Owner.objects.exists():
        fill(key_actor(add_key(system, "bench", Scope)[0]), copies)
        set_capacity(system, 400)
        with connection.cursor() as cursor:
            cursor.execute(
                "VACUUM ANALYZE" if connection.vendor == "postgresql" else "PRAGMA wal_checkpoint(TRUNCATE)"
            )
    browser, owner = Client(), Owner.objects.get(external_id=f"{SAMPLE_PREFIX}1")
    browser.force_login(admin)
    facts = {
        "cookie": f"{settings.SESSION_COOKIE_NAME}={browser.session.session_key}",
        "claims": Memory.objects.filter(queued=True).count(),
        "owner": str(owner.pk),
        "claim": str(owner.memories.get(source_type="email").pk),
    }
    print(json.dumps(facts))


if __name__ == "__main__":
    main(int(sys.argv[1]))
