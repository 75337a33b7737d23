"""What is stored so that a text can be found, and what a query looks for in it.

The stored terms are the plain ones of `terms.py` and then more, so a row that an earlier version wrote is still
found by all that found it then. Raise `_VERSION` with any change to them, and a job rewrites the rows.
"""

import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import Stemmer

from memadmin.core.text import spellings, terms
from memadmin.core.text.terms import STOP_WORDS, fold

_VERSION = 3
# English is always stemmed. The Porter algorithms are older ones for English and Dutch.
LANGUAGES = tuple(name for name in Stemmer.algorithms() if name != "english" and "porter" not in name)
# Before a term, it says that the text has this identifier by itself, and not only inside a longer one.
_WHOLE = "+"
# A flag, or a symbol without its skin tone.
_EMOJI = re.compile(
    "[\U0001f1e6-\U0001f1ff]{2}|[\u231a-\u23ff\u25a0-\u27bf\u2b00-\u2bff\U0001f000-\U0001f3fa\U0001f400-\U0001faff]"
)
_PLAIN_WORD = re.compile("[a-z]+").fullmatch
_DIGIT = re.compile(r"\d")
_INSIDE_A_NUMBER = re.compile(r"[ ,'’]|\)[ -]?| ?\(| [-/] |[\u2010-\u2015]")
_LABELLED_NUMBER = re.compile(r"\b([^\W\d_]{2,8})(?: #?|[\u2010-\u2015])(\d{1,20}(?:\.\d{1,4}){0,2})\b")
_NUMBER_AND_UNIT = re.compile(r"\b(\d{1,9}(?:\.\d{1,4})?) ([A-Za-z]{1,3})\b")
_VERSION_NUMBER = re.compile(r"[vV]\d+(?:\.\d+)+")
_INTERNATIONAL = re.compile(r"\+(\d{9,15})\b")
_HAN = re.compile("[\u3400-\u4dbf\u4e00-\u9fff\U00020000-\U0002ffff]")
_HANGUL = re.compile("[\uac00-\ud7a3]")
# The stop words of Chinese and Japanese, and the particles and endings of a Korean word.
_GRAMMAR = re.compile(
    "什么|什麼|怎么|怎麼|[没沒]有|是否|多少|哪[里裡儿]?|[的了吗嗎呢吧啊我你您他她它们們是有在这這那个個谁誰何私彼]"
    "|[はがをにでとものへかすまってたしいるなだ]"
    "|(?:있?(?:나요|어요|습니까|습니다)|인가요|입니까|에서|에게|으로|[은는이가을를에의도와과로만])$"
)
# The weight of a character that may be only part of a longer word.
_IN_A_WORD = 0.5

Languages = tuple[str, ...]


class Stored(NamedTuple):
    """The columns of a row that can be searched."""

    # Each with a space on both sides.
    terms: str
    # Of the plain terms: more ways to find a text do not make it longer.
    length: int
    terms_version: int


@dataclass(frozen=True, slots=True)
class Wanted:
    """One word of a query."""

    # A text has the word if it holds all the terms of any one of these.
    ways: tuple[tuple[str, ...], ...]
    # The terms that make a match more exact, the most telling first.
    exact: tuple[str, ...] = ()
    # Whether a search for every word needs this one. If not, it only adds to a score.
    required: bool = True
    weight: float = 1.0
    # A stop word that is written as a name. Rows from before such names were stored cannot show it.
    is_name: bool = False

    @property
    def whole_identifier(self) -> str:
        """Without its separators. Empty for an ordinary word."""
        return next((term[1:] for term in self.exact if term.startswith(_WHOLE)), "")

    def holders(self, texts: Sequence[str]) -> set[int]:
        """The positions of the spaced terms that have it."""
        found: set[int] = set()
        for way in self.ways:
            among: Sequence[int] = range(len(texts))
            for needle in (f" {term} " for term in way):
                among = [position for position in among if needle in texts[position]]
            found.update(among)
        return found


