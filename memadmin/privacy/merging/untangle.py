"""After a split has moved the rows: takes back what each side's memories did to the other's."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any
from uuid import UUID

from django.db.models import F

from memadmin.audit.actions import Action
from memadmin.core import paths
from memadmin.core.enums import Kind, Mode, Outcome, Status
from memadmin.core.errors import Invalid, Problem
from memadmin.core.sources import Source
from memadmin.models import Memory, Origin, Owner, Repeat, Transition
from memadmin.models.base import new_id
from memadmin.privacy.merging import tables
from memadmin.privacy.merging.clashes import move_page
from memadmin.privacy.merging.entanglement import Entanglement
from memadmin.store import delete
from memadmin.store.change import Change
from memadmin.store.derived.fields import expiry_for
from memadmin.store.page_paths import check_room_for_page
from memadmin.store.supersede import confirmation_fields
from memadmin.store.write.pipeline import Write, write

_LINKS = ("supersedes_id", "replaces_id", "outdated_by_id")
_NO_VERDICT: dict[str, Any] = {"judge_reason": "", "judge_level": ""}
# A side's change, by whether it is the side that leaves.
Sides = Mapping[bool, Change]


def untangle(tangle: Entanglement, sides: Sides) -> None:
    _part_chains(tangle, sides)
    _end_questions(tangle, sides)
    for row, status in tangle.returning:
        _bring_back(sides[tangle.leaves[row.pk]], row.pk, status)
    _restore_modes(tangle, sides)
    for versions in tangle.shared_pages:
        _part_lines(tangle, sides, versions)
    for side, change in sides.items():
        _move_pages_back(change)
        _forget_other_side(tangle, change, side)


def _part_chains(tangle: Entanglement, sides: Sides) -> None:
    """A side's versions stay together, unless several of them stand: each then has the chain that it had."""
    returning = {row.pk for row, _ in tangle.returning}
    used = {row.chain for row in tangle.rows.values()}
    for rows in tangle.shared_chains:
        standing = Counter(
            tangle.leaves[row.pk] for row in rows if row.pk in returning or row.status == Status.ACTIVE
        )
        back = (row for row in rows if row.pk in returning and standing[tangle.leaves[row.pk]] > 1)
        apart = {(tangle.leaves[row.pk], tangle.former_chain(row)) for row in back}
        groups: dict[tuple[bool, UUID | None], list[Memory]] = defaultdict(list)
        for row in rows:
            side, former = tangle.leaves[row.pk], tangle.former_chain(row)
            groups[side, former if (side, former) in apart else None].append(row)
        used.remove(rows[0].chain)
        for (side, _), members in groups.items():
            former = tangle.former_chain(members[0])
            chain = new_id() if former in used else former
            used.add(chain)
            for row in members:
                if row.chain != chain:
                    sides[side].step(sides[side].get(row.pk), chain=chain)
            sides[side].flush()


def _end_questions(tangle: Entanglement, sides: Sides) -> None:
    """A question about a fact of each side goes, and one that it took the place of comes back."""
    for side, change in sides.items():
        for older in change.filter(outdated_by__isnull=False):
            if tangle.leaves.get(older.outdated_by_id, side) != side:  # type: ignore[arg-type]
                before = [step.before for step in tangle.steps[older.pk] if "outdated_by_id" in step.before]
                earlier = (
                    UUID(before[0]["outdated_by_id"]) if before and before[0]["outdated_by_id"] else None
                )
                if (
                    earlier
                    and tangle.leaves.get(earlier) == side
                    and tangle.rows[earlier].status == Status.ACTIVE
                ):
                    verdict = {name: before[0].get(name, getattr(older, name)) for name in _NO_VERDICT}
                    change.step(older, outdated_by_id=earlier, **verdict)
                else:
                    change.step(older, outdated_by_id=None, **_NO_VERDICT)
        change.flush()


def _bring_back(change: Change, memory_id: UUID, status: str) -> None:
    row, fields = change.get(memory_id), dict[str, Any]()
    if status == Status.ACTIVE and row.confirmed_at is None:
        fields = confirmation_fields(change, row, row.source_type)
        fields["expires_at"] = expiry_for(row, change.policy, status, row.written_at, row.fixed_expiry)
    change.step(row, status=status, **fields)
    change.flush()


def _restore_modes(tangle: Entanglement, sides: Sides) -> None:
    """A fact that gave up its subject to stand beside the other side's takes it again, if it is free."""
    for pk, steps in list(tangle.steps.items()):
        first = next((step for step in steps if "mode" in step.before), None)
        if first and tangle.is_joint(first):
            change = sides[tangle.leaves[pk]]
            row, mode = change.get(pk), first.before["mode"]
            on_subject = Memory.objects.filter(owner=change.owner, status=Status.ACTIVE, slot=row.shared_slot)
            if mode != Mode.REPLACE or not row.shared_slot or not on_subject.exists():
                change.step(row, mode=mode)
                change.flush()


