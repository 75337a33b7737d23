"""The settings of the Dockerfile and compose.yaml, on a server of our own. Nothing here needs Docker."""

import re
import subprocess
import sys
import tomllib

import yaml

from tests.fixtures.processes import MANAGE

DOCKERFILE = (MANAGE.parent / "Dockerfile").read_text()
SERVICE = yaml.safe_load((MANAGE.parent / "compose.yaml").read_text())["services"]["memadmin"]


def test_the_image_has_every_extra_and_keeps_models_on_a_volume():
    extras = tomllib.loads((MANAGE.parent / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    assert set(re.search(r"ARG EXTRAS=(\S+)", DOCKERFILE)[1].split(",")) == set(extras) - {"dev"}
    env = dict(pair.split("=") for pair in re.search(r"^ENV (.+)", DOCKERFILE, re.M)[1].split())
    ask = "from memadmin.recall.embeddings import cache_folder; print(cache_folder())"
    folder = subprocess.check_output([sys.executable, "-c", ask], env=env, cwd=MANAGE.parent, text=True)
    [volume] = [path for path in (v.partition(":")[2] for v in SERVICE["volumes"]) if folder.startswith(path)]
    assert volume in re.search(r"install --directory --owner memadmin (.+)", DOCKERFILE)[1].split()


def test_an_agent_calls_the_service_by_name_beside_a_public_address(embedded):
    hosts = SERVICE["environment"]["MEMADMIN_ALLOWED_HOSTS"]
    server = embedded.serve(
        MEMADMIN_URL="https://memory.example.com",
        MEMADMIN_TRUSTED_PROXIES="127.0.0.1",
        MEMADMIN_ALLOWED_HOSTS=re.sub(r"\$\{.*\}", "http://Store.internal:8000/, .example.com", hosts),
    )
    agent = server.client(embedded.output("key", "add", "support"))

    def ask(host, path="/api/v1/context?owner=ana", **headers):
        reply = agent.get(path, headers={"Host": host, **headers})
        return reply.headers.get("Location", reply.status_code)

    assert [ask(host) for host in ("memadmin:8000", "store.internal", "eu.example.com")] == [200] * 3
    tools = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
    assert "tools" in agent.post("/mcp", json=tools, headers={"Host": "memadmin:8000"}).json()["result"]
    assert ask("memadmin:8000", "/mem0/v1/ping/") == 200
    assert ask("rebound.example") == 400
    assert ask("memory.example.com", **{"X-Forwarded-Proto": "https"}) == 200
    assert ask("memory.example.com") == "https://memory.example.com/api/v1/context?owner=ana"
    assert ask("memadmin:8000", "/claims/") == "https://memory.example.com/claims/"
