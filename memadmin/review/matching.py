"""Plain matching of what staff type into a filter."""

from django.db.models import Q

MAX_WORDS = 20


def containing(words: str, *fields: str) -> Q:
    """Every word is in one of the fields, in any case."""
    condition = Q()
    # Past so many words the rest must appear as typed, which keeps the statement small.
    for word in words.split(maxsplit=MAX_WORDS):
        # SQLite folds the case of ASCII only, so the usual spellings of other letters are tried too.
        spellings = {word} if word.isascii() else {word, word.lower(), word.title(), word.upper()}
        tests = [(f"{field}__icontains", spelling) for field in fields for spelling in spellings]
        condition &= Q(*tests, _connector=Q.OR)
    return condition
