"""--fetch-model, against a hub on loopback."""

import hashlib
import json
import threading

import pytest
from werkzeug import Response

from memadmin.management import default_model
from memadmin.recall.embeddings import DEFAULT_MODEL
from tests.fixtures.listeners import http_server

COMMIT = "0" * 40


def hub(request):
    files = default_model._FILES
    if "/tree/" in request.path:
        return Response(
            json.dumps([{"type": "file", "path": name, "size": len(name), "oid": COMMIT} for name in files])
        )
    if "/api/" in request.path:
        return Response(
            json.dumps({"id": DEFAULT_MODEL, "sha": COMMIT, "siblings": [{"rfilename": n} for n in files]})
        )
    name = request.path.partition(f"{COMMIT}/")[2]
    return Response(name, headers={"X-Repo-Commit": COMMIT, "ETag": hashlib.sha1(name.encode()).hexdigest()})


@pytest.fixture
def fetch(monkeypatch, tmp_path, settings):
    settings.EMBEDDING_MODEL = ""
    monkeypatch.setattr(default_model, "cache_folder", lambda: tmp_path)
    monkeypatch.setenv("HF_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)

    def fetch(answer):
        said = []
        with http_server(answer) as address:
            monkeypatch.setenv("HF_ENDPOINT", address)
            default_model.use_default_model(said.append)
        return said

    return fetch


def test_it_is_fetched_once(fetch, settings, monkeypatch):
    monkeypatch.setattr(default_model, "STALL_SECONDS", 120)
    assert [line.split()[0] for line in fetch(hub)] == ["Fetching", "Search"]
    assert settings.EMBEDDING_MODEL == DEFAULT_MODEL
    settings.EMBEDDING_MODEL = ""
    assert fetch(lambda request: Response(status=404)) == [
        f"Search by meaning uses {DEFAULT_MODEL}, on this machine."
    ]


def test_a_hub_that_never_answers_is_given_up(fetch, settings, monkeypatch):
    monkeypatch.setattr(default_model, "STALL_SECONDS", 2)
    done = threading.Event()
    said = fetch(lambda request: done.wait() and Response())
    done.set()
    assert ("could not be downloaded" in said[-1], settings.EMBEDDING_MODEL) == (True, "")


def test_without_the_extra_it_says_so(fetch, settings, monkeypatch):
    monkeypatch.setattr(default_model, "find_spec", lambda name: None)
    [line] = fetch(hub)
    assert ("extra 'semantic'" in line, settings.EMBEDDING_MODEL) == (True, "")


def test_a_named_model_wins(fetch, settings):
    settings.EMBEDDING_MODEL = "mine"
    assert (fetch(hub), settings.EMBEDDING_MODEL) == ([], "mine")
