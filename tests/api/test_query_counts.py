"""The statements that a call runs do not grow with the owner. Savepoints are left out."""

import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext

from memadmin.core.sources import Source
from memadmin.store.change import owner_transaction
from memadmin.store.write.pipeline import Write, write_many

CALLS = {
    "write": (lambda api: api.write("Has a new dog", run="r1"), 12),
    "claim": (
        lambda api: api.write("Has a new dog", {"type": "email", "sender": "a@example.com"}, run="r1"),
        13,
    ),
    "recall": (lambda api: api.post("/recall", owner="ana", query="dog", run="r1"), 13),
    "context": (lambda api: api.get("/context", owner="ana", run="r1"), 13),
    "list": (lambda api: api.get("/memories", owner="ana"), 5),
}


@pytest.mark.parametrize("name", CALLS)
def test_statements(api, host, name):
    call, most = CALLS[name]
    few, many = (statements(api, host, call, rows) for rows in (1, 50))
    assert many == few <= most


@transaction.atomic
def statements(api, host, call, rows):
    with owner_transaction(host, "ana", "memory.write", create=True) as change:
        for source in ("user", "email"):
            write_many(
                change,
                [Write(text=f"Dog {n} {source}", source=Source(source), run="r1") for n in range(rows)],
            )
    api.recalled("the first call of a key also takes its share of the rate limit")
    with CaptureQueriesContext(connection) as captured:
        assert call(api).status_code < 300
    transaction.set_rollback(True)
    return sum("SAVEPOINT" not in str(query["sql"]) for query in captured)
