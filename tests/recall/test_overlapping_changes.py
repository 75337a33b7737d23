"""A read gives the state before a change or after it, wherever in the read the change commits."""

from itertools import count

import pytest

from memadmin.agent.recall import load_context, recall
from memadmin.models import sql
from tests.fixtures.memories import remember
from tests.fixtures.merging import merge, split

pytestmark = [pytest.mark.each_database, pytest.mark.parametrize("is_warm", [False, True])]
LEEDS = frozenset({"Lives in Leeds"})


def recalled(host, owner):
    return frozenset(each["text"] for each in recall(host, owner, "lives", run="r")["memories"])


def loaded(host, owner):
    lines = load_context(host, owner, run="r")["index"]["text"].splitlines()
    return frozenset(line.rpartition(": ")[2] for line in lines)


@pytest.fixture(params=[recalled, loaded])
def answers(request, host, monkeypatch, is_warm):
    """What is read of a new owner, with the change made before each of the read's statements in turn."""
    read, rows = request.param, sql.rows

    def answer(owner, change, turn):
        statements = count()

        def rows_after_change(*args, **options):
            if next(statements) == turn:
                change(owner)
            return rows(*args, **options)

        if is_warm:
            read(host, owner)
        with monkeypatch.context() as patch:
            patch.setattr(sql, "rows", rows_after_change)
            return read(host, owner), next(statements) > turn

    def every(prepare, change):
        given, turn, has_more = set(), 0, True
        while has_more:
            remember(host, "Lives in Leeds", subject="home", owner=f"ana{turn}")
            prepare(f"ana{turn}")
            found, has_more = answer(f"ana{turn}", change, turn)
            given, turn = given | {found}, turn + 1
        return given

    return every


def test_a_fact_that_is_replaced(host, answers):
    given = answers(str, lambda owner: remember(host, "Lives in Bath", subject="home", owner=owner))
    assert given == {LEEDS, frozenset({"Lives in Bath"})}


@pytest.mark.parametrize("is_split", [False, True])
def test_an_id_that_is_merged_or_split_off(host, answers, is_split):
    def prepare(owner):
        remember(host, "Lives for jazz", subject="music", owner=f"other {owner}")
        if is_split:
            join(owner)

    def join(owner):
        merge(owner, f"other {owner}")

    assert answers(prepare, split if is_split else join) == {LEEDS, LEEDS | {"Lives for jazz"}}
