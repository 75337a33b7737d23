"""Finding and locking a playbook or a procedure, and writing its next version."""

from dataclasses import dataclass
from functools import cache, partial
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import F, OuterRef, QuerySet, Subquery

from memadmin.access.api_keys import ensure_agent
from memadmin.access.lookups import lock_owner, parse_id
from memadmin.access.policy import current_policy
from memadmin.audit.actions import Action
from memadmin.audit.log import record
from memadmin.core import limits
from memadmin.core.actors import Actor
from memadmin.core.errors import Conflict, Invalid, NotFound
from memadmin.core.rules import procedures
from memadmin.core.rules.edits import Edit, with_lf
from memadmin.models import Owner, Playbook, PlaybookVersion, Proposal, ProposalStatus, VersionOrigin
from memadmin.rules.moves import FollowOn, follow_ons
from memadmin.rules.queries import carried_over, kind_of, text_of
from memadmin.store.write import ahead

PLAYBOOK_BYTES = limits.PAGE_BYTES
NO_SUCH_PLAYBOOK = "There is no such playbook. Its customer may have been erased."


@dataclass(frozen=True, slots=True)
class Imported:
    version: int
    text: str
    changed: bool
    redacted: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class RollbackPlan:
    playbook: Playbook
    to: int
    follow_ons: list[FollowOn]

    @property
    def stamp(self) -> str:
        """Empty unless something else changes too, so a form that showed no more can change no more."""
        return " ".join(f"{step.playbook.pk.hex}:{step.playbook.version}" for step in self.follow_ons)


def playbooks_for(actor: Actor) -> QuerySet[Playbook]:
    actor.require_staff()
    return Playbook.objects.select_related("agent", "owner")


def written_playbooks(actor: Actor) -> QuerySet[Any]:
    """Those that have a version, each with the newest one's `text`, open `finding` and `changed_at`."""
    newest = PlaybookVersion.objects.filter(playbook=OuterRef("pk"), number=OuterRef("version"))
    return (
        playbooks_for(actor)
        .filter(version__gt=0, owner__merged_into=None)
        .annotate(
            text=Subquery(newest.values("text")),
            finding=Subquery(newest.exclude(dismissed__contains=F("finding")).values("finding")),
            changed_at=Subquery(newest.values("created_at")),
        )
    )


def get_playbook(actor: Actor, playbook_id: UUID | str) -> Playbook:
    playbook = playbooks_for(actor).filter(pk=parse_id(playbook_id, NO_SUCH_PLAYBOOK)).first()
    if playbook is None:
        raise NotFound(NO_SUCH_PLAYBOOK)
    return playbook


def get_version(playbook: Playbook, number: int) -> PlaybookVersion:
    if not 1 <= number <= playbook.version:
        raise NotFound(f"This {kind_of(playbook)} has no version {number}.")
    return playbook.versions.select_related("approved_by").get(number=number)


def lock_playbook(agent_id: int, owner: Owner | None, name: str = "") -> Playbook:
    """Get or create the playbook, and lock its row. Lock its owner first."""
    Playbook.objects.bulk_create([Playbook(agent_id=agent_id, owner=owner, name=name)], ignore_conflicts=True)
    return Playbook.objects.select_for_update(no_key=True).get(agent_id=agent_id, owner=owner, name=name)


def lock_again(playbook: Playbook) -> Playbook:
    """Lock a playbook's owner and the playbook, and reload it."""
    if playbook.owner is not None and lock_owner(playbook.owner) is None:
        raise NotFound(NO_SUCH_PLAYBOOK)
    if playbook.name:
        # A move changes both, so the playbook's lock always comes before a procedure's.
        unnamed = Playbook.objects.filter(agent=playbook.agent_id, owner=playbook.owner, name="")
        unnamed.select_for_update(no_key=True).first()
    return lock_playbook(playbook.agent_id, playbook.owner, playbook.name)


def check_result(playbook: Playbook, text: str) -> None:
    """Refuse a text that a proposal must not lead to."""
    check_size(text)
    if playbook.name and text:
        procedures.check_text(text)


def check_size(text: str) -> None:
    size = len(text.encode())
    if size > PLAYBOOK_BYTES:
        raise Invalid(f"The playbook would have {size:,} bytes; the limit is {PLAYBOOK_BYTES:,}. Shorten it.")


