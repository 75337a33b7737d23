"""The staff search box: one search over owners, memories, runs, sources and playbooks."""

from dataclasses import dataclass
from uuid import UUID

from django.db.models import Q, QuerySet

from memadmin.access.lookups import containing
from memadmin.access.policy import current_policy
from memadmin.core import limits
from memadmin.core.actors import Actor
from memadmin.core.enums import LIVE_STATUSES, Status
from memadmin.core.text import names
from memadmin.core.text.search import Languages, Wanted, parse_query, terms_version
from memadmin.models import Memory, MemoryQuerySet, Owner, Passage, Playbook, PlaybookVersion, Run, sql
from memadmin.models.owners import owner_known_as
from memadmin.recall import stale_terms
from memadmin.review.owners import find_owners
from memadmin.review.sources.queries import GroupBy, SourceGroup, source_group_named

_MOST_TERMS = 32
FEW = 8
MEMORIES_SHOWN, MEMORIES_READ = 50, 500
RULE_LINES_SHOWN = 5


def matching_ids(query: str, limit: int) -> tuple[list[UUID], bool]:
    """Up to `limit` memories that hold every word of the query, and whether there may be more.

    When there are more, which ones come back is left to the database: ordering them would read every match.
    """
    languages = current_policy().languages
    words = _required_words(query, languages)
    if not words:
        return [], False
    # A query of its own: given a subquery, PostgreSQL scans every passage for a stale one.
    last = Passage.objects.order_by("-pk").values_list("pk", flat=True)[stale_terms.MOST_ROWS :].first()
    newest = Passage.objects.filter(pk__gt=last or 0)
    indexed = _from_word_index(words, limit + 1)
    found = {*indexed, *_stale_matches(newest, words, languages)}
    return sorted(found, reverse=True)[:limit], max(len(indexed), len(found)) > limit


def _required_words(query: str, languages: Languages) -> list[Wanted]:
    return [word for word in parse_query(query, languages) if word.required][:_MOST_TERMS]


def _from_word_index(words: list[Wanted], limit: int) -> list[UUID]:
    """Plain SQL, because the ORM cannot query either database's full-text index."""
    ways = [word.ways for word in words if not word.is_name]
    names = [f"% {word.ways[0][0]} %" for word in words if word.is_name]
    named = "".join(" AND (p.terms LIKE %s OR p.terms_version IS NULL)" for _ in names)
    if sql.database().vendor == "postgresql":
        holds = "string_to_array(p.terms, ' ') @> %s::text[]"
        every = " AND ".join(f"({' OR '.join([holds] * len(each))})" for each in ways)
        statement = f"SELECT p.memory_id FROM memadmin_passage p WHERE {every}{named} LIMIT %s"
        sought: list[object] = [list(way) for each in ways for way in each]
    else:
        statement = (
            "SELECT p.memory_id FROM memadmin_passage_fts f CROSS JOIN memadmin_passage p ON p.id = f.rowid "
            f"WHERE memadmin_passage_fts MATCH %s{named} ORDER BY f.rowid DESC LIMIT %s"
        )
        sought = [" AND ".join(f"({' OR '.join(map(_quoted, each))})" for each in ways)]
    return [sql.as_uuid(pk) for (pk,) in sql.rows(statement, [*sought, *names, limit], same_plan=False)]


def _quoted(terms: tuple[str, ...]) -> str:
    return " ".join(f'"{term}"' for term in terms)


def _stale_matches(passages: QuerySet[Passage], words: list[Wanted], languages: Languages) -> set[UUID]:
    stale = passages.exclude(terms_version=terms_version(languages)).order_by("-pk")
    rows = stale.values_list("memory_id", "start", "end")[: stale_terms.MOST_ROWS]
    texts = stale_terms.passage_texts(((pk, start), pk, start, end) for pk, start, end in rows)
    made = stale_terms.current_terms(texts.items(), languages)
    return {pk for (pk, _), terms in made.items() if all(word.holders([terms]) for word in words)}


def holding_words(memories: MemoryQuerySet, owner: Owner, query: str) -> MemoryQuerySet:
    """Narrow a list of one owner's memories to those that hold every word of the query."""
    languages = current_policy().languages
    words = _required_words(query, languages)
    if not words:
        return memories.filter(text__icontains=query.replace("\x00", "").strip())
    passages = Passage.objects.filter(owner=owner)
    holding = passages.filter(*map(_holds, words)).values("memory_id")
    return memories.filter(Q(pk__in=holding) | Q(pk__in=_stale_matches(passages, words, languages)))


def _holds(word: Wanted) -> Q:
    ways = [Q(*(("terms__contains", f" {term} ") for term in way)) for way in word.ways]
    return Q(*ways, *([Q(terms_version=None)] if word.is_name else []), _connector=Q.OR)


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
        list(everyone.filter(pk=owner_known_as(query)))
        or list(everyone.filter(pk=owner_known_as(name)))
        or list(everyone.filter(email__iexact=name)[:FEW] if "@" in name else [])
    )
    if actor.is_privacy_officer:
        return ExactMatches(owners, [], [])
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
    rules = [] if actor.is_privacy_officer else _rules(query)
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
