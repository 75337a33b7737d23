"""Beside any heavy work, another owner's recall stays quick and gets no 503, and no process grows large."""

import base64
import json
import os
import random
import re
import shutil
import sqlite3
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from types import SimpleNamespace

import psycopg
import pytest
from werkzeug import Response

from benchmarks import sentences
from drills.bystanders import watching
from drills.crowd import UNLIMITED
from drills.equipment import cluster_in, filled, small_disk
from drills.processes import peak_mib
from memadmin.core.limits import MIB
from tests.fixtures.imports import zipped
from tests.fixtures.listeners import dripping_server, http_server
from tests.fixtures.processes import MANAGE, Installation, new_postgresql_database, wait_for

FACTS, CLAIMS, MEGABYTES, IMPORTED, BAD_ROWS = 50_000, 20_000, 220, 20_000, 2_000_000
MOST_TIMES_IDLE, MOST_MIB = 10, 200
IDLE_SECONDS, PATIENCE = 10, 900
ON_POSTGRESQL = bool(os.environ.get("DATABASE_URL"))
SYSTEM = {"type": "system"}


def run_module(installation, *arguments):
    environment = installation.env | {"DJANGO_SETTINGS_MODULE": "memadmin.settings"}
    command = [sys.executable, "-m", *map(str, arguments)]
    return subprocess.check_output(command, env=environment, cwd=MANAGE.parent)


@contextmanager
def new_installation(folder, template=None):
    """Empty, or a copy of `template`."""
    with ExitStack() as stack:
        url = ON_POSTGRESQL and stack.enter_context(
            new_postgresql_database(template and template.database_url)
        )
        installation = stack.enter_context(closing(Installation(folder / "installation", url or None)))
        if template:
            shutil.copytree(template.data_dir, installation.data_dir)
        yield installation


def fill(installation, *sizes):
    installation.output("migrate")
    about = json.loads(run_module(installation, "drills.large_data", *sizes))
    return SimpleNamespace(installation=installation, **about)


@pytest.fixture(scope="module")
def data(request, tmp_path_factory):
    sizes = [round(size * request.config.getoption("--scale")) for size in (FACTS, CLAIMS, MEGABYTES)]
    with new_installation(tmp_path_factory.mktemp("large")) as installation:
        yield fill(installation, *sizes)


@pytest.fixture(scope="module")
def idle_p99(data, tmp_path_factory):
    with new_installation(tmp_path_factory.mktemp("idle"), data.installation) as installation:
        with watching(installation.serve(**UNLIMITED), data.key) as (recalls, _writes):
            time.sleep(IDLE_SECONDS)
        shutil.rmtree(installation.data_dir)
    return recalls.percentile(99)


class Scene:
    """A server of its own, so that its peak of memory belongs to this drill."""

    def __init__(self, installation, data, idle_p99, report, **settings):
        self.installation, self.data, self._idle_p99, self._report = installation, data, idle_p99, report
        self.server = installation.serve(**UNLIMITED, **settings)
        self.agent, self.browser = self.server.client(data.key), self.server.client()
        self.agent.timeout = self.browser.timeout = PATIENCE
        self.browser.cookies.update(data.cookies)
        self.browser.follow_redirects = True
        self._token = hidden_fields(self.browser.get("/imports/").text)["csrfmiddlewaretoken"]

    @contextmanager
    def heavy_work(self, name="", *, may_refuse_writes=False):
        with watching(self.server, self.data.key) as (recalls, writes):
            began = time.monotonic()
            yield
            seconds = time.monotonic() - began
        p99, memory = recalls.percentile(99), peak_mib(self.server)
        self._report(
            f"{name}{seconds:.1f} s; {len(recalls.statuses):,} recalls, median {recalls.percentile(50):.0f} ms, "
            f"p99 {p99:.0f} ms ({p99 / self._idle_p99:.1f} times the idle {self._idle_p99:.0f} ms), "
            f"slowest {recalls.times[-1]:.0f} ms; slowest write {writes.times[-1]:.0f} ms; {memory} MiB"
        )
        assert set(recalls.statuses) == {200}
        assert set(writes.statuses) <= ({201, 503} if may_refuse_writes else {201})
        assert memory * MIB < MOST_MIB * 1e6
        assert p99 <= MOST_TIMES_IDLE * self._idle_p99

    def post(self, url, /, files=None, **fields):
        """Returns the page that tells the result, which for background work comes later."""
        reply = self.browser.post(url, data=fields | {"csrfmiddlewaretoken": self._token}, files=files)
        if not reply.url.path.startswith("/jobs/"):
            return reply
        while "data-poll-done" not in self.browser.get(f"{reply.url.path}progress/").raise_for_status().text:
            time.sleep(0.5)
        return self.browser.get(reply.url)

    def preview(self, name, content, **fields):
        return self.post("/imports/preview/", {"file": (name, content)}, **fields)

    def sql(self, statement):
        if url := self.installation.database_url:
            database = psycopg.connect(url, autocommit=True)
        else:
            database = sqlite3.connect(
                self.installation.data_dir / "memadmin.sqlite3", 60, isolation_level=None
            )
        with closing(database):
            return database.execute(statement).fetchall()[0][0]

    def count(self, owner, status):
        return self.sql(
            "SELECT count(*) FROM memadmin_memory m JOIN memadmin_owner o ON o.id = m.owner_id "
            f"WHERE o.external_id = '{owner}' AND m.status = '{status}'"
        )

    def erase(self, owner):
        """Returns the receipt, once it is completed."""
        url = "/api/v1/erasures/" + self.agent.post("/api/v1/erasures", json={"owner": owner}).json()["id"]
        wait_for(lambda: self.agent.get(url).json()["status"] == "completed", PATIENCE)
        return self.agent.get(url).json()


