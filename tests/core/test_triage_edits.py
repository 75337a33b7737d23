import pytest

from memadmin.core.triage.edits import may_accept_more, moved, with_state
from tests.fixtures.triage import triage_rule

HOLD, ACCEPT, ALSO = triage_rule("queue", "hold"), triage_rule(id="accept"), triage_rule(id="also")


def test_a_move_stops_at_either_end():
    rules = (HOLD, ACCEPT, ALSO)
    assert moved(rules, "hold", -1) == moved(rules, "also", 1) == rules
    assert moved(rules, "hold", 1) == moved(rules, "accept", -1) == (ACCEPT, HOLD, ALSO)


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ((HOLD, ACCEPT), (ACCEPT, HOLD), True),
        ((HOLD, ACCEPT), (ACCEPT,), True),
        ((HOLD, ACCEPT), with_state((HOLD, ACCEPT), "hold", "shadow"), True),
        (with_state((ACCEPT,), "accept", "paused"), (ACCEPT,), True),
        ((ACCEPT, HOLD), (HOLD, ACCEPT), False),
        ((ACCEPT, HOLD), (ACCEPT,), False),
        ((ACCEPT,), with_state((ACCEPT,), "accept", "off"), False),
    ],
)
def test_which_changes_may_accept_more(before, after, expected):
    assert may_accept_more(before, after) == expected
