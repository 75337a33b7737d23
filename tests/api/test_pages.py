from hashlib import sha256

import pytest

from memadmin.models import Owner
from tests.fixtures.api import Api
from tests.fixtures.memories import remember
from tests.fixtures.pages import INDEX, numbered_lines

PAGE = "/memories/a.md"


def put(api, text, source="system", **fields):
    return api.put(
        "/pages", **{"owner": "ana", "path": PAGE, "run": "r", **fields}, text=text, source={"type": source}
    )


def call_tool(api, **fields):
    return api.post("/memory-tool", **{"owner": "ana", "run": "r", "source": {"type": "system"}, **fields})


def listed(api):
    return {page["path"]: page["text"] for page in api.get("/pages", owner="ana").json()["items"]}


def digest(text):
    return sha256(text.encode()).hexdigest()


def test_the_tool_answers_200_for_whatever_the_model_should_read(api):
    create = {"command": "create", "path": PAGE, "file_text": "one"}
    replies = [call_tool(api, input=create) for _ in range(2)]
    assert [(reply.status_code, reply.json()) for reply in replies] == [
        (200, {"content": f"File created successfully at: {PAGE}", "is_error": False}),
        (200, {"content": f"File {PAGE} already exists", "is_error": True}),
    ]


@pytest.mark.parametrize(
    "mistake", [{"run": ""}, {"input": "view"}, {"source": {"type": "staff"}}, {"owner": None}]
)
def test_the_hosts_mistake_is_a_problem(api, mistake):
    response = call_tool(api, **{"input": {"command": "view", "path": "/memories"}, **mistake})
    assert (response.status_code, response.json()["code"]) == (422, "invalid")


def test_a_page_is_stored_repeated_and_replaced(api):
    replies = [put(api, text) for text in ("", "", "\ufeffé\r\n")]
    assert [(r.status_code, r.json()["outcome"]) for r in replies] == [
        (201, "stored"),
        (200, "repeated"),
        (201, "stored"),
    ]
    assert replies[2].json()["memory"]["supersedes"] == replies[0].json()["memory"]["id"]
    assert listed(api) == {PAGE: "\ufeffé\r\n"}


def test_the_listing_has_active_pages_only_and_pages_through_them(api):
    for name in "abc":
        put(api, name, path=f"/memories/{name}.md")
    put(api, "draft", "web", path="/memories/d.md", run="other")
    first = api.get("/pages", owner="ana", limit=2).json()
    second = api.get("/pages", owner="ana", limit=2, cursor=first["next_cursor"]).json()
    assert sorted(page["text"] for page in first["items"] + second["items"]) == ["a", "b", "c"]
    assert api.get("/pages", owner="bo").json()["items"] == []


def test_the_hash_precondition(api):
    assert put(api, "one", if_sha256=digest("other")).status_code == 409
    assert not Owner.objects.exists()
    assert put(api, "one", if_sha256="").status_code == 201
    assert put(api, "two", if_sha256=digest("one").upper()).status_code == 201
    for stale in ("", digest("one")):
        assert put(api, "three", if_sha256=stale).json()["code"] == "conflict"
    assert put(api, "three", if_sha256="abc").status_code == 422
    assert listed(api) == {PAGE: "two"}


def test_a_drafting_run_may_name_the_hash_of_its_draft_or_of_the_page(api, plain_api):
    put(api, "one", run="trusted")
    for text, base in (("two", "one"), ("three", "two"), ("four", "one")):
        assert put(plain_api, text, if_sha256=digest(base)).json()["outcome"] == "claimed"
    assert put(plain_api, "five", if_sha256=digest("four"), run="other").status_code == 409
    assert (listed(api), Owner.objects.get().queued_count) == ({PAGE: "one"}, 1)


def test_a_put_that_overflows_the_index_is_warned(api):
    [notice] = put(api, numbered_lines(221), path=INDEX).json()["notices"]
    assert "Lines 201 to 221" in notice
    assert "- note 221" in notice


def test_a_warning_quotes_nothing_to_a_key_that_cannot_read(host):
    remember(host, "Allergic to nuts")
    [notice] = put(Api(["write", "vouch"]), numbered_lines(200), path=INDEX).json()["notices"]
    assert notice.endswith("Line 201 of the index will not load at the start of a run.")


@pytest.mark.parametrize(
    "path", ["", "/memories", "/memories/../a.md", "/memories-evil/a.md", f"{PAGE}/b.md"]
)
def test_a_bad_path_stores_nothing(api, path):
    put(api, "one")
    assert put(api, "two", path=path).status_code == 422
    assert listed(api) == {PAGE: "one"}
