"""Nothing of one owner is returned for another."""

import pytest

from tests.fixtures.api import Api

OWNERS = [
    "john-doe",
    "john_doe",
    "John-Doe",
    "john-doe ",
    "john",
    "*",
    "%",
    "_",
    "' OR 1=1 --",
    "jöhn",
    "jo\u0308hn",
]


def test_ids_match_exactly(api):
    for number, owner in enumerate(OWNERS):
        api.stored(f"Likes flavour {number}", owner=owner, subject="taste")
        api.stored(f"Claims flavour {number}", "email", owner=owner)
        api.stored(f"Noted flavour {number}", owner=owner, kind="working", task="t")
    for number, owner in enumerate(OWNERS):
        found = api.post("/recall", owner=owner, query="flavour").json()
        context = api.get("/context", owner=owner, task="t").json()
        listed = api.get("/memories", owner=owner, status="all").json()["items"]
        given = [*found["memories"], *found["claims"], *context["notes"], *context["claims"], *listed]
        assert len(given) == 7
        assert {memory["text"].split()[-1] for memory in given} == {str(number)}
        assert context["index"]["text"] == f"- taste: Likes flavour {number}"


@pytest.mark.parametrize(
    ("method", "call"),
    [("GET", ""), ("POST", "/confirm"), ("POST", "/deny"), ("POST", "/retract"), ("DELETE", "")],
)
@pytest.mark.parametrize("other", ["ben", "nobody"])
def test_another_owners_id_is_not_found(api, method, call, other):
    api.stored("Has a cat", owner="ben")
    claim = api.stored("Has a dog", "email")
    assert api.send(method, f"/memories/{claim['id']}{call}", owner=other).status_code == 404
    assert api.get(f"/memories/{claim['id']}", owner="ana").json() == claim


def test_a_write_cannot_supersede_another_owners_memory(api):
    fact = api.stored("Has a dog")
    assert api.write("Has a cat", owner="ben", supersedes=fact["id"]).status_code == 404
    assert api.recalled("dog") == ["Has a dog"]


def test_a_bound_key_reaches_only_its_owner(api):
    api.stored("Has a cat", owner="ben")
    bound = Api(owner="ana")
    assert (
        bound.post("/memories", text="Has a dog", source={"type": "user"}).json()["memory"]["owner"] == "ana"
    )
    assert bound.get("/memories").json()["total"] == 1
    for response in (
        bound.write("Has a fish", owner="ben"),
        bound.get("/memories", owner="ben"),
        bound.get("/context", owner="ben"),
        bound.post("/recall", owner="ben", query="cat"),
        bound.post("/tasks/end", owner="ben", task="t"),
    ):
        assert response.json()["code"] == "forbidden"
