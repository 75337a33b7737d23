"""The three write modes, over HTTP. The judge works by words here; benchmarks/judge measures how well."""

from datetime import timedelta

import pytest
from django.core.management import call_command
from django.db import IntegrityError, transaction
from django.utils import timezone

from memadmin.access.actors import system_actor
from memadmin.access.api_keys import set_agent_mode
from memadmin.models import Agent, Memory, Owner, PolicyVersion, Repeat
from memadmin.store import lifecycle
from tests.fixtures.api import Api
from tests.fixtures.memories import statuses, take_step

OLD, NEW = "Lives in Leeds", "Now lives in Bristol"


@pytest.fixture
def auto(api):
    set_agent_mode(system_actor(), api.key.agent, "auto")
    return api


def active():
    return [text for text, status in statuses() if status == "active"]


def row(text):
    return Memory.objects.filter(text=text).latest("pk")


def ago(days):
    return (timezone.now() - timedelta(days=days)).isoformat()


def mark(api, reviewer):
    """A pinned fact is never replaced, so this leaves OLD marked whatever the judge's thresholds are."""
    api.stored(OLD)
    take_step(reviewer, lifecycle.set_pinned, row(OLD), True)
    return api.write(NEW, mode="auto").json()


def test_add_stands_beside_and_replace_then_ends_them_all(api):
    first = api.stored("Allergic to peanuts", subject="allergy")
    second = api.stored("Allergic to shellfish", subject="Allergy", mode="add")
    assert len(active()) == 2
    reply = api.write("Has no allergies", subject="allergy").json()
    assert active() == ["Has no allergies"]
    assert sorted(reply["replaced"], key=str) == [{"id": m["id"], "text": m["text"]} for m in (first, second)]
    assert "mode 'add'" in reply["notices"][0]


def test_replace_with_one_of_the_values_keeps_that_one(api):
    for text in ("Speaks Dutch", "Speaks Polish"):
        api.stored(text, subject="language", mode="add")
    reply = api.write("Speaks Dutch", subject="language").json()
    assert (reply["outcome"], active()) == ("repeated", ["Speaks Dutch"])
    assert [other["text"] for other in reply["replaced"]] == ["Speaks Polish"]


def test_correcting_one_value_leaves_the_others(api):
    first = api.stored("Speaks Duch", subject="language")
    second = api.stored("Speaks Polsh", subject="language", mode="add")
    api.stored("Speaks Dutch", supersedes=first["id"])
    api.stored("Speaks Polish", supersedes=second["id"])
    assert active() == ["Speaks Dutch", "Speaks Polish"]


def test_adding_what_a_claim_says_does_not_take_its_subject(api):
    api.stored("Has a son", subject="children")
    api.stored("Has a daughter", "email", subject="children")
    api.stored("Has a daughter", subject="children", mode="add")
    assert active() == ["Has a son", "Has a daughter"]


def test_the_notice_s_one_call_puts_a_wrong_replacement_right(api):
    api.stored("Allergic to peanuts", subject="allergy")
    [gone] = api.write("Allergic to shellfish", subject="allergy").json()["replaced"]
    api.stored(gone["text"], subject="allergy", mode="add")
    assert sorted(active()) == ["Allergic to peanuts", "Allergic to shellfish"]


def test_replaced_text_needs_read_and_is_never_a_disputed_one(api, reviewer):
    first = api.stored("Phone is 111", subject="phone")
    blind = Api(("write", "vouch"))
    assert blind.write("Phone is 222", subject="phone").json()["replaced"] == [
        {"id": first["id"], "text": None}
    ]
    take_step(reviewer, lifecycle.set_restricted, row("Phone is 222"), True)
    response = api.write("Phone is 333", subject="phone")
    assert response.json()["replaced"][0]["text"] is None
    assert b"Phone is 222" not in response.content


def test_a_new_agent_replaces_until_a_key_is_added_with_a_mode(db):
    for flags, mode in (((), "replace"), (("--mode", "auto"), "auto"), ((), "auto")):
        call_command("key", "add", "bot", *flags)
        assert Agent.objects.get().mode == mode


