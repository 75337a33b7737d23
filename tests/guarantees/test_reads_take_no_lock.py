"""An agent's reads are answered while other work holds the write lock, and are recorded once it lets go."""

import json
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import psycopg
import pytest

from tests.fixtures.processes import wait_for

pytestmark = pytest.mark.each_database


def connect(installation):
    if installation.database_url:
        return closing(psycopg.connect(installation.database_url, autocommit=True))
    return closing(sqlite3.connect(installation.data_dir / "memadmin.sqlite3", 60, isolation_level=None))


def number(installation, query):
    with connect(installation) as database:
        return database.execute(query).fetchone()[0]


@contextmanager
def write_lock(installation, owner):
    with connect(installation) as database:
        if installation.database_url:
            database.execute("BEGIN")
            database.execute("SELECT 1 FROM memadmin_owner WHERE external_id = %s FOR UPDATE", [owner])
        else:
            database.execute("BEGIN IMMEDIATE")
        yield


def test_every_read_is_answered_and_then_logged(installation):
    keys = [installation.output("key", "add", "support", "--scopes", "read,write,vouch") for _ in range(2)]
    # A limit this small is taken from the database for each request.
    server = installation.serve(MEMADMIN_RATE_LIMIT="30", MEMADMIN_DATABASE_TIMEOUT="2")
    writer, reader = map(server.client, keys)
    for owner in ("ana", "bo"):
        for text, source in (("Likes tea", "user"), ("Buys tea online", "email")):
            written = writer.post(
                "/api/v1/memories", json={"owner": owner, "text": text, "source": {"type": source}}
            )
            assert written.status_code == 201, written.text
    asked = {"owner": "ana", "run": "r1"}
    tool = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "get_context"}}
    with write_lock(installation, "ana"):
        replies = [
            reader.post("/api/v1/recall", json={**asked, "query": "tea"}),
            reader.get("/api/v1/context", params=asked),
            reader.get("/api/v1/memories", params={"owner": "ana", "for_run": "r1"}),
            reader.post("/mcp", json=tool, headers={"X-Memadmin-Owner": "ana", "Accept": "application/json"}),
            reader.post("/api/v1/recall", json={"owner": "nobody", "query": "tea"}),
            reader.post("/api/v1/recall", json={"owner": "bo", "query": "tea"}),
        ]
        assert [reply.status_code for reply in replies] == [200] * len(replies)
        assert all("tea" in json.dumps(reply.json()) for reply in replies[:4])
        if installation.database_url:  # One locked owner does not hold up the log of another.
            wait_for(lambda: number(installation, "SELECT count(*) FROM memadmin_recall") == 1)
        more = [reader.post("/api/v1/recall", json={"owner": "nobody", "query": "tea"}) for _ in range(26)]
        assert [reply.status_code for reply in more] == [200] * 24 + [429] * 2
    wait_for(lambda: number(installation, "SELECT count(*) FROM memadmin_recall") == 5)
    wait_for(lambda: number(installation, "SELECT sum(unknown_recalls) FROM memadmin_usageweek") == 25)
    wait_for(lambda: number(installation, "SELECT count(last_used_at) FROM memadmin_apikey") == 2)
    assert number(installation, "SELECT count(*) FROM memadmin_run WHERE given_outside") == 2
    assert reader.post("/api/v1/recall", json={"owner": "bo", "query": "tea"}).status_code == 429


def test_a_read_is_logged_although_writers_hand_the_lock_from_one_to_the_next(installation):
    def write_on():
        while not done.is_set():
            with write_lock(installation, "ana"):
                is_locked.set()
                time.sleep(0.05)
            if not installation.database_url:  # SQLite keeps no line, so there writers leave gaps.
                time.sleep(0.2)

    key = installation.output("key", "add", "support", "--scopes", "read,write,vouch")
    agent = installation.serve().client(key)
    agent.post("/api/v1/memories", json={"owner": "ana", "text": "Likes tea", "source": {"type": "user"}})
    done, is_locked = threading.Event(), threading.Event()
    with ThreadPoolExecutor() as pool:
        writers = [pool.submit(write_on) for _ in range(3)]
        try:
            is_locked.wait(10)
            for count in range(1, 11):
                agent.post("/api/v1/recall", json={"owner": "ana", "query": "tea", "run": "r1"})
                asked_at = time.monotonic()
                wait_for(lambda n=count: number(installation, "SELECT count(*) FROM memadmin_recall") == n)
                assert time.monotonic() - asked_at < 5
        finally:
            done.set()
    assert not any(writer.exception() for writer in writers)


def test_a_server_that_is_stopped_stores_its_log_first(installation):
    key = installation.output("key", "add", "support", "--scopes", "read,write,vouch")
    server = installation.serve()
    agent = server.client(key)
    agent.post("/api/v1/memories", json={"owner": "ana", "text": "Likes tea", "source": {"type": "agent"}})
    with write_lock(installation, "ana"):
        for _ in range(20):
            agent.post("/api/v1/recall", json={"owner": "ana", "query": "tea"})
    server.stop()
    assert number(installation, "SELECT count(*) FROM memadmin_recall") == 20
