"""A database that is away, locked or full gives a clear 503, and then the same process carries on."""

import socket
import sqlite3
import threading
from contextlib import closing, contextmanager, suppress
from urllib.parse import urlsplit

import psycopg
import pytest
from django.db import DatabaseError, connection, transaction

from memadmin.web.errors import as_outage
from tests.fixtures.processes import submit

IMPATIENT = {"MEMADMIN_DATABASE_TIMEOUT": "1"}


def write(agent, text):
    return agent.post("/api/v1/memories", json={"owner": "ana", "text": text, "source": {"type": "user"}})


def stored(agent):
    return sorted(item["text"] for item in agent.get("/api/v1/memories?owner=ana").json()["items"])


def assert_unavailable(response, cause):
    assert (response.status_code, response.json()["code"]) == (503, "unavailable")
    assert cause in response.json()["detail"]
    assert response.headers["Retry-After"] == "5"


def agent_of(installation, server):
    return server.client(installation.output("key", "add", "support", "--scopes", "read,write,vouch"))


@contextmanager
def locked(installation):
    if installation.database_url:
        with psycopg.connect(installation.database_url) as other:
            other.execute("LOCK TABLE memadmin_memory IN EXCLUSIVE MODE")
            yield
    else:
        with closing(sqlite3.connect(installation.data_dir / "memadmin.sqlite3", timeout=60)) as other:
            other.execute("BEGIN IMMEDIATE")
            yield


def test_locked(installation):
    agent = agent_of(installation, installation.serve(**IMPATIENT))
    write(agent, "Before")
    with locked(installation):
        assert_unavailable(write(agent, "During"), "locked")
        assert stored(agent) == ["Before"]
    write(agent, "After")
    assert stored(agent) == ["After", "Before"]


@pytest.mark.sqlite_only
def test_full(transactional_db, api):
    api.client.raise_request_exception = False
    api.write("Before")
    with connection.cursor() as cursor:
        cursor.execute("VACUUM")
        cursor.execute("PRAGMA max_page_count = 1")
        response = api.write("During " * 1000)
        cursor.execute("PRAGMA max_page_count = 1000000")
    assert_unavailable(response, "disk is full")
    api.write("After")
    assert sorted(item["text"] for item in api.get("/memories", owner="ana").json()["items"]) == [
        "After",
        "Before",
    ]


class Cable:
    """Carries connections to the tests' PostgreSQL, until it is pulled."""

    def __init__(self, url):
        self._target, self._ends, self.is_plugged = urlsplit(url), [], True
        self._listener = socket.create_server(("127.0.0.1", 0))
        login = self._target.netloc.rpartition("@")[0]
        self.url = self._target._replace(
            netloc=f"{login}@127.0.0.1:{self._listener.getsockname()[1]}"
        ).geturl()
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with suppress(OSError):
            while near := self._listener.accept()[0]:
                if not self.is_plugged:
                    near.close()
                    continue
                far = socket.create_connection((self._target.hostname, self._target.port or 5432))
                self._ends += [near, far]
                for pair in ((near, far), (far, near)):
                    threading.Thread(target=self._carry, args=pair, daemon=True).start()

    def _carry(self, source, sink):
        with suppress(OSError), source:
            while data := source.recv(65536):
                sink.sendall(data)

    def pull(self):
        self.is_plugged = False
        for end in self._ends:
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def close(self):
        self.pull()
        self._listener.close()


@pytest.mark.postgresql_only
def test_away(installation):
    with closing(Cable(installation.database_url)) as cable:
        server = installation.serve(DATABASE_URL=cable.url)
        agent, browser = agent_of(installation, server), server.client()
        installation.output("user", "add", "ada@example.com", "--role", "admin")
        submit(browser, installation.output("user", "link", "ada@example.com"))
        write(agent, "Before")

        cable.pull()
        assert_unavailable(write(agent, "During"), "cannot be reached")
        assert_unavailable(agent.get("/readyz"), "cannot be reached")
        assert agent.get("/healthz").status_code == 200
        page = browser.get("/audit/")
        assert (page.status_code, "cannot be reached" in page.text) == (503, True)

        cable.is_plugged = True
        assert write(agent, "After").status_code == 201
        assert stored(agent) == ["After", "Before"]
        assert browser.get("/audit/").status_code == 200


@pytest.mark.parametrize(
    "mistake", ["SELECT * FROM no_such_table", "INSERT INTO memadmin_agent (name) VALUES (NULL)"]
)
def test_a_fault_in_the_code_is_not_passed_off_as_an_outage(db, mistake):
    with pytest.raises(DatabaseError) as fault, transaction.atomic(), connection.cursor() as cursor:
        cursor.execute(mistake)
    assert as_outage(fault.value) is None
