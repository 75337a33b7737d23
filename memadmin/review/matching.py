"""Plain matching of what staff type into a filter."""

from django.db import connection
from django.db.models import Q
from django.db.models.functions import Collate, Upper
from django.db.models.lookups import Contains

MAX_WORDS = 20


def containing(words: str, *fields: str) -> Q:
    """Every word is in one of the fields, in any case."""
    condition = Q()
    # Past so many words the rest must appear as typed, which keeps the statement small.
    for word in words.split(maxsplit=MAX_WORDS):
        condition &= Q(*(_holds(field, word) for field in fields), _connector=Q.OR)
    return condition


def _holds(field: str, word: str) -> Q:
    if word.isascii() and connection.vendor == "postgresql":
        # Folding ASCII alone takes half the time, and a scan of every owner is mostly folding.
        return Q(Contains(Upper(Collate(field, "C")), word.upper()))
    # SQLite folds the case of ASCII only, so the usual spellings of other letters are tried too.
    spellings = {word} if word.isascii() else {word, word.lower(), word.title(), word.upper()}
    return Q(*((f"{field}__icontains", spelling) for spelling in spellings), _connector=Q.OR)
