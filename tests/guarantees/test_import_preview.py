"""An import does what its dry run said, whatever falls into which batch."""

import random
import threading
from collections import Counter
from contextlib import contextmanager

import pytest
from django.db import connection

from memadmin.access.actors import system_actor
from memadmin.core import limits
from memadmin.core.enums import Mode
from memadmin.models import Memory
from memadmin.review.sources.queries import GroupBy, source_group_named
from memadmin.review.sources.revoke import revoke_source
from memadmin.transfer import importer, spool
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


@pytest.mark.parametrize("seed", range(8))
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


@pytest.mark.sqlite_only
@pytest.mark.django_db(transaction=True)
def test_agents_can_write_during_a_long_dry_run(host, monkeypatch, tmp_path):
    monkeypatch.setattr(importer, "_ROWS_UNDER_LOCK", 3)
    remember(host, "Owns lamp 0")
    path = tmp_path / "rows.csv"
    path.write_text("owner,text\n" + "".join(f"ana,Owns lamp {number}\n" for number in range(6)))

    def write():
        remember(host, "Runs", owner="bo")
        connection.close()

    @contextmanager
    def write_between_batches(label, total):
        def advance(steps=1):
            if total:
                thread = threading.Thread(target=write)
                thread.start()
                thread.join()

        yield advance

    report = importer.import_memories(
        system_actor(), path, Options(), dry_run=True, progress=write_between_batches
    )
    assert report.counts == {"claimed": 5, "repeated": 1}
    assert held("text") == [("Owns lamp 0",), ("Runs",)]
