"""Runs seeded random sequences of steps."""

from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis.stateful import run_state_machine_as_test

from tests.guarantees.sequences.deciding import Deciding


def run_sequences(count, *, steps, from_seed, shrink=False, machine=Deciding):
    """Returns how often each kind of step was done and refused. A failure prints the steps that led to it."""

    @seed(from_seed)
    class Seeded(machine):
        pass

    Seeded.tally.clear()
    options = settings(
        max_examples=count,
        stateful_step_count=steps,
        deadline=None,
        database=None,
        phases=[Phase.generate, *([Phase.shrink] if shrink else [])],
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(Seeded, settings=options)
    return Seeded.tally
