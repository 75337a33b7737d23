import json

import pytest

from memadmin.models import AuditEvent, Memory, ReviewNote
from memadmin.review.sources.blocks import set_blocked
from memadmin.review.sources.queries import GroupBy
from tests.fixtures.api import ReviewApi
from tests.fixtures.cast import make_agent, make_staff
from tests.fixtures.conflicts import ask, fresh
from tests.fixtures.memories import remember, statuses
from tests.fixtures.review import queries
from tests.fixtures.triage import say


@pytest.fixture
def desk(reviewer_staff):
    return ReviewApi(reviewer_staff)


@pytest.fixture
def tea(host):
    return remember(host, "Likes tea", "email", subject="drink", evidence="I like tea", run="r1").memory


@pytest.fixture
def sms(host):
    """A claim that contradicts a fact."""
    remember(host, "Prefers email", subject="channel")
    return remember(host, "Prefers SMS", "email", subject="channel").memory


def texts(response):
    assert response.status_code == 200, response.content
    return [item["text"] for item in response.json()["items"]]


def test_the_list_has_the_riskiest_first_and_no_stamp_for_what_must_be_read(desk, tea, sms):
    risky, plain = desk.get("/claims").json()["items"]
    assert (risky["text"], risky["risks"], risky["seen"]) == ("Prefers SMS", ["contradicts"], None)
    assert (plain["owner"], plain["agent"], plain["risks"]) == ("ana", "support", [])
    assert desk.post(f"/claims/{tea.pk}/decide", decision="approve", seen=plain["seen"]).status_code == 200
    assert fresh(tea).status == "active"


def test_filters_name_an_owner_or_an_agent_exactly(desk, tea, sms, host):
    remember(make_agent(name="billing"), "Has a cat", "web", owner="anabel")
    assert (
        texts(desk.get("/claims", owner="anabel"))
        == texts(desk.get("/claims", agent="billing"))
        == ["Has a cat"]
    )
    assert texts(desk.get("/claims", owner="an")) == texts(desk.get("/claims", owner="")) == []
    assert texts(desk.get("/claims", source="email", order="age")) == ["Likes tea", "Prefers SMS"]
    assert texts(desk.get("/claims", risk="high")) == ["Prefers SMS"]


@pytest.mark.parametrize(
    "query",
    [{"risk": "some"}, {"show": "x"}, {"limit": 0}, {"cursor": "abc"}, {"ownr": "a"}, {"owner": "a\0"}],
    ids=lambda query: next(iter(query)),
)
def test_a_bad_query_names_its_field(desk, query):
    refusal = desk.get("/claims", **query)
    assert (refusal.status_code, f"'{next(iter(query))}'" in refusal.json()["detail"]) == (422, True)


@pytest.mark.parametrize("order", ["risk", "age"])
def test_paging_skips_nothing_while_what_was_read_is_decided(desk, host, sms, order):
    for number in range(6):
        remember(host, f"Has item {number}", "email", owner=f"c{number}")
    expected, read, place = texts(desk.get("/claims", order=order)), [], {}
    while place.get("cursor", True):
        page = desk.get("/claims", order=order, limit=2, **place).json()
        assert page["total"] == 7 - len(read)
        for item in page["items"]:
            read.append(item["text"])
            desk.decide(Memory(pk=item["id"]), "reject")
        place = {"cursor": page["next_cursor"]}
    assert (read, len(read)) == (expected, 7)


def test_a_list_takes_as_many_queries_for_many_claims_as_for_one(desk, host, sms):
    few = queries(desk.client, "/api/v1/review/claims")
    for number in range(20):
        remember(host, f"Has item {number}", "email", owner=f"c{number}", subject="item")
    assert queries(desk.client, "/api/v1/review/claims") <= few + 1  # The rate limit's share may run out.


@pytest.mark.parametrize(
    ("decision", "after"),
    [
        ("approve", ["superseded", "active"]),
        ("keep_both", ["active", "active"]),
        ("reject", ["active", "rejected"]),
    ],
)
def test_a_decision_does_what_its_plan_said_and_one_call_undoes_it(desk, sms, decision, after):
    read = desk.get(f"/claims/{sms.pk}").json()
    assert [row["text"] for row in read["related"]] == ["Prefers email"]
    done = desk.decide(sms, decision, accept_risk=True).json()
    moved = [step for step in done["steps"] if step["effect"] != "changed"]
    assert sorted(moved, key=str) == sorted(read["plans"][decision]["steps"], key=str)
    assert [status for _, status in statuses()] == after
    assert desk.get(f"/claims/{sms.pk}").json()["decisions"] == []
    assert desk.post(f"/operations/{done['operation']}/undo").status_code == 200
    assert [status for _, status in statuses()] == ["active", "claimed"]
    assert desk.post(f"/operations/{done['operation']}/undo").status_code == 409


