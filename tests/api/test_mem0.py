import json
from urllib.parse import urlencode
from uuid import UUID

import pytest
from django.test import Client

from memadmin.models import Memory, Owner, Recall
from memadmin.review.claims.card import Choice
from memadmin.review.memories.edit import MemoryInput, correct_memory
from memadmin.review.undo import undo_operation
from tests.fixtures.api import Api
from tests.fixtures.cards import work_card
from tests.fixtures.cast import ALL_SCOPES
from tests.fixtures.clients import decide
from tests.fixtures.conversations import assistant, noting, read, tool_use, user

VOUCHING, PLAIN = ("read", "write", "vouch"), ("read", "write")


class Mem0:
    """Sends what mem0's clients send."""

    def __init__(self, scopes=ALL_SCOPES, owner=None):
        self.client = Client(headers={"Authorization": f"Token {Api(scopes, owner=owner).secret}"})

    def send(self, method, path, /, **fields):
        if method in ("GET", "DELETE"):
            return self.client.generic(method, f"/mem0{path}?{urlencode(fields)}")
        return self.client.generic(method, f"/mem0{path}", json.dumps(fields), "application/json")

    def add(self, *messages, **fields):
        return self.send("POST", "/v3/memories/add/", messages=messages, **{"user_id": "ana"} | fields)

    def stored(self, text, **fields):
        return self.add(user(text), infer=False, **fields).json()["results"][0]["id"]

    def all(self, filters=None, **fields):
        return self.send("POST", "/v3/memories/", filters=filters or {"user_id": "ana"}, **fields)

    def texts(self, filters=None, **fields):
        return sorted(each["memory"] for each in self.all(filters, **fields).json()["results"])

    def search(self, query, **fields):
        fields = {"filters": {"user_id": "ana"}} | fields
        return self.send("POST", "/v3/memories/search/", query=query, **fields).json()["results"]

    def one(self, method, memory_id, tail="", **fields):
        return self.send(method, f"/v1/memories/{memory_id}/{tail}", **fields)


@pytest.fixture
def mem0(db):
    return Mem0()


def test_without_inference_only_the_users_words_are_active(mem0):
    messages = [{"role": "system", "content": "Be brief"}, user("I keep bees"), assistant("She has hives")]
    results = mem0.add(*messages, *tool_use("web", "Ana owns a yacht"), infer=False).json()["results"]
    assert [(r["data"]["memory"], r["event"], r["status"]) for r in results] == [
        ("I keep bees", "ADD", "active"),
        ("She has hives", "ADD", "claimed"),
        ("Ana owns a yacht", "ADD", "claimed"),
    ]
    assert list(Memory.objects.order_by("id").values_list("source_type", flat=True)) == [
        "user",
        "agent",
        "tool",
    ]
    assert mem0.texts() == [hit["memory"] for hit in mem0.search("bees hives yacht")] == ["I keep bees"]
    assert Recall.objects.latest("id").memory_ids == Memory.objects.get(status="active").pk.hex
    assert "waits for review" in mem0.one("GET", results[1]["id"]).json()["detail"]


def test_a_conversation_is_pending_until_it_is_read(mem0, model, settings):
    settings.READER_LLM, model.script = settings.DREAM_LLM, noting(("I keep bees", "Keeps bees"))
    added = mem0.add(user("I keep bees"), agent_id="a1", metadata={"shop": 3}).json()
    event = f"/v1/event/{added['event_id']}/"
    assert (added["status"], mem0.send("GET", event).json()["status"]) == ("PENDING", "PENDING")
    read()
    done = mem0.send("GET", event).json()
    assert (done["status"], done["results"][0]["memory"], mem0.texts()) == ("SUCCEEDED", "Keeps bees", [])
    decide("approve")
    shown = mem0.one("GET", done["results"][0]["id"]).json()
    assert (shown["agent_id"], shown["metadata"]) == ("a1", {"shop": 3})
    assert Mem0(owner="zoe").send("GET", event).status_code == 404


