"""The staff search box: one search over owners, memories, runs, sources and playbooks."""

from dataclasses import dataclass
from uuid import UUID

from memadmin.access.lookups import containing
from memadmin.core import limits
from memadmin.core.actors import Actor
from memadmin.core.enums import LIVE_STATUSES, Status
from memadmin.core.text import names
from memadmin.core.text.terms import query_terms
from memadmin.models import Memory, MemoryQuerySet, Owner, Passage, Playbook, PlaybookVersion, Run, sql
from memadmin.review.owners import find_owners
from memadmin.review.sources.queries import GroupBy, SourceGroup, source_group_named

_MOST_TERMS = 32
FEW = 8
MEMORIES_SHOWN, MEMORIES_READ = 50, 500
RULE_LINES_SHOWN = 5


def matching_ids(query: str, limit: int) -> tuple[list[UUID], bool]:
    """Up to `limit` memories that hold every word of the query, and whether there may be more.

    When there are more, which ones come back is left to the database: ordering them would read every match.
    It is plain SQL because the ORM cannot query either database's full-text index.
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


def holding_words(memories: MemoryQuerySet, owner: Owner, query: str) -> MemoryQuerySet:
    """Narrow a list of one owner's memories to those that hold every word of the query."""
    terms = query_terms(query)[:_MOST_TERMS]
    if not terms:
        return memories.filter(text__icontains=query.replace("\x00", "").strip())
    passages = Passage.objects.filter(owner=owner)
    for term in terms:
        passages = passages.filter(terms__contains=f" {term} ")
    return memories.filter(pk__in=passages.values("memory_id"))


@dataclass(frozen=True)
class ExactMatches:
    owners: list[Owner]
    runs: list[Run]
    sources: list[SourceGroup]


@dataclass(frozen=True)
class RuleHit:
    playbook: Playbook
    lines: list[tuple[int, str]]


@dataclass(frozen=True)
class SearchResults:
    owners: list[Owner]
    more_owners: bool
    memories: list[Memory]
    more_memories: bool
    rules: list[RuleHit]
    more_rules: bool


def find_exact_matches(actor: Actor, query: str) -> ExactMatches:
    """What has this very id, address or name. A host's id is matched as it is, white space and all."""
    limits.check_text("q", query, limits.QUERY_CHARS)
    name, everyone = query.strip(), Owner.objects.visible_to(actor)
    owners = (
        list(everyone.filter(external_id=query))
        or list(everyone.filter(external_id=name))
        or list(everyone.filter(email__iexact=name)[:FEW] if "@" in name else [])
    )
    runs = Run.objects.filter(name=name).select_related("owner", "agent").order_by("-pk")[:FEW]
    sources = (source_group_named(actor, by, name) for by in (GroupBy.REF, GroupBy.SENDER, GroupBy.DOMAIN))
    return ExactMatches(owners, list(runs), [source for source in sources if source])


def global_search(actor: Actor, query: str) -> SearchResults:
    owners = list(find_owners(actor, query).order_by("-changed_at")[: FEW + 1])
    about_named = _memories_of_named_owners(owners, query) if len(owners) <= FEW else set()
    anywhere, is_capped = matching_ids(query, MEMORIES_READ)
    rows = Memory.objects.visible_to(actor).filter(pk__in={*about_named, *anywhere})
    ranked = sorted(
        rows.values_list("pk", "status"),
        key=lambda row: (row[0] in about_named, row[1] == Status.ACTIVE, row[1] in LIVE_STATUSES, row[0]),
        reverse=True,
    )
    best = [pk for pk, _ in ranked[:MEMORIES_SHOWN]]
    shown = Memory.objects.visible_to(actor).with_excerpts().select_related("owner").in_bulk(best)
    rules = _rules(query)
    return SearchResults(
        owners=owners[:FEW],
        more_owners=len(owners) > FEW,
        memories=[shown[pk] for pk in best if pk in shown],
        more_memories=is_capped or len(ranked) > MEMORIES_SHOWN,
        rules=rules[:FEW],
        more_rules=len(rules) > FEW,
    )


def _memories_of_named_owners(owners: list[Owner], query: str) -> set[UUID]:
    """Reads "maria keller sms" as a name and, in the other words, what to look for."""
    found: set[UUID] = set()
    for owner in owners:
        rest = " ".join(
            word
            for word, folded in names.query_words(query).items()
            if not any(pattern in owner.search_text for pattern in names.word_patterns(folded))
        )
        if rest:
            hits = holding_words(owner.memories.order_by("-pk"), owner, rest)
            found.update(hits.values_list("pk", flat=True)[:MEMORIES_SHOWN])
    return found


def _rules(query: str) -> list[RuleHit]:
    words = query.casefold().split()
    versions = PlaybookVersion.objects.current().filter(containing(query, "text"))
    hits = []
    for version in versions.select_related("playbook__agent", "playbook__owner").order_by("pk")[: FEW + 1]:
        lines = [
            (number, line)
            for number, line in enumerate(version.text.split("\n"), 1)
            if any(word in line.casefold() for word in words)
        ]
        lines.sort(key=lambda found: -sum(word in found[1].casefold() for word in words))
        hits.append(RuleHit(version.playbook, sorted(lines[:RULE_LINES_SHOWN])))
    return hits