def test_auto_replaces_a_change_whatever_the_subjects(auto):
    old = auto.stored(OLD, subject="location")
    reply = auto.write(NEW, subject="personal_info").json()
    assert (active(), reply["replaced"]) == ([NEW], [{"id": old["id"], "text": OLD}])
    assert row(OLD).judge_reason


def test_auto_keeps_compatible_facts_of_one_subject_and_their_pin(auto, reviewer):
    auto.stored("Allergic to peanuts", subject="health")
    take_step(reviewer, lifecycle.set_pinned, row("Allergic to peanuts"), True)
    for text in ("Also allergic to shellfish", "Has hay fever"):
        assert not auto.stored(text, subject="health")["pinned"]
    assert len(active()) == 3


def test_a_paraphrase_is_folded_and_its_words_are_never_served(auto):
    auto.stored("Allergic to peanuts", subject="health")
    reply = auto.write("The customer is allergic to peanuts", "email", subject="allergies").json()
    assert (reply["outcome"], reply["memory"]["text"]) == ("repeated", "Allergic to peanuts")
    assert Repeat.objects.get().text == "The customer is allergic to peanuts"
    for call in (auto.get("/context", owner="ana"), auto.post("/recall", owner="ana", query="peanuts")):
        assert b"The customer" not in call.content


def test_a_trusted_paraphrase_of_a_claim_is_stored_in_its_own_words(auto):
    auto.stored("The customer is allergic to peanuts", "email")
    auto.stored("Allergic to peanuts")
    assert statuses() == [
        ("The customer is allergic to peanuts", "superseded"),
        ("Allergic to peanuts", "active"),
    ]


def test_a_claim_replaces_and_marks_nothing_but_carries_what_it_would(auto):
    old = auto.stored(OLD)
    reply = auto.write(NEW, "email").json()
    assert (reply["replaced"], reply["conflicts"]) == ([], [{"id": old["id"], "text": OLD}])
    assert (active(), row(OLD).outdated_by_id) == ([OLD], None)
    auto.post(f"/memories/{reply['memory']['id']}/confirm", owner="ana")
    assert active() == [NEW]


def test_a_later_claim_replaces_an_earlier_one_that_was_approved_meanwhile(auto):
    for claim in [auto.stored(text, "agent") for text in (OLD, NEW)]:
        assert auto.post(f"/memories/{claim['id']}/confirm", owner="ana").status_code == 200
    assert active() == [NEW]


def test_a_model_s_word_does_not_replace_a_person_s(auto):
    auto.stored(OLD)
    assert auto.write(NEW, "agent_vouched").json()["outcome"] == "claimed"
    assert active() == [OLD]


def test_a_pinned_fact_is_marked_labelled_and_ranked_below(api, reviewer):
    reply = mark(api, reviewer)
    assert (reply["replaced"], [other["text"] for other in reply["conflicts"]]) == ([], [OLD])
    newer, older = api.post("/recall", owner="ana", query="lives Leeds").json()["memories"]
    assert (newer["text"], newer["label"]) == (NEW, None)
    assert (older["outdated_by"], older["label"]) == (newer["id"], "possibly outdated")
    index = api.get("/context", owner="ana").json()["index"]["text"]
    assert index == f"- {NEW}\n- [possibly outdated] {OLD}"
    assert Owner.objects.get().outdated_count == 1


@pytest.mark.parametrize("mode", ["auto", "add"])
def test_naming_a_pinned_fact_waits_for_a_person(auto, reviewer, mode):
    old = auto.stored(OLD)
    take_step(reviewer, lifecycle.set_pinned, row(OLD), True)
    assert auto.write(NEW, supersedes=old["id"], mode=mode).json()["outcome"] == "claimed"


@pytest.mark.parametrize("ending", ["retract", "erase", "both are true"])
def test_a_mark_comes_off(api, reviewer, ending):
    newer = mark(api, reviewer)["memory"]["id"]
    if ending == "retract":
        api.post(f"/memories/{newer}/retract", owner="ana")
    elif ending == "erase":
        api.delete(f"/memories/{newer}", owner="ana")
    else:
        api.stored(OLD, mode="add")
    assert (row(OLD).outdated_by_id, row(OLD).index_line) == (None, f"- {OLD}")
    owner = Owner.objects.get()
    assert (owner.outdated_count, owner.size_total) == (0, sum(len(text) + 3 for text in active()))


