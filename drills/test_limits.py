"""Each limit, just past it and far past it, on a real server: a refusal that names it, soon and in little memory."""

import json
import re
import zipfile

import pytest

from drills.crowd import UNLIMITED
from drills.processes import cpu_seconds, peak_mib
from memadmin.core.limits import MIB
from tests.fixtures.processes import submit

# Of the server's processor time for one refusal, and of growth in its memory over all of them.
MOST_SECONDS, MOST_MIB = 2, 200
FAR = 3 * MIB
USER = {"owner": "ana", "source": {"type": "user"}}


def nested(depth):
    return json.loads('{"a":' * depth + "1" + "}" * depth)


def fact(**fields):
    return {"method": "POST", "url": "/api/v1/memories", "json": USER | {"text": "Likes tea"} | fields}


def page(**fields):
    body = USER | {"path": "/memories/a.md", "text": "Tea", "run": "run-1"} | fields
    return {"method": "PUT", "url": "/api/v1/pages", "json": body}


def proposal(lines):
    return {
        "method": "POST",
        "url": "/api/v1/proposals",
        "json": USER | {"reason": "Why not", "append": lines},
    }


def raw(content):
    return {"method": "POST", "url": "/api/v1/memories", "content": content}


def past_the_limits():
    """What the refusal must say, and the request."""
    for size in (256, FAR):
        yield from (("255", fact(**{name: "x" * size})) for name in ("owner", "subject", "run", "task"))
    for size in (8_001, FAR):
        yield from (("8,000", fact(**{name: "x" * size})) for name in ("text", "evidence"))
    for metadata in ({"a": "x" * 8_192}, {"a": [0] * MIB}, {"a": [""] * MIB}, {"a": [{}] * 99_000}):
        yield "8,192", fact(metadata=metadata)
    yield from (("100,000", fact(metadata={"a": [empty] * MIB})) for empty in ({}, []))
    yield from (("8 levels", fact(metadata=nested(depth))) for depth in (9, 500))
    yield "deep", raw(b"[" * 99_000)
    yield "100,000", raw(b"[" * FAR + b'"' + b'\\"' * 400_000)
    yield from (("1 MiB", page(text="x" * size)) for size in (MIB + 1, FAR))
    yield from (("1,024", page(path="/memories/" + "x" * size)) for size in (1_015, FAR))
    yield "20 segments", page(path="/memories" + "/a" * 21)
    yield from (
        ("100|8,000|MiB", proposal("".join(f"- {n}\n" for n in range(count)))) for count in (101, 100_000)
    )
    yield from (
        ("200", {"method": "GET", "url": f"/api/v1/memories?owner=ana&limit={n}"}) for n in (201, 10**30)
    )
    yield "4 MiB", raw(b" " * (4 * MIB + 1))
    yield "4 MiB", raw(b" " * 64 * MIB)
    yield "4 MiB", raw(b" " * MIB for _ in range(512))


class Meter:
    def __init__(self, server):
        self._server, self._memory, self._costs = server, peak_mib(server), []

    def refuses(self, named, client, **request):
        began = cpu_seconds(self._server)
        response = client.request(**request)
        self._costs.append((cpu_seconds(self._server) - began, named))
        assert 400 <= response.status_code < 500, (named, response.text[:500])
        assert re.search(named, response.text), response.text[-1500:]

    def figures(self):
        (seconds, named), growth = max(self._costs), peak_mib(self._server) - self._memory
        assert seconds < MOST_SECONDS, named
        assert growth < MOST_MIB
        return f"{len(self._costs)} refusals; the dearest ({named}) took {seconds:.2f} s; memory grew by {growth} MiB"


@pytest.fixture
def key(installation):
    installation.output("migrate")
    return installation.output("key", "add", "support", "--scopes", "read,write,vouch")


def test_sizes(installation, key, report):
    server = installation.serve(**UNLIMITED)
    agent = server.client(key)
    assert agent.request(**fact()).status_code == 201
    meter = Meter(server)
    for named, request in past_the_limits():
        meter.refuses(named, agent, **request)
    report(meter.figures())
    assert agent.get("/api/v1/memories?owner=ana&status=all").json()["total"] == 1

    assert agent.request(**page(text="Likes tea.\n" * 90_000)).status_code == 201
    view = USER | {"run": "run-1", "input": {"command": "view", "path": "/memories/a.md"}}
    shown = agent.post("/api/v1/memory-tool", json=view).json()["content"]
    assert 15_900 < shown.count("Likes tea.") * len("Likes tea.\n") <= 16_000
    assert "view_range" in shown


def test_uploads(installation, key, tmp_path, report):
    server = installation.serve()
    browser = server.client()
    installation.output("user", "add", "ada@example.com", "--role", "admin")
    submit(browser, installation.output("user", "link", "ada@example.com"))
    token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', browser.get("/imports/").text)[1]
    with zipfile.ZipFile(tmp_path / "swollen.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for number in range(501):
            archive.writestr(f"{number}.md", b"x" * MIB)
    meter = Meter(server)
    swollen = (tmp_path / "swollen.zip").read_bytes()
    for named, content in (
        ("50 MiB", bytes(50 * MIB + 1)),
        ("50 MiB", bytes(128 * MIB)),
        ("500 MiB", swollen),
    ):
        form = {
            "data": {"csrfmiddlewaretoken": token, "owner": "ana"},
            "files": {"file": ("upload", content)},
        }
        meter.refuses(named, browser, method="POST", url="/imports/preview/", **form)
    report(meter.figures())


def test_counts(installation, key, tmp_path, report):
    with zipfile.ZipFile(tmp_path / "pages.zip", "w") as archive:
        for number in range(10_000):
            archive.writestr(f"{number}.md", "Tea")
    installation.output("import", tmp_path / "pages.zip", "--owner", "ana", "--trust")
    server = installation.serve(**UNLIMITED)
    agent, claim = server.client(key), {"owner": "ben", "source": {"type": "agent"}}
    for number in range(1_000):
        assert agent.request(**fact(text=f"Has {number} cats", **claim)).status_code == 201
    meter = Meter(server)
    meter.refuses("10,000", agent, **page())
    meter.refuses("1,000", agent, **fact(**claim))
    report(meter.figures())


def test_the_rate(installation, key, report):
    """At a lower setting than the default, so that a slow machine too can use it up within the minute."""
    server = installation.serve(MEMADMIN_RATE_LIMIT="200")
    agent, listing = server.client(key), {"method": "GET", "url": "/api/v1/memories?owner=ana"}
    assert {agent.request(**listing).status_code for _ in range(200)} == {200}
    meter = Meter(server)
    meter.refuses("200 requests", agent, **listing)
    report(meter.figures())
