"""Findings about procedures. Most have no owner, so each is kept on the version that it is about."""

from datetime import datetime, timedelta
from uuid import UUID

from django.db import transaction
from django.db.models import F, Q

from memadmin.audit.actions import Action
from memadmin.audit.log import record
from memadmin.core.actors import Actor
from memadmin.core.errors import Conflict
from memadmin.core.stats.rates import LEAST_TRIALS, Verdict
from memadmin.insights.outcomes import around_version
from memadmin.models import Owner, PlaybookVersion, ProcedureFinding
from memadmin.models.rules import PlaybookVersionQuerySet
from memadmin.rules.playbooks import get_playbook, lock_again
from memadmin.upkeep.checks.usage import UNUSED

SHARED_UNUSED = timedelta(days=30)
# Higher than on the screens, since the question is asked again whenever upkeep runs.
_CONFIDENCE = 0.99


def unused_after(version: PlaybookVersion) -> timedelta:
    """One customer may well stay away for a month."""
    return UNUSED if version.owner_id else SHARED_UNUSED


def update_findings(actor: Actor, owner: Owner | None = None) -> tuple[int, int]:
    """Bring the findings up to date, and return how many were opened and closed."""
    actor.require_admin()
    versions = PlaybookVersion.objects.current().of_procedures().select_related("playbook").defer("text")
    opened = closed = 0
    for version in versions.filter(owner=owner) if owner else versions:
        found = _finding(version, actor.now())
        # It may have been used since it was read.
        unchanged = PlaybookVersion.objects.filter(pk=version.pk, uses=version.uses)
        rows = (
            unchanged if found == ProcedureFinding.UNUSED else PlaybookVersion.objects.filter(pk=version.pk)
        )
        if found != version.finding and rows.update(finding=found):
            opened += found not in ("", *version.dismissed.split())
            closed += version.finding not in ("", *version.dismissed.split())
    return opened, closed


def _finding(version: PlaybookVersion, now: datetime) -> str:
    can_compare = version.number > 1 and version.good_runs + version.bad_runs >= LEAST_TRIALS
    if (
        can_compare
        and ProcedureFinding.WORSE not in version.dismissed
        and around_version(version, _CONFIDENCE).verdict is Verdict.WORSE
    ):
        return ProcedureFinding.WORSE
    if now - (version.last_used_at or version.created_at) >= unused_after(version):
        return ProcedureFinding.UNUSED
    return ProcedureFinding.WORSE if ProcedureFinding.WORSE in version.dismissed else ""


def procedure_findings(
    actor: Actor, owner: Owner | None, *, dismissed: bool = False
) -> PlaybookVersionQuerySet:
    """The versions in force that have a finding, those that do worse first. A new version has none."""
    actor.require_staff()
    found = PlaybookVersion.objects.current().exclude(finding="")
    is_dismissed = Q(dismissed__contains=F("finding"))
    found = found.filter(is_dismissed if dismissed else ~is_dismissed)
    found = found.filter(owner=owner) if owner else found
    return found.select_related("playbook__agent", "playbook__owner").order_by("-finding", "pk")


@transaction.atomic
def set_dismissed(actor: Actor, playbook_id: UUID, *, number: int, kind: str, dismissed: bool) -> None:
    """A dismissal holds for this kind of finding, until the procedure is next changed."""
    actor.require_reviewer()
    playbook = lock_again(get_playbook(actor, playbook_id))
    version = playbook.versions.current().filter(number=number, finding=kind).exclude(finding="").first()
    if version is None:
        raise Conflict("This finding has closed: the procedure has been used or changed since.")
    kinds = set(version.dismissed.split())
    version.dismissed = " ".join(sorted(kinds | {kind} if dismissed else kinds - {kind}))
    version.save(update_fields=["dismissed"])
    action = Action.FINDING_DISMISS if dismissed else Action.OPERATION_UNDO
    record(actor, action, owner=playbook.owner, target=playbook, kind=kind)
