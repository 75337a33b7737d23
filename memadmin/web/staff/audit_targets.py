"""What an audit event changed: the name that its own screen gives it, and a link while it still exists."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from django.db.models import QuerySet
from django.urls import reverse
from django.utils.text import capfirst
from django.utils.translation import gettext_lazy as _

from memadmin.audit.actions import Action
from memadmin.audit.queries import target_type
from memadmin.core.paths import relative_path
from memadmin.models import (
    Agent,
    ApiKey,
    AuditEvent,
    BlockLabel,
    Erasure,
    Import,
    Memory,
    Owner,
    Playbook,
    PolicyVersion,
    Proposal,
    Run,
    Staff,
    System,
)
from memadmin.review.sources.queries import GroupBy
from memadmin.web.staff.memories.tables import kind_name


class Target(NamedTuple):
    kind: object
    name: object = ""
    url: str = ""


def _memory(row: Memory) -> Target:
    if row.is_page:
        return Target(_("Page"), relative_path(row.path), reverse("memory", args=[row.pk]))
    return Target(kind_name(row), capfirst(row.subject), reverse("memory", args=[row.pk]))


def _source(by: GroupBy, row: Memory) -> Target:
    """`row` is one that the source wrote. An erasure may have emptied its columns since."""
    if not (value := getattr(row, by.column)):
        return Target(_("Source"), "", reverse("sources", query={"by": by.value}))
    if by is GroupBy.RUN:
        return Target(_("Source"), _("Run"), reverse("source", args=[by.value, value]))
    return Target(_("Source"), value, reverse("source", args=[by.value, row.pk]))


def _playbook_name(playbook: Playbook) -> str:
    owner = playbook.owner.display_name if playbook.owner else ""
    return " · ".join(filter(None, (playbook.agent.name, playbook.name, owner)))


def _key(row: ApiKey) -> Target:
    url = reverse("settings_agents", query={"revoked": 1} if row.revoked_at else None)
    return Target(_("Key"), f"{row.agent.name} {row.prefix}…", url)


def _named(
    kind: object, rows: Any, name: Callable[[Any], object], route: str, *, by_id: bool = True
) -> "_Type":
    return kind, rows, lambda row: Target(kind, name(row), reverse(route, args=[row.pk] if by_id else []))


# For each stored target type: what it is called, its rows, and how to describe one.
_Type = tuple[object, QuerySet[Any], Callable[[Any], Target]]
_TYPES: dict[str, _Type] = {
    "memory": (_("Memory"), Memory.objects.with_excerpts(), _memory),
    "apikey": (_("Key"), ApiKey.objects.select_related("agent"), _key),
    "policyversion": (
        _("Policy"),
        PolicyVersion.objects.only("number"),
        lambda row: Target(
            _("Policy"), _("Version %d") % row.number, reverse("policy_version", args=[row.number])
        ),
    ),
    "agent": _named(_("Agent"), Agent.objects.all(), lambda row: row.name, "settings_agents", by_id=False),
    "erasure": _named(_("Request"), Erasure.of_any_kind.only("pk"), lambda row: str(row.pk)[:8], "request"),
    "import": _named(
        _("Import"),
        Import.objects.only("file_name", "ref"),
        lambda row: row.file_name or row.ref,
        "imports",
        by_id=False,
    ),
    "owner": _named(_("Customer"), Owner.with_merged.all(), lambda row: row.display_name, "owner"),
    "playbook": _named(
        _("Playbook"), Playbook.objects.select_related("agent", "owner"), _playbook_name, "playbook"
    ),
    "proposal": _named(
        _("Proposed rule change"),
        Proposal.objects.select_related("playbook__agent", "playbook__owner"),
        lambda row: _playbook_name(row.playbook),
        "proposal",
    ),
    "run": _named(_("Run"), Run.objects.all(), lambda row: row.name, "run"),
    "staff": _named(_("Staff"), Staff.objects.all(), str, "settings_member"),
    "system": (_("System"), System.objects.all(), lambda row: Target(_("System"), row.name)),
}
_UNLINKED = {"portallink": _("Portal link"), "portalsession": _("Portal visit")}
_OPEN_FINDINGS: tuple[object, str, dict[str, str]] = (_("Finding"), "upkeep", {})
# Actions whose screen is not their target's own: its name, its route and its query.
_SCREENS: dict[str, tuple[object, str, dict[str, str]]] = {
    Action.DREAM_FINISH: (_("Upkeep"), "upkeep", {"view": "dreams"}),
    Action.DREAM_START: (_("Upkeep"), "upkeep", {"view": "dreams"}),
    Action.FINDING_APPLY: (_("Finding"), "upkeep", {"view": "applied"}),
    Action.FINDING_DISMISS: (_("Finding"), "upkeep", {"view": "dismissed"}),
    Action.SOURCE_BLOCK: (_("Block"), "sources", {"by": "blocked"}),
    Action.SOURCE_UNBLOCK: (_("Block"), "sources", {"by": "blocked"}),
    Action.STAFF_REQUIRE_TOTP: (_("Staff"), "settings_staff", {}),
    Action.UPKEEP_RUN: (_("Upkeep"), "upkeep", {}),
}


def targets_of(events: Sequence[AuditEvent], owners: set[Any]) -> dict[int, Target]:
    """By event id, in one query for each type of target. `owners` are the ids of those who still exist."""
    ids = defaultdict(set)
    for event in events:
        ids[target_type(event)].add(event.target_id)
    rows = {
        (name, str(row.pk)): row
        for name in ids.keys() & _TYPES.keys()
        for row in _TYPES[name][1].filter(pk__in=ids[name])
    }
    digests = {event.detail["fingerprint"] for event in events if "fingerprint" in event.detail}
    blocks = dict(BlockLabel.objects.filter(digest__in=digests).values_list("digest", "name"))
    return {
        event.pk: _target(event, rows.get((target_type(event), event.target_id)), owners, blocks)
        for event in events
    }


def _target(event: AuditEvent, row: Any, owners: set[Any], blocks: dict[str, str]) -> Target:
    name = target_type(event)
    screen = _SCREENS.get(event.action) or (_OPEN_FINDINGS if name == "finding" else None)
    if screen and (event.owner_id is None or event.owner_id in owners):
        kind, route, query = screen
        of_owner = {"owner": event.owner_id} if event.owner_id else {}
        label = blocks.get(event.detail.get("fingerprint"), "")
        return Target(kind, label, reverse(route, query=query | of_owner))
    if name not in _TYPES:
        return Target(_UNLINKED.get(name, capfirst(name)))
    if row is None:
        return Target(_TYPES[name][0], _("no longer kept"))
    if event.action == Action.SOURCE_REVOKE and name == "memory" and "by" in event.detail:
        return _source(GroupBy(event.detail["by"]), row)
    return _TYPES[name][2](row)
