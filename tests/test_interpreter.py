import sys

import pytest

from memadmin import interpreter
from memadmin.interpreter import SHORT_INTERVAL, USUAL_INTERVAL, sharing_the_interpreter


def interval_of_a_request():
    with sharing_the_interpreter():
        return pytest.approx(sys.getswitchinterval(), rel=0.05)


def test_the_interval_is_short_only_beside_a_long_request(monkeypatch):
    with sharing_the_interpreter():
        monkeypatch.setattr(interpreter, "LONG_SECONDS", 3600)
        assert interval_of_a_request() == USUAL_INTERVAL
        monkeypatch.setattr(interpreter, "LONG_SECONDS", -1)
        assert interval_of_a_request() == SHORT_INTERVAL
    assert interval_of_a_request() == USUAL_INTERVAL
