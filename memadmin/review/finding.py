"""One search over owners, memories, runs, sources and playbooks."""

from dataclasses import dataclass
from uuid import UUID

from memadmin.access.rows import memories_for, owners_for
from memadmin.core import limits
from memadmin.core.actors import Actor
from memadmin.core.vocabulary import STANDING, Status
from memadmin.models.agents import Run
from memadmin.models.memories import Memory
from memadmin.models.owners import Owner
from memadmin.models.rules import Playbook
from memadmin.recall.staff_search import holding_words, matching_ids
from memadmin.review.excerpts import with_excerpts
from memadmin.review.matching import containing
from memadmin.review.owners import find_owners
from memadmin.review.sources import By, Origin, origin_named
from memadmin.rules.reading import current_versions

FEW = 8
MEMORIES_SHOWN, MEMORIES_READ = 50, 500
RULE_LINES_SHOWN = 5


@dataclass(frozen=True)
class Exact:
    owners: list[Owner]
    runs: list[Run]
    origins: list[Origin]


@dataclass(frozen=True)
class RuleHit:
    playbook: Playbook
    lines: list[tuple[int, str]]


@dataclass(frozen=True)
class Found:
    owners: list[Owner]
    more_owners: bool
    memories: list[Memory]
    more_memories: bool
    rules: list[RuleHit]
    more_rules: bool


def exactly(actor: Actor, query: str) -> Exact:
    """What has this very id, address or name. A host's id is matched as it is, white space and all."""
    limits.check_text("q", query, limits.QUERY_CHARS)
    name, everyone = query.strip(), owners_for(actor)
    owners = (
        list(everyone.filter(external_id=query))
        or list(everyone.filter(external_id=name))
        or list(everyone.filter(email__iexact=name)[:FEW] if "@" in name else [])
    )
    runs = Run.objects.filter(name=name).select_related("owner", "agent").order_by("-pk")[:FEW]
    origins = (origin_named(actor, by, name) for by in (By.REF, By.SENDER, By.DOMAIN))
    return Exact(owners, list(runs), [origin for origin in origins if origin])


def search(actor: Actor, query: str) -> Found:
    # Matching part of a name reads every owner, so most queries do it once, for their first word.
    could_name = find_owners(actor, query.split()[0]).exists()
    owners = list(find_owners(actor, query).order_by("-changed_at")[: FEW + 1]) if could_name else []
    about_named = _about_a_named_owner(actor, query) if could_name else set()
    anywhere, is_capped = matching_ids(query, MEMORIES_READ)
    rows = memories_for(actor).filter(pk__in={*about_named, *anywhere})
    ranked = sorted(
        rows.values_list("pk", "status"),
        key=lambda row: (row[0] in about_named, row[1] == Status.ACTIVE, row[1] in STANDING, row[0]),
        reverse=True,
    )
    best = [pk for pk, _ in ranked[:MEMORIES_SHOWN]]
    shown = with_excerpts(memories_for(actor)).select_related("owner").in_bulk(best)
    rules = _rules(query)
    return Found(
        owners=owners[:FEW],
        more_owners=len(owners) > FEW,
        memories=[shown[pk] for pk in best if pk in shown],
        more_memories=is_capped or len(ranked) > MEMORIES_SHOWN,
        rules=rules[:FEW],
        more_rules=len(rules) > FEW,
    )


def _about_a_named_owner(actor: Actor, query: str) -> set[UUID]:
    """Reads "maria keller sms" as a name of one or two words, and then what to look for."""
    words = query.split()
    for length in (2, 1):
        if len(words) <= length:
            continue
        named = list(find_owners(actor, " ".join(words[:length]))[: FEW + 1])
        if 0 < len(named) <= FEW:
            rest = " ".join(words[length:])
            hits = (holding_words(owner.memories.order_by("-pk"), owner, rest) for owner in named)
            return {pk for rows in hits for pk in rows.values_list("pk", flat=True)[:MEMORIES_SHOWN]}
    return set()


def _rules(query: str) -> list[RuleHit]:
    words = query.casefold().split()
    versions = current_versions().filter(containing(query, "text"))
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
