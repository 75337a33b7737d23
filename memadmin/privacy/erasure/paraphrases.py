"""Finds the facts that say in other words what is being erased. They are offered, and go only if ticked."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from uuid import UUID

from memadmin.access.policy import current_policy
from memadmin.core.actors import Actor
from memadmin.core.judge import Fact, Reason, Relation, Subjects, compare
from memadmin.core.judge.classifier import similarity
from memadmin.core.judge.facts import read
from memadmin.models import Memory, MemoryQuerySet, Passage
from memadmin.privacy import inventory
from memadmin.privacy.erasure.mentions import Mention, find_mentions, source_messages
from memadmin.privacy.erasure.plan import ErasurePlan, Match, phrases_of
from memadmin.store.conflicts.detect import judge_model
from memadmin.store.plan import Effect

MOST_OFFERED = 30
# Of each erased fact, this many of the nearest are put to the judge; and this many erased facts are looked for.
_NEAREST = 20
_MOST_SOUGHT = 20
_NEWEST_READ = 5_000
# Nothing goes unless a person ticks it, so this asks for less than a write does before it folds a repeat.
_CLOSE_IN_MEANING = 0.6
# The model finds "Allergic to pollen" close to "Allergic to peanuts", so such a pair must be closer.
_CLOSE_WITH_ONE_WORD_SWAPPED = 0.85
_ROOT_CHARS = 5


def with_paraphrases(actor: Actor, plan: ErasurePlan, also: Collection[str], *, offer: bool) -> ErasurePlan:
    """A preview offers all that it finds. The erasure looks only at those that were ticked."""
    listed = {
        *(row.pk for row in plan.rows(Effect.ERASED)),
        *(match.mention.row_id for match in plan.matches),
    }
    ticked = set(_ids(also)) - listed
    if not (offer or ticked):
        return plan
    facts = Memory.objects.addressed_to(actor).filter(owner=plan.owner, path="")
    found = _paraphrases(plan, facts if offer else facts.filter(pk__in=ticked), listed)
    table = next(table for table in inventory.ABOUT_AN_OWNER if table.model is Memory)
    matches = [
        Match(Mention(table, row.pk, row.pk, ("text",), row.text, frozenset()), row, row.pk in ticked)
        for row in found
    ]
    going = [row for row in found if row.pk in ticked]
    # What only quotes a ticked fact goes with it, as it does for the chosen ones.
    quoting = [*find_mentions(plan.owner, phrases_of(going), (), {}), *source_messages(plan.owner, going, ())]
    quotes = {each.key: each for each in (*quoting, *plan.quotes) if each.table.disposable}
    unshown = plan.unshown | (quotes.keys() - {each.key for each in plan.quotes})
    return replace(plan, paraphrases=matches, quotes=list(quotes.values()), unshown=frozenset(unshown))


def _ids(keys: Collection[str]) -> Iterator[UUID]:
    for key in keys:
        with suppress(ValueError):
            yield UUID(key)


def _paraphrases(plan: ErasurePlan, facts: MemoryQuerySet, listed: Collection[UUID]) -> list[Memory]:
    erased = [row for row in (*plan.chosen, *plan.versions) if not row.is_page][:_MOST_SOUGHT]
    if not erased:
        return []
    newest = list(facts.order_by("-pk").values_list("pk", "text", "subject")[:_NEWEST_READ])
    vectors, subjects = _vectors(plan), Subjects.of(current_policy().subjects)
    others = {pk: Fact(text, subject, vectors.get(pk)) for pk, text, subject in newest if pk not in listed}
    said = {pk: read.__wrapped__(other.text, other.subject).content for pk, other in others.items()}
    found: dict[UUID, None] = {}
    for fact in (Fact(row.text, row.subject, vectors.get(row.pk)) for row in erased):
        nearness = {
            pk: _share_said(fact, said[pk]) + (similarity(fact, other) or 0) for pk, other in others.items()
        }
        nearest = sorted(filter(nearness.__getitem__, nearness), key=nearness.__getitem__, reverse=True)
        found |= {pk: None for pk in nearest[:_NEAREST] if _says_the_same(fact, others[pk], subjects)}
    return list(facts.filter(pk__in=list(found)[:MOST_OFFERED]).order_by("-pk"))


def _says_the_same(erased: Fact, other: Fact, subjects: Subjects) -> bool:
    verdicts = (compare(erased, other, subjects), compare(other, erased, subjects))
    if any(each.relation is Relation.REPEATS or each.reason is Reason.MAYBE_SAME for each in verdicts):
        return True
    # One that says more, or denies it, still gives it away.
    if _share_said(erased, read(other.text, other.subject).content) == 1:
        return True
    is_rival = any(
        each.relation is Relation.REPLACES or each.reason is Reason.OTHER_THING for each in verdicts
    )
    ours, theirs = (read(each.text, "").content for each in (erased, other))
    is_swap = len(ours - theirs) == len(theirs - ours) == 1 and bool(ours & theirs)
    least = _CLOSE_WITH_ONE_WORD_SWAPPED if is_swap else _CLOSE_IN_MEANING
    return not is_rival and (similarity(erased, other) or 0) >= least


def _share_said(erased: Fact, said: Collection[str]) -> float:
    """How many of its telling words are among those said, in any form: "allergic" in "allergy"."""
    words = read(erased.text, "").content
    held = sum(any(word == each or _share_a_root(word, each) for each in said) for word in words)
    return held / len(words) if words else 0


def _share_a_root(one: str, other: str) -> bool:
    root = max(_ROOT_CHARS, min(len(one), len(other)) - 2)
    return one[:root] == other[:root] and (one + other).isalpha()


def _vectors(plan: ErasurePlan) -> dict[UUID, bytes]:
    if (model := judge_model()) is None:
        return {}
    stored = Passage.objects.filter(owner=plan.owner, memory__path="", start=0, vector_model=model.tag)
    newest = stored.order_by("-memory").values_list("memory", "vector")
    chosen = newest.filter(memory__in=[row.pk for row in plan.rows(Effect.ERASED)])
    return {pk: bytes(vector) for pk, vector in (*newest[:_NEWEST_READ], *chosen) if vector}
