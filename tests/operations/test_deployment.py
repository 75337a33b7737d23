"""Two machines' worth of memadmin on one PostgreSQL, behind nginx with the configuration that is shipped."""

import base64
import json
import re
import secrets
import shutil
import ssl
import subprocess
from contextlib import contextmanager, suppress

import httpx
import pytest
from werkzeug import Response

from tests.fixtures.listeners import free_port, http_server
from tests.fixtures.processes import MANAGE, submit, wait_for
from tests.fixtures.sign_in import PASSWORD, code_for

pytestmark = pytest.mark.postgresql_only


@contextmanager
def nginx(folder, port, upstreams):
    """Yields a function that makes clients which trust its certificate."""
    if not (shutil.which("nginx") and shutil.which("openssl")):
        pytest.skip("nginx and openssl are not both on PATH.")
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(f"{request} -keyout key.pem -out certificate.pem".split(), cwd=folder, check=True)
    site = (MANAGE.parent / "deploy/nginx.conf").read_text()
    places = {"listen 443": f"listen 127.0.0.1:{port}", "/etc/memadmin": folder, "/var/log/nginx": folder}
    places |= {":8001;": f":{upstreams[0]};", ":8002;": f":{upstreams[1]};"}
    for shipped, here in places.items():
        site = site.replace(shipped, str(here))
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    spools = "".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {folder}/pid; events {{}} http {{ access_log off; {spools}\n{site} }}"
    )
    trust = ssl.create_default_context(cafile=folder / "certificate.pem")

    def client(key=None):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        address = f"https://127.0.0.1:{port}"
        return httpx.Client(base_url=address, headers=headers, verify=trust, timeout=60, trust_env=False)

    def is_up():
        with suppress(httpx.ConnectError):
            return client().get("/readyz").status_code == 200

    with subprocess.Popen(["nginx", "-e", "stderr", "-c", folder / "nginx.conf"]) as process:
        try:
            wait_for(is_up)
            yield client
        finally:
            process.terminate()


@pytest.mark.unmigrated
def test_two_processes_behind_nginx_act_as_one(installation, tmp_path):
    hooks, port = [], free_port()
    with http_server(lambda request: hooks.append(request.get_json()) or Response()) as endpoint:
        installation.env |= {
            "MEMADMIN_URL": f"https://127.0.0.1:{port}",
            "MEMADMIN_TRUSTED_PROXIES": "127.0.0.1",
            "MEMADMIN_SECRET_KEY": secrets.token_urlsafe(48),
            "MEMADMIN_FINGERPRINT_KEY": secrets.token_urlsafe(48),
            "MEMADMIN_LEDGER_DIR": str(tmp_path / "ledger"),
            "MEMADMIN_RATE_LIMIT": "9",
            "MEMADMIN_WEBHOOK_URL": endpoint,
            "MEMADMIN_WEBHOOK_SECRET": "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode(),
        }
        # Both start on an empty database at once, with no folder in common but the ledger's.
        pair = [
            installation.start("serve", "--port", 0, MEMADMIN_DATA_DIR=str(tmp_path / name)) for name in "ab"
        ]
        with nginx(tmp_path, port, [server.wait_until_listening().port for server in pair]) as client:
            link = re.search(r"https\S+token=\S+", pair[0].output)[0]
            browser = client()
            entry = submit(browser, link, email="ada@example.com", password1=PASSWORD, password2=PASSWORD)
            assert all("Secure" in cookie for cookie in entry.headers.get_list("Set-Cookie"))
            assert "max-age" in entry.headers["Strict-Transport-Security"]
            pages = [browser.get("/audit/") for _ in range(2)]
            assert [page.status_code for page in pages] == [200, 200]
            ids = [page.headers["X-Request-ID"] for page in pages]
            # A request is logged after its reply is sent.
            wait_for(lambda: all(any(each in server.log for each in ids) for server in pair))

            hasty = client(installation.output("key", "add", "hasty"))
            assert [hasty.get("/api/v1/context?owner=ana").status_code for _ in range(11)] == [200] * 9 + [
                429
            ] * 2

            host = client(installation.output("key", "add", "host", "--scopes", "write,vouch,privacy"))
            fact = {"owner": "ana", "text": "Prefers email", "source": {"type": "user"}, "run": "old"}
            assert host.post("/api/v1/memories", json=fact).status_code == 201
            assert host.post("/api/v1/erasures", json={"owner": "ana"}).json()["status"] == "completed"
            assert [host.post("/api/v1/memories", json=fact).json()["code"] for _ in pair] == ["erased"] * 2

            wait_for(lambda: json.loads(installation.output("webhooks", "status", "--json"))["waiting"] == 0)
            assert [hook["type"] for hook in hooks].count("owner.erase") == 1
            assert pair[0].client().get("/audit/").headers["Location"] == f"https://127.0.0.1:{port}/audit/"
            assert pair[0].stop() == 0
            assert [browser.get("/audit/").status_code for _ in pair] == [200, 200]
    assert link.partition("=")[2] not in (tmp_path / "memadmin-access.log").read_text()
    assert json.loads(installation.output("audit", "verify", "--json"))["ok"]


@pytest.mark.unmigrated
def test_the_move_from_sqlite_keeps_memories_keys_staff_and_the_audit_chain(embedded, installation, tmp_path):
    old = embedded.serve()
    browser = old.client()
    link = re.search(r"http\S+token=\S+", old.output)[0]
    submit(browser, link, email="ada@example.com", password1=PASSWORD, password2=PASSWORD)
    set_up = browser.get("/accounts/2fa/totp/activate/")
    secret, token = re.search(r'"totp-secret"[^>]*>(\w+)', set_up.text)[1], browser.cookies["csrftoken"]
    browser.post(set_up.url, data={"code": code_for(secret), "csrfmiddlewaretoken": token})
    recovery_code = re.search(r"<code>(\d+)", browser.get("/accounts/2fa/codes/").text)[1]
    key = embedded.output("key", "add", "host", "--scopes", "read,write,vouch,privacy")
    fact = {"text": "Prefers email", "source": {"type": "user"}, "run": "old"}
    for owner in ("ana", "gone"):
        old.client(key).post("/api/v1/memories", json={"owner": owner, **fact})
    old.client(key).post("/api/v1/erasures", json={"owner": "gone"})
    old.stop()

    # The documented steps: the same data folder, with DATABASE_URL added.
    embedded.output("backup", tmp_path / "move.zip")
    embedded.env["DATABASE_URL"] = installation.database_url
    embedded.output("restore", tmp_path / "move.zip", "--yes")
    new = embedded.serve()

    host, browser = new.client(key), new.client()
    found = host.post("/api/v1/recall", json={"owner": "ana", "query": "email"}).json()["memories"]
    assert [memory["text"] for memory in found] == ["Prefers email"]
    assert host.post("/api/v1/memories", json={"owner": "gone", **fact}).json()["code"] == "erased"
    assert host.post("/api/v1/memories", json={"owner": "new", **fact}).status_code == 201
    challenge = submit(browser, "/accounts/login/", login="ada@example.com", password=PASSWORD).headers[
        "Location"
    ]
    submit(browser, challenge, code=recovery_code)
    assert browser.get("/audit/").status_code == 200
    assert json.loads(embedded.output("audit", "verify", "--json"))["checked"] >= 8
    new.stop()