def test_a_mark_passes_to_the_newer_fact_s_successor(api, reviewer):
    successor = api.stored("Lives in Bath", supersedes=mark(api, reviewer)["memory"]["id"])
    assert str(row(OLD).outdated_by_id) == successor["id"]


def test_a_fact_that_arrives_late_is_the_one_that_is_marked(auto):
    current = auto.stored(OLD, observed_at=ago(1))
    late = auto.stored(NEW, observed_at=ago(30))
    assert (late["outdated_by"], row(OLD).outdated_by_id, len(active())) == (current["id"], None, 2)


def test_a_passing_fact_does_not_end_a_lasting_one(auto):
    auto.stored(OLD)
    auto.stored(NEW, expires_at=ago(-5))
    assert active() == [OLD, NEW]


def test_a_change_is_found_behind_many_newer_facts(auto):
    auto.stored(OLD)
    for number in range(150):
        auto.stored(f"Ordered item {number} from the catalogue", mode="add")
    auto.stored(NEW)
    assert row(OLD).status == "superseded"


def test_no_other_owner_s_fact_is_judged(auto):
    auto.stored(OLD, owner="ben")
    assert auto.write(NEW).json()["replaced"] == []


def test_a_subject_with_one_value_has_one_active_fact_under_any_alias(auto):
    PolicyVersion.objects.create(
        number=1, values={"subjects": [["plan", ["tier"], False]]}, created_at=timezone.now()
    )
    auto.stored("Silver", subject="Tier")
    auto.stored("Gold", subject="plan")
    assert auto.write("Bronze", subject="tier", mode="add").json()["outcome"] == "claimed"
    assert active() == ["Gold"]
    with pytest.raises(IntegrityError), transaction.atomic():
        Memory.objects.filter(text="Silver").update(status="active", chain=row("Gold").pk)


def test_dates_are_added_to_the_text_on_request_and_never_to_the_index(api):
    api.stored(OLD, observed_at="2026-03-02T23:30:00-02:00")
    plain, dated = (api.get("/context", owner="ana", **asked).json() for asked in ({}, {"dates": "true"}))
    assert dated["text"] == plain["text"] + " (2026-03-03)"
    assert dated["index"] == plain["index"]


def test_in_auto_a_fact_ends_when_it_says_counted_from_when_it_was_observed(auto):
    text = "On crutches for the next three days"
    ends = auto.stored(text, observed_at=ago(1))["expires_at"]
    assert ends == f"{ago(-2)[:10]}T23:59:59Z"
    over = auto.write("In Rome for the next two days", observed_at=ago(10))
    assert (over.json()["memory"]["status"], active()) == ("expired", [text])
    assert auto.stored(text, owner="ben", mode="replace")["expires_at"] > ago(-300)


def test_a_named_end_does_not_outlast_the_policy_or_overrule_the_writer(auto):
    assert auto.stored("Passport is valid until 2099")["expires_at"] < ago(-366)
    assert auto.stored("Away this week", expires_at=ago(-30))["expires_at"] > ago(-29)


def test_an_erased_sentence_does_not_come_back_as_a_wording(auto):
    erased = auto.stored("The customer is allergic to peanuts")
    auto.delete(f"/memories/{erased['id']}", owner="ana")
    auto.stored("Allergic to peanuts")
    assert auto.write("The customer is allergic to peanuts", "agent").json()["code"] == "erased"
    assert not Repeat.objects.exists()


def test_adding_what_an_auto_claim_says_replaces_nothing(auto):
    auto.stored(OLD)
    auto.stored(NEW, "agent")
    auto.stored(NEW, mode="add")
    assert statuses() == [(OLD, "active"), (NEW, "superseded"), (NEW, "active")]


def test_a_replay_of_what_has_ended_does_not_end_it_again(auto):
    text = "Abroad for the next two days"
    auto.stored(text)
    auto.stored(text, observed_at=ago(20))
    assert auto.recalled("abroad") == [text]


