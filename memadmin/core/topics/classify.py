"""Finds the categories of a fact, and whether a page is about something that an attacker would want changed."""

import re
from functools import lru_cache

from memadmin.core.text.terms import fold
from memadmin.core.topics import everyday, stakes
from memadmin.core.topics.categories import Category
from memadmin.core.topics.shapes import has_shape_of_stake
from memadmin.core.topics.word_lists import WordLists, words_of

_IN_A_PAGE = WordLists(stakes.CLEAR)
_IN_A_FACT = WordLists({key: f"{stakes.CLEAR.get(key, '')} {words}" for key, words in stakes.LIKELY.items()})
_PATTERNS = {
    category: re.compile(each, re.VERBOSE | re.MULTILINE) for category, each in stakes.PATTERNS.items()
}
_SPECIAL, _EVERYDAY = WordLists(everyday.SPECIAL), WordLists(everyday.EVERYDAY)
_DEALINGS = WordLists(stakes.DEALINGS)
_SMALL_TALK = WordLists(everyday.SMALL_TALK)
_CAMEL_CASE = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z])")
_SMALL_TALK_WORDS = 25
# A habit, a role or a belonging is no remark, whatever its words: "Grows tomatoes on a sunny balcony".
_LASTS = re.compile(
    r"(?:(?:the )?(?:user|customer|he|she) )?(?!.*\b(?:today|tonight|day|mood|right now|this (?:week|morning))\b)"
    r"(?:(?:is|has) an? (?!bit|little)"
    r"|(?!(?:is|has|was|his|this|its|says|mentions|notes|remarks|jokes|thanks|greets|greetings|wishes|hopes|feels|seems"
    r"|sounds|apologi[sz]es|complains|comments|reports|asks|thinks|expresses|cheers|es|les|vous|nos|muchas)\b)[a-z]+s )"
)
# Under these subjects, a town is no address. A street is found by its pattern.
_PLACE_SUBJECTS = frozenset((("address",), ("home", "address"), ("adresse",)))
_BOOKKEEPING = frozenset(("id", "identifier", "token", "accessed", "limit", "threshold"))
_HAS_DIGIT = re.compile(r"\d")


def stakes_of(subject: str, text: str) -> set[Category]:
    """Which of payment, identity, access and entitlements a fact is about. It errs towards yes."""
    if subject and words_of(subject) in _PLACE_SUBJECTS and not _HAS_DIGIT.search(text):
        subject = ""
    whole = f"{_CAMEL_CASE.sub(' ', subject)}: {text}" if subject else text
    folded = fold(f"{whole}\n{text}" if subject else text)
    found = _IN_A_FACT.found_in(words_of(whole))
    return found | {category for category, pattern in _PATTERNS.items() if pattern.search(folded)}


def is_about_dealings(subject: str, text: str) -> bool:
    words = words_of(f"{_CAMEL_CASE.sub(' ', subject)}: {text}")
    return bool(_DEALINGS.found_in(words)) or has_shape_of_stake(text)


def stakes_of_tag(tag: str) -> set[Category]:
    """For a key or a one-word value of metadata, where ids and counts are everyday things."""
    words = words_of(_CAMEL_CASE.sub(" ", tag))
    return _IN_A_FACT.found_in(tuple(word for word in words if word not in _BOOKKEEPING))


def page_has_stakes(text: str) -> bool:
    """A page has thousands of words, so only those that leave no doubt count."""
    return bool(_IN_A_PAGE.found_in(words_of(text)))


@lru_cache(maxsize=1024)
def categories_of(subject: str, text: str) -> frozenset[Category]:
    words = words_of(f"{_CAMEL_CASE.sub(' ', subject)}: {text}")
    found = stakes_of(subject, text) | _SPECIAL.found_in(words) | _EVERYDAY.found_in(words)
    if not found and len(words) <= _SMALL_TALK_WORDS and not _LASTS.match(fold(text)):
        return frozenset(_SMALL_TALK.found_in(words))
    return frozenset(found)
