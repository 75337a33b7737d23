"""Fills a database: sample owners written through the real operations, then copied in SQL.

Run as `python -m benchmarks.dataset COPIES` with the installation's environment. It prints what the benchmark needs.
"""

import json
import random
import sys
from datetime import timedelta
from typing import Any

import django

django.setup()

from django.conf import settings
from django.db import connection, transaction
from django.db.models import F, Model
from django.test import Client
from django.utils import timezone

from benchmarks import sentences
from memadmin.access.actors import acting_at, key_actor, staff_actor, system_actor
from memadmin.access.api_keys import add_key
from memadmin.access.staff import add_staff
from memadmin.agent import feedback
from memadmin.agent.recall import recall
from memadmin.core.actors import Actor
from memadmin.core.enums import Scope
from memadmin.core.sources import Source
from memadmin.management.database import prepare_database
from memadmin.models import (
    AuditEvent,
    Cause,
    Feedback,
    FeedbackComment,
    Memory,
    Owner,
    Passage,
    Recall,
    RecallScore,
    Run,
    SpotCheck,
    Staff,
    Transition,
    TriageRecord,
)
from memadmin.privacy.portal.links import create_link, sign_in
from memadmin.review.claims.harm import score_recalls
from memadmin.review.claims.today import set_capacity
from memadmin.review.feedback.decide import close_run
from memadmin.store import lifecycle
from memadmin.store.change import owner_transaction
from memadmin.store.write.pipeline import Write, write, write_many
from memadmin.web.portal.decorators import COOKIE

SAMPLES, ROWS_EACH, DAYS = 100, 95, 28
LARGE_OWNERS = {"large": 20_000, "medium": 2_000}
SAMPLE_PREFIX = f"customer-{sentences.COPY_MARK}-"
_RULE = "everyday"
_COPIED = (
    *(Owner, Run, Memory, Passage, Transition, Recall, AuditEvent),
    *(Feedback, FeedbackComment, RecallScore, TriageRecord, SpotCheck),
)
_MARKED = {
    "external_id",
    "name",
    "text",
    "index_line",
    "terms",
    "source_ref",
    "source_sender",
    "source_address",
}


def write_sample(host: Actor, admin: Actor, number: int) -> None:
    """Of its rows, 5% wait as claims, 2% were rejected, and about 15% are earlier versions."""
    dice, owner, start = (
        random.Random(number),
        f"{SAMPLE_PREFIX}{number}",
        timezone.now() - timedelta(days=DAYS),
    )
    for row, share in enumerate(sorted(dice.random() for _ in range(ROWS_EACH))):
        moment, run = start + timedelta(days=DAYS * share), f"run-{sentences.COPY_MARK}-{number}-{row // 10}"
        mailed, rejected = row % 20 == 7, row % 50 == 13
        mail = Source("email", f"msg-{sentences.COPY_MARK}-{number}-{row}", f"{owner}@example.com")
        subject = f"topic {dice.randrange(10)}" if row % 4 == 0 else ""
        source = mail if mailed or rejected else Source("user")
        with owner_transaction(acting_at(host, moment), owner, "memory.write", create=True) as change:
            memory = write(
                change, Write(text=sentences.fact(dice), subject=subject, source=source, run=run)
            ).memory
        if rejected:
            with owner_transaction(
                acting_at(admin, moment + timedelta(minutes=9)), owner, "claim.reject"
            ) as change:
                lifecycle.reject(change, memory)
        if row % 10 == 9:
            recall(acting_at(host, moment), owner, sentences.question(dice), run=run)


def review_sample(host: Actor, admin: Actor, number: int) -> None:
    """Three more rows: a question, and a fact that a rule accepted and staff checked. Half the runs have feedback."""
    dice, owner = random.Random(f"review {number}"), f"{SAMPLE_PREFIX}{number}"
    moment = timezone.now() - timedelta(days=DAYS * dice.random())
    host, admin = acting_at(host, moment), acting_at(admin, moment + timedelta(minutes=9))
    with owner_transaction(host, owner, "memory.write") as change:
        for text in ("Is vegetarian", "Eats fish again"):
            write(change, Write(text=text, subject="diet", source=Source("user"), mode="auto"))
        fact = write(change, Write(text=sentences.fact(dice), source=Source("agent"))).memory
        change.step(fact, status="active", confirmed_at=moment, accepted_by=_RULE, triaged=True)
    about = {"owner": fact.owner, "memory": fact, "agent_id": host.agent_id, "rule": _RULE}
    TriageRecord.objects.create(**about, action="accept", at=moment)
    answer = {"wrong": False, "answered_at": admin.now(), "answered_by_id": admin.staff_id}
    SpotCheck.objects.create(**about, **answer, accepted_at=moment, drawn_at=moment)
    for at, run in enumerate(Run.objects.filter(owner=fact.owner).order_by("name")[:5]):
        is_bad = at == 0
        outcome, comment = ("bad", sentences.question(dice)) if is_bad else ("good", None)
        feedback.report(host, owner, run.name, outcome, comment=comment)
        if is_bad and number % 2:
            close_run(admin, run.pk, Cause.OTHER)
    if number % 2:
        with owner_transaction(admin, owner, "claim.ask") as change:
            change.step(change.filter(queued=True)[-1], asked_at=change.now)


