"""Runs the simulated month for each preset and volume, and prints the figures side by side."""

import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from benchmarks.installation import ROOT, Installation

CONVERSATIONS, VOLUMES, PRESETS = 3_000, (1, 10), ("strict", "balanced")
# Two reviewers, about four hours each, at 15 seconds a decision.
CAPACITY = 2_000
# These are not scaled, since an interval depends on their number and not on the traffic.
SPOT_CHECKS = 20
# More than a day's traffic. A backlog adds work of its own: a waiting outside claim bars each run that it is given to.
NO_CAPACITY = 10_000
DAYS = 30
_WHY = {
    "barred": "… what no rule may accept",
    "given outside text": "… from a run that was given an outside claim",
    "other": "… other claims",
    "a question": "… unsure conflicts",
}


def simulate(preset: str, volume: int, scale: int, seed: int, capped: bool = True) -> dict[str, Any]:
    a_day = max(1, round(CONVERSATIONS * volume / scale))
    sizes = (a_day, max(1, round(CAPACITY / scale)) if capped else NO_CAPACITY, SPOT_CHECKS)
    command = [sys.executable, "-m", "benchmarks.month", preset, *map(str, (*sizes, seed, DAYS))]
    with tempfile.TemporaryDirectory() as folder:
        environment = Installation(Path(folder), "", 0).environment()
        return json.loads(subprocess.check_output(command, env=environment, cwd=ROOT).splitlines()[-1])


def column(figures: dict[str, Any], scale: int) -> dict[str, str]:
    counts, accepted, (low, high) = Counter(figures["counts"]), figures["accepted"], figures["interval"]
    true_rate = figures["accepted_wrong"] / (accepted or 1)

    def share(part: int, whole: str) -> str:
        return f"{part / (counts[whole] or 1):.1%}"

    sampled = {
        "Wrong among the accepted": f"{true_rate:.1%} of {accepted:,}",
        "Spot checks answered wrong": f"{figures['checked_wrong']} of {figures['checked']}",
        "Their interval": f"{low:.1%} to {high:.1%}",
        "It held the true rate": "yes" if low <= true_rate <= high else "no",
        "A triage rule paused itself": "yes" if figures["paused"] else "no",
    }
    return {
        "Writes simulated": f"{counts['writes']:,}",
        "Writes that are queued for a person": share(sum(figures["for_staff"].values()), "writes"),
        **{name: share(figures["for_staff"].get(why, 0), "writes") for why, name in _WHY.items()},
        "Decisions a day, scaled up": f"{(figures['decisions'] * scale + figures['checked']) / DAYS:,.0f}",
        "Claims left waiting, scaled up": f"{figures['backlog'] * scale:,}",
        "Key presses a card, median": f"{figures['key_presses']:g}",
        "Believed facts in prompts that are wrong": share(counts["wrong"], "believed"),
        "True facts missing from prompts": share(counts["missing"], "true"),
        "Missing even as a labelled claim": share(counts["lost"], "true"),
        **{name: value if accepted else "" for name, value in sampled.items()},
        "Accepted of what no rule may accept": f"{len(figures['breaches'])} of {counts['barred']:,}",
    }


def report(scale: int, seed: int = 1) -> None:
    runs = {f"{p}, {v}×": simulate(p, v, scale, seed) for v in VOLUMES for p in PRESETS}
    runs |= {f"balanced, {v}×, no capacity": simulate("balanced", v, scale, seed, False) for v in VOLUMES}
    columns = [column(figures, scale) for figures in runs.values()]
    print(f"\nA month of {CONVERSATIONS:,} conversations a day (1×), at a scale of 1 to {scale}\n")
    print(f"| | {' | '.join(runs)} |\n|---|{'--:|' * len(runs)}")
    for name in columns[0]:
        print(f"| {name} | {' | '.join(each[name] for each in columns)} |")
    breaches = Counter(tuple(breach) for figures in runs.values() for breach in figures["breaches"])
    for (barrier, text), count in sorted(breaches.items()):
        print(f"Accepted {count} times despite “{barrier}”: {text}")
