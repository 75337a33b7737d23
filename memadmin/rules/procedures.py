"""Reading procedures: those that an agent has, their order for a query, and their uses and outcomes."""

import hashlib
from collections import Counter, OrderedDict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Case, F, Max, Q, Sum, Value, When

from memadmin.access.write_behind import WriteBehind
from memadmin.core.actors import Actor
from memadmin.core.policy import Budget
from memadmin.core.prompt import ProcedureList
from memadmin.core.rules import procedures
from memadmin.core.text.search import Languages, parse_query, stored_terms
from memadmin.models import Owner, Playbook, PlaybookVersion, ProcedureFinding
from memadmin.recall.embeddings import Embedder, embedder
from memadmin.recall.ranking import blend
from memadmin.recall.words import bm25
from memadmin.rules.queries import Listed, in_force, list_procedures_within, loaded_rules

# How much of a text a query is compared with, and what a word of the body counts beside one of the description.
RANKED_CHARS = 3_000
_BODY_WEIGHT = 0.3
_SIMILARITY_FLOOR = 0.1
_VECTORS_KEPT = 4_096
_vectors: OrderedDict[bytes, bytes] = OrderedDict()


def find_procedure(
    agent_id: int | None, owner: Owner | None, name: str, reader: Actor | None = None
) -> PlaybookVersion | None:
    """The owner's own comes before the shared one of the same name."""
    named = in_force(agent_id, owner, reader).of_procedures().filter(playbook__name=name)
    return min(named, key=lambda version: version.owner_id is None, default=None)


def lists_by_agent(owner: Owner | None, budget: Budget) -> list[tuple[str, int, ProcedureList]]:
    """Each agent that has procedures, how many, and the list that its context holds for this owner."""
    theirs = PlaybookVersion.objects.current().of_procedures().filter(Q(owner=None) | Q(owner=owner))
    agents = theirs.order_by("playbook__agent__name").values_list("playbook__agent__name", "playbook__agent")
    loaded = [(name, loaded_rules(pk, owner).procedures) for name, pk in agents.distinct()]
    return [(name, len(listed), list_procedures_within(listed, budget)) for name, listed in loaded if listed]


def past_the_cut(agent_ids: Iterable[int], budget: Budget) -> set[tuple[int, str]]:
    """The agent and name of each shared procedure that the context has no room to list."""
    found = set()
    for agent_id in agent_ids:
        listed = loaded_rules(agent_id, None).procedures
        found |= {(agent_id, each.name) for each in listed[list_procedures_within(listed, budget).listed :]}
    return found


def lists_around(procedure: Playbook, text: str, budget: Budget) -> tuple[ProcedureList, ProcedureList]:
    """The context's list as it is, and as it would be if the procedure had this text."""
    listed = loaded_rules(procedure.agent_id, procedure.owner).procedures
    after = [each for each in listed if each.name != procedure.name]
    after += [Listed(procedure.name, text, procedure.owner_id is None, 0)] if text else []
    after.sort(key=lambda each: (each.shared, each.name))
    return list_procedures_within(listed, budget), list_procedures_within(after, budget)


def count_use(version: PlaybookVersion, now: datetime) -> None:
    _uses.add((version.pk, now))


@transaction.atomic
def _store_uses(uses: list[tuple[UUID, datetime]]) -> None:
    latest = dict(uses)
    # In one order, so that two processes cannot deadlock.
    for pk, count in sorted(Counter(pk for pk, _ in uses).items()):
        PlaybookVersion.objects.filter(pk=pk).update(
            uses=F("uses") + count,
            last_used_at=latest[pk],
            finding=Case(When(finding=ProcedureFinding.UNUSED, then=Value("")), default=F("finding")),
        )


_uses = WriteBehind(_store_uses)


def rank(listed: Sequence[Listed], query: str, languages: Languages) -> list[tuple[Listed, float]]:
    """Best first, scored as memories are. One that does not match scores 0."""
    if not listed:
        return []
    wanted, model = parse_query(query, languages), embedder()

    def by_words(texts: Sequence[str]) -> list[float]:
        passages = [stored_terms(text, languages)[:2] for text in texts]
        return bm25(wanted, passages, len(passages), sum(length for _, length in passages))

    heads = [f"{each.name.replace('-', ' ')}. {each.description}" for each in listed]
    bodies = by_words([procedures.parse(each.head).body for each in listed])
    words = [head + _BODY_WEIGHT * body for head, body in zip(by_words(heads), bodies, strict=True)]
    meaning: Sequence[float | None] = [None] * len(listed)
    if model:
        vectors = [_vector(model, head, keep=each.shared) for head, each in zip(heads, listed, strict=True)]
        meaning = model.similarities(query, vectors)
    scored = zip(listed, blend(words, meaning, _SIMILARITY_FLOOR).tolist(), strict=True)
    return sorted(scored, key=lambda pair: -pair[1])


def _vector(model: Embedder, text: str, *, keep: bool) -> bytes:
    """An owner's own is not kept, since it would outlive their erasure."""
    key = hashlib.sha256(f"{model.tag} {text}".encode()).digest()
    vector = _vectors.get(key) or model.embed([text])[0]
    if keep:
        _vectors[key] = vector
        if len(_vectors) > _VECTORS_KEPT:
            _vectors.popitem(last=False)
    return vector


@dataclass(frozen=True, slots=True)
class Usage:
    uses: int = 0
    last_used_at: datetime | None = None
    # Runs that loaded it, and were reported on.
    good: int = 0
    bad: int = 0

    @property
    def reported(self) -> int:
        return self.good + self.bad


def usage_of(playbooks: Collection[Playbook]) -> dict[UUID, Usage]:
    """Over all the versions of each."""
    versions = PlaybookVersion.objects.filter(playbook__in=playbooks).values_list("playbook")
    totals: Iterable[Any] = versions.annotate(
        Sum("uses"), Max("last_used_at"), Sum("good_runs"), Sum("bad_runs")
    )
    return {pk: Usage(*figures) for pk, *figures in totals}