def seed(host: Actor, admin: Actor) -> None:
    for number in range(SAMPLES):
        with transaction.atomic():
            write_sample(host, admin, number)
            review_sample(host, admin, number)
    score_recalls(system_actor())
    set_capacity(admin, 400)
    for owner, rows in LARGE_OWNERS.items():
        dice = random.Random(owner)
        with owner_transaction(host, owner, "memory.write", create=True) as change:
            write_many(change, [Write(text=sentences.fact(dice), source=Source("user")) for _ in range(rows)])


def copied(field: Any) -> str:
    """The SQL for a column of copy `n`: ids get a new ending, and marked text the copy's number."""
    column, postgres = f't."{field.column}"', connection.vendor == "postgresql"
    if (field.target_field if field.is_relation else field).get_internal_type() == "UUIDField":
        if postgres:
            return f"(left({column}::text, 24) || lpad(n::text, 12, '0'))::uuid"
        return f"substr({column}, 1, 20) || substr('00000000000' || n, -12)"
    if field.column in _MARKED:
        digits = "lpad(n::text, 3, '0')" if postgres else "substr('00' || n, -3)"
        return f"replace({column}, '{sentences.COPY_MARK}', 'zq' || {digits})"
    return column


def copy_table(model: type[Model], first: int, last: int) -> None:
    fields = [f for f in model._meta.concrete_fields if not isinstance(f, django.db.models.AutoField)]
    owner_column = "id" if model is Owner else "owner_id"
    order = next(
        name for name in ("written_at", "at", "id", "owner_id") if name in {f.column for f in fields}
    )
    # In the order of time across owners, so that an owner's rows lie scattered as they would in use.
    with connection.cursor() as cursor:
        cursor.execute(
            f"WITH RECURSIVE copies (n) AS (SELECT {first} UNION ALL SELECT n + 1 FROM copies WHERE n < {last}) "
            f"INSERT INTO {model._meta.db_table} ({', '.join(connection.ops.quote_name(f.column) for f in fields)}) "
            f"SELECT {', '.join(map(copied, fields))} FROM {model._meta.db_table} t, copies "
            f"WHERE t.{owner_column} IN (SELECT id FROM memadmin_owner WHERE external_id LIKE %s) "
            f"ORDER BY t.{order}, n",
            [f"{SAMPLE_PREFIX}%"],
        )


def main(copies: int) -> None:
    prepare_database(migrate_postgresql=True)
    system = system_actor()
    admin = Staff.objects.first() or add_staff(system, "admin@example.com", "admin")
    key, secret = add_key(system, "bench", Scope)
    if not Owner.objects.exists():
        seed(key_actor(key), staff_actor(admin))
    present = Owner.objects.filter(external_id__startswith="customer-").count() // SAMPLES
    if present < copies:
        with transaction.atomic():
            for model in _COPIED:
                copy_table(model, present, copies - 1)
    with connection.cursor() as cursor:
        # A copy has its original's digest, which would make every claim one of a group.
        own = "replace(CAST(id AS TEXT), '-', '')"
        cursor.execute(f"UPDATE memadmin_memory SET digest = {own} WHERE queued AND digest <> {own}")
    if present < copies:
        with connection.cursor() as cursor:
            cursor.execute(
                "VACUUM ANALYZE" if connection.vendor == "postgresql" else "PRAGMA wal_checkpoint(TRUNCATE)"
            )
    # However many were answered, only one day's checks wait.
    latest = SpotCheck.objects.order_by("-drawn_at", "pk")[:10]
    SpotCheck.objects.filter(answered_at=None).update(
        wrong=False, answered_at=F("drawn_at"), answered_by=admin
    )
    SpotCheck.objects.filter(pk__in=latest).update(wrong=None, answered_at=None, answered_by=None)
    print(json.dumps({"key": secret, **describe(admin)}))


def describe(admin: Staff) -> dict[str, Any]:
    browser, system = Client(), system_actor()
    browser.force_login(admin)
    owner = Owner.objects.get(external_id=f"{SAMPLE_PREFIX}1")
    token = create_link(system, owner.external_id).url.rpartition("=")[2]
    cookies = {
        settings.SESSION_COOKIE_NAME: browser.session.session_key,
        COOKIE: sign_in(token, system.now()),
    }
    fact = owner.memories.filter(status="active").exclude(subject__in=("", "diet")).earliest("id")
    return {
        "cookie": "; ".join(f"{name}={value}" for name, value in cookies.items()),
        "memories": Memory.objects.count(),
        "owners": Owner.objects.count(),
        "owner": str(owner.pk),
        "large": str(Owner.objects.get(external_id="large").pk),
        "memory": str(fact.pk),
        "run": str(fact.run_id),
        "claim": str(owner.memories.filter(queued=True).earliest("id").pk),
        "bad_run": str(Feedback.objects.bad().get(owner=owner).run_id),
        "spot_check": str(SpotCheck.objects.get(owner=owner).pk),
        "rare_word": fact.text.rstrip(")").rpartition(" ")[2],
    }


if __name__ == "__main__":
    main(int(sys.argv[1]))
