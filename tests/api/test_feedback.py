import io
from functools import partial
from uuid import UUID, uuid4

import pytest

from memadmin.access.actors import system_actor
from memadmin.models import AuditEvent, Feedback, FeedbackComment, Memory, Owner, Run, Suspect, Transition
from memadmin.privacy.erasure.delete import delete_owner
from memadmin.privacy.erasure.erase import erase_owner
from memadmin.privacy.portal.actions import set_paused
from memadmin.review.feedback.decide import close_run, flag_run, retract_culprit, unflag_run
from memadmin.store.runs import given_to
from memadmin.transfer.restore import restore_export
from tests.api.test_mem0 import Mem0
from tests.fixtures.api import Api
from tests.fixtures.merging import merge, split
from tests.fixtures.privacy import as_owner, columns_holding


def send(api, outcome="bad", **fields):
    return api.post("/feedback", **{"owner": "ana", "run": "r1", "outcome": outcome} | fields)


def comments():
    return list(FeedbackComment.objects.order_by("pk").values_list("text", flat=True))


def test_feedback_leads_to_a_page_and_changes_no_memory(api, screen):
    fact = api.stored("Lives in Lisbon")
    context = api.get("/context", owner="ana", run="r1").json()
    before = list(Memory.objects.values()), Transition.objects.count()
    reply = send(api, comment="I moved", memories=[fact["id"]])
    assert (reply.status_code, reply.json()["notices"]) == (201, [])
    assert (list(Memory.objects.values()), Transition.objects.count()) == before
    page = screen.get(reply.json()["review_url"]).text
    assert "I moved" in page
    assert "Lives in Lisbon" in page
    assert given_to(Run.objects.get()).prompt_bytes == len(context["text"].encode())


def test_the_same_report_twice_changes_nothing(api, reviewer):
    first = send(api, comment="Wrong city")
    close_run(reviewer, Run.objects.get().pk, "other")
    events = AuditEvent.objects.count()
    assert send(api, comment="Wrong city").json() == send(api).json() == first.json()
    assert (comments(), AuditEvent.objects.count()) == (["Wrong city"], events)
    assert not Feedback.objects.waiting()


def test_a_changed_report_replaces_the_earlier(api, reviewer):
    send(api, comment="Wrong city", memories=[api.stored("Lives in Lisbon")["id"]])
    close_run(reviewer, Run.objects.get().pk, "other")
    send(api, comment="And the wrong street")
    assert (comments(), Suspect.objects.count()) == (["And the wrong street"], 1)
    assert Feedback.objects.waiting().get().cause == ""
    send(api, "good")
    assert (Feedback.objects.get().outcome, comments(), Suspect.objects.count()) == ("good", [], 0)


def test_a_flag_outlasts_what_the_host_reports(api, reviewer):
    send(api, "good")
    run = Run.objects.get()
    flag_run(reviewer, run.pk, "It was rude")
    send(api, "good", comment="Thanks")
    assert (Feedback.objects.get().outcome, comments()) == ("bad", ["It was rude", "Thanks"])
    unflag_run(reviewer, run.pk)
    assert Feedback.objects.get().outcome == "good"


def test_feedback_may_come_before_the_runs_log(api):
    assert "Nothing is logged" in send(api).json()["notices"][0]
    assert Feedback.objects.get().with_memory is False
    api.stored("Keeps bees")
    api.recalled("bees", run="r1")
    assert Feedback.objects.get().with_memory is True


def test_another_program_can_collect_the_feedback(api):
    api.stored("Keeps bees")
    api.recalled("bees", run="r1")
    send(Api(("write",), agent="survey"))
    assert (Run.objects.count(), Feedback.objects.get().agent.name) == (1, "support")


def test_two_agents_runs_of_one_name_keep_their_own_outcomes(api):
    api.stored("Keeps bees")
    for each, outcome in ((api, "bad"), (Api(agent="sales"), "good")):
        each.recalled("bees", run="r1")
        send(each, outcome)
    assert dict(Feedback.objects.values_list("agent__name", "outcome")) == {"support": "bad", "sales": "good"}


def test_a_bound_key_reaches_only_its_owner(api):
    theirs, _ = api.stored("Keeps goats", owner="ben"), api.stored("Keeps bees")
    bound = Api(("write",), owner="ana")
    assert send(bound, owner="ben").status_code == 403
    foreign, unknown = (send(bound, memories=[pk]) for pk in (theirs["id"], str(uuid4())))
    assert (foreign.status_code, foreign.json()) == (404, unknown.json())
    assert not Feedback.objects.exists()
    assert send(bound, owner=None).status_code == 201


def test_a_memory_for_another_audience_is_unknown(api):
    hidden = api.stored("Owes money", audience=["support"])
    assert send(Api(("write",), agent="sales"), memories=[hidden["id"]]).status_code == 404


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"outcome": "meh"}, "outcome"),
        ({"run": " "}, "'run' is empty"),
        ({"comment": "x" * 8_001}, "the limit is 8,000"),
        ({"comment": "a\x00"}, "NUL"),
        ({"memories": ["first"]}, "memories"),
        ({"memories": [str(uuid4())] * 201}, "the limit is 200"),
    ],
)
def test_bad_input_is_refused_with_its_cause(api, fields, cause):
    reply = send(api, **fields)
    assert (reply.json()["code"], Owner.objects.count()) == ("invalid", 0)
    assert cause in reply.json()["detail"]


def test_a_paused_owner_gets_no_feedback(api):
    api.stored("Keeps bees")
    set_paused(as_owner(), True)
    assert (send(api, comment="No").json()["code"], Feedback.objects.count()) == ("owner_paused", 0)


