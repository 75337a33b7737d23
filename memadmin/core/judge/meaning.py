"""A closer look, with the embedding model, at a pair that may be a paraphrase.

The stored vectors include the subjects, and say nothing about single words. Here the texts are embedded alone, and so
is each word that only one of them has. Fit the weights again after any change here.
"""

from collections.abc import Callable, Sequence
from math import log, log1p

from memadmin.core.judge.classifier import Chances, cosine
from memadmin.core.judge.facts import Fact
from memadmin.core.judge.pairs import LIGHT, UNITS, Pair
from memadmin.core.judge.repeats import may_repeat

Embed = Callable[[Sequence[str]], list[bytes]]
# A look costs several vectors, so few pairs get one.
_WORTH_A_LOOK = 0.1


def is_worth_a_look(pair: Pair, first: Chances) -> bool:
    return first.repeat >= _WORTH_A_LOOK and may_repeat(pair)


def features(old: Fact, new: Fact, pair: Pair, first: Chances, embed: Embed) -> dict[str, float]:
    """`first` is what the classifier made of the pair without this look."""
    dropped, added = (
        [word for stem, word in reading.written if stem in own]
        for reading, own in ((pair.old, pair.dropped), (pair.new, pair.added))
    )
    texts = embed([old.text, new.text])
    words = embed([*dropped, *added]) if dropped or added else []
    own = words[: len(dropped)], words[len(dropped) :]
    neither, alike = max(1 - sum(first), 1e-4), cosine(*texts)
    values = {
        "change odds": log(max(first.change, 1e-4) / neither) / 2,
        "repeat odds": log(max(first.repeat, 1e-4) / neither) / 2,
        "texts": 10 * (alike - 0.75),
        "shares substance": log1p(len(pair.shared - LIGHT)),
        "says changed": pair.tells_a_change,
        "starts": "start" in pair.new.signs - pair.old.signs,
        "other state": pair.other_state,
        "other head": pair.other_head,
        "substitutes": bool(dropped and added),
        "one for one": len(dropped) == len(added) == 1,
        "only adds": bool(added) and not dropped,
        "adds substance": log1p(len(pair.added - LIGHT)),
        "drops substance": log1p(len(pair.dropped - LIGHT)),
        "happened": pair.new.happened != pair.old.happened,
        "shares a lone word": len(pair.shared - LIGHT - {*pair.old.numbers} - UNITS) < 2 and bool(added),
        "goes on": len(pair.added - LIGHT) >= len(pair.shared - LIGHT) and not pair.dropped - LIGHT,
        "shares a number": bool(pair.old.numbers or pair.old.dates) and bool(added),
        "other stance": pair.old.stances != pair.new.stances,
        "adds a stance": bool(pair.new.stances and not pair.old.stances),
        "new head": bool(pair.new.head & pair.shared) and not pair.old.head,
        "own words": 0.0,
        "nearest words": 0.0,
        "frame": pair.frame,
    }
    if dropped and added:
        values["own words"] = 6 * (cosine(*embed([" ".join(dropped), " ".join(added)])) - 0.4)
        # A synonym is near one of the words that it stands for.
        nearest = [max(cosine(word, other) for other in own[0]) for word in own[1]]
        values["nearest words"] = 6 * (max(nearest) - 0.5)
    for side, name in enumerate(("dropped", "added")):
        # A word is news if it is much nearer to its own text than to the other.
        news = [cosine(word, texts[side]) - cosine(word, texts[1 - side]) for word in own[side]]
        values |= {
            name: log1p(len(news)),
            f"{name}, most news": 8 * max(news, default=0.0),
            f"{name}, all news": 4 * sum(news),
        }
    return values