def test_an_event_says_that_a_fact_was_refused(mem0, api, model, settings):
    settings.READER_LLM, model.script = settings.DREAM_LLM, noting(("I keep bees", "Keeps bees"))
    api.stored("Keeps bees", "agent")
    decide("reject")
    event_id = mem0.add(user("I keep bees")).json()["event_id"]
    read()
    done = mem0.send("GET", f"/v1/event/{event_id}/").json()
    assert (done["results"], done["message"]) == ([], "Discarded: 1 (previously_rejected).")


def test_an_id_lasts_through_updates_which_keep_what_they_do_not_change(mem0):
    memory_id = mem0.stored("Likes tea", run_id="r1", metadata={"a": 1}, expiration_date="2099-01-31")
    first = mem0.one("GET", memory_id).json()
    mem0.one("PUT", memory_id, text="Likes coffee")
    [second] = mem0.all().json()["results"]
    assert second == first | {"memory": "Likes coffee", "updated_at": second["updated_at"]}
    assert (second["id"], second["run_id"], second["expiration_date"]) == (memory_id, "r1", "2099-01-31")
    third = mem0.one("PUT", memory_id, metadata={"b": 2}, expiration_date=None).json()
    assert (third["memory"], third["metadata"], third["expiration_date"]) == ("Likes coffee", {"b": 2}, None)
    assert mem0.texts({"user_id": "ana", "run_id": "r1"}) == ["Likes coffee"]
    Mem0(VOUCHING).one("DELETE", memory_id)
    history = [(e["event"], e["new_memory"]) for e in mem0.one("GET", memory_id, "history/").json()]
    assert history == [
        ("ADD", "Likes tea"),
        ("UPDATE", "Likes coffee"),
        ("UPDATE", "Likes coffee"),
        ("DELETE", None),
    ]


def test_an_update_by_a_key_that_cannot_vouch_waits_and_says_so(mem0):
    memory_id = mem0.stored("Likes tea")
    reply = Mem0(PLAIN).one("PUT", memory_id, text="Likes coffee").json()
    assert (reply["memory"], reply["status"], "Not updated yet" in reply["message"]) == (
        "Likes tea",
        "claimed",
        True,
    )
    decide("approve")
    assert [(m["id"], m["memory"]) for m in mem0.all().json()["results"]] == [(memory_id, "Likes coffee")]


def test_new_metadata_does_not_activate_a_claim_or_end_its_neighbours(mem0, api):
    claim = api.stored("Owns a yacht", "email")
    assert mem0.one("PUT", claim["id"], metadata={"a": 1}).status_code == 409
    fact = api.stored("Allergic to nuts", subject="allergy")
    api.stored("Allergic to latex", subject="allergy", mode="add")
    mem0.one("PUT", fact["id"], metadata={"a": 1})
    mem0.one("PUT", fact["id"], text="Allergic to walnuts")
    assert mem0.texts() == ["Allergic to latex", "Allergic to walnuts"]


@pytest.mark.parametrize(
    ("condition", "texts"),
    [
        ({"agent_id": "sales"}, ["Likes tea"]),
        ({"agent_id": "help"}, ["Keeps bees", "Likes tea"]),
        ({"run_id": "*"}, ["Plays chess"]),
        ({"NOT": [{"agent_id": {"in": ["help", "sales"]}}]}, ["Plays chess"]),
        ({"OR": [{"metadata": {"n": {"gt": 1}}}, {"keywords": "TEA"}]}, ["Keeps bees", "Likes tea"]),
        ({"metadata": {"tags": {"contains": "b"}}}, ["Keeps bees"]),
        ({"created_at": {"lte": "2026-01-01"}}, ["Plays chess"]),
        ({"created_at": {"gt": "2026-01-01T13:00:00+00:00"}}, ["Keeps bees", "Likes tea"]),
    ],
)
def test_filters(mem0, condition, texts):
    mem0.stored("Likes tea", agent_id="help")
    mem0.stored("Likes tea", agent_id="sales")
    mem0.stored("Keeps bees", agent_id="help", metadata={"n": 2, "tags": ["a", "b"]})
    mem0.stored("Plays chess", run_id="r", metadata={"n": "many"}, timestamp=1767268800)
    mem0.stored("Likes tea and chess", user_id="zoe", agent_id="help")
    filters = {"AND": [{"user_id": "ana"}, condition]}
    assert mem0.texts(filters) == texts
    assert sorted(hit["memory"] for hit in mem0.search("tea bees chess", filters=filters)) == texts
    Mem0(VOUCHING).send("DELETE", "/v1/memories/", filters=str(filters))
    shared = {"Likes tea"} if "agent_id" in condition else set()
    assert set(mem0.texts()) == {"Keeps bees", "Likes tea", "Plays chess"} - set(texts) | shared


