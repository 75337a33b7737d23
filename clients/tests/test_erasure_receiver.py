"""The example receiver, between a real server, a real mem0 store and a real LangGraph store."""

import json
import os
import re
import subprocess
from contextlib import closing, contextmanager
from pathlib import Path

import httpx
import pytest
from werkzeug import Response

from tests.fixtures.listeners import free_port, http_server
from tests.fixtures.processes import Installation, submit, wait_for

HERE = Path(__file__).parent
PASSWORD = "a long enough password"


@pytest.fixture
def stores(run, tmp_path):
    """Fills or reads them. mem0's local store takes one process at a time."""

    def embed(_request):
        body = {"data": [{"index": 0, "embedding": [0.6, 0.8], "object": "embedding"}], "model": "scripted"}
        return Response(json.dumps(body), content_type="application/json")

    with http_server(embed) as address:
        model = {"api_key": "unused", "openai_base_url": address}
        vectors = {"path": str(tmp_path / "qdrant"), "on_disk": True, "embedding_model_dims": 2}
        config = {
            "vector_store": {"provider": "qdrant", "config": vectors},
            "embedder": {"provider": "openai", "config": model},
            "llm": {"provider": "openai", "config": model},
            "history_db_path": str(tmp_path / "history.db"),
        }
        (tmp_path / "mem0.json").write_text(json.dumps(config))
        yield lambda action: json.loads(run("python", HERE / "other_stores.py", action, tmp_path))


@contextmanager
def receiver(folder, port, secret):
    command = [os.environ["MEM0_PYTHON"], HERE.parents[1] / "examples/erasure_receiver.py", f"--port={port}"]
    command += ["--mem0", folder / "mem0.json", "--langgraph", folder / "store.db"]
    env = {"WEBHOOK_SECRET": secret, "MEM0_TELEMETRY": "false", "MEM0_DIR": str(folder), "no_proxy": "*"}
    with subprocess.Popen(command, env=os.environ | env, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert "Listening" in process.stdout.readline()
            yield
        finally:
            process.terminate()


def test_it_deletes_a_customers_copies_and_nobody_elses(stores, tmp_path):
    before, port = stores("fill"), free_port()
    [stray_row] = [row for row in before["mem0"] if not row.get("user_id")]
    [stray_item] = [item for item in before["langgraph"] if item["key"] == "k"]
    [one_of_anabels] = [row for row in before["mem0"] if row["memory"] == "Note 0 of anabel"]
    exports = {
        "mem0": [stray_row | {"user_id": "ana"}, one_of_anabels],
        "langgraph": [stray_item | {"person": "ana"}],
    }
    with closing(Installation(tmp_path / "server")) as installation:
        server = installation.serve()
        browser = server.client()
        link = re.search(r"http\S+token=\S+", server.output)[0]
        submit(browser, link, email="ada@example.com", password1=PASSWORD, password2=PASSWORD)
        form = {"name": "Old stores", "url": f"http://127.0.0.1:{port}/", "days": 7}
        csrf = {"X-CSRFToken": browser.cookies["csrftoken"]}
        registered = browser.post("/settings/systems/new/webhook/", data=form, headers=csrf)
        secret = re.search(r"whsec_[^<]+", registered.text)[0]
        for name, rows in exports.items():
            (tmp_path / "export.json").write_text(json.dumps(rows))
            whose = ["--owner-column", "person"] if name == "langgraph" else []
            installation.output("import", tmp_path / "export.json", "--format", name, *whose)
        host = server.client(installation.output("key", "add", "host", "--scopes", "read,write,privacy"))
        host.put("/api/v1/owners", json={"owner": "zd_1"}).raise_for_status()
        host.post("/api/v1/owners/merge", json={"owner": "zd_1", "into": "ana"}).raise_for_status()
        [memory] = host.get("/api/v1/memories", params={"owner": "anabel", "status": "all"}).json()["items"]

        with receiver(tmp_path, port, secret):
            unsigned = {"type": "copies.erase_owner", "data": {"owners": ["anabel"], "foreign_ids": {}}}
            assert httpx.post(form["url"], json=unsigned, trust_env=False).status_code == 401
            receipts = [
                host.delete(f"/api/v1/memories/{memory['id']}", params={"owner": "anabel"}).json(),
                # Ids that mem0 would read as "anyone", and as Anabel's.
                *(host.post("/api/v1/erasures", json={"owner": id}).json() for id in ("*", "anabel ", "ana")),
            ]
            assert [len(receipt["systems"]) for receipt in receipts] == [1] * 4
            for url in (f"/api/v1/erasures/{receipt['id']}" for receipt in receipts):
                wait_for(lambda url=url: host.get(url).json()["status"] == "completed")

    after = stores("read")
    assert [row["memory"] for row in after["mem0"]] == ["Note 1 of anabel"]
    assert after["log"] == ["Note 1 of anabel", "Said by anabel"]
    assert sorted(item["value"]["content"] for item in after["langgraph"]) == [
        "Item 0 of anabel",
        "Item 1 of anabel",
    ]
