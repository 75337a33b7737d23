"""An import does what its dry run said, whatever falls into which batch."""

import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from django.db import connection

from memadmin.access.actors import system_actor
from memadmin.audit.actions import Action
from memadmin.core import limits
from memadmin.core.enums import Mode
from memadmin.models import Memory
from memadmin.privacy.merging.merge import merge_owners
from memadmin.review.sources.queries import GroupBy, source_group_named
from memadmin.review.sources.revoke import revoke_source
from memadmin.store.change import owner_transaction
from memadmin.transfer import importer, rehearsal, spool
from memadmin.transfer.records import Options
from tests.fixtures.imports import held, zipped
from tests.fixtures.memories import remember

CARDS = ("4111 1111 1111 1111", "5555 5555 5555 4444")


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(spool, "_BATCH_ROWS", 3)
    monkeypatch.setattr(limits, "PAGES_PER_OWNER", 7)


def facts(rng, owner):
    texts = ["Runs", "Swims", "Sings", *(f"Pays with {card}" for card in CARDS)]
    dates = ["", "2025-01-01", "2025-06-01"]
    rows = (
        f"{owner},{rng.choice(['', 'a', 'b'])},{rng.choice(texts)},{rng.choice(dates)}\n" for _ in range(10)
    )
    return "owner,subject,text,observed_at\n" + "".join(rows)


def pages(rng, owner):
    names = rng.sample(["a", "a/b.md", "c", "c/d/e.md", *(f"{number}.md" for number in range(8))], 8)
    return zipped({name: rng.choice(["One", "Two"]) for name in names})


@pytest.mark.parametrize(
    "seed",
    [*range(6), *(pytest.param(seed, marks=pytest.mark.django_db(transaction=True)) for seed in (6, 7))],
)
def test_what_was_shown_is_what_changed(load, seed):
    rng = random.Random(seed)
    for _ in range(4):
        content = rng.choice([facts, pages])(rng, "ana")
        options = {"owner": "ana", "trust": rng.random() < 0.7, "mode": rng.choice(list(Mode))}
        before = dict(Memory.objects.values_list("pk", "status"))
        shown = load(content, dry_run=True, **options)
        assert dict(Memory.objects.values_list("pk", "status")) == before
        done = load(content, **options)
        after = dict(Memory.objects.values_list("pk", "status"))
        assert (done.stamp, done.as_json() | {"dry_run": True}) == (shown.stamp, shown.as_json())
        changed = Counter(status for pk, status in before.items() if after[pk] != status)
        assert (len(after) - len(before), changed["active"], changed["claimed"]) == (
            shown.added,
            shown.replaced,
            shown.closed,
        )


def test_the_preview_meets_the_limit_on_pages(load):
    folder = zipped({f"{number}.md": "Text" for number in range(10)})
    assert load(folder, dry_run=True, owner="ana", trust=True).counts == {"stored": 7, "refused": 3}


@pytest.mark.parametrize("trust", [False, True])
@pytest.mark.parametrize("date", ["", "2025-03-02"])
def test_a_revoked_file_comes_in_again_and_only_once(load, admin, trust, date):
    file = f"owner,subject,text,observed_at\nana,city,Oslo,{date}\nana,,Keeps bees,{date}\n"
    first = load(file, trust=trust)
    revoke_source(admin, source_group_named(admin, GroupBy.REF, first.source_ref))
    assert load(file, trust=trust).counts == first.counts
    assert held("text", status="active" if trust else "claimed") == [("Keeps bees",), ("Oslo",)]
    assert load(file, trust=trust).counts == {"repeated": 2}


def elsewhere(work):
    """Runs it on another connection, and fails if it has to wait."""

    def run():
        try:
            work()
        finally:
            connection.close()

    pool = ThreadPoolExecutor(1)
    try:
        pool.submit(run).result(timeout=10)
    finally:
        pool.shutdown(wait=False)


@pytest.mark.django_db(transaction=True)
def test_a_dry_run_locks_nothing_and_sees_one_moment(host, tmp_path):
    remember(host, "Oslo", subject="city")
    path = tmp_path / "rows.csv"
    lamps = "".join(f"ana,,Owns lamp {number}\n" for number in range(6))
    path.write_text(f"owner,subject,text\nana,city,Bergen\n{lamps}bo,,Runs\n")

    def write():
        remember(host, "Paris", subject="city")
        remember(host, "Runs", owner="bo")

    @contextmanager
    def write_between_batches(label, total):
        def advance(steps=1):
            if total:
                elsewhere(write)
                remember(host, "Is noted", owner="cy")

        yield advance

    report = importer.import_memories(
        system_actor(), path, Options(trust=True), dry_run=True, progress=write_between_batches
    )
    assert (report.counts, report.replaced) == ({"stored": 8}, 1)
    assert held("text", status="active") == [("Is noted",), ("Paris",), ("Runs",)]


@pytest.mark.django_db(transaction=True)
def test_a_dry_run_does_not_wait_for_a_writer(host, load):
    remember(host, "Runs")
    reports = []
    with owner_transaction(host, "ana", Action.MEMORY_WRITE):
        elsewhere(lambda: reports.append(load("owner,text\nana,Runs\nana,Swims\n", dry_run=True)))
    assert reports[0].counts == {"repeated": 1, "claimed": 1}


@pytest.mark.sqlite_only
@pytest.mark.django_db(transaction=True)
def test_a_large_database_is_not_copied_for_a_few_rows(host, load, monkeypatch):
    monkeypatch.setattr(rehearsal, "_QUICK_TO_COPY", 0)
    monkeypatch.setattr(rehearsal, "_switch_to_copy", None)
    remember(host, "Runs")
    assert load("owner,text\nana,Runs\nbo,Swims\n", dry_run=True).counts == {"repeated": 1, "claimed": 1}
    assert held("text") == [("Runs",)]


@pytest.mark.django_db(transaction=True)
def test_rows_under_two_ids_of_one_person_meet_in_a_dry_run(host, admin, load):
    for name in ("ana", "bo"):
        remember(host, "Runs", owner=name)
    merge_owners(admin, "ana", "bo")
    file = "owner,text\nana,Keeps bees\nbo,Keeps bees\n"
    assert load(file, dry_run=True).counts == load(file).counts == {"claimed": 1, "repeated": 1}
