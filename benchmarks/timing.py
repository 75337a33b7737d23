"""Measures two things side by side, and reports their ratio."""

import statistics
import time
from collections.abc import Callable

Timed = Callable[[], float]


def medians(ours: Timed, baseline: Timed, *, rounds: int, each: int, rest: float = 0) -> tuple[float, float]:
    """They take turns, so that a busy moment on the machine costs both alike. `rest` is seconds between turns."""
    times: tuple[list[float], list[float]] = ([], [])
    for _ in range(rounds):
        for measured, work in zip(times, (ours, baseline), strict=True):
            time.sleep(rest)
            measured += [work() for _ in range(each)]
    return statistics.median(times[0]), statistics.median(times[1])


def heading(title: str, ours: str, baseline: str) -> None:
    print(
        f"\n{title}\n\n| Work | {ours} | {baseline} | Ratio | Target | Met |\n|---|--:|--:|--:|---|---|",
        flush=True,
    )


def faster(work: str, times: tuple[float, float], target: float) -> None:
    ratio = times[1] / times[0]
    _row(work, times, f"{ratio:.1f}× faster", f"{target:g}×", ratio >= target)


def no_longer(work: str, times: tuple[float, float], target: float) -> None:
    ratio = times[0] / times[1]
    _row(work, times, f"{ratio:.2f}× as long", f"≤ {target:g}×", ratio <= target)


def _row(work: str, times: tuple[float, float], ratio: str, target: str, met: bool) -> None:
    print(
        f"| {work} | {times[0]:.1f} | {times[1]:.1f} | {ratio} | {target} | {'yes' if met else 'no'} |",
        flush=True,
    )