def marked_pair(api, reviewer):
    """Under two subjects, neither of which the reply tells."""
    older = api.stored(OLD, subject="home")
    take_step(reviewer, lifecycle.set_pinned, row(OLD), True)
    reply = api.write(NEW, subject="location", mode="auto").json()
    take_step(reviewer, lifecycle.set_pinned, row(OLD), False)
    assert reply["conflicts"] == [{"id": older["id"], "text": OLD}]
    return {OLD: older["id"], NEW: reply["memory"]["id"]}


def test_the_notice_s_call_keeps_both_without_knowing_the_subject(api, reviewer):
    marked_pair(api, reviewer)
    api.stored(OLD, mode="add")
    assert (active(), row(OLD).outdated_by_id) == ([OLD, NEW], None)


@pytest.mark.parametrize("fields", [{}, {"mode": "add"}, {"mode": "add", "subject": "a guess"}])
@pytest.mark.parametrize(("true", "false"), [(OLD, NEW), (NEW, OLD)])
def test_the_notice_s_call_keeps_one_and_makes_no_copy(api, reviewer, true, false, fields):
    ids = marked_pair(api, reviewer)
    kept = api.stored(true, supersedes=ids[false], **fields)
    assert (active(), kept["id"], row(true).outdated_by_id) == ([true], ids[true], None)


def test_the_notice_names_the_replaced_subject_only_to_a_key_that_reads(api):
    api.stored("4 Mill Lane", subject="Shipping address")
    [notice] = api.write("9 High St", subject="shipping_address").json()["notices"]
    assert "the subject 'Shipping address'" in notice
    [notice] = Api(("write", "vouch")).write("1 Quay Rd", subject="shipping-address").json()["notices"]
    assert "hipping" not in notice


def test_a_paraphrase_does_not_read_a_fact_for_a_key_without_read(auto):
    fact = auto.stored("Allergic to peanuts", subject="health", metadata={"clinic": "Northgate"})
    response = Api(("write",)).write("The customer is allergic to peanuts", "agent", mode="auto")
    assert (response.json()["outcome"], response.json()["memory"]["id"]) == ("repeated", fact["id"])
    assert not any(held in response.content for held in (b"peanuts", b"health", b"Northgate"))


def test_a_fact_that_was_put_back_is_not_replaced_by_the_same_mistake(auto):
    auto.stored(OLD)
    auto.stored(NEW)
    auto.stored(OLD, mode="add")
    assert auto.write(NEW).json()["conflicts"] == []
    assert auto.write("Now lives in Bristol, in Clifton").json()["replaced"] == []
    assert OLD in active()


@pytest.mark.parametrize(
    ("subjects", "copies"), [(("pets", "family"), 1), (("pets", ""), 1), (("mia", "leo"), 2)]
)
def test_the_same_sentence_under_another_subject_is_never_a_conflict(auto, subjects, copies):
    for subject in subjects:
        reply = auto.write("Has a dog named Rex", subject=subject).json()
    assert (len(active()), reply["conflicts"]) == (copies, [])


def test_only_its_own_writer_can_put_a_claim_s_end_later(auto):
    text, later = "Abroad for the next two days", ago(-9)
    ends = auto.stored(text, "agent")["expires_at"]
    assert auto.stored(text, "email", expires_at=later)["expires_at"] == ends
    assert auto.stored(text, "agent", expires_at=later)["expires_at"][:10] == later[:10]


def test_an_end_that_took_no_effect_is_not_announced(auto):
    text = "Abroad for the next two days"
    auto.stored(text, mode="add")
    assert auto.write(text, "email").json()["notices"] == []
    assert "names its own end" in auto.write(text).json()["notices"][0]


def test_the_notice_s_call_does_not_end_a_pinned_fact(api, reviewer):
    [pinned] = mark(api, reviewer)["conflicts"]
    assert api.write(NEW, supersedes=pinned["id"], mode="add").json()["replaced"] == []
    assert (active(), row(OLD).outdated_by_id) == ([OLD, NEW], row(NEW).pk)
