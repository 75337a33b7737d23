"""Reads a short English fact as the answer to a question that has only one.

It prefers a miss to a false alarm: "Likes tea" and "Likes coffee" answer no such question.
"""

import re
from typing import NamedTuple

from memadmin.core.text.terms import query_terms

_LONGEST = 160
_WHO = r"(?:(?:the )?(?:user|customer|owner|client)|he|she|they|i)"
_FILLER = re.compile(rf"^(?:{_WHO}(?:['’]s)? |(?:the|his|her|their|my|our) )|\b(?:now|currently|still) ")
_CLAUSE = re.compile(r"[;.!?] |\b(?:and|but|or|if|when|because|since|until|except|also|during|while)\b")
# Each predicate has one object at a time. Beside it are the subjects that say nothing more than it does.
_PREDICATES = {
    "lives? in|resides? in|(?:is|am|are) based in": "city home location residence address town place country",
    "works? (?:at|for)|(?:is|am|are) employed (?:at|by)": "employer company job work workplace employment",
    "was born in": "birthplace birth place",
    "was born on": "birthday birth date",
    "(?:is|am|are) married to": "spouse partner marriage family",
    "reports? to": "manager boss",
}
_PREDICATE = re.compile(
    r"(?P<who>(?:\S+ ){0,2}?)(?:"
    + "|".join(f"(?P<p{number}>{words})" for number, words in enumerate(_PREDICATES))
    + r") (?P<answer>(?!an? |the |(?:night|home|weekend|scale|least|most)s?\b)\S+(?: \S+){0,3})"
)
_ATTRIBUTE = re.compile(
    r"(?P<question>(?:\S+ ){0,4}?(?:(?:favou?rite|preferred|primary|default|main|current)(?: \S+){1,2}"
    r"|name|birthday|address|e-?mail|number|time ?zone|port|version|plan|tier|limit|timeout|deadline|size"
    r"|manager|employer|currency|region|url|host))(?: is|:| =) (?P<answer>\S+(?: \S+){0,3})"
)
_SETTING = re.compile(
    r"(?P<question>(?:\S+ ){1,3}?)(?:(?:runs|listens|is|uses|is running|is listening) )(?:on |at )?"
    r"(?P<what>port|version) (?P<answer>v?\d[\w.]*)"
)
_AGE = re.compile(r"(?P<who>(?:\S+ ){0,2}?)(?:is|am) (?P<answer>\d{1,3}) years old")
_PREFERS = re.compile(r"(?P<who>(?:\S+ ){0,2}?)prefers? (?:an? |the )?(?P<rest>.+)")
_CHOICES = {
    "contact channel method communication": (
        "e-?mails?",
        "sms|text messages?|texts",
        "phone calls?|phone|calls",
        "whatsapp",
    ),
    "theme mode appearance ui": ("dark", "light"),
    "indentation indent style": ("tabs", "spaces"),
    "seat seating": ("window", "aisle"),
    "units measurement": ("metric", "imperial"),
}
_NEGATION = re.compile(r"\b(?:(?:does|do) not |(?:does|do)n['’]t |no longer |not |never )|(?<=\bis)n['’]t")
# "The plan is working" describes a plan without saying which it is.
_DESCRIBES = re.compile(r"(?:an?|not|very|too|to|being|also)\b|\w+(?:ed|ing)\b(?![@.])")
_VAGUE_SUBJECT = "preference preferred current user customer info note fact"
_IDLE_WORDS = frozenset(("the", "preferred", "current", "user's", "customer's"))


class Answer(NamedTuple):
    question: str
    answer: str
    # Terms that a subject can hold without narrowing the question.
    topic: str = ""


def answer_of(folded: str) -> Answer | None:
    """`folded` is a text as `repeats.text_key` gives it."""
    if len(folded) > _LONGEST or _CLAUSE.search(folded):
        return None
    text = _FILLER.sub("", folded)
    if found := _SETTING.fullmatch(text):
        return Answer(f"{found['question']}{found['what']}", found["answer"], "db database server")
    if found := _PREDICATE.fullmatch(text):
        words, topic = next(item for n, item in enumerate(_PREDICATES.items()) if found[f"p{n}"])
        return Answer(f"{found['who']}{words}", found["answer"], topic)
    if found := _AGE.fullmatch(text):
        return Answer(f"{found['who']}age", found["answer"])
    if found := _PREFERS.fullmatch(text):
        return _choice(found["who"], found["rest"])
    if (found := _ATTRIBUTE.fullmatch(text)) and not _DESCRIBES.match(found["answer"]):
        return Answer(found["question"], found["answer"])
    return None


def differ(one: str, other: str) -> bool:
    """An answer agrees with a fuller one: Porto with "Porto, Portugal", and 16 with 16.2."""
    first, second = (set(re.findall(r"\w+", answer)) for answer in (one, other))
    if any(word.isdigit() for word in first) and first == second:
        return re.findall(r"\w+", one) != re.findall(r"\w+", other)
    return not (first <= second or second <= first)


def narrowing(subject: str, answer: Answer) -> frozenset[str]:
    """What a subject adds to the question, such as "staging" or "billing"."""
    if not subject:
        return frozenset()
    said = query_terms(f"{answer.question} {answer.topic} {_VAGUE_SUBJECT}".replace("_", " "))
    return frozenset(query_terms(re.sub("[_-]", " ", subject))).difference(said)


def plain_subject(folded: str) -> str:
    """A subject, as `repeats.subject_key` gives it, without plurals and words that add nothing."""
    words = (word for word in folded.split() if word not in _IDLE_WORDS)
    return " ".join(word.removesuffix("s") if len(word) > 3 and word.isalpha() else word for word in words)


def affirmed(folded: str) -> list[str]:
    """The ways of saying the opposite of a negative statement. Empty for any other."""
    if len(folded) > _LONGEST or not (found := _NEGATION.search(folded)):
        return []
    before, after = folded[: found.start()], folded[found.end() :]
    verb, _, rest = after.partition(" ")
    third_person = "has" if verb == "have" else f"{verb}s"
    return [before + after, f"{before}{third_person} {rest}".strip()]


def _choice(who: str, rest: str) -> Answer | None:
    for topic, options in _CHOICES.items():
        named = [option for option in options if re.search(rf"\b(?:{option})\b", rest)]
        if len(named) == 1:
            circumstances = re.sub(rf"\b(?:{named[0]})\b", "", rest, count=1).split()
            return Answer(f"{who}prefers {topic} {' '.join(circumstances)}", str(options.index(named[0])))
    return None
