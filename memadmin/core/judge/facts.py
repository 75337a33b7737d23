"""Reads a fact once, into the parts that two facts are compared by."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from memadmin.core.hashes import text_key
from memadmin.core.judge import lexicon, starter
from memadmin.core.judge.subjects import subject_words
from memadmin.core.judge.words import Phrases, is_unspaced, stem, stems, written_words
from memadmin.core.text.terms import fold

# A longer text says several things, so it is read only this far and is never folded or replaced by its sense.
LONGEST = 600
# A cue later than this is an aside, not what the sentence is about.
_TOPIC_WORDS = 9


class Fact(NamedTuple):
    text: str
    subject: str = ""
    # The stored vector of "subject: text", a signed byte for each dimension.
    vector: bytes | None = None


def _named(groups: str) -> list[tuple[str, str]]:
    return [(group, stem(group.split()[0])) for group in groups.split("|")]


def _lines(lines: tuple[str, ...]) -> Phrases[tuple[int, str]]:
    return Phrases((group, (n, name)) for n, line in enumerate(lines) for group, name in _named(line))


_FILLER = frozenset(map(fold, lexicon.FILLER.split()))
_SIGNS = Phrases(
    (
        (lexicon.IDIOMS, "idiom"),
        (lexicon.ENDINGS, "ending"),
        (lexicon.NEGATIONS, "negation"),
        (lexicon.ADDITIONS, "addition"),
        (lexicon.PAST, "past"),
        (lexicon.CHANGES, "change"),
        (lexicon.STARTS, "start"),
        (lexicon.LIMITS, "limit"),
        (lexicon.COMPARISONS, "comparison"),
        (lexicon.PASSING, "passing"),
        (lexicon.CONJUNCTIONS, "several"),
        ("because since so as due_to weil parce porque perché omdat", "reason"),
    ),
    stemmed=False,
)
_ATTITUDES = Phrases(((lexicon.REFUSALS, "refusal"), (lexicon.PLANS, "plan")))
_STANCES = Phrases((words, name) for name, words in lexicon.STANCES.items())
_SYNONYMS = Phrases(_named(lexicon.SYNONYMS))
_PEOPLE = Phrases([(lexicon.IDIOMS, ""), *_named(lexicon.PEOPLE)])
_QUALIFIERS, _OPTIONS = _lines(lexicon.QUALIFIERS), _lines(lexicon.OPTIONS)
_DATES = Phrases(_named(lexicon.DATES), stemmed=False)
_BOUNDS = Phrases(_named(lexicon.BOUNDS), stemmed=False)
_NUMBERED = Phrases([(lexicon.NUMBERED, True)])
_TOPICS = Phrases((cues, name) for name, _, cues in (*starter.ONE_VALUE, *starter.MANY_VALUES))
_NUMBER_WORDS = {
    fold(word): first + n * step
    for groups, first, step in ((lexicon.NUMBERS, 0, 1), (lexicon.TENS, 20, 10))
    for n, group in enumerate(groups.split("|"))
    for word in group.split()
}
_COMMON = frozenset(
    stems(
        " ".join((lexicon.LIGHT, lexicon.SYNONYMS, lexicon.NUMBERED, *(n for n, _, _ in starter.ONE_VALUE)))
    )
)
_REGIONS = Phrases(((names, size) for size, names in enumerate(lexicon.REGIONS)), stemmed=False)
_ACRONYMS = frozenset(lexicon.ACRONYMS.split())
_HAPPENED = frozenset(lexicon.HAPPENED.split())
_AMOUNT = re.compile(r"(?:[1-9]\d{0,11}|0)(?:\.\d{1,2})?")
_THE_USER = re.compile("^(?:ユーザー|お客様|用户|客户|사용자)")
_ISO_DATE = re.compile(r"(?<![\w-])((?:19|20)\d\d)-(0[1-9]|1[0-2])-([0-3]\d)(?![\w-])")
_MONTHS = [group.split()[0].title() for group in lexicon.DATES.split("|")[:12]]
_DETERMINERS = frozenset(lexicon.DETERMINERS.split())
_FREE_OF = re.compile(r"\b(\w+)-free\b")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}\b)")
_AFTER_A_NUMBER = frozenset(("st", "nd", "rd", "th", "times", "x"))
_COPULAS = frozenset(("is", "are", "was", "were", "has", "have", "ist", "est", "es", "e", "and", "or"))
_ARTICLES = frozenset(("a", "an", "the"))
_PRONOUNS = frozenset(("i", "he", "she", "they", "we", "user", "customer"))


@dataclass(frozen=True, slots=True)
class Reading:
    key: str
    whole: bool
    # "Yes", "42" or "Peanuts" means nothing without its subject.
    bare: bool
    # "An office in Lyon" is one of several, where "the office" is not.
    indefinite: bool
    imperative: bool
    # It tells of something that happened, or of something that is under way.
    happened: bool
    opens_with_event: bool
    ongoing: bool
    # The options that it opens or closes with: "done" in "the kitchen is done".
    outcomes: frozenset[tuple[int, str]]
    regions: frozenset[int]
    # Every word but the articles, with one spelling for synonyms and for numbers.
    words: tuple[str, ...]
    # Those that carry the meaning, in order, and as a set.
    sequence: tuple[str, ...]
    content: frozenset[str]
    # Each of those, with the way that it was written.
    written: tuple[tuple[str, str], ...]
    acronyms: frozenset[str]
    trigrams: frozenset[str]
    numbers: tuple[str, ...]
    dates: frozenset[str]
    bounds: frozenset[str]
    names: frozenset[str]
    # Those of them that may be German nouns.
    nouns: frozenset[str]
    # Each name's stem and spelling, since William and Williams share a stem.
    spellings: frozenset[tuple[str, str]]
    # What the sentence is about, where it opens with that: "Marta" in "Marta is the CFO".
    head: frozenset[str]
    # A capital shows nothing at the start of a sentence, so a lone word there may be a name.
    opens_with_name: bool
    # Its first word, if what follows may be a verb or its adverb.
    actor: str
    # The codes in "order 1001" and "ticket A-7".
    codes: frozenset[str]
    people: frozenset[str]
    # Those of them that the sentence opens with, and so is about.
    speaks_of: frozenset[str]
    qualifiers: frozenset[tuple[int, str]]
    subject_qualifiers: frozenset[tuple[int, str]]
    options: frozenset[tuple[int, str]]
    option_words: frozenset[str]
    topics: frozenset[str]
    signs: frozenset[str]
    # The words that tell of a change, and say nothing else.
    markers: frozenset[str]
    stances: frozenset[str]
    negative: bool
    # As in "doesn't dislike olives" and "hasn't quit".
    denies_a_denial: bool
    # What it turns down or leaves behind: "spaces" in "tabs over spaces".
    rejected: frozenset[str]
    subject: frozenset[str]


# A reading takes about 8 KB.
@lru_cache(maxsize=384)
def read(text: str, subject: str) -> Reading:
    written = written_words(_ISO_DATE.sub(_spelt_out, _THE_USER.sub("", text[:LONGEST])))
    folded, stemmed = tuple(map(fold, written)), tuple(map(stem, written))
    title = subject_words(subject)
    signs = [
        (start, stop, sign)
        for start, stop, sign in (*_SIGNS.spans(folded), *_ATTITUDES.spans(stemmed))
        # "Too" adds something only at the end.
        if sign != "idiom" and (folded[start] != "too" or stop == len(folded))
    ]
    # "Gluten-free" denies gluten, as "no gluten" does.
    free_of = {stem(word) for word in _FREE_OF.findall(text[:LONGEST])}
    if free_of:
        signs += [(at, at + 1, "negation") for at, word in enumerate(folded) if word == "free"]
    stances = list(_STANCES.spans(stemmed))
    options = list(_OPTIONS.spans(stemmed))
    topics = _TOPICS.found(stemmed[:_TOPIC_WORDS])
    numbers, dates = dict(_numbers(folded)), list(_DATES.spans(folded))

    words = list(stemmed)
    for start, stop, name in (*_SYNONYMS.spans(stemmed), *dates):
        words[start:stop] = [name] + [""] * (stop - start - 1)
        numbers.pop(start, None)  # "k8s" is no number.
    for at, number in numbers.items():
        words[at] = number
    idle = {
        at for at, word in enumerate(folded) if _is_filler(word, written[at], at) and words[at] == stemmed[at]
    }
    # Hiragana after another script spells endings and particles.
    kana = [_is_hiragana(word) for word in folded]
    idle.update(at for at in range(kana.index(False) if False in kana else len(kana), len(kana)) if kana[at])
    idle.update(at for start, stop, _ in stances for at in range(start, stop))
    idle.update(
        at
        for start, stop, sign in signs
        if sign in ("negation", "refusal", "comparison")
        for at in range(start, stop)
    )
    meant = {at: word for at, word in enumerate(words) if word and at not in idle}

    denials = [start for start, _, sign in signs if sign in ("negation", "refusal", "ending")]
    turns = [stop for _, stop, sign in signs if sign in ("negation", "refusal", "ending", "comparison")]
    if any(sign == "change" for _, _, sign in signs):
        turns += [at + 1 for at, word in enumerate(folded) if word in ("from", "replaced")]
    content, days = frozenset(meant.values()), frozenset(name for _, _, name in dates)
    head = _head(folded, meant)
    return Reading(
        key=text_key(text),
        whole=len(text) <= LONGEST,
        bare=_is_bare(folded) and not (stances or topics),
        indefinite="a" in folded or "an" in folded,
        imperative=_is_imperative(folded),
        happened=any(map(_is_past, folded)),
        opens_with_event=any(
            map(_is_past, [word for word in folded if word not in _PRONOUNS | _ARTICLES][:1])
        ),
        ongoing=any(
            w in ("yet", "still") or (v in ("is", "are", "am") and w.endswith("ing"))
            for v, w in pairwise(folded)
        ),
        outcomes=frozenset(
            o for at, stop, o in options if folded[at] != "on" and (not at or stop == len(folded))
        ),
        regions=_REGIONS.found(folded),
        words=tuple(word for word in words if word and word not in _ARTICLES),
        sequence=tuple(meant.values()),
        content=content,
        written=tuple({word: folded[at] for at, word in meant.items()}.items()),
        acronyms=frozenset(w for at, w in meant.items() if written[at].isupper() and 1 < len(w) < 6),
        trigrams=frozenset(f" {word} "[n : n + 3] for word in content for n in range(len(word))),
        numbers=tuple(number for number in numbers.values() if number),
        dates=days,
        bounds=_BOUNDS.found(folded) if numbers or dates else frozenset(),
        names=frozenset(
            word for at, word in meant.items() if at not in numbers and _is_name(written[at], at)
        ),
        nouns=frozenset(word for at, word in meant.items() if at and folded[at - 1] in _DETERMINERS),
        spellings=frozenset(
            (w, folded[at])
            for at, w in meant.items()
            if w == stemmed[at] and at and written[at].istitle() and w not in days
        ),
        head=head,
        opens_with_name=len(head) == 1 and 0 in meant and meant[0] not in _COMMON,
        actor=meant.get(0, "") if any(map(_may_be_a_verb, folded[1:2])) else "",
        codes=frozenset(_codes(stemmed)),
        people=(_PEOPLE.found(stemmed) | _PEOPLE.found(title)) - {""},
        speaks_of=_PEOPLE.found(_opening(folded, stemmed)) - {""},
        qualifiers=_QUALIFIERS.found(stemmed) | _QUALIFIERS.found(title),
        subject_qualifiers=_QUALIFIERS.found(title),
        options=frozenset(option for at, _, option in options if at in meant),
        option_words=frozenset(words[at] for start, stop, _ in options for at in range(start, stop)),
        topics=topics,
        signs=frozenset(sign for _, _, sign in signs),
        markers=frozenset(words[at] for start, stop, _ in signs for at in range(start, stop)),
        stances=frozenset(name for _, _, name in stances),
        negative=bool(denials),
        denies_a_denial=any(
            sign in ("refusal", "ending")
            and any(0 < start - at <= 2 for at, _, s in signs if s == "negation")
            for start, _, sign in signs
        ),
        rejected=frozenset(word for turn in turns for word in _phrase_at(turn, folded, meant)) | free_of,
        subject=_subject_content(title),
    )


def clear_caches() -> None:
    """They hold the texts, subjects and words of the facts that this process judged last."""
    for cached in (read, subject_words, stem):
        cached.cache_clear()


def _spelt_out(date: re.Match[str]) -> str:
    year, month, day = map(int, date.groups())
    return f"{day} {_MONTHS[month - 1]} {year}"


def _is_filler(word: str, written: str, at: int) -> bool:
    # "Vitamin D", "the US" and "writes Go" are not filler.
    if at and written[0].isupper() and len(word) <= 4 and word not in _PRONOUNS and word != "the":
        return False
    return word in _FILLER or (word == "die" and not at)


def _is_bare(folded: tuple[str, ...]) -> bool:
    words = [word for word in folded if word.isalpha()]
    has_verb = len(words) > 1 and any(word in _COPULAS or word.endswith(("s", "ed")) for word in words[:-1])
    return len(words) <= 3 and not has_verb


def _is_imperative(folded: tuple[str, ...]) -> bool:
    inflected = any(word.endswith(("s", "ed", "ing")) for word in folded[:1] if word != "always")
    return len(folded) > 2 and not inflected and (_COPULAS | _PRONOUNS).isdisjoint(folded[:4])


def _is_past(word: str) -> bool:
    return word in _HAPPENED or (len(word) > 4 and word.endswith("ed") and not word.endswith("eed"))


def _may_be_a_verb(word: str) -> bool:
    return word in _COPULAS or word in _HAPPENED or word.endswith(("s", "ed", "ly"))


def _is_hiragana(word: str) -> bool:
    return "\u3041" <= word[:1] <= "\u3096"


def _is_name(written: str, at: int) -> bool:
    if is_unspaced(written) or written.lower() in _ACRONYMS:
        return False
    return not written.isalpha() or not (written if at else written[1:] + "a").islower()


def _numbers(folded: tuple[str, ...]) -> Iterator[tuple[int, str]]:
    """Each number in one spelling at its place, and "" at the places of its other words."""
    at = 0
    while at < len(folded):
        start, word = at, _THOUSANDS.sub("", folded[at])
        at += 1
        if word == "one" and (
            folded[start - 1 : start] == ("the",) or folded[at : at + 1] in (("of",), ("thing",))
        ):
            continue
        if word in _NUMBER_WORDS:
            value = Decimal(_NUMBER_WORDS[word])
            if value >= 20 and at < len(folded) and 0 < _NUMBER_WORDS.get(folded[at], 0) < 10:
                value, at = value + _NUMBER_WORDS[folded[at]], at + 1
        elif _AMOUNT.fullmatch(word):
            value = Decimal(word)
        else:
            if any(map(str.isdigit, word)):
                yield start, word
            continue
        if at < len(folded) and folded[at] in lexicon.MULTIPLES:
            value, at = (value * lexicon.MULTIPLES[folded[at]]).to_integral_value(), at + 1
        at += at < len(folded) and folded[at] in _AFTER_A_NUMBER
        yield start, f"{value:f}"
        yield from ((other, "") for other in range(start + 1, at))


def _codes(stemmed: tuple[str, ...]) -> Iterator[str]:
    for _, stop, _ in _NUMBERED.spans(stemmed):
        following = stemmed[stop : stop + 3]
        for n, word in enumerate(following):
            if any(map(str.isdigit, word)):
                yield word
                break
            if n == 1 or (word in _FILLER and word != "a") or (len(word) > 3 and word != "number"):
                break


def _head(folded: tuple[str, ...], meant: dict[int, str]) -> frozenset[str]:
    for at, word in enumerate(folded[:6]):
        is_verb = (
            at > 0
            and len(word) > 3
            and word.endswith("s")
            and at - 1 in meant
            and not folded[0].endswith("s")
        )
        is_verb = is_verb or (0 < at < 3 and word.endswith("ed") and at - 1 in meant)
        if word in _COPULAS - {"and", "or", "e"} or is_verb:
            return frozenset(meant[before] for before in range(at) if before in meant)
        if word in _PRONOUNS:
            break
    return frozenset()


def _opening(folded: tuple[str, ...], stemmed: tuple[str, ...]) -> tuple[str, ...]:
    verb = next((at for at, word in enumerate(folded) if word in _COPULAS or word in ("a", "an", "to")), 3)
    return stemmed[: min(verb, 3)]


def _phrase_at(start: int, folded: tuple[str, ...], meant: dict[int, str]) -> Iterator[str]:
    found = 0
    for at in range(start, min(start + 6, len(folded))):
        if found and folded[at] in ("to", "and", "but", "with", "for", "because", "now"):
            return
        if at in meant:
            found += 1
            yield meant[at]


def _subject_content(title: tuple[str, ...]) -> frozenset[str]:
    words = list(title)
    for start, stop, name in _SYNONYMS.spans(title):
        words[start:stop] = [name] * (stop - start)
    return frozenset(words) - _FILLER - {"prefer", "info", "note"}
