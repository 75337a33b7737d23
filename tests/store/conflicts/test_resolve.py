import pytest

from memadmin.access.actors import staff_actor, system_actor
from memadmin.core.errors import Conflict
from memadmin.core.judge import Level
from memadmin.models import Memory, Owner
from memadmin.review.questions import answer
from memadmin.review.undo import undo_operation
from memadmin.store import lifecycle
from memadmin.store.conflicts.resolve import Answer, keep_both, keep_newer, keep_older
from memadmin.store.plan import PlanChanged
from tests.fixtures.cast import make_staff
from tests.fixtures.conflicts import UNSURE, ask, form_for, fresh, mark, one_value
from tests.fixtures.memories import remember, statuses, take_step
from tests.fixtures.review import at_once

STATE = (
    "status",
    "chain",
    "mode",
    "slot",
    "pinned",
    "outdated_by",
    "judge_reason",
    "index_line",
    "expires_at",
)


def give(actor, older, choice):
    return answer(actor, older.pk, Answer(choice), form_for(older, choice)["seen"])


@pytest.mark.parametrize(
    ("choice", "expected"),
    [("both", ["active", "active"]), ("newer", ["superseded", "active"]), ("older", ["active", "retracted"])],
)
def test_an_answer_ends_the_question_and_undo_puts_all_back(host, reviewer, choice, expected):
    older, _ = ask(host)
    before = list(Memory.objects.order_by("pk").values(*STATE))
    applied = give(reviewer, older, choice)
    assert [status for _, status in statuses()] == expected
    assert (Memory.objects.outdated().count(), Owner.objects.get().outdated_count) == (0, 0)
    undo_operation(reviewer, [applied.operation])
    assert list(Memory.objects.order_by("pk").values(*STATE)) == before
    assert Owner.objects.get().outdated_count == 1


def test_keep_both_holds_when_either_is_said_again(host, reviewer):
    texts = "Lives in Leeds", "Moved to Bristol, now lives in Bristol"
    older = remember(host, texts[0], mode="auto").memory
    take_step(reviewer, lifecycle.set_pinned, older, True)
    remember(host, texts[1], mode="auto")
    give(reviewer, older, "both")
    for text in (*texts, "The customer lives in Leeds"):
        assert remember(host, text, mode="auto").outcome == "repeated"
    assert list(Memory.objects.values_list("status", "mode", "outdated_by")) == [("active", "add", None)] * 2


def test_keep_both_holds_for_the_only_value_of_a_subject(host, reviewer):
    one_value("home")
    older = remember(host, "Lives in Leeds", mode="auto").memory
    take_step(reviewer, lifecycle.set_pinned, older, True)
    remember(host, "Now lives in Bristol", subject="home", mode="auto")
    give(reviewer, older, "both")
    assert remember(host, "Now lives in Bristol", subject="home", mode="auto").outcome == "repeated"
    assert not Memory.objects.outdated().exists()


def test_the_newer_takes_the_pin_but_not_the_dispute_and_claims_stay_open(host, reviewer):
    older, newer = ask(host)
    claim = remember(host, "Lives in York", "email", subject=older.subject).memory
    take_step(reviewer, lifecycle.set_pinned, older, True)
    take_step(reviewer, lifecycle.set_restricted, older, True)
    give(reviewer, older, "newer")
    kept = fresh(newer)
    assert (kept.pinned, kept.expires_at, kept.restricted, kept.supersedes_id) == (
        True,
        None,
        False,
        older.pk,
    )
    assert (fresh(claim).status, fresh(older).judge_reason) == ("claimed", UNSURE.reason)


def test_a_question_about_the_ended_fact_passes_to_the_one_that_is_kept(host, reviewer):
    first, second = ask(host)
    _, third = mark(host, second, remember(host, "Sold the flat").memory)
    give(reviewer, second, "newer")
    assert fresh(first).outdated_by_id == third.pk


@pytest.mark.parametrize("since", ["pinned", "corrected"])
def test_an_answer_to_a_question_that_has_changed_does_nothing(host, reviewer, since):
    older, newer = ask(host)
    seen = form_for(older, "older")["seen"]
    if since == "pinned":
        take_step(reviewer, lifecycle.set_pinned, newer, True)
    else:
        remember(host, "Has a house in Bath", supersedes=newer.pk)
    before = statuses()
    with pytest.raises(PlanChanged):
        answer(reviewer, older.pk, Answer.OLDER, seen)
    assert statuses() == before


def test_of_two_opposite_answers_at_once_one_fact_is_left(transactional_db, host, reviewer):
    older, _ = ask(host)
    colleague = staff_actor(make_staff("reviewer", "Cole League"))
    seen = {choice: form_for(older, choice)["seen"] for choice in Answer}
    results = at_once(
        lambda: answer(reviewer, older.pk, Answer.NEWER, seen[Answer.NEWER]),
        lambda: answer(colleague, older.pk, Answer.OLDER, seen[Answer.OLDER]),
    )
    assert sum(isinstance(result, Conflict) for result in results) == 1
    assert Memory.objects.filter(status="active").count() == 1


def test_the_system_records_its_own_verdict_and_never_ends_a_pinned_fact(host, reviewer):
    older, _ = ask(host)
    take_step(system_actor(), keep_newer, older, UNSURE._replace(level=Level.LANGUAGE_MODEL))
    assert (older.status, older.judge_level) == ("superseded", "language_model")
    for keep, pinned in ((keep_newer, 0), (keep_older, 1)):
        pair = ask(host, owner=keep.__name__)
        take_step(reviewer, lifecycle.set_pinned, pair[pinned], True)
        with pytest.raises(Conflict, match="Only a person"):
            take_step(system_actor(), keep, pair[0])


def test_a_subject_with_one_value_keeps_its_slot_and_cannot_have_two(host, reviewer):
    silver, gold = (remember(host, text, subject="plan", mode="add").memory for text in ("Silver", "Gold"))
    mark(host, silver, gold)
    one_value("plan")
    with pytest.raises(Conflict, match="one value"):
        take_step(reviewer, keep_both, silver)
    basic = remember(host, "Basic", subject="plan", owner="ben", mode="auto").memory
    mark(host, basic, remember(host, "Asked about upgrading", owner="ben").memory)
    give(reviewer, basic, "both")
    assert fresh(basic).slot == basic.slot != ""


def test_undo_is_refused_if_another_fact_has_taken_the_subject_s_slot(host, reviewer):
    older, _ = ask(host)
    applied = give(reviewer, older, "both")
    other = remember(host, "Lives in Hull", subject="town").memory
    remember(reviewer, "Lives in Hull", "staff", subject=older.subject, supersedes=other.pk, is_edit=True)
    with pytest.raises(Conflict, match="cannot be undone"):
        undo_operation(reviewer, [applied.operation])