@pytest.mark.parametrize(
    ("send", "cause"),
    [
        (lambda m: m.all({"agent_id": "help"}), "one user"),
        (lambda m: m.all({"user_id": "*"}), "one user"),
        (lambda m: m.all({"user_id": {"in": ["ana", "zoe"]}}), "one user"),
        (lambda m: m.all({"user_id": {"ne": "zoe"}}), "one user"),
        (lambda m: m.all({"OR": [{"user_id": "ana"}, {"agent_id": "help"}]}), "one user"),
        (lambda m: m.all({"user_id": "ana", "n": {"near": 1}}), "operators"),
        (lambda m: m.all({"user_id": "ana", "created_at": {"gt": "May"}}), "'created_at' must be"),
        (lambda m: m.all(categories=["food"]), "no categories"),
        (lambda m: m.all(show_expired=True), "history"),
        (lambda m: m.all(colour="red"), "'colour' is not a field"),
        (lambda m: m.add(user("Hello"), user_id=None, agent_id="help"), "one user"),
        (lambda m: m.send("DELETE", "/v1/memories/"), "one user"),
        (lambda m: m.send("DELETE", "/v1/memories/", user_id="*"), "one user"),
        (lambda m: m.send("DELETE", "/v1/memories/", user_id="ana", metadata="x"), "takes only"),
        (lambda m: m.send("DELETE", "/v1/memories/", filters="[object Object]"), "cannot be read"),
        (lambda m: m.send("DELETE", "/v2/entities/agent/help/"), "Only a user"),
        (lambda m: m.send("PUT", "/v1/batch/"), "does not have this call"),
    ],
)
def test_what_is_not_covered_is_refused_and_changes_nothing(mem0, send, cause):
    mem0.stored("Likes tea")
    response = send(mem0)
    assert (response.status_code in (404, 422), cause in response.json()["detail"]) == (True, True)
    assert mem0.texts() == ["Likes tea"]


def test_pages_of_get_all(mem0):
    for text in "ABC":
        mem0.stored(text)
    first = mem0.send("POST", "/v3/memories/?page_size=2", filters={"user_id": "ana"}).json()
    second = mem0.send("POST", first["next"].partition("/mem0")[2], filters={"user_id": "ana"}).json()
    assert [each["memory"] for each in first["results"] + second["results"]] == ["C", "B", "A"]
    assert (first["count"], first["previous"], second["next"]) == (3, None, None)


def test_a_memorys_text_makes_sense_alone(mem0, api):
    api.stored("12 Elm Street", subject="address")
    api.put("/pages", owner="ana", path="/memories/a.md", text="Elm trees", source={"type": "user"}, run="r")
    assert [hit["memory"] for hit in mem0.search("x " * 9000 + "elm", top_k=1)] == ["address: 12 Elm Street"]
    Memory.objects.filter(subject="address").update(outdated_by=api.stored("Moved")["id"])
    assert mem0.texts() == ["Moved", "[possibly outdated] address: 12 Elm Street"]
    assert mem0.texts(latest_only=True) == ["Moved"]