def add_version(
    actor: Actor, playbook: Playbook, text: str, origin: VersionOrigin, restores_number: int | None = None
) -> PlaybookVersion:
    """The only way that a rule changes. The caller holds the playbook's lock and records why."""
    actor.require_admin()
    if playbook.owner and playbook.owner.merged_into_id:
        raise Conflict("A merge has set this playbook aside, so no agent loads it. Change the one in force.")
    check_size(text)
    playbook.version += 1
    playbook.save(update_fields=["version"])
    version = PlaybookVersion.objects.create(
        playbook=playbook,
        owner_id=playbook.owner_id,
        number=playbook.version,
        text=text,
        created_at=actor.now(),
        approved_by_id=actor.staff_id,
        origin=origin,
        restores_number=restores_number,
    )
    mark_stale(actor, playbook)
    return version


def mark_stale(actor: Actor, playbook: Playbook) -> None:
    """Close the waiting proposals that no longer apply. The rest are shown against the newest version."""
    text = cache(partial(text_of, playbook))
    waiting = Proposal.objects.filter(status=ProposalStatus.PENDING).select_related("owner")
    stale = [
        each
        for each in waiting.filter(playbook=playbook)
        if carried_over(playbook, Edit(each.old, each.new), text(each.base_number), text(playbook.version))
        is None
    ]
    if playbook.name and text(playbook.version):
        stale += waiting.filter(moves_to=playbook)
    for proposal in stale:
        Proposal.objects.filter(pk=proposal.pk).update(status=ProposalStatus.STALE, decided_at=actor.now())
        record(actor, Action.RULE_STALE, owner=proposal.owner, target=proposal, version=playbook.version)


def plan_rollback(playbook: Playbook, to: int) -> RollbackPlan:
    return RollbackPlan(playbook, to, follow_ons(playbook, to))


@transaction.atomic
def roll_back(
    actor: Actor, playbook_id: UUID | str, *, to: int, seen_version: int, seen_plan: str = ""
) -> PlaybookVersion:
    """Write an earlier version's text as a new version. It was approved once, so one admin is enough.

    Version 0 is the empty playbook. `seen_plan` is the stamp of `plan_rollback`.
    """
    actor.require_admin()
    playbook = lock_again(get_playbook(actor, playbook_id))
    if playbook.version != seen_version:
        raise Conflict(
            f"The {kind_of(playbook)} has moved on to version {playbook.version}. Compare again first."
        )
    text = get_version(playbook, to).text if to else ""
    if text == text_of(playbook):
        raise Invalid(f"The {kind_of(playbook)} already reads as version {to} does.")
    plan = plan_rollback(playbook, to)
    if plan.stamp != seen_plan:
        raise Conflict(
            "Nothing is rolled back yet. A section was moved: read what else changes, then confirm."
        )
    for step in plan.follow_ons:
        other = lock_playbook(step.playbook.agent_id, step.playbook.owner, step.playbook.name)
        _restore(actor, other, step.text, step.restores_number)
    return _restore(actor, playbook, text, to)


def _restore(actor: Actor, playbook: Playbook, text: str, to: int | None) -> PlaybookVersion:
    version = add_version(actor, playbook, text, VersionOrigin.ROLLBACK, restores_number=to)
    record(
        actor,
        Action.RULE_ROLLBACK,
        owner=playbook.owner,
        target=playbook,
        version=version.number,
        restores=to,
    )
    return version


@ahead.outside_lock
@transaction.atomic
def import_playbook(actor: Actor, agent_name: str, text: str) -> Imported:
    """Load a file as an agent's shared playbook.

    For the command line only. In the dashboard it would be a way round the second admin.
    """
    actor.require_admin()
    if actor.staff_id is not None:
        raise Invalid("Import a playbook from the command line, or propose its text as an edit.")
    limits.check_text("playbook", text, PLAYBOOK_BYTES, required=True)
    cleaned = ahead.redact(with_lf(text), current_policy().redact)
    playbook = lock_playbook(ensure_agent(actor, agent_name).pk, None)
    changed = cleaned.text != text_of(playbook)
    if changed:
        add_version(actor, playbook, cleaned.text, VersionOrigin.IMPORT)
        record(actor, Action.RULE_IMPORT, target=playbook, version=playbook.version)
    return Imported(playbook.version, cleaned.text, changed, cleaned.found)
