from datetime import UTC, datetime

import pytest
from django.db import IntegrityError, connection, transaction
from django.forms.models import model_to_dict
from django.test.utils import CaptureQueriesContext

from memadmin.agent.memories import remember
from memadmin.core.sources import Source
from memadmin.models import Memory, Owner, Passage, sql
from memadmin.models.base import new_id
from memadmin.store.write.pipeline import Write
from tests.fixtures import memories

AWKWARD = "a\tb\nc\r\\N \\. 100% $1 'é' \"😀\""


def copy_of(row, **fields):
    values = {field.attname: getattr(row, field.attname) for field in Memory._meta.concrete_fields}
    return Memory(**values | {"id": new_id(), "chain": new_id()} | fields)


@pytest.mark.parametrize("count", [1, 3])
def test_rows_are_stored_as_they_were_given(host, count):
    row = memories.remember(host, "Likes tea").memory
    fields = {"text": AWKWARD, "evidence": "", "metadata": {AWKWARD: [None, 1.5]}, "audience": ["a"]}
    rows = [copy_of(row, **fields, expires_at=datetime(2999, 1, 1, 0, 0, 0, 7, UTC)) for _ in range(count)]
    about = {"owner_id": row.owner_id, "start": 0, "end": 1, "length": 1, "vector": bytes(range(256))}
    with sql.together():
        sql.insert(rows)
        sql.insert([Passage(memory_id=each.pk, terms="\\N", **about) for each in rows])
    for each in rows:
        stored = Memory.objects.get(pk=each.pk)
        assert model_to_dict(stored) == model_to_dict(each)
        assert (stored.passages.get().terms, bytes(stored.passages.get().vector)) == (
            "\\N",
            bytes(range(256)),
        )


@pytest.mark.parametrize("count", [1, 3])
def test_a_broken_constraint_is_djangos_error_and_leaves_nothing(host, count):
    row = memories.remember(host, "Likes tea").memory

    def insert_rivals():
        with transaction.atomic(), sql.together():
            sql.insert([copy_of(row)])
            sql.insert([copy_of(row, chain=row.chain) for _ in range(count)])

    with pytest.raises(IntegrityError):
        insert_rivals()
    memories.remember(host, "Likes coffee")
    assert Memory.objects.count() == 2


def test_the_statements_of_a_write(host):
    for text in ("Likes tea", "Likes coffee"):
        with CaptureQueriesContext(connection) as queries:
            remember(host, "ana", Write(text=text, source=Source("user"), run="r"))
    assert len(queries) == (8 if connection.vendor == "postgresql" else 11)


@pytest.mark.parametrize("name", ["ana", "nobody"])
def test_reads_that_share_a_statement_answer_as_they_do_alone(host, name):
    row = memories.remember(host, "Likes tea", metadata={"cups": 2}).memory
    owner, is_known, memory = sql.at_once(
        sql.one(Owner, "WHERE external_id = %s", [name]),
        sql.exists("SELECT 1 FROM memadmin_owner WHERE external_id = %s", [name]),
        sql.one(Memory, "WHERE id = %s", [row.pk], more="SELECT repeats + 2"),
    )
    assert (owner, is_known) == ((row.owner, True) if name == "ana" else (None, False))
    assert (model_to_dict(memory), memory.more) == (model_to_dict(Memory.objects.get()), 2)
