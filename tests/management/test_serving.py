"""The real server, as a process."""

import json
import re
import shlex
import socket
import subprocess
import sys

import httpx
import pytest

from memadmin.core.limits import BODY_BYTES
from tests.fixtures.listeners import free_port
from tests.fixtures.processes import MANAGE, submit, wait_for
from tests.fixtures.sign_in import PASSWORD

FACT = {"owner": "ana", "text": "Prefers email", "source": {"type": "user"}}


def refuses_connections(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) != 0


@pytest.mark.unmigrated
def test_from_nothing_to_an_admin_and_a_memory(installation):
    server = installation.serve("--workers", 2)
    link = re.search(r"http\S+token=\S+", server.output)[0]
    assert link.startswith(f"{server.url}/")
    browser = server.client()
    submit(browser, link, email="ada@example.com", password1=PASSWORD, password2=PASSWORD)
    assert browser.get("/settings/staff/?q=marker").status_code == 200
    assert browser.get("/static/logo.svg").status_code == 200
    assert installation.output("user", "link", "ada@example.com").startswith(f"{server.url}/")

    agent = server.client(installation.output("key", "add", "support", "--scopes", "write,vouch"))
    in_chunks = agent.post("/api/v1/memories", content=iter([json.dumps(FACT).encode()]))
    assert in_chunks.json()["outcome"] == "stored"
    assert agent.post("/api/v1/memories", content=iter([b" " * (BODY_BYTES + 1)])).status_code == 413

    assert server.stop() == 0
    lines = [json.loads(line) for line in server.log.splitlines()]
    assert {line["level"] for line in lines} == {"info"}
    assert in_chunks.headers["X-Request-ID"] in {line["request_id"] for line in lines}
    for private in ("marker", "ada@", "Prefers", link.partition("=")[2]):
        assert private not in server.log


def test_a_server_whose_greeting_nobody_reads_serves_and_stops(embedded):
    command = [sys.executable, MANAGE, "serve", "--port", str(port := free_port())]
    with subprocess.Popen(command, env=embedded.env, stdout=subprocess.PIPE) as process:
        process.stdout.close()
        try:
            wait_for(lambda: not refuses_connections(port))
            assert httpx.get(f"http://127.0.0.1:{port}/healthz", timeout=60, trust_env=False).is_success
            process.terminate()
            process.wait(60)
        finally:
            process.kill()
    wait_for(lambda: refuses_connections(port))


def test_sigterm_finishes_the_request_in_flight(installation):
    server = installation.serve()
    key = installation.output("key", "add", "support", "--scopes", "write,vouch")
    body = json.dumps(FACT).encode()
    head = (
        f"POST /api/v1/memories HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {key}\r\n"
        f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\nExpect: 100-continue\r\n\r\n"
    )
    with (
        socket.create_connection(("127.0.0.1", server.port), timeout=60) as caller,
        caller.makefile() as reply,
    ):
        caller.sendall(head.encode())
        assert "100" in reply.readline()
        server.process.terminate()
        wait_for(lambda: refuses_connections(server.port))
        caller.sendall(body)
        assert "HTTP/1.1 201" in reply.read()
    assert server.process.wait(60) == 0


@pytest.mark.sqlite_only
def test_no_worker_outlives_a_killed_server(embedded):
    server = embedded.serve()
    server.process.kill()
    assert wait_for(lambda: refuses_connections(server.port))


@pytest.mark.sqlite_only
@pytest.mark.unmigrated
def test_runserver_migrates_and_offers_the_first_admin(embedded):
    port = free_port()
    server = embedded.start("runserver", port, "--noreload").wait_until_listening()
    link = re.search(rf"http://127.0.0.1:{port}\S+token=\S+", server.output)[0]
    assert "first admin" in server.client().get(link).text


@pytest.mark.sqlite_only
@pytest.mark.unmigrated
def test_the_demo_keeps_to_its_folder_lets_every_role_in_and_runs_twice(embedded):
    elsewhere = {
        "DATABASE_URL": f"postgres://nobody@127.0.0.1:{free_port()}/real",
        "MEMADMIN_URL": "https://a.example",
    }
    first = embedded.start("demo", "--port", 0, **elsewhere).wait_until_listening()
    assert [path.name for path in embedded.data_dir.iterdir()] == ["demo"]
    for role, page in [("admin", "/settings/staff/"), ("reviewer", "/claims/"), ("auditor", "/audit/")]:
        browser = first.client()
        submit(browser, "/accounts/login/", to="/accounts/demo/", role=role)
        assert browser.get(page).status_code == 200
    entrance = submit(first.client(), "/accounts/login/", to="/accounts/demo/", role="owner")
    assert first.client().get(entrance.headers["Location"]).status_code == 200

    def paste_the_call(server):
        call = re.search(r"curl .*?\n\n", server.output, re.DOTALL)[0].replace("\\\n", "")
        _curl, url, _, bearer, _, content_type, _, body = shlex.split(call)
        headers = dict(header.split(": ") for header in (bearer, content_type))
        return server.client().post(url, headers=headers, content=body).json()["outcome"]

    assert paste_the_call(first) == "claimed"
    first.stop()
    assert paste_the_call(embedded.start("demo", "--port", 0).wait_until_listening()) == "repeated"
