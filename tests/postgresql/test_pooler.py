"""Through a real PgBouncer, with no setting of memadmin's changed."""

import json
import os
import shutil
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from urllib.parse import urlsplit

import psycopg
import pytest
from django.db import connection, connections, transaction
from psycopg.conninfo import conninfo_to_dict

from memadmin.management.database import migration_lock
from tests.fixtures.listeners import free_port
from tests.fixtures.processes import wait_for

pytestmark = pytest.mark.postgresql_only


@contextmanager
def pgbouncer(folder, mode):
    """Yields its port. It wipes a session whenever a client lets go of it, so relying on one always fails."""
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
    if program is None:
        pytest.skip("pgbouncer is not installed.")
    port, server = free_port(), conninfo_to_dict(os.environ["DATABASE_URL"])
    target = " ".join(f"{key}={server[key]}" for key in ("host", "port", "user", "password") if key in server)
    (folder / "pgbouncer.ini").write_text(
        f"[databases]\n* = {target}\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\n"
        f"unix_socket_dir =\nauth_type = any\npool_mode = {mode}\nserver_reset_query_always = 1\n"
        f"default_pool_size = {4 if mode == 'transaction' else 50}\n"
    )

    def is_up():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    not_root = ["--user", "nobody"] if os.geteuid() == 0 else []
    with subprocess.Popen([program, "--quiet", *not_root, folder / "pgbouncer.ini"]) as process:
        try:
            wait_for(is_up)
            yield port
        finally:
            process.kill()


def write(agent, text, owner="ana"):
    return agent.post("/api/v1/memories", json={"owner": owner, "text": text, "source": {"type": "user"}})


@pytest.mark.parametrize("mode", ["session", pytest.param("transaction", marks=pytest.mark.unmigrated)])
def test_serving_erasing_and_restoring(installation, tmp_path, mode):
    with pgbouncer(tmp_path, mode) as port:
        direct = urlsplit(installation.database_url)
        installation.env["DATABASE_URL"] = direct._replace(netloc=f"memadmin@127.0.0.1:{port}").geturl()
        pair = [installation.start("serve", "--port", 0, MEMADMIN_DATABASE_TIMEOUT="2") for _ in range(2)]
        for server in pair:
            server.wait_until_listening()
        key = installation.output("key", "add", "host", "--scopes", "read,write,vouch,privacy")
        agents = [server.client(key) for server in pair]
        agent, orders = agents[0], [f"Placed order {number}" for number in range(100, 112)]
        with ThreadPoolExecutor(6) as threads:
            replies = threads.map(lambda n: write(agents[n % 2], orders[n], f"buyer-{n}"), range(12))
        assert [reply.status_code for reply in replies] == [201] * 12
        write(agent, "Prefers email")
        assert "Prefers email" in agent.get("/api/v1/context?owner=ana").json()["text"]

        with psycopg.connect(installation.database_url) as other:
            other.execute("LOCK TABLE memadmin_memory IN EXCLUSIVE MODE")
            assert "locked" in write(agent, "Lives in Ghent").json()["detail"]

        installation.output("backup", tmp_path / "backup.zip")
        assert agent.post("/api/v1/erasures", json={"owner": "buyer-0"}).json()["status"] == "completed"
        write(agent, "Has a cat")
        assert [server.stop() for server in pair] == [0, 0]
        installation.output("restore", tmp_path / "backup.zip", "--yes")
        assert json.loads(installation.output("audit", "verify", "--json"))["ok"]
    with psycopg.connect(installation.database_url) as database:
        texts = {text for (text,) in database.execute("SELECT text FROM memadmin_memory")}
    assert texts == {"Prefers email", *orders[1:]}


@contextmanager
def connected_with(**changes):
    """Stands in for the tests' own connection."""
    own, other = connections["default"], connections.create_connection("default")
    other.settings_dict = own.settings_dict | changes
    connections["default"] = other
    try:
        with closing(other):
            yield
    finally:
        connections["default"] = own


def ask(statement):
    with connection.cursor() as cursor:
        cursor.execute(statement)
        return cursor.fetchone()[0]


def test_cursors_limits_and_locks_last_only_as_long_as_a_transaction(db, tmp_path):
    def read():
        with connection.chunked_cursor() as cursor:
            cursor.execute("SELECT generate_series(1, 3)")
            return ask("SELECT count(*) FROM pg_cursors"), len(cursor.fetchall())

    with pgbouncer(tmp_path, "transaction") as port, connected_with(HOST="127.0.0.1", PORT=port):
        assert read() == (0, 3)
        with transaction.atomic():
            assert read() == (1, 3)
        with migration_lock(), transaction.atomic():
            assert ask("SHOW lock_timeout") == "0"
            assert not ask(f"SELECT pg_try_advisory_xact_lock({int.from_bytes(b'memadmin')})")
        with transaction.atomic():
            assert ask("SHOW lock_timeout") == "15s"


@pytest.mark.parametrize(("options", "limit"), [({}, "15s"), ({"options": "-c lock_timeout=3s"}, "3s")])
def test_a_direct_connection_keeps_its_limit_and_its_prepared_statements(db, options, limit):
    with connected_with(OPTIONS=options):
        assert (ask("SHOW lock_timeout"), connection.connection.prepare_threshold) == (limit, 2)
        with migration_lock():
            assert ask("SHOW lock_timeout") == "0"
            # It would wait for ever if the lock's transaction held a snapshot.
            with connection.cursor() as cursor:
                cursor.execute("CREATE INDEX CONCURRENTLY on_trial ON django_migrations (app)")
                cursor.execute("DROP INDEX on_trial")
        assert ask("SHOW lock_timeout") == limit