def test_late_feedback_does_not_bring_an_erased_owner_back(api):
    api.stored("Keeps bees", run="r1")
    send(api, comment="About the zebra")
    erase_owner(system_actor(), "ana")
    assert send(api, comment="About the zebra").json()["code"] == "erased"
    assert (Owner.objects.count(), columns_holding("zebra")) == (0, set())


def test_a_comment_is_redacted_exported_and_never_read_by_an_agent(api):
    api.stored("Keeps bees")
    reply = send(api, comment="The zebra knew that my password is hunter2x9!")
    assert "Redacted" in reply.json()["notices"][0]
    assert (columns_holding("hunter2x9"), columns_holding("zebra")) == (
        set(),
        {"memadmin_feedbackcomment.text"},
    )
    reads = (
        api.get("/context", owner="ana"),
        api.post("/recall", owner="ana", query="zebra"),
        api.post("/transcripts/search", owner="ana", query="zebra"),
    )
    assert [(read.status_code, "zebra" in read.text) for read in reads] == [(200, False)] * 3
    assert b"zebra" in b"".join(api.get("/export", owner="ana"))


def test_a_comment_goes_with_a_memory_that_it_quotes(api):
    fact = api.stored("Keeps a zebra")
    send(api, comment='It said "keeps a zebra"', memories=[fact["id"]])
    send(api, run="r2", comment="Too slow")
    api.delete(f"/memories/{fact['id']}", owner="ana")
    assert comments() == ["Too slow"]
    assert Feedback.objects.bad().count() == 2


def test_an_export_restores_the_feedback_and_its_culprit(api, reviewer):
    fact = api.stored("Keeps bees")
    send(api, comment="No bees", memories=[fact["id"]])
    retract_culprit(reviewer, Run.objects.get().pk, UUID(fact["id"]))
    exported = b"".join(api.get("/export", owner="ana"))
    delete_owner(Owner.objects.get(), uuid4())
    restore_export(system_actor(), partial(io.BytesIO, exported))
    assert (Feedback.objects.get().cause, comments()) == ("memory", ["No bees"])
    assert Suspect.objects.culprits().get().run.has_feedback


def test_feedback_stays_with_its_run_through_a_merge_and_a_split(api):
    facts = {owner: api.stored(f"Likes {owner}", owner=owner)["id"] for owner in ("zd", "cus")}
    send(api, owner="zd", comment="Before")
    merge("zd", "cus")
    send(api, owner="zd", run="r2", comment="After", memories=list(facts.values()))
    send(api, owner="cus", comment="Again")
    assert Feedback.objects.filter(owner__external_id="cus").count() == 2
    split("zd")
    assert set(Feedback.objects.values_list("owner__external_id", flat=True)) == {"zd"}
    assert [str(row.memory_id) for row in Suspect.objects.all()] == [facts["zd"]]


class TestMem0:
    @pytest.fixture
    def mem0(self, db):
        return Mem0()

    def rate(self, mem0, memory_id, feedback, reason=None):
        reply = mem0.send(
            "POST", "/v1/feedback/", memory_id=memory_id, feedback=feedback, feedback_reason=reason
        )
        assert reply.status_code == 200, reply.text
        return list(Feedback.objects.values_list("outcome", flat=True))

    def test_a_search_is_bad_while_any_of_its_ratings_is(self, mem0):
        bees, hives = mem0.stored("I keep bees"), mem0.stored("My bees have two hives")
        mem0.search("bees")
        assert self.rate(mem0, bees, "NEGATIVE", "Sold them") == self.rate(mem0, hives, "POSITIVE") == ["bad"]
        assert (len(given_to(Run.objects.get()).memories), comments()) == (2, ["Sold them"])
        assert Suspect.objects.get().memory.text == "I keep bees"
        assert (self.rate(mem0, bees, "POSITIVE"), comments()) == (["good"], [])

    def test_it_is_about_the_version_and_the_run_that_were_given(self, mem0):
        id = mem0.stored("I keep bees", run_id="r1")
        mem0.search("bees", filters={"user_id": "ana", "run_id": "r1"})
        mem0.one("PUT", id, text="I keep goats")
        self.rate(mem0, id, "VERY_NEGATIVE")
        assert Suspect.objects.values_list("run__name", "memory__text").get() == ("r1", "I keep bees")

    def test_a_memory_that_was_never_searched_for_can_be_rated_and_cleared(self, mem0):
        id = mem0.stored("I keep bees")
        assert (self.rate(mem0, id, None), Run.objects.count()) == ([], 0)
        assert self.rate(mem0, id, "NEGATIVE", "No") == self.rate(mem0, id, "NEGATIVE", "No") == ["bad"]
        assert Feedback.objects.get().with_memory
        mem0.search("bees")
        assert (self.rate(mem0, id, None), comments(), Suspect.objects.count()) == ([], [], 0)

    def test_a_bound_key_cannot_rate_anothers_memory(self, mem0):
        mem0.stored("I keep goats", user_id="ben")
        fields = {"memory_id": mem0.stored("I keep bees"), "feedback": "NEGATIVE"}
        assert Mem0(owner="ben").send("POST", "/v1/feedback/", **fields).status_code == 404


def test_a_comment_about_a_memory_is_withheld_with_it(api):
    fact = api.stored("Will accept a discount")
    send(api, comment="It gave away the floor", memories=[fact["id"]])
    send(api, run="r2", comment="Too slow")
    Memory.objects.update(audience=["sales"])
    exported = b"".join(api.get("/export", owner="ana"))
    assert (b"the floor" in exported, b"Too slow" in exported) == (False, True)
