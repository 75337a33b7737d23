"""The five guarantees, and the stored counts and load, hold after every step of random sequences."""

from tests.guarantees.sequences.running import run_sequences
from tests.guarantees.sequences.triaging import Triaging


def test_a_short_run(db):
    tally = run_sequences(14, steps=40, from_seed=1)
    done = {name for (name, outcome), count in tally.items() if outcome == "done" and count}
    assert done >= {"write", "page put", "import", "approve", "reject", "undo", "restore", "revoke", "erase"}


def test_a_short_run_with_triage_rules(db):
    tally = run_sequences(8, steps=40, from_seed=1, machine=Triaging)
    done = {name for (name, outcome), count in tally.items() if outcome == "done" and count}
    assert done >= {"acceptance", "withdrawal"}