@pytest.mark.parametrize("path", ["/v1/memories/{id}/", "/v1/memories/", "/v2/entities/user/a/b/"])
def test_a_delete_retracts_with_vouch_and_erases_with_privacy(mem0, path):
    mem0.stored("Has gout", user_id="zoe")
    path = path.format(id=mem0.stored("Has gout", user_id="a/b"))
    own = Memory.objects.filter(owner__external_id="a/b").values_list("status", flat=True)
    for scopes, left in ((PLAIN, ["active"]), (VOUCHING, ["retracted"]), (ALL_SCOPES, [])):
        caller = Mem0(scopes)
        reply = caller.send("DELETE", path, user_id="a/b").json()
        assert list(own.all()) == left
        if scopes != PLAIN:
            assert caller.send("GET", f"/v1/event/{reply['event_id']}/").json()["status"] == "SUCCEEDED"
    assert mem0.texts({"user_id": "zoe"}) == ["Has gout"]


def test_a_bound_key_sees_its_owner_alone(mem0):
    theirs, bound = mem0.stored("Has gout", user_id="zoe"), Mem0(owner="ana")
    bound.send("POST", "/v3/memories/add/", messages="Likes tea", infer=False)
    assert bound.texts({"user_id": "*"}) == ["Likes tea"]
    assert [each["name"] for each in bound.send("GET", "/v1/entities/").json()["results"]] == ["ana"]
    by_id = [bound.one(*call) for call in (("GET", theirs), ("DELETE", theirs), ("GET", theirs, "history/"))]
    assert {each.status_code for each in (*by_id, bound.one("PUT", theirs, text="Is well"))} == {404}
    by_name = [
        bound.all({"user_id": "zoe"}),
        bound.add(user("Is well"), user_id="zoe"),
        bound.send("DELETE", "/v1/memories/", user_id="zoe"),
        bound.send("DELETE", "/v2/entities/user/zoe/"),
    ]
    assert {each.status_code for each in by_name} == {403}
    bound.send("DELETE", "/v1/memories/")
    assert (bound.texts(), Memory.objects.count(), Owner.objects.count()) == ([], 1, 2)


@pytest.mark.parametrize("by_filter", [False, True])
def test_erasing_takes_the_active_version_although_an_update_waits(mem0, by_filter):
    memory_id = mem0.stored("Has gout", agent_id="help")
    Mem0(PLAIN).one("PUT", memory_id, text="Has severe gout")
    if by_filter:
        reply = mem0.send("DELETE", "/v1/memories/", user_id="ana", agent_id="help")
    else:
        reply = mem0.one("DELETE", memory_id)
    assert (reply.json()["message"], Memory.objects.count()) == ("Erased: 1.", 0)


@pytest.mark.parametrize("scopes", [VOUCHING, ALL_SCOPES])
def test_delete_all_spares_what_stands_outside_its_filter(mem0, api, scopes):
    mem0.stored("Keeps bees")
    mem0.stored("Keeps bees", run_id="chat")
    mem0.stored("Plays chess", run_id="chat")
    mem0.stored("Plays chess")
    mem0.stored("Wants a taxi", run_id="chat")
    api.stored("Owns a yacht", "email", run="chat", supersedes=mem0.stored("Owns a canoe"))
    reply = Mem0(scopes).send("DELETE", "/v1/memories/", user_id="ana", run_id="chat").json()
    live = sorted(Memory.objects.live().values_list("text", flat=True))
    assert live == ["Keeps bees", "Owns a canoe", "Plays chess"]
    assert "Kept: 2," in reply["message"]


@pytest.mark.parametrize("scopes", [VOUCHING, ALL_SCOPES])
def test_metadata_that_an_update_replaced_matches_no_filter(mem0, scopes):
    mem0.stored("Likes tea", metadata={"state": "draft"})
    mem0.one("PUT", mem0.stored("Likes tea", metadata={"state": "draft"}), metadata={"state": "final"})
    drafts = {"user_id": "ana", "metadata": {"state": "draft"}}
    Mem0(scopes).send("DELETE", "/v1/memories/", filters=str(drafts))
    assert (mem0.texts(drafts), mem0.texts()) == ([], ["Likes tea"])


