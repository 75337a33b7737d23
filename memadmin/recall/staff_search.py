"""Finds memories by their words across every owner, through the database's inverted index."""

from uuid import UUID

from django.db.models import QuerySet

from memadmin.core.terms import query_terms
from memadmin.models import sql
from memadmin.models.memories import Memory, Passage
from memadmin.models.owners import Owner

_MOST_TERMS = 32


def matching_ids(query: str, limit: int) -> tuple[list[UUID], bool]:
    """Up to `limit` memories that hold every word of the query, and whether there may be more.

    When there are more, which ones come back is left to the database: ordering them would read every match.
    """
    terms = query_terms(query)[:_MOST_TERMS]
    if not terms:
        return [], False
    if sql.database().vendor == "postgresql":
        statement = (
            "SELECT memory_id FROM memadmin_passage WHERE string_to_array(terms, ' ') @> %s::text[] LIMIT %s"
        )
        rows = sql.rows(statement, [terms, limit + 1], same_plan=False)
    else:
        rows = sql.rows(
            "SELECT memory_id FROM memadmin_passage WHERE id IN (SELECT rowid FROM memadmin_passage_fts "
            "WHERE memadmin_passage_fts MATCH %s ORDER BY rowid DESC LIMIT %s)",
            [" ".join(f'"{term}"' for term in terms), limit + 1],
        )
    return sorted({sql.as_uuid(pk) for (pk,) in rows}, reverse=True)[:limit], len(rows) > limit


def holding_words(memories: QuerySet[Memory], owner: Owner, query: str) -> QuerySet[Memory]:
    """Narrow a list of one owner's memories to those that hold every word of the query."""
    terms = query_terms(query)[:_MOST_TERMS]
    if not terms:
        return memories.filter(text__icontains=query.replace("\x00", "").strip())
    passages = Passage.objects.filter(owner=owner)
    for term in terms:
        passages = passages.filter(terms__contains=f" {term} ")
    return memories.filter(pk__in=passages.values("memory_id"))
