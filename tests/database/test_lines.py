"""Requests that wait for a lock leave the worker's threads and connections to the others."""

import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import psycopg
import pytest
from django.db import connection

from memadmin.database import lines
from memadmin.database.lines import StillLocked, borrowed_connection, write_transaction
from memadmin.web.errors import as_outage
from tests.fixtures.processes import wait_for

BURST = 50


@contextmanager
def owner_locked(installation, owner):
    if installation.database_url:
        with psycopg.connect(installation.database_url) as other:
            other.execute("SELECT 1 FROM memadmin_owner WHERE external_id = %s FOR UPDATE", [owner])
            yield other
    else:
        with closing(sqlite3.connect(installation.data_dir / "memadmin.sqlite3", timeout=60)) as other:
            other.execute("BEGIN IMMEDIATE")
            yield other


def write(agent, owner, number):
    body = {"owner": owner, "text": f"Ordered item {number}", "source": {"type": "system"}}
    headers = {"Idempotency-Key": f"{owner}-{number}"} if number % 2 else {}
    return agent.post("/api/v1/memories", json=body, headers=headers).status_code


@pytest.mark.each_database
def test_fifty_writers_wait_for_one_owner_while_the_rest_is_served_and_then_all_succeed(installation):
    key = installation.output("key", "add", "support", "--scopes", "read,write,vouch,privacy")
    agent = installation.serve(MEMADMIN_DATABASE_TIMEOUT="120").client(key)
    assert (write(agent, "ana", 0), write(agent, "ben", 0)) == (201, 201)
    sent = threading.Semaphore(0)
    agent.event_hooks["request"] = [lambda request: sent.release()]
    with ThreadPoolExecutor(BURST) as pool:
        with owner_locked(installation, "ana") as other:
            writes = [pool.submit(write, agent, "ana", number + 1) for number in range(BURST)]
            assert all(sent.acquire(timeout=60) for _ in range(BURST))
            for owner in ("ben", "ana") * 10:
                assert (
                    "Ordered item 0"
                    in agent.post("/api/v1/recall", json={"owner": owner, "query": "item"}).text
                )
            assert [agent.get(probe).status_code for probe in ("/healthz", "/readyz")] == [200, 200]
            if installation.database_url:
                assert write(agent, "ben", 1) == 201
                assert len(agent.get("/api/v1/export?owner=ana").json()["memories"]) == 1
                open_now = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()"
                assert other.execute(open_now).fetchone()[0] < lines.CONNECTIONS + 10
            assert not any(each.done() for each in writes)
        assert [each.result() for each in writes] == [201] * BURST


def request(owner, work=lambda: None):
    with borrowed_connection(), write_transaction(owner):
        work()


@pytest.fixture
def pool(transactional_db):
    with ThreadPoolExecutor(4) as threads:
        yield threads
    while lines._idle:
        lines._idle.pop().close()


@contextmanager
def ana_held(pool):
    has_begun, may_end = threading.Event(), threading.Event()
    holder = pool.submit(request, "ana", lambda: (has_begun.set(), may_end.wait(60)))
    assert has_begun.wait(60)
    try:
        yield
    finally:
        may_end.set()
        holder.result()


def test_past_the_limit_a_writer_is_told_to_try_again(pool, monkeypatch):
    monkeypatch.setattr(lines, "_waiting_room", threading.Semaphore(1))
    with ana_held(pool):
        first = pool.submit(request, "ana")
        wait_for(lambda: lines._line_for("ana")._waiting)
        refusal = pool.submit(request, "ana").exception()
    assert "locked" in as_outage(refusal).detail
    assert first.exception() is None


def test_a_line_that_stands_still_times_out_and_works_again_afterwards(pool, settings):
    settings.DATABASE_TIMEOUT = 0.05
    with ana_held(pool):
        assert isinstance(pool.submit(request, "ana").exception(), StillLocked)
    assert pool.submit(request, "ana").exception() is None


def test_a_nested_transaction_does_not_wait_behind_itself(pool):
    def nested():
        with write_transaction("ana"):
            assert connection.savepoint_ids

    assert pool.submit(request, "ana", nested).exception() is None