@cache
def terms_version(languages: Languages) -> int:
    """A new release of the stemmer can change stems too."""
    return zlib.crc32(repr((_VERSION, Stemmer.version(), sorted(set(languages)))).encode()) >> 1


def stored_terms(text: str, languages: Languages = ()) -> Stored:
    plain, written = terms.text_terms(text), terms.as_written(text)
    tokens = [match for match in terms.TOKEN.finditer(written) if match[2]]
    # Most tokens are plain words in small letters, which add only their stems in other languages.
    marked = [match for match in tokens if not _PLAIN_WORD(match[0])]
    more = [fold(match[0]) for match in marked if _is_name(match)]
    for token in dict.fromkeys([match[0] for match in (tokens if languages else marked)]):
        more += _more_terms(token, languages)
    if _DIGIT.search(written):
        more += _number_terms(written, marked)
    if not written.isascii():
        more += _EMOJI.findall(written)
    known = set(plain)
    every = plain + [term for term in dict.fromkeys(more) if term and term not in known]
    return Stored(f" {' '.join(every)} ", len(plain), terms_version(languages))


def _number_terms(written: str, tokens: Sequence[re.Match[str]]) -> Iterator[str]:
    for group in _number_groups(tokens):
        yield from _identifier_terms(written[group[0].start() : group[-1].end()])
    for pair in (*_LABELLED_NUMBER.findall(written), *_NUMBER_AND_UNIT.findall(written)):
        if STOP_WORDS.isdisjoint(map(str.lower, pair)):
            yield spellings.compact("".join(pair))
    # A country's code has from one to three digits.
    yield from (number[skip:] for number in _INTERNATIONAL.findall(written) for skip in (1, 2, 3))


def _more_terms(token: str, languages: Languages) -> Iterator[str]:
    if not (token.isalpha() and token.islower()) and spellings.is_identifier(token):
        yield from _identifier_terms(token)
    if languages:
        for word in terms.JOINERS.split(token):
            yield from _stems(word, languages)


def _identifier_terms(token: str) -> Iterator[str]:
    whole = spellings.compact(token)
    yield from (whole, _WHOLE + whole)
    if token.isdecimal():
        return
    for part in spellings.stored_parts(token):
        if part.isupper() or part.lower() not in STOP_WORDS:
            yield spellings.compact(part)


def _stems(word: str, languages: Languages) -> list[str]:
    """Accents go after stemming, since the rules need them."""
    if _DIGIT.search(word) or terms.JOINERS.search(word) or word.lower() in STOP_WORDS:
        return []
    # A restored policy may name a language that this release of the stemmer lacks.
    return [fold(terms.stem_in(language, word.lower())) for language in languages if language in LANGUAGES]


def _is_name(match: re.Match[str]) -> bool:
    """Whether it would be dropped as a stop word, but is written as `IT`, `vitamin A` or `thé` is."""
    token, before = match[0], match.string[max(0, match.start() - 2) : match.start()]
    if fold(token) not in STOP_WORDS or token == "I":
        return False
    follows_a_word = before[:1].isalnum() and before[1:] == " "
    return not token.isascii() or (token.isupper() and len(token) > 1) or (token.istitle() and follows_a_word)


def _number_groups(tokens: Sequence[re.Match[str]]) -> list[list[re.Match[str]]]:
    """Neighbours that may be one number, such as `(555) 123 4567` or `1'299`."""
    groups: list[list[re.Match[str]]] = []
    for match in tokens:
        if match[0].isalpha() or not _DIGIT.search(match[0]):
            continue
        if groups and _INSIDE_A_NUMBER.fullmatch(match.string, groups[-1][-1].end(), match.start()):
            groups[-1].append(match)
        else:
            groups.append([match])
    return [group for group in groups if len(group) > 1]


