"""Commands as real processes, from an empty folder."""

import json
import socket
import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.fixtures.listeners import free_port

SAFE = {"MEMADMIN_URL": "https://memory.example.com", "MEMADMIN_TRUSTED_PROXIES": "127.0.0.1"}


def failure(result):
    assert result.returncode != 0
    assert result.stdout == ""
    [line] = result.stderr.splitlines()
    return line


@pytest.mark.sqlite_only
class TestEmbedded:
    @pytest.mark.unmigrated
    def test_three_first_commands_at_once_share_one_private_installation(self, embedded):
        with ThreadPoolExecutor(3) as pool:
            keys = list(pool.map(lambda name: embedded.output("key", "add", name), "abc"))
        assert [key[:4] for key in keys] == ["mak_"] * 3
        # Each sealed its own events, so the chain holds only if all three read the same generated key.
        assert json.loads(embedded.output("audit", "verify", "--json"))["checked"] == 6
        for name in (".", "secret-key", "fingerprint-key", "memadmin.sqlite3"):
            assert stat.S_IMODE((embedded.data_dir / name).stat().st_mode) & 0o077 == 0

    def test_failures_are_one_line(self, embedded):
        assert "--role" in failure(embedded.run("user", "add", "ada@example.com"))
        assert "Nobody on the staff" in failure(embedded.run("user", "link", "ada@example.com"))
        assert "Did you mean 'serve'" in failure(embedded.run("serv"))
        with socket.create_server(("127.0.0.1", 0), reuse_port=True) as taken:
            assert "in use" in failure(embedded.run("serve", "--port", taken.getsockname()[1]))
        with closing(sqlite3.connect(embedded.data_dir / "memadmin.sqlite3")) as database, database:
            database.execute(
                "INSERT INTO django_migrations VALUES (NULL, 'memadmin', '9999_next', '2030-01-01')"
            )
        assert "newer version" in failure(embedded.run("key", "list"))
        (embedded.data_dir / "memadmin.sqlite3").write_text("not a database" * 100)
        assert "not a database" in failure(embedded.run("key", "list"))

    @pytest.mark.parametrize(
        ("name", "value"),
        [
            ("MEMADMIN_URL", "memory.example.com"),
            ("MEMADMIN_URL", "https://example.com/memory"),
            ("MEMADMIN_ALLOWED_HOSTS", "memadmin,*"),
            ("MEMADMIN_RATE_LIMIT", "-1"),
            ("MEMADMIN_TRUSTED_PROXIES", "proxy"),
            ("MEMADMIN_EMAIL_URL", "imap://user:hunter2@host"),
            ("MEMADMIN_WEBHOOK_URL", "https://example.com/hunter2"),
            ("MEMADMIN_OIDC_ROLES", "support=boss"),
            ("MEMADMIN_DATA_DIR", f"{__file__}/data"),
            ("DATABASE_URL", "mysql://user:hunter2@host/name"),
        ],
        ids=lambda value: value[-24:],
    )
    @pytest.mark.unmigrated
    def test_a_bad_setting_is_named_and_no_secret_is_repeated(self, embedded, name, value):
        line = failure(embedded.run("key", "list", **{name: value}))
        assert (name in line, "hunter2" in line) == (True, False)

    @pytest.mark.unmigrated
    def test_a_database_that_is_away(self, embedded):
        url = f"postgres://user:hunter2@127.0.0.1:{free_port()}/name"
        line = failure(embedded.run("serve", DATABASE_URL=url))
        assert ("cannot be used" in line, "hunter2" in line) == (True, False)

    @pytest.mark.unmigrated
    def test_the_deployment_check_is_clean_when_it_should_be_and_hints_otherwise(self, embedded):
        assert "no issues" in embedded.output("check", "--deploy", "--fail-level", "WARNING", **SAFE)
        embedded.data_dir.chmod(0o755)
        unsafe = {
            "MEMADMIN_TRUSTED_PROXIES": "0.0.0.0/0",
            "MEMADMIN_RATE_LIMIT": "0",
            "MEMADMIN_LOG_LEVEL": "debug",
            "MEMADMIN_FINGERPRINT_KEY": "short",
            "MEMADMIN_METRICS_TOKEN": "short",
            "MEMADMIN_OIDC_ISSUER": "http://id.example.com",
            "MEMADMIN_OIDC_CLIENT_ID": "id",
            "MEMADMIN_OIDC_CLIENT_SECRET": "secret",
            "MEMADMIN_EMAIL_URL": "smtp://mail.example.com",
        }
        report = embedded.run("check", "--deploy", **unsafe).stderr
        assert [number for number in range(1, 11) if f"memadmin.W{number:03}" not in report] == [2]
        assert report.count("HINT") == report.count("?: (")


@pytest.mark.postgresql_only
@pytest.mark.unmigrated
def test_postgresql_is_migrated_only_when_asked(installation):
    assert "memadmin migrate" in failure(installation.run("key", "list"))
    installation.output("migrate")
    assert installation.output("key", "list") == "There are no keys yet."