def test_new_metadata_lends_a_fact_no_trust_and_closes_no_claim(mem0, api, balanced):
    accepted = api.stored("Likes tea", "agent", run="one")
    approved = api.stored("Owns a yacht", "email")
    decide("approve")
    api.stored("Owns a canoe", "web", supersedes=approved["id"])
    for fact in (accepted, approved):
        reply = mem0.one("PUT", fact["id"], metadata={"a": 1}, expiration_date="2099-01-31").json()
        assert (reply["metadata"], reply["expiration_date"]) == ({"a": 1}, "2099-01-31")
    assert set(Memory.objects.live().values_list("text", "source_type", "accepted_by")) == {
        ("Likes tea", "agent", "low-risk-facts"),
        ("Owns a yacht", "email", ""),
        ("Owns a canoe", "web", ""),
    }


def test_the_history_ends_with_what_stands_after_an_undo(mem0, reviewer):
    memory_id = mem0.stored("Likes tea")
    undo_operation(reviewer, [correct_memory(reviewer, memory_id, MemoryInput(text="Likes jam")).operation])
    history = [(e["event"], e["new_memory"]) for e in mem0.one("GET", memory_id, "history/").json()]
    assert history == [("ADD", "Likes tea"), ("UPDATE", "Likes jam"), ("UPDATE", "Likes tea")]


@pytest.fixture
def extract(mem0, model, settings):
    settings.READER_LLM = settings.DREAM_LLM

    def extract(said, fact):
        model.script = noting((said, fact))
        event_id = mem0.add(user(said)).json()["event_id"]
        read()
        return mem0.send("GET", f"/v1/event/{event_id}/").json()["results"][0]

    return extract


def test_a_fact_that_is_given_anothers_id_is_called_an_update(mem0, extract):
    memory_id = mem0.stored("Lives in Porto")
    result = extract("I moved to Braga", "Now lives in Braga")
    assert (result["id"], result["event"], result["status"]) == (memory_id, "UPDATE", "claimed")


def test_an_id_lasts_through_what_staff_do(mem0, extract, reviewer):
    mem0.stored("Drives a Volvo")
    memory_id = extract("I drive a Fiat", "Drives a Fiat")["id"]
    work_card(reviewer, {UUID(memory_id): Choice.BOTH})
    corrected = correct_memory(reviewer, memory_id, MemoryInput(text="Drives a red Fiat", subject="car"))
    listed = mem0.all().json()["results"]
    assert (len(listed), listed[0]["id"], listed[0]["memory"]) == (2, memory_id, "Drives a red Fiat")
    undo_operation(reviewer, [corrected.operation])
    assert mem0.one("GET", memory_id).json()["memory"] == "Drives a Fiat"


def test_deleting_one_memory_does_not_lose_an_unrelated_add(mem0, model, settings):
    settings.READER_LLM = settings.DREAM_LLM
    model.script = noting(("I keep bees", "Keeps bees"), ("gout is back", "Suffers from gout"))
    memory_id = mem0.stored("Has gout")
    mem0.add(user("I keep bees"))
    mem0.add(user("The gout is back"))
    mem0.one("DELETE", memory_id)
    read()
    assert [row.text for row in Memory.objects.all()] == ["Keeps bees"]


def test_the_threshold_is_on_an_absolute_score(mem0):
    mem0.stored("Green tea")
    assert [hit["score"] for hit in mem0.search("green tea", threshold=0.5)] == [1]
    [poor] = mem0.search("Is the green bicycle insured?")
    assert (poor["score"] < 0.5, mem0.search("Is the green bicycle insured?", threshold=0.5)) == (True, [])
