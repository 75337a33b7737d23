import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from memadmin.recall.model_runner import ModelRunner
from tests.fixtures.processes import wait_for


class Model:
    """It holds its first call until it is let go."""

    def __init__(self):
        self.calls, self.go_on = [], threading.Event()

    def __call__(self, texts):
        self.calls.append(texts)
        if len(self.calls) == 1:
            assert self.go_on.wait(60)
        if "broken" in texts:
            raise RuntimeError("The model failed")
        return map(str.upper, texts)


def arrive_behind_a_call(pool, model, runner, texts):
    first = pool.submit(runner, ["first"])
    wait_for(lambda: model.calls)
    rest = [pool.submit(runner, [text]) for text in texts]
    wait_for(lambda: len(runner._waiting) == len(texts))
    return [first, *rest]


def test_calls_that_arrive_together_share_one_and_each_gets_its_own_result():
    runner = ModelRunner(model := Model())
    with ThreadPoolExecutor(4) as pool:
        calls = arrive_behind_a_call(pool, model, runner, "abc")
        assert list(runner(["x" * 400])) == ["X" * 400]
        model.go_on.set()
    assert [call.result() for call in calls] == [["FIRST"], ["A"], ["B"], ["C"]]
    assert [len(texts) for texts in model.calls] == [1, 1, 3]


def test_a_failure_reaches_all_who_shared_the_call_and_nobody_later():
    runner = ModelRunner(model := Model())
    with ThreadPoolExecutor(3) as pool:
        _, *failed = arrive_behind_a_call(pool, model, runner, ["a", "broken"])
        model.go_on.set()
    for call in failed:
        with pytest.raises(RuntimeError):
            call.result()
    assert runner(["b"]) == ["B"]
