"""A person applies, dismisses or undoes one finding."""

from uuid import UUID

from memadmin.audit.actions import Action
from memadmin.core.actors import Actor
from memadmin.core.errors import Conflict, Forbidden, Invalid, NotFound
from memadmin.models import DREAMT, Finding, FindingKind, FindingStatus
from memadmin.store import lifecycle
from memadmin.store import undo as store
from memadmin.store.change import Change, owner_transaction
from memadmin.store.plan import Plan, PlanChanged
from memadmin.store.write import ahead
from memadmin.upkeep import fixes
from memadmin.upkeep.on_request import check_again

# For these a person may know better than the fix, and retract one of the memories instead.
_ANSWERED_BY_RETRACTING = (FindingKind.COLD, FindingKind.CONFLICT)
_GONE = "There is no such finding. What it was about has been mended, purged or erased."


@ahead.outside_lock
def apply_finding(actor: Actor, finding_id: UUID, *, seen: str, retracting: str = "") -> Plan:
    """`seen` is the stamp of the plan that was on screen. `retracting` is a memory to retract in its place."""
    actor.require_reviewer()
    with owner_transaction(actor, _get(finding_id).owner, Action.FINDING_APPLY) as change:
        finding = _get_undecided(finding_id)
        if not finding.edits:
            raise Invalid("This finding has no fix to apply. Mend it by hand, or dismiss it.")
        targets = fixes.targets_of([finding])
        if not fixes.fix_applies(finding, targets, change.now):
            raise Conflict(fixes.STALE)
        if retracting:
            plan = fixes.plan_fix(finding, targets, change.now)
            _retract_instead(change, finding, retracting)
        else:
            # The write policy may replace a row that the card did not show. Then all of this is rolled back.
            fixes.apply_fix(change, finding)
            plan = fixes.as_plan(finding, change.applied.steps)
        if seen != plan.stamp:
            raise PlanChanged(
                plan, "The fix has changed since you saw it, so nothing was done. Look at it again."
            )
        _decide(change, finding, FindingStatus.APPLIED, change.operation)
    _recheck_owner(actor, finding)
    return change.applied


def dismiss_finding(actor: Actor, finding_id: UUID) -> None:
    actor.require_reviewer()
    with owner_transaction(actor, _get(finding_id).owner, Action.FINDING_DISMISS) as change:
        _decide(change, _get_undecided(finding_id), FindingStatus.DISMISSED)


def undo_finding(actor: Actor, finding_id: UUID) -> None:
    """Take back a dismissal, or a fix that nothing has been built on. The finding is open again."""
    actor.require_reviewer()
    with owner_transaction(actor, _get(finding_id).owner, Action.OPERATION_UNDO) as change:
        finding = _get(finding_id)
        if finding.decided_at is None:
            raise Conflict("This has already been undone.")
        if not may_undo(actor, finding):
            raise Forbidden("Only an admin can undo what a colleague did.")
        if finding.kind in DREAMT and not finding.edits:
            raise Conflict("This proposal's text is no longer kept, so it cannot be opened again.")
        if finding.operation:
            store.undo_transitions(change, finding.operation)
        _decide(change, finding, FindingStatus.OPEN)
    _recheck_owner(actor, finding)


def may_undo(actor: Actor, finding: Finding) -> bool:
    return actor.is_admin or (actor.can_review and finding.decided_by_id == actor.staff_id)


def _get(finding_id: UUID) -> Finding:
    finding = Finding.objects.select_related("owner", "decided_by").filter(pk=finding_id).first()
    if finding is None:
        raise NotFound(_GONE)
    return finding


def _get_undecided(finding_id: UUID) -> Finding:
    finding = _get(finding_id)
    if finding.decided_at:
        raise Conflict(f"{finding.decided_by or 'Somebody'} has already {finding.status} this.")
    return finding


def _retract_instead(change: Change, finding: Finding, memory_id: str) -> None:
    named = {edit.memory for edit in fixes.edits_of(finding)}
    if finding.kind not in _ANSWERED_BY_RETRACTING or memory_id not in named:
        raise Invalid("That memory is not one that this finding asks about.")
    lifecycle.retract(change, change.get(memory_id))


def _decide(change: Change, finding: Finding, status: FindingStatus, operation: UUID | None = None) -> None:
    decided = status is not FindingStatus.OPEN
    Finding.objects.filter(pk=finding.pk).update(
        status=status,
        operation=operation,
        decided_at=change.now if decided else None,
        decided_by=change.actor.staff_id if decided else None,
    )
    change.note(finding, kind=finding.kind)


def _recheck_owner(actor: Actor, finding: Finding) -> None:
    """Recompute the owner's other fixes. Skipped for cold facts, which are many and rarely affect them."""
    if finding.kind != FindingKind.COLD:
        check_again(actor, finding.owner_id)
