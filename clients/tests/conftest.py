"""A real server with a scripted model, and what `.ci/check-clients` installed to call it."""

import json
import os
import subprocess
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest
from werkzeug import Response

from tests.fixtures.conversations import noting
from tests.fixtures.dreaming import Model
from tests.fixtures.listeners import http_server
from tests.fixtures.processes import Installation

# A project that has installed the packed client, and a virtual environment with mem0ai.
PROJECT = Path(os.environ["CLIENTS_PROJECT"])
MEM0_PYTHON = os.environ["MEM0_PYTHON"]


@pytest.fixture(scope="session")
def reader():
    model = Model()
    model.script = noting(
        ("I moved to Oslo", "Lives in Oslo"), ("I am trying memadmin", "Is trying memadmin")
    )
    with http_server(model.answer) as address:
        yield address


@pytest.fixture(scope="session")
def chat():
    """An OpenAI-compatible model that answers with the messages it was sent."""

    def echo(request):
        message = {"role": "assistant", "content": json.dumps(request.json["messages"])}
        body = {"choices": [{"index": 0, "message": message, "finish_reason": "stop"}]}
        return Response(json.dumps(body), content_type="application/json")

    with http_server(echo) as address:
        yield address


@pytest.fixture(scope="session")
def server(tmp_path_factory, reader):
    with closing(Installation(tmp_path_factory.mktemp("clients") / "server")) as installation:
        running = installation.serve(
            MEMADMIN_LLM_PROVIDER="openai", MEMADMIN_LLM_MODEL="scripted", MEMADMIN_LLM_URL=f"{reader}/v1"
        )
        key, plain_key = (
            installation.output("key", "add", "support", "--scopes", scopes)
            for scopes in ("read,write,vouch,privacy", "read,write")
        )
        with running.client(key) as http:
            yield SimpleNamespace(url=running.url, key=key, plain_key=plain_key, http=http)


@pytest.fixture
def run(server, chat, tmp_path):
    """Runs `node` or mem0's `python` in the project, and gives what it printed."""
    env = os.environ | {
        "MEMADMIN_URL": server.url,
        "MEMADMIN_KEY": server.key,
        "PLAIN_KEY": server.plain_key,
        "CHAT_URL": chat,
        "MEM0_TELEMETRY": "false",
        "MEM0_DIR": str(tmp_path),
        "no_proxy": "127.0.0.1",
    }

    def run(program, *args, **more):
        command = [MEM0_PYTHON if program == "python" else program, *args]
        done = subprocess.run(
            command, cwd=PROJECT, env=env | more, capture_output=True, text=True, timeout=120
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run
