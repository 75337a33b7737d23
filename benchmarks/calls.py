"""The API over HTTP: against mem0, in a batch, for a large owner, and over many requests."""

import json
import random
import secrets
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from itertools import cycle

from benchmarks import sentences
from benchmarks.baselines.mem0_process import Mem0
from benchmarks.installation import Server
from benchmarks.timing import faster, heading, medians, no_longer

OWNERS, MEMORIES_EACH = 7, 200
CLIENTS, CALLS_EACH = 16, 10
# A model's threads spin on for a moment after its last call, and would take a core from the other side's turn.
REST = 0.15
TEXTS = {"recall": sentences.question, "write": sentences.fact}
TARGETS = {
    ("recall", "words only"): 3,
    ("write", "words only"): 2.5,
    ("recall", "with meaning"): 1.2,
    ("write", "with meaning"): 1.2,
}
dice = random.Random(0)


def over_http(server: Server, name: str, owner: str, text: str) -> float:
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

    def work(self, name: str, call: Mem0 | None = None) -> Callable[[], float]:
        text = TEXTS.get(name, sentences.question)
        return lambda: (call or self.call)(name, next(self.turn), text(dice))


def crowd(server: Server, store: Store, name: str) -> float:
    """Milliseconds a call, when 16 clients each send the next as soon as they have their answer."""

    def client(calls: list[tuple[str, str]]) -> None:
        own = Server(server.port, server.pid, server.facts)
        with closing(own.connection):
            for owner, text in calls:
                over_http(own, name, owner, text)

    shares = [[(next(store.turn), TEXTS[name](dice)) for _ in range(CALLS_EACH)] for _ in range(CLIENTS)]
    started = time.perf_counter()
    with ThreadPoolExecutor(CLIENTS) as pool:
        list(pool.map(client, shares))
    return (time.perf_counter() - started) * 1000 / (CLIENTS * CALLS_EACH)


def against_mem0(by_words: Server, by_meaning: Server, mem0: Mem0, mem0_server: Server, title: str) -> None:
    words, meaning = (Store(partial(over_http, server)) for server in (by_words, by_meaning))
    theirs = Store(mem0)
    sides = (("words only", by_words, words), ("with meaning", by_meaning, meaning))
    for name in TEXTS:
        heading(f"{title}: {name} against mem0", "Ours, ms", "mem0, ms")
        for how, server, store in sides:
            ours = store.work(name)
            faster(
                f"{how}, in process",
                medians(ours, theirs.work(name), rounds=10, each=25, rest=REST),
                TARGETS[name, how],
            )
            if name == "recall" and not json.loads(server.last_body)["memories"]:
                raise SystemExit("Recall found nothing, so its time means nothing.")
            served = theirs.work(name, partial(over_http, mem0_server))
            faster(f"{how}, over HTTP", medians(ours, served, rounds=5, each=25, rest=REST), 1)
            crowds = partial(crowd, server, store, name), partial(crowd, mem0_server, theirs, name)
            faster(f"{how}, {CLIENTS} clients", medians(*crowds, rounds=3, each=1, rest=REST), 1)
    heading(f"{title}: erasure against mem0", "Ours, ms", "mem0, ms")
    for store in (words, meaning, theirs):
        for _ in range(OWNERS):
            store.work("erase")()
    # Afresh, since the writes above were not shared out evenly.
    erasures = (Store(call).work("erase") for call in (partial(over_http, by_words), mem0))
    faster("Erase an owner", medians(*erasures, rounds=OWNERS, each=1, rest=REST), 10)


def batch(server: Server, title: str) -> None:
    def writes() -> tuple[str, list[dict[str, object]]]:
        facts = [sentences.fact(dice) for _ in range(MEMORIES_EACH)]
        return f"bench-{secrets.token_hex(4)}", [
            {"text": text, "source": {"type": "user"}, "run": "run-1"} for text in facts
        ]

    def together() -> float:
        owner, bodies = writes()
        elapsed = server.call("POST", "/memories/batch", owner=owner, writes=bodies)
        if any(result["outcome"] == "refused" for result in json.loads(server.last_body)["results"]):
            raise SystemExit("The batch refused a write, so its time means nothing.")
        return elapsed

    def one_by_one() -> float:
        owner, bodies = writes()
        return sum(server.call("POST", "/memories", owner=owner, **body) for body in bodies)

    heading(f"{title}: {MEMORIES_EACH} writes", "One batch, ms", "One by one, ms")
    faster("Write", medians(together, one_by_one, rounds=5, each=1), 10)


def large_owner(server: Server, title: str) -> None:
    def recall(owner: str) -> float:
        return over_http(server, "recall", owner, sentences.question(dice))

    def context(owner: str) -> float:
        return server.call("GET", f"/context?owner={owner}")

    def after_a_write(read: Callable[[str], float], owner: str) -> float:
        over_http(server, "write", owner, sentences.fact(dice))
        return read(owner)

    heading(f"{title}: a large owner", "20,000, ms", "2,000, ms")
    for name, read in (("Recall", recall), ("Context", context)):
        for row, work in ((name, read), (f"{name}, after each write", partial(after_a_write, read))):
            no_longer(row, medians(partial(work, "large"), partial(work, "medium"), rounds=8, each=5), 2)


def memory_over_time(server: Server, requests: int, title: str) -> None:
    """Of every 20 requests, 2 write, 1 loads a context, 1 opens a page and 16 recall."""
    sizes, owners = [], [f"customer-zq00{copy}-{number}" for copy in range(2, 8) for number in range(100)]
    for number in range(1, requests + 1):
        owner, turn = dice.choice(owners), number % 20
        if turn < 2:
            over_http(server, "write", owner, sentences.fact(dice))
        elif turn == 2:
            server.call("GET", f"/context?owner={owner}")
        elif turn == 3:
            server.page("/owners/{owner}/".format(**server.facts))
        else:
            over_http(server, "recall", owner, sentences.question(dice))
        if number % max(1, requests // 5) == 0:
            sizes.append(f"{server.worker_megabytes():.0f} MB after {number:,}")
    print(
        f"\n{title}: the serving process holds {', '.join(sizes)} requests (target: flat, under 200 MB).",
        flush=True,
    )
