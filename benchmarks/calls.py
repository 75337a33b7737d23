"""The API over HTTP: against mem0 in process, for a large owner, and over many requests."""

import json
import random
import secrets
from collections.abc import Callable
from functools import partial
from itertools import cycle

from benchmarks import sentences
from benchmarks.baselines.mem0_process import Mem0
from benchmarks.installation import Server
from benchmarks.timing import faster, heading, medians, no_longer

OWNERS, MEMORIES_EACH = 7, 200
dice = random.Random(0)


def ours(server: Server, name: str, owner: str, text: str) -> float:
    if name == "write":
        return server.call("POST", "/memories", owner=owner, text=text, source={"type": "user"}, run="run-1")
    if name == "recall":
        return server.call("POST", "/recall", owner=owner, query=text, run="run-1")
    return server.call("POST", "/erasures", owner=owner)


class Store:
    """Fresh owners with 200 memories each, in ours or in mem0."""

    def __init__(self, call: Mem0) -> None:
        self.call = call
        self.owners = [f"bench-{secrets.token_hex(4)}" for _ in range(OWNERS)]
        for _ in range(MEMORIES_EACH):
            for owner in self.owners:
                call("write", owner, sentences.fact(dice))
        self.turn = cycle(self.owners)

    def work(
        self, name: str, text: Callable[[random.Random], str] = sentences.question
    ) -> Callable[[], float]:
        return lambda: self.call(name, next(self.turn), text(dice))


def against_mem0(by_words: Server, by_meaning: Server, mem0: Mem0, title: str) -> None:
    theirs, words, meaning = Store(mem0), Store(partial(ours, by_words)), Store(partial(ours, by_meaning))
    heading(f"{title}: against mem0", "Ours, ms", "mem0, ms")
    for name, text in (("recall", sentences.question), ("write", sentences.fact)):
        for store, how, target in ((words, "words only", 2), (meaning, "with meaning", 1)):
            times = medians(store.work(name, text), theirs.work(name, text), rounds=4, each=25)
            faster(f"{name.title()}, {how}", times, target)
            if name == "recall" and store is words and not json.loads(by_words.last_body)["memories"]:
                raise SystemExit("Recall found nothing, so its time means nothing.")
    for store in (words, meaning, theirs):
        for _ in range(OWNERS):
            store.work("erase")()
    # Afresh, since the writes above were not shared out evenly.
    erasures = (Store(call).work("erase") for call in (partial(ours, by_words), mem0))
    faster("Erase an owner", medians(*erasures, rounds=OWNERS, each=1), 10)


def large_owner(server: Server, title: str) -> None:
    heading(f"{title}: a large owner", "20,000, ms", "2,000, ms")
    recalls = (
        lambda owner=owner: ours(server, "recall", owner, sentences.question(dice))
        for owner in ("large", "medium")
    )
    no_longer("Recall", medians(*recalls, rounds=5, each=5), 10)
    contexts = (partial(server.call, "GET", f"/context?owner={owner}") for owner in ("large", "medium"))
    no_longer("Context", medians(*contexts, rounds=5, each=5), 10)


def memory_over_time(server: Server, requests: int, title: str) -> None:
    """Of every 20 requests, 2 write, 1 loads a context, 1 opens a page and 16 recall."""
    sizes, owners = [], [f"customer-zq00{copy}-{number}" for copy in range(2, 8) for number in range(100)]
    for number in range(1, requests + 1):
        owner, turn = dice.choice(owners), number % 20
        if turn < 2:
            ours(server, "write", owner, sentences.fact(dice))
        elif turn == 2:
            server.call("GET", f"/context?owner={owner}")
        elif turn == 3:
            server.page("/owners/{owner}/".format(**server.facts))
        else:
            ours(server, "recall", owner, sentences.question(dice))
        if number % max(1, requests // 5) == 0:
            sizes.append(f"{server.worker_megabytes():.0f} MB after {number:,}")
    print(
        f"\n{title}: the serving process holds {', '.join(sizes)} requests (target: flat, under 200 MB).",
        flush=True,
    )
