"""Whether anything may be stored about an owner: not while they are paused, and not what their erasure covered."""

from datetime import datetime

from memadmin.core.errors import Erased, OwnerPaused
from memadmin.models.sources import Fingerprint
from memadmin.store import fingerprints
from memadmin.store.change import Change
from memadmin.store.fingerprints import Reason


def admit(change: Change, run: str | None = None) -> None:
    """The check for what is not a memory: a proposal, a transcript, a name."""
    refuse_if_paused(change)
    refuse_if_erased(change, fingerprints.look_up(owner_prints(change, run or "")), run or "", change.now)


def refuse_if_paused(change: Change) -> None:
    if change.actor.is_agent and change.owner.hidden_from_agents:
        raise OwnerPaused("Remembering is paused for this owner. Carry on without storing anything.")


def owner_prints(change: Change, run: str) -> list[str]:
    owner_id = change.owner.external_id
    return [fingerprints.of_owner(owner_id), *([fingerprints.of_run(owner_id, run)] if run else [])]


def refuse_if_erased(
    change: Change, found: dict[str, Fingerprint], run: str, observed_at: datetime | None
) -> None:
    """`observed_at` is None for an undated import, which may be as old as anything."""
    if not found:
        return
    erasure, *earlier_run = (found.get(digest) for digest in owner_prints(change, run))
    if erasure and erasure.reason == Reason.STOPPED:
        cause = "This owner was erased and asked not to be remembered. Carry on without storing anything."
    elif any(earlier_run):
        cause = "This owner was erased after this run began. Only a new run can store anything."
    elif erasure and (observed_at is None or observed_at < erasure.at):
        cause = "This owner was erased. Only what is observed after that can be stored."
    else:
        return
    change.turned_away = True
    raise Erased(cause)
