"""An import that several processes share gives what one process gives."""

import random

import pytest

from memadmin.access.actors import system_actor
from memadmin.models import AuditEvent
from memadmin.transfer import workers
from memadmin.transfer.importer import import_memories
from memadmin.transfer.loader import Loader
from memadmin.transfer.records import Options
from tests.fixtures.imports import held
from tests.fixtures.memories import remember

pytestmark = [
    pytest.mark.postgresql_only,
    pytest.mark.django_db(transaction=True),
    pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning"),
]
TEXTS = ("Runs", "Swims", "Sings", "Pays with 4111 1111 1111 1111", "x " * 4_100)


@pytest.fixture
def rows(tmp_path, monkeypatch):
    for name, value in {"_WORTH_SHARING": 1, "_SHARE_ROWS": 7, "_SHARE_BYTES": 15_000}.items():
        monkeypatch.setattr(workers, name, value)
    dice, path = random.Random(4), tmp_path / "rows.csv"
    lines = (f"c{dice.randrange(20)},{dice.choice(['', 'a'])},{dice.choice(TEXTS)}\n" for _ in range(120))
    path.write_text("owner,subject,text\n" + "".join(lines))
    return path


def test_the_report_is_the_same(host, rows, monkeypatch):
    shared, add = [], workers.Report.add
    monkeypatch.setattr(workers.Report, "add", lambda self, later: shared.append(later) or add(self, later))
    remember(host, "Walks", subject="a", owner="c3")
    alone = import_memories(system_actor(), rows, Options(trust=True), dry_run=True)
    done = import_memories(system_actor(), rows, Options(trust=True), may_fork=True)
    assert 1 < sum(len(part.owners) for part in shared) < 20
    assert (done.stamp, done.as_json() | {"dry_run": True}) == (alone.stamp, alone.as_json())
    assert done.redacted
    assert done.left_out
    assert len(held()) == done.added + 1
    assert AuditEvent.objects.filter(action="memory.import").count() == 20


def test_a_process_that_fails_fails_the_import(rows, monkeypatch):
    monkeypatch.setattr(workers, "_SHARE_BYTES", 10**6)
    monkeypatch.setattr(Loader, "load_owner", lambda *args: workers.os._exit(9))
    with pytest.raises(workers.Unavailable, match="Run it again"):
        import_memories(system_actor(), rows, Options(), may_fork=True)