def hidden_fields(page):
    return dict(re.findall(r'type="hidden" name="(\w+)" value="(.*?)"', page))


@pytest.fixture
def large(data, tmp_path):
    with new_installation(tmp_path, data.installation) as installation:
        yield installation
    shutil.rmtree(installation.data_dir)


@pytest.fixture
def scene(large, data, idle_p99, report):
    return Scene(large, data, idle_p99, report)


def long_page(number=0):
    """Just under 1 MiB. It repeats itself, so that it packs small."""
    dice = random.Random(number)
    lines = "".join(f"- {sentences.fact(dice)}\n" for _ in range(12))
    return lines * (MIB // len(lines))


def test_the_readable_download(scene):
    with scene.heavy_work():
        page = scene.browser.get("/me/download/page/").content
    assert page.count(b'<li class="portal-item">') == scene.data.facts
    assert page.rstrip().endswith(b"</html>")


def test_the_data_download(scene):
    with scene.heavy_work():
        reply = scene.browser.get("/me/download/json/")
    assert len(reply.json()["memories"]) == scene.data.facts


def test_an_export_while_ten_agents_write_to_that_owner(scene):
    has_ended = threading.Event()

    def write(agent):
        statuses = []
        while not has_ended.wait(0.5):
            body = {"owner": "large", "text": f"Agent {agent} sold item {len(statuses)}", "source": SYSTEM}
            statuses.append(scene.agent.post("/api/v1/memories", json=body).status_code)
        return statuses

    with scene.heavy_work(), ThreadPoolExecutor(10) as pool:
        writers = [pool.submit(write, agent) for agent in range(10)]
        try:
            wait_for(lambda: scene.count("large", "active") > scene.data.facts)
            reply = scene.agent.get("/api/v1/export?owner=large")
        finally:
            has_ended.set()
    assert {status for writer in writers for status in writer.result()} == {201}
    export = reply.json()
    written = {row["id"] for row in export["memories"]}
    assert len(written) > scene.data.facts
    assert written == {row["memory"] for row in export["transitions"]}, "It is not of one moment."


def test_a_large_export_by_staff(scene):
    with scene.heavy_work():
        page = scene.post(f"/owners/{scene.data.large}/export/")
        reply = scene.browser.get(f"{page.url.path}download/") if "/jobs/" in page.url.path else page
    assert len(reply.json()["memories"]) == scene.data.facts


def test_previewing_a_zip_of_eight_long_pages(scene):
    archive = zipped({f"{number}.md": long_page(number) for number in range(8)})
    with scene.heavy_work():
        page = scene.preview("pages.zip", archive, owner="large", trust="on")
    assert "Import 8 memories" in page.text


def test_one_long_page(scene):
    body = {"owner": "large", "path": "/memories/long.md", "text": long_page(), "source": {"type": "user"}}
    with scene.heavy_work():
        reply = scene.agent.put("/api/v1/pages", json=body | {"run": "run-1"})
    assert reply.status_code == 201, reply.text


@pytest.mark.parametrize("started_by", ["the schedule", "staff"])
def test_upkeep(scene, started_by):
    checked = (
        "SELECT count(*) FROM memadmin_upkeepstate s JOIN memadmin_owner o ON o.id = s.owner_id "
        "WHERE o.external_id = 'large' AND s.seen_change IS NOT NULL"
    )
    with scene.heavy_work():
        if started_by == "staff":
            scene.post(f"/upkeep/owners/{scene.data.large}/check/")
        else:
            job = f"name = '{scene.data.upkeep_job}'"
            scene.sql(
                f"UPDATE memadmin_scheduledjob SET due_at = '2000-01-01 00:00:00' WHERE {job} RETURNING 1"
            )
        while not scene.sql(checked):
            time.sleep(0.5)
    assert scene.sql("SELECT count(*) FROM memadmin_finding WHERE kind = 'cold'") == scene.data.facts // 5


def test_erasing_the_large_owner(scene):
    with scene.heavy_work():
        receipt = scene.erase("large")
    assert (receipt["counts"]["memories"], scene.count("large", "active")) == (scene.data.facts, 0)


def test_erasing_one_fact_from_a_large_database(scene):
    fact = scene.agent.get("/api/v1/memories?owner=one-fact").json()["items"][0]["text"]
    with scene.heavy_work():
        receipt = scene.erase("one-fact")
    assert receipt["counts"]["memories"] == 1
    assert not any(
        fact.encode() in file.read_bytes() for file in scene.installation.data_dir.glob("*.sqlite3*")
    )


def test_a_background_import(scene, scaled):
    dice, count = random.Random(2), scaled(IMPORTED)
    rows = "".join(f'imported-{n % 10},"{sentences.fact(dice)}"\n' for n in range(count))
    with scene.heavy_work():
        preview = scene.preview("facts.csv", f"owner,text\n{rows}".encode(), trust="on")
        scene.post("/imports/run/", **hidden_fields(preview.text), trust="on")
    assert sum(scene.count(f"imported-{n}", "active") for n in range(10)) == count


def test_refusing_a_zip_of_two_million_bad_rows(scene):
    archive = zipped({"rows.jsonl": '{"owner": "ana", "text": "Likes tea"}\n' + "x\n" * BAD_ROWS})
    with scene.heavy_work():
        page = scene.preview("rows.zip", archive)
    assert "the rest was not looked at" in page.text
    assert "Import 1 memory" not in page.text


def test_revoking_a_source_and_undoing_that(scene):
    url = f"/sources/sender/{scene.data.claim}/revoke/"
    with scene.heavy_work("revoke: "):
        page = scene.post(url, seen=hidden_fields(scene.browser.get(url).text)["seen"])
    assert scene.count("mailed", "retracted") == scene.data.claims
    with scene.heavy_work("undo: "):
        scene.post(re.search(r'action="(/undo/[\w-]+/)"', page.text)[1])
    assert scene.count("mailed", "claimed") == scene.data.claims


def test_a_webhook_receiver_that_drips(large, data, idle_p99, report):
    """The operator's endpoint never ends its reply. A registered system is told of an erasure all the same."""
    told = threading.Event()
    with dripping_server() as dripping, http_server(lambda request: (told.set(), Response())[1]) as prompt:
        secret = "whsec_" + base64.b64encode(os.urandom(24)).decode()
        scene = Scene(
            large, data, idle_p99, report, MEMADMIN_WEBHOOK_URL=dripping, MEMADMIN_WEBHOOK_SECRET=secret
        )
        scene.post("/settings/systems/new/webhook/", name="Search", url=prompt, days=7)
        with scene.heavy_work():
            scene.agent.post("/api/v1/erasures", json={"owner": "nobody"}).raise_for_status()
            assert told.wait(60)
            wait_for(lambda: "A webhook was not accepted" in scene.server.log, 60)


def test_a_full_disk(tmp_path, idle_p99, report):
    with ExitStack() as stack:
        disk = stack.enter_context(small_disk(128))
        url = stack.enter_context(cluster_in(disk)).url if ON_POSTGRESQL else None
        installation = stack.enter_context(closing(Installation(tmp_path / "installation", url)))
        if not url:
            installation.env["MEMADMIN_DATA_DIR"] = str(disk / "data")
        scene = Scene(installation, fill(installation, 5, 1, 0), idle_p99, report)

        def write(number):
            body = {"owner": "large", "text": f"{number} {os.urandom(999).hex(' ')}", "source": SYSTEM}
            return scene.agent.post("/api/v1/memories", json=body)

        with scene.heavy_work(may_refuse_writes=True), filled(disk):
            refusal = next(reply for reply in map(write, range(10_000)) if reply.status_code != 201)
            assert "disk is full" in refusal.json()["detail"]
            for _ in range(5):
                assert "disk is full" in scene.agent.get("/readyz").json()["detail"]
                time.sleep(1)
        assert (scene.agent.get("/readyz").status_code, write("Afterwards").status_code) == (200, 201)
