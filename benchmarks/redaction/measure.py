"""How often redaction misses a secret, and how often it damages a look-alike: python -m benchmarks.redaction.measure

Each line of the lists is a model-written template. «b62:42» stands for 42 random letters and digits.
Do not tune the patterns on the held-out lists: the figures would then say nothing about new text.
"""

import random
import re
import string
import sys
from collections import Counter
from pathlib import Path
from uuid import UUID

from memadmin.core.redaction import redact

FILLS = 50
_B62 = string.ascii_letters + string.digits
_ALPHABETS = {
    "b62": _B62,
    "b64": _B62 + "+/",
    "url": _B62 + "-_",
    "pw": _B62 + "!@#$%^&*-_+",
    "hex": "0123456789abcdef",
    "alpha": string.ascii_letters,
    "lower": string.ascii_lowercase + string.digits,
    "upper": string.ascii_uppercase + string.digits,
}
_SLOT = re.compile(r"«(\w+):?(\d*)»")


def filled(template: str, dice: random.Random) -> tuple[str, list[str]]:
    values = [
        str(UUID(int=dice.getrandbits(128)))
        if kind == "uuid"
        else "".join(dice.choices(_ALPHABETS[kind], k=int(size)))
        for kind, size in _SLOT.findall(template)
    ]
    rest = iter(values)
    return _SLOT.sub(lambda _: next(rest), template), values


def errors(name: str, fills: int = FILLS) -> tuple[Counter[str], int]:
    """The wrong results by template, and the number of texts. A secret is missed if either end of it is left."""
    dice, wrong = random.Random(0), Counter[str]()
    templates = Path(__file__).with_name(f"{name}.txt").read_text(encoding="utf-8").splitlines()
    for template in templates * fills:
        text, values = filled(template, dice)
        stored = redact(text).text
        leaks = any(end in stored for value in values for end in (value[:5], value[-5:]))
        wrong[template] += leaks if name.startswith("secrets") else stored != text
    return +wrong, len(templates) * fills


if __name__ == "__main__":
    for path in sorted(Path(__file__).parent.glob("*.txt")):
        wrong, texts = errors(path.stem)
        print(f"{path.stem}: {wrong.total()} of {texts} wrong ({wrong.total() / texts:.1%})")
        if "-v" in sys.argv:
            print(*(f"{count:5} {template}" for template, count in wrong.most_common()), sep="\n")