def test_it_is_recorded_as_that_person_with_their_token(desk, tea, reviewer_staff):
    desk.decide(tea, "approve")
    assert (fresh(tea).confirmed_by, fresh(tea).person_backed) == (reviewer_staff, True)
    events = AuditEvent.objects.filter(actor_kind="staff", actor_id=reviewer_staff.pk).order_by("pk")
    assert [(event.action, event.detail["token"]) for event in events] == [
        ("owner.open", desk.token.prefix),
        ("claim.approve", desk.token.prefix),
    ]


@pytest.mark.parametrize("decision", ["approve", "keep_both"])
def test_a_risky_claim_is_approved_only_knowingly(desk, sms, decision):
    refusal = desk.decide(sms, decision, note="Checked")
    assert (refusal.status_code, "contradicts" in refusal.json()["detail"]) == (422, True)
    assert statuses() == [("Prefers email", "active"), ("Prefers SMS", "claimed")]
    assert not ReviewNote.objects.exists()
    assert not AuditEvent.objects.filter(action="claim.approve").exists()


def test_a_blocked_source_is_a_risk(desk, host, admin):
    claim = remember(host, "Likes tea", "email", sender="x@example.com").memory
    set_blocked(admin, GroupBy.SENDER, "x@example.com", True)
    assert "blocked_source" in desk.decide(claim, "approve").json()["detail"]


def test_a_plan_that_has_changed_gives_409_and_so_does_a_second_decision(desk, host, tea):
    seen = desk.get(f"/claims/{tea.pk}").json()["seen"]
    remember(host, "Likes coffee", "web", subject="drink")
    assert desk.post(f"/claims/{tea.pk}/decide", decision="approve", seen=seen).status_code == 409
    assert fresh(tea).status == "claimed"
    desk.decide(tea, "reject", reason="Not true")
    again = desk.post(f"/claims/{tea.pk}/decide", decision="approve", seen=seen)
    assert (again.status_code, "Remy Reviewer has already" in again.json()["detail"]) == (409, True)
    assert desk.get(f"/claims/{tea.pk}").json()["notes"][0]["text"] == "Not true"


def test_an_edit_that_reaches_another_fact_needs_its_own_preview(desk, host, tea):
    remember(host, "Drinks coffee", subject="morning drink")
    edit = {"text": "Drinks tea", "subject": "morning drink"}
    assert desk.decide(tea, "approve", **edit).status_code == 409
    preview = desk.post(f"/claims/{tea.pk}/preview", **edit).json()
    assert [row["text"] for row in preview["related"]] == ["Drinks coffee"]
    assert fresh(tea).status == "claimed"
    done = desk.post(f"/claims/{tea.pk}/decide", decision="approve", seen=preview["seen"], **edit)
    assert done.status_code == 200
    assert Memory.objects.filter(status="active").values_list("text", "evidence").get() == (
        "Drinks tea",
        "I like tea",
    )


def test_a_preview_refuses_what_could_not_be_stored(desk, tea):
    assert desk.post(f"/claims/{tea.pk}/preview", text="x" * 9000).status_code == 422
    assert desk.post(f"/claims/{tea.pk}/preview", replace=str(tea.pk)).status_code == 422


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"decision": "approve"}, "'seen'"),
        ({"decision": "reject", "seen": "0", "text": "Likes green tea"}, "'text'"),
        ({"decision": "approve", "seen": "0", "reason": "Fine"}, "'reason'"),
        ({"decision": "hand_over", "to": "nobody@example.com"}, "'to'"),
        ({"decision": "accept"}, "'decision'"),
    ],
)
def test_a_bad_decision_names_its_field(desk, tea, fields, named):
    refusal = desk.post(f"/claims/{tea.pk}/decide", **fields)
    assert (refusal.status_code, named in refusal.json()["detail"]) == (422, True)


