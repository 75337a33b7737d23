"""Memories that say the same, and facts that cannot both be true, as the judge sees them."""

from collections.abc import Iterator
from uuid import UUID

from django.conf import settings

from memadmin.core.audiences import covers, same_readers
from memadmin.core.enums import Mode
from memadmin.core.fixes import Edit, Op
from memadmin.core.judge import Fact, Reason, Relation, Subjects, Verdict, compare, fits_model, related_pairs
from memadmin.models import FindingKind, Passage
from memadmin.recall.embeddings import embedder
from memadmin.upkeep.owner_snapshot import Fault, OwnerSnapshot, Row, keep_first

# Upkeep reads every owner, most of whom never chose `auto`, so it asks only about the likelier changes.
_LIKELY = 0.8
# In a sentence of more words than this, "now" or "not" is seldom about the other fact.
_SHORT_FACT = 8
# More copies of a text than this, each about another thing, are not sorted further.
_MOST_GROUPS = 10


def duplicates_and_conflicts(stock: OwnerSnapshot) -> Iterator[Fault]:
    for text, rows in stock.pages_by_text.items():
        if len(copies := [row for row in rows if same_readers(row, rows[0])]) > 1:
            yield _duplicate(("page", text), copies)
    subjects = Subjects.of(stock.policy.subjects)
    spare: set[UUID] = set()
    for text, rows in stock.repeated_facts().items():
        for n, copies in enumerate(_copies(rows, subjects)):
            spare.update(row.id for row in copies[1:])
            if len(copies) > 1:
                yield _duplicate(("fact", text, copies[0].subject) if n else ("fact", text), copies)

    vectors = None
    for older, newer in stock.in_pairs(_related(stock, spare, subjects)):
        vectors = _vectors(stock) if vectors is None else vectors
        first, second = (Fact(row.text, row.subject, vectors.get(row.id)) for row in (older, newer))
        if older.outdated_by_id == newer.id or newer.outdated_by_id == older.id:
            continue
        identity, kept_both = tuple(sorted((older.id, newer.id))), _stand_side_by_side(stock, older, newer)
        verdict = compare(first, second, subjects)
        if verdict.relation is Relation.REPEATS:
            if not same_readers(older, newer) or (kept_both and {older.id, newer.id} <= stock.unfolded):
                continue
            # The one that goes must add nothing to the one that stays.
            if keep_first(older) <= keep_first(newer) and _are_short(older, newer):
                yield _duplicate(identity, [older, newer])
            elif compare(second, first, subjects).relation is Relation.REPEATS:
                yield _duplicate(identity, sorted((older, newer), key=keep_first))
        elif _is_conflict(verdict, older, newer) and not kept_both:
            # No fix is offered that would leave some of the older fact's readers with neither.
            edits = [Edit.of(Op.KEEP, newer), Edit.of(Op.RETRACT, older)] if covers(newer, older) else []
            yield Fault(
                FindingKind.CONFLICT, identity, [newer, older], {"reason": verdict.reason.value}, edits
            )


def _related(stock: OwnerSnapshot, spare: set[UUID], subjects: Subjects) -> Iterator[tuple[UUID, UUID]]:
    """The ids of facts that are worth comparing, the older first."""
    ids: list[UUID] = []

    def distinct() -> Iterator[Fact]:
        for row in stock.each_fact(("last_observed_at", "id")):
            if not row.key and row.id not in spare:
                ids.append(row.id)
                yield Fact(row.text, row.subject)

    return ((ids[first], ids[second]) for first, second in related_pairs(distinct(), subjects))


def _stand_side_by_side(stock: OwnerSnapshot, *pair: Row) -> bool:
    """As "Keep both" leaves them: in the mode `add`, except for the only value of a subject."""
    others = [row for row in pair if row.mode != Mode.ADD]
    return len(others) < 2 and all(
        Subjects.of(stock.policy.subjects).is_single(row.subject) for row in others
    )


def _are_short(*pair: Row) -> bool:
    return all(len(row.text.split()) <= _SHORT_FACT for row in pair)


def _is_conflict(verdict: Verdict, older: Row, newer: Row) -> bool:
    by_a_word = verdict.relation is Relation.UNSURE and verdict.reason in (Reason.SAYS_CHANGED, Reason.DENIAL)
    if by_a_word and not (_are_short(older, newer) or (older.subject and older.subject == newer.subject)):
        return False
    likely = verdict.score >= _LIKELY and verdict.reason not in (Reason.MAYBE_SAME, Reason.SAME_TOPIC)
    return verdict.relation is not Relation.COMPATIBLE and likely


def _duplicate(identity: tuple[object, ...], rows: list[Row]) -> Fault:
    # The one that stays is named too, or the fix could remove the last copy.
    edits = [Edit.of(Op.KEEP, rows[0]), *(Edit.of(Op.FOLD, row) for row in rows[1:])]
    return Fault(FindingKind.DUPLICATE, identity, rows, edits=edits)


def _copies(rows: list[Row], subjects: Subjects) -> list[list[Row]]:
    """One text can be two facts: a billing address and a shipping address."""
    groups: list[list[Row]] = []
    for row in rows:
        for group in groups[:_MOST_GROUPS]:
            kept = Fact(group[0].text, group[0].subject)
            is_copy = compare(kept, Fact(row.text, row.subject), subjects).relation is Relation.REPEATS
            if is_copy and same_readers(row, group[0]):
                group.append(row)
                break
        else:
            groups.append([row])
    return groups


def _vectors(stock: OwnerSnapshot) -> dict[UUID, bytes]:
    if not (fits_model(settings.EMBEDDING_MODEL) and (model := embedder())):
        return {}
    standing = stock.owner.memories.live().filter(path="")
    stored = Passage.objects.filter(owner=stock.owner, memory__in=standing, start=0, vector_model=model.tag)
    return {pk: bytes(vector) for pk, vector in stored.values_list("memory_id", "vector") if vector}
