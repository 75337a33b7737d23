import random
from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from memadmin.conversations.operations import submit
from memadmin.models import Run, TranscriptEvent
from tests.fixtures.conversations import assistant, user

named_or_not = pytest.mark.parametrize("run", ["chat", None])


def send(actor, *texts, run="chat", owner="ana", **fields):
    """Texts in capitals are the assistant's. Returns how many were new."""
    messages = [assistant(text) if text.isupper() else user(text) for text in texts]
    return submit(actor, owner, messages, run=run, **fields)["new_messages"]


def transcript():
    return list(TranscriptEvent.objects.order_by("run", "position").values_list("text", flat=True))


@pytest.mark.parametrize(("run", "window"), [("chat", 99), (None, 99), ("chat", 5), (None, 5), ("chat", 2)])
@pytest.mark.parametrize("seed", range(3))
def test_whole_histories_windows_and_new_turns_with_retries_give_the_same_transcript(
    agent, run, window, seed
):
    chance, history = random.Random(seed), ["hello", "HI"]
    send(agent, *history, run=run)
    for number in range(12):
        # One side of an exchange may be word for word an earlier one.
        history += chance.choice(
            [["yes", f"Q{number}"], [f"fact {number}", "OK"], [f"f{number}", f"R{number}"]]
        )
        for _ in range(chance.choice([1, 2])):
            send(agent, *history[-window:], run=run)
    assert (transcript(), Run.objects.count()) == (history, 1)


@named_or_not
def test_the_same_words_further_on_in_a_history_are_new(agent, run):
    history = ["in Oslo", "OK", "in Bergen", "OK"]
    assert [send(agent, *history, run=run), send(agent, *history, "in Oslo", "OK", run=run)] == [4, 2]


@named_or_not
def test_a_late_retry_an_edit_and_a_trimmed_history_add_only_what_differs(agent, run):
    send(agent, "one", "A", "two", "B", "three", run=run)
    assert send(agent, "one", "A", run=run) == 0
    assert send(agent, "one", "A", "two, edited", run=run) == 1
    assert send(agent, "one", "A", "two, edited", "C", "four", run=run) == 2
    assert send(agent, "SUMMARY", "C", "four", "D", run=run) == 2


@named_or_not
def test_a_system_message_that_changes_leaves_the_rest_known(agent, run):
    def call(prompt, *messages):
        return submit(agent, "ana", [{"role": "system", "content": prompt}, *messages], run=run)[
            "new_messages"
        ]

    assert [call("v1", user("Hi")), call("v1", user("Hi")), call("v2", user("Hi"), assistant("Yes?"))] == [
        2,
        0,
        2,
    ]


@named_or_not
def test_one_exchange_said_again_much_later_is_new_unless_it_is_dated_or_the_latest(agent, run):
    then = timezone.now()
    assert [send(agent, text, run=run) for text in ("in Oslo", "in Bergen", "in Oslo")] == [1, 1, 0]
    with time_machine.travel(then + timedelta(days=2)):
        assert send(agent, "in Oslo", run=run, observed_at=then) == 0
        assert [send(agent, text, run=run) for text in ("in Bergen", "in Oslo", "in Oslo")] == [0, 1, 0]


def test_conversations_without_names_are_told_apart_by_their_messages(agent):
    calls = [["boats"], ["trains"], ["boats", "A", "sails"], ["trains", "B", "rails"]]
    assert [send(agent, *texts, run=None) for texts in calls] == [1, 1, 2, 2]
    assert transcript() == ["boats", "A", "sails", "trains", "B", "rails"]
    assert [run.is_unnamed for run in Run.objects.all()] == [True, True]


def test_another_run_or_owner_says_it_for_itself(agent):
    assert [send(agent, "hi"), send(agent, "hi", run="other"), send(agent, "hi", owner="bob")] == [1, 1, 1]