def _part_lines(tangle: Entanglement, sides: Sides, versions: Sequence[Memory]) -> None:
    """Each line of a page stays with the side that first wrote it, or with both if both had it before."""
    rows = [(tangle.leaves[row.pk], sides[tangle.leaves[row.pk]].get(row.pk)) for row in versions]
    places = {paths.before_merge(row.path) for _, row in rows}
    writers: dict[str, set[bool]] = defaultdict(set)
    for earlier in tangle.rows.values():
        if (
            earlier.written_at < tangle.since
            and earlier.is_page
            and paths.before_merge(earlier.path) in places
        ):
            side = tangle.leaves[earlier.pk]
            for line in sides[side].get(earlier.pk).text.split("\n"):
                writers[line].add(side)
    for side, row in rows:
        lines = row.text.split("\n")
        for line in lines:
            writers[line] = writers[line] or {side}
        own = [line for line in lines if side in writers[line] or not line.strip()]
        if own != lines and row.written_at >= tangle.since:
            delete.rewrite(sides[side], row, text="\n".join(own))


def _move_pages_back(change: Change) -> None:
    moved = change.filter(status=Status.ACTIVE, path__startswith=paths.MERGED_PREFIX, outdated_by=None)
    stepped = Transition.objects.filter(
        owner=change.owner, action=Action.OWNER_MERGE, memory__path__startswith=paths.MERGED_PREFIX
    )
    by_merge = set(stepped.values_list("memory__chain", flat=True))
    for page in moved:
        if page.chain in by_merge:
            with suppress(Invalid):
                _move_back(change, page)


def _move_back(change: Change, page: Memory) -> None:
    folder, path = page.path, paths.before_merge(page.path)
    if holders := change.filter(status=Status.ACTIVE, path=path):
        # What this side added to the other's page. If that is no new version of its own, they change places.
        lines = {line for line in page.text.split("\n") if line.strip()}
        if holders[0].filed_under != page.filed_under or 2 * len(
            lines & set(holders[0].text.split("\n"))
        ) > len(lines):
            return
        change.amend(page, slot="")
        change.flush()
        move_page(change, holders[0], folder)
    else:
        check_room_for_page(change, path, leaving=[page])
    move_page(change, page, path)


def _forget_other_side(tangle: Entanglement, change: Change, side: bool) -> None:
    """Or an undo would link the two again."""
    change.flush()
    others = {str(pk) for pk, leaves in tangle.leaves.items() if leaves != side}
    own_chains = set(map(str, Memory.objects.filter(owner=change.owner).values_list("chain", flat=True)))
    steps = Transition.objects.filter(
        owner=change.owner, at__gte=tangle.since, before__has_any_keys=("chain", *_LINKS)
    )
    for step in steps:
        before = {
            name: None if name in _LINKS and value in others else value for name, value in step.before.items()
        }
        if before.get("chain") not in own_chains:
            before.pop("chain", None)
        if before != step.before:
            Transition.objects.filter(pk=step.pk).update(before=before)


def take_repeats(one: Owner, other: Owner) -> list[Repeat]:
    """Remove the writes of each side that were only counted on a memory of the other, and return them."""
    crossing = tables.crossing(Repeat, "memory", one, other)
    repeats = list(crossing.select_related("memory").order_by("pk"))
    for repeat in repeats:
        Memory.objects.filter(pk=repeat.memory_id, repeats__gt=0).update(repeats=F("repeats") - 1)
    crossing.delete()
    return repeats


def restate(change: Change, repeats: Sequence[Repeat]) -> None:
    """Store such a write for the side that made it, as the write policy would have at the time."""
    for repeat in repeats:
        said = repeat.memory
        if repeat.owner_id != change.owner.pk or said.status == Status.REJECTED:
            continue
        request = Write(
            text=repeat.text or said.text,
            subject=repeat.subject if repeat.text else said.subject,
            path=paths.before_merge(said.path),
            key=said.key,
            kind=said.kind,
            task=said.task if said.kind == Kind.WORKING else "",
            source=Source(repeat.source_type, repeat.source_ref, repeat.source_sender, repeat.source_url),
            evidence=repeat.evidence,
            metadata=said.metadata if said.key else repeat.metadata,
            observed_at=repeat.observed_at or (said.observed_at if said.kind == Kind.EPISODIC else repeat.at),
            mode=Mode.REPLACE if said.slot else Mode.ADD,
            audience=said.audience or (),
            internal=said.internal,
        )
        change.owner.reached_by = repeat.filed_under
        with suppress(Problem), change.savepoint():
            written = write(change, request)
            writer = {"agent_id": repeat.agent_id, "run_id": repeat.run_id}
            if written.outcome != Outcome.REPEATED:
                change.amend(written.memory, **writer)
            else:
                counted = Repeat.objects.filter(memory=written.memory).latest("pk")
                Repeat.objects.filter(pk=counted.pk).update(**writer, at=repeat.at)
            Origin.objects.filter(owner=change.owner, memory=said).update(memory=written.memory)
    change.owner.reached_by = None
