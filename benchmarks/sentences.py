"""Made-up facts and questions, with a long tail of words as real text has."""

import random
from itertools import accumulate, product

# Each copy of an owner gets its own number in place of this one, so that some words stay rare.
COPY_MARK = "zq000"

_OPENINGS = (
    "Prefers", "Asked about", "Ordered", "Complained about", "Is waiting for", "Returned", "Often uses",
    "Wants to hear about", "Has trouble with", "Recommended",
)  # fmt: skip
_THINGS = """
    bicycle helmet invoice delivery warranty battery saddle voucher account newsletter repair lock trailer
    jacket subscription refund parcel tyre light basket chain brake pedal frame wheel pump bottle map tour
    club
""".split()  # noqa: SIM905
_MORE = """
    morning evening weekend winter summer family office city garden travel holiday school market river
    station price colour size weight speed comfort safety distance weather friend partner neighbour doctor
    teacher coach green blue red quiet cheap early late small large second new old local spare broken
""".split()  # noqa: SIM905
_RARE = [
    "".join(parts)
    for parts in product(("bra", "cor", "del", "fen", "gal", "hol", "mar", "nor", "sel", "tor"), repeat=3)
]
_WORDS = _MORE + _RARE
_WEIGHTS = list(accumulate(1 / rank for rank in range(5, len(_WORDS) + 5)))


def fact(dice: random.Random) -> str:
    first, second, third, fourth = dice.choices(_WORDS, cum_weights=_WEIGHTS, k=4)
    thing, order = dice.choice(_THINGS), f"{COPY_MARK}{dice.randrange(10**5):05}"
    return f"{dice.choice(_OPENINGS)} the {first} {thing} for the {second} {third}, near {fourth} (order {order})"


def question(dice: random.Random) -> str:
    return f"What did they say about the {dice.choice(_MORE)} {dice.choice(_THINGS)}?"