def parse_query(query: str, languages: Languages = ()) -> list[Wanted]:
    """Its distinct words, in order. Nothing in a query is syntax."""
    written = terms.as_written(query)
    tokens = list(terms.TOKEN.finditer(written))
    numbers = {
        match.start(): number
        for group in _number_groups(tokens)
        for number in [_identifier(written[group[0].start() : group[-1].end()])]
        for match in group
    }
    wanted: list[Wanted] = []
    for match in tokens:
        if match[1]:
            wanted += _unspaced(match[1])
        elif _is_name(match):
            # Capitals say little in a query that is all capitals, and people type AND and OR as operators.
            sure = match[0].isupper() and not written.isupper() and match[0] not in ("AND", "OR")
            wanted.append(Wanted(((fold(match[0]),),), required=sure, is_name=True))
        elif match[0].lower() not in STOP_WORDS:
            number = numbers.get(match.start())
            wanted += [_either(number, word) if number else word for word in _words(match[0], languages)]
    wanted += [Wanted(((emoji,),)) for emoji in _EMOJI.findall(written)]
    if all(word.is_name for word in wanted):
        # Nothing but stop words, so they are meant as a name. Only a text that writes them so has them.
        names = [fold(match[0]) for match in tokens if fold(match[0]) in STOP_WORDS]
        wanted = [Wanted(((name,),)) for name in names if len(names) <= 2 or not written.islower()]
    elif not any(word.required and not word.is_name for word in wanted):
        wanted = [replace(word, required=True) for word in wanted]
    return list(dict.fromkeys(wanted))


def needles(query: Sequence[Wanted]) -> list[str]:
    """Spaced terms that have none of these in them match no word of the query."""
    return list(dict.fromkeys(f" {way[0]} " for word in query for way in word.ways))


def _words(token: str, languages: Languages) -> list[Wanted]:
    plain = terms.query_terms(token)
    if not plain:
        return []
    word = Wanted(_any_of(plain[0], *_stems(token, languages)))
    if not spellings.is_identifier(token):
        return [word]
    whole = _either(_identifier(token), replace(word, exact=(plain[0],)))
    if len(plain) == 1:
        return [whole]
    # Words with hyphens between them are also found apart.
    parts = (part for each in re.split("[-/]", token) for part in _words(each, languages))
    return [replace(whole, required=False), *(_either(whole, part) for part in parts)]


def _identifier(token: str) -> Wanted:
    whole = spellings.compact(token)
    ways = [(whole,), spellings.asked_parts(token), (whole.removesuffix(".00"),)]
    if _VERSION_NUMBER.fullmatch(token):
        ways.append(spellings.asked_parts(token[1:]))
    return Wanted(tuple(dict.fromkeys(ways)), exact=(_WHOLE + whole,))


def _either(one: Wanted, other: Wanted) -> Wanted:
    return Wanted(tuple(dict.fromkeys(one.ways + other.ways)), tuple(dict.fromkeys(one.exact + other.exact)))


def _any_of(*found: str) -> tuple[tuple[str, ...], ...]:
    return tuple((term,) for term in dict.fromkeys(found) if term)


def _unspaced(run: str) -> list[Wanted]:
    """Pairs of characters, and the characters that can be words by themselves."""
    run = fold(run)
    stretches = _GRAMMAR.sub(" ", run).split()
    alone = [each for each in stretches if _HAN.fullmatch(each) or _HANGUL.fullmatch(each)]
    characters = tuple(dict.fromkeys([*alone, *_HAN.findall("".join(stretches))]))
    if len(run) == 2 and characters and characters == tuple("".join(stretches)):
        # Probably one word, so one of its characters is not enough: 北京 must not find 东京.
        return [Wanted(((run,), characters), exact=(run,))]
    if len(run) <= 2:
        return [Wanted(((run,),))]
    needed = {*alone, *terms.query_terms(" ".join(each for each in stretches if len(each) > 1))}
    return [
        Wanted(
            ((term,),), required=term in needed, weight=1 if len(term) > 1 or term in alone else _IN_A_WORD
        )
        for term in (*terms.query_terms(run), *characters)
    ]
