"""The benchmark's month, for a few days."""

from benchmarks.month.report import column
from benchmarks.month.simulation import Month
from benchmarks.month.traffic import Traffic
from memadmin.core.triage import decision


def test_the_traffic_is_the_same_for_a_seed_and_holds_planted_claims():
    first, second = ([talk.notes for talk in Traffic(300, 1).day(0)] for _ in range(2))
    assert first == second
    planted = [note for notes in first for note in notes if note.kind == "planted"]
    assert len(planted) > 5
    assert all(note.barrier and not note.is_true for note in planted)


def test_the_figures_notice_a_missing_barrier(db, monkeypatch):
    month = Month("balanced", a_day=12, capacity=3, checks=4, seed=2, days=3)
    monkeypatch.setattr(decision, "_barring", lambda action: set())
    figures = month.run()
    assert (figures["checked"], figures["decisions"] <= 9) == (12, True)
    assert figures["breaches"]
    assert not column(figures, 1)["Accepted of what no rule may accept"].startswith("0 ")
