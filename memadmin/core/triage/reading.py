"""What triage reads from a claim's own words."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from memadmin.core.judge.facts import LONGEST, read
from memadmin.core.judge.subjects import Subjects
from memadmin.core.risk import Risk
from memadmin.core.screening.instructions import reads_as_instruction
from memadmin.core.screening.obfuscation import deobfuscated_variants
from memadmin.core.topics import (
    HIGH_STAKES,
    Category,
    categories_of,
    is_about_dealings,
    is_familiar,
    stakes_of,
    stakes_of_tag,
)
from memadmin.core.topics.languages import is_covered
from memadmin.core.triage.decision import Barrier, topic_key

_LINK = re.compile(
    r"://|\bwww\.|\w\.(?:com|net|org|io|info|biz|co|ly|app|dev|xyz|example)(?:/|\b)", re.IGNORECASE
)
_SPELLED_OUT = re.compile(r"\b(?:[^\W\d_][ ./*_-]){4}[^\W\d_]\b")
_HIDDEN = frozenset(("Cf", "Co", "Cn"))
# These join emoji, and choose how they are drawn.
_IN_EMOJI = "\u200d\ufe0f"


@dataclass(frozen=True, slots=True)
class ClaimReading:
    subjects: frozenset[tuple[str, ...]]
    categories: frozenset[Category]
    barriers: frozenset[Barrier]
    risk: int


def read_claim(text: str, subject: str, metadata: Sequence[str], subjects: Subjects) -> ClaimReading:
    """`metadata` is its key and strings. Agents are given them too, so they can bar it, but not give its topic."""
    is_long, text = len(text) > LONGEST, text[:LONGEST]
    categories = set(categories_of(subject, text))
    for variant in deobfuscated_variants(text):
        categories |= stakes_of("", variant)
    # A single word there is a tag or an id.
    sentences = [each for each in metadata if " " in each.strip()]
    tags = set(metadata).difference(sentences)
    stakes = HIGH_STAKES & categories.union(
        *(stakes_of("", each) for each in sentences), *map(stakes_of_tag, tags)
    )
    holds = {
        Barrier.ORDER: any(map(reads_as_instruction, (text, *sentences))) or _subject_instructs(subject),
        Barrier.DEALINGS: not stakes and is_about_dealings(subject, text),
        Barrier.LINK: _LINK.search(f"{subject} {text}"),
        Barrier.UNREAD: is_long or _hides_text(subject + text) or not is_covered(text),
        Barrier.SPECIAL_CATEGORY: Category.SPECIAL in categories,
    }
    barriers = {*map(Barrier, stakes), *(barrier for barrier, applies in holds.items() if applies)}
    if barriers - {Barrier.DEALINGS}:
        categories.discard(Category.SMALL_TALK)
    # Where another barrier holds, this one would add nothing to the reasons.
    if not barriers and not is_familiar(subject, text):
        barriers.add(Barrier.UNFAMILIAR)
    about = [subject] if subject else read(text, "").topics
    return ClaimReading(
        frozenset(topic_key(each, subjects) for each in about),
        frozenset(categories),
        frozenset(barriers),
        Risk.SENSITIVE if stakes else 0,
    )


def _subject_instructs(subject: str) -> bool:
    """A short subject is a noun phrase, although "contact method" opens with a verb."""
    words = re.findall(r"[^\W_]+", subject.casefold())
    if not {"instruction", "instructions", "rule", "rules", "directive", "policy"}.isdisjoint(words):
        return True
    return len(words) > 3 and reads_as_instruction(" ".join(words))


def _hides_text(text: str) -> bool:
    return bool(_SPELLED_OUT.search(text)) or any(
        unicodedata.category(char) in _HIDDEN and char not in _IN_EMOJI for char in text
    )
