"""The judge inside a running server: what `auto` costs a write, and what it leaves of whole histories."""

import json
import random
import secrets
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import cycle

from benchmarks.installation import Server
from benchmarks.judge import data
from benchmarks.timing import heading, medians, no_longer

SMALL_OWNERS, SMALL_FACTS = 4, 200
# The large owner's facts were stored without vectors. The judge compares those of the newest thousand.
WITH_VECTORS = 1_000


def _write(server: Server, mode: str, owner: str, text: str, subject: str) -> float:
    fields = {"owner": owner, "text": text, "subject": subject, "mode": mode}
    return server.call("POST", "/memories", source={"type": "user"}, **fields)


def write_times(server: Server, title: str) -> None:
    """Both modes write the same kind of text, as models write it."""
    facts = sorted({fact[:2] for pair in data.pairs(data.AUTHORS[0]) for fact in (pair.old, pair.new)})
    random.Random(title).shuffle(facts)
    unused, small = cycle(facts), [f"bench-{secrets.token_hex(4)}" for _ in range(SMALL_OWNERS)]
    for owner in [*small * SMALL_FACTS, *["large"] * WITH_VECTORS]:
        _write(server, "add", owner, *next(unused))

    def write(mode: str, owners: Iterator[str]) -> float:
        return _write(server, mode, next(owners), *next(unused))

    heading(f"{title}: a write in the mode auto", "auto, ms", "replace, ms")
    for size, owners in (("200", small), ("20,000", ["large"])):
        timed = (partial(write, mode, cycle(owners)) for mode in ("auto", "replace"))
        no_longer(f"An owner of {size}", medians(*timed, rounds=20, each=4), 1.5)


def histories(server: Server, title: str) -> None:
    counts: Counter[tuple[str, str]] = Counter()
    for history in data.histories(data.HELD_OUT):
        owner = f"bench-{secrets.token_hex(4)}"
        for entry in history:
            _write(server, "auto", owner, entry["text"], entry["subject"])
        server.call("GET", f"/memories?owner={owner}&limit=200")
        marks = {item["text"]: item["outdated_by"] for item in json.loads(server.last_body)["items"]}
        for number, entry in enumerate(history):
            # A fact lives on in a paraphrase of it.
            copies = [entry, *(e for e in history if e["truth"] == "repeat" and e["of"] == number)]
            served = [marks[copy["text"]] for copy in copies if copy["text"] in marks]
            counts[entry["truth"], "gone" if not served else "marked" if all(served) else "served"] += 1
    print(f"\n{title}: the held-out histories, written in the mode auto\n")
    for label, truth, fate in (
        ("Outdated facts served unmarked", "outdated", "served"),
        ("True facts lost", "true", "gone"),
        ("True facts marked", "true", "marked"),
    ):
        part, whole = counts[truth, fate], sum(n for key, n in counts.items() if key[0] == truth)
        print(f"{label}: {part / whole:.1%} ({part} of {whole})", flush=True)