def test_asking_the_customer_and_handing_over(desk, tea, admin_staff):
    desk.decide(tea, "ask")
    assert (texts(desk.get("/claims")), texts(desk.get("/claims", show="asked"))) == ([], ["Likes tea"])
    desk.decide(tea, "unask"), desk.decide(tea, "hand_over", to="Ada@example.com", note="Yours")
    assert texts(ReviewApi(admin_staff).get("/claims", show="mine")) == ["Likes tea"]
    assert desk.get("/claims").json()["items"][0]["reserved_by"] == "Ada Admin"


def test_a_draft_is_read_whole_and_approved(desk, host):
    draft = remember(host, "# Notes\n" + "Likes tea.\n" * 200, "web", path="/memories/a.md", run="r").memory
    [listed] = desk.get("/claims").json()["items"]
    assert (listed["is_excerpt"], listed["seen"]) == (True, None)
    assert desk.get(f"/claims/{draft.pk}").json()["merged_text"] == draft.text
    assert desk.decide(draft, "approve").status_code == 200
    assert Memory.objects.get(status="active").text == draft.text


def test_a_reviewer_cannot_undo_a_colleague(desk, tea):
    operation = desk.decide(tea, "approve").json()["operation"]
    colleague = ReviewApi(make_staff("reviewer", "Kim Lee"))
    assert colleague.post(f"/operations/{operation}/undo").status_code == 403
    assert colleague.post("/operations/nonsense/undo").status_code == 404


def test_a_retry_with_its_idempotency_key_gets_the_first_reply(desk, tea):
    body = json.dumps({"decision": "approve", "seen": desk.get(f"/claims/{tea.pk}").json()["seen"]})
    url, headers = f"/api/v1/review/claims/{tea.pk}/decide", {"Idempotency-Key": "1"}
    first, second = (desk.client.post(url, body, "application/json", headers=headers) for _ in range(2))
    assert (second.status_code, second.content) == (200, first.content)
    assert b"tea" not in first.content


def test_questions_are_paged_answered_and_undone(desk, host):
    older, _newer = ask(host)
    ask(host, owner="bo")
    first = desk.get("/questions", limit=1).json()
    [other] = desk.get("/questions", cursor=first["next_cursor"]).json()["items"]
    assert {first["items"][0]["older"]["owner"], other["newer"]["owner"]} == {"ana", "bo"}
    [question] = desk.get("/questions", owner="ana").json()["items"]
    url = f"/questions/{older.pk}/answer"
    assert desk.post(url, answer="newer", seen=question["plans"]["both"]["seen"]).status_code == 409
    done = desk.post(url, answer="newer", seen=question["plans"]["newer"]["seen"]).json()
    assert fresh(older).status == "superseded"
    desk.post(f"/operations/{done['operation']}/undo")
    assert desk.get("/questions").json()["total"] == 2


def test_each_review_url_opens_a_screen(desk, screen, host):
    ask(host)
    say(host, "Plays the cello")
    for path, shown in (("/claims", "Plays the cello"), ("/questions", "Newer only")):
        [item] = desk.get(path).json()["items"]
        assert shown in screen.get(item["review_url"]).text


def test_the_schema_says_which_credential_each_call_takes(client, db):
    paths = client.get("/api/v1/openapi.json").json()["paths"]
    taken = {("/review/" in path, *call["security"][0]) for path in paths for call in paths[path].values()}
    assert taken == {(True, "PersonalToken"), (False, "Key")}


def test_an_accepted_fact_is_rejected_as_planned_and_then_confirmed(desk, agent, balanced):
    old, new = say(agent, "Lives in Leeds", subject="city"), say(agent, "Lives in York", subject="city")
    read = desk.get(f"/claims/{new.pk}").json()
    assert (read["decisions"], fresh(new).accepted_by) == (["approve", "reject"], "low-risk-facts")
    assert desk.post(f"/claims/{new.pk}/decide", decision="reject", seen="stale").status_code == 409
    assert desk.decide(new, "approve", text="Lives in Hull").status_code == 409

    done = desk.decide(new, "reject", reason="Only visiting").json()
    assert done["steps"] == read["plans"]["reject"]["steps"]
    assert (fresh(old).status, fresh(new).status) == ("active", "rejected")
    assert ReviewNote.objects.get().text == "Only visiting"

    assert desk.post(f"/operations/{done['operation']}/undo").status_code == 200
    assert desk.decide(new, "approve").status_code == 200
    assert (fresh(old).status, fresh(new).accepted_by, fresh(new).person_backed) == ("superseded", "", True)
    assert desk.get(f"/claims/{new.pk}").json()["decisions"] == []
