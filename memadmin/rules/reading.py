"""The rules that an agent loads."""

from dataclasses import dataclass
from uuid import UUID

from django.db.models import F, Q, QuerySet

from memadmin.models.owners import Owner
from memadmin.models.rules import Playbook, PlaybookVersion


@dataclass(frozen=True, slots=True)
class LoadedRules:
    shared: str
    owner: str
    version_ids: list[UUID]


def current_versions() -> QuerySet[PlaybookVersion]:
    return PlaybookVersion.objects.filter(number=F("playbook__version"))


def loaded_rules(agent_id: int | None, owner: Owner | None) -> LoadedRules:
    """The whole text of the agent's shared playbook and, unless they are paused or held, the owner's."""
    reach = Q(playbook__agent_id=agent_id, playbook__owner=None)
    if owner is not None and not owner.hidden_from_agents:
        reach |= Q(playbook__agent_id=agent_id, playbook__owner=owner)
    versions = list(current_versions().filter(reach).values_list("pk", "owner_id", "text"))
    texts = {owner_id is None: text for _, owner_id, text in versions}
    return LoadedRules(texts.get(True, ""), texts.get(False, ""), [pk for pk, _, _ in versions])


def text_of(playbook: Playbook, number: int | None = None) -> str:
    """One version's text, by default the newest. Version 0 is the empty playbook."""
    wanted = playbook.version if number is None else number
    return playbook.versions.filter(number=wanted).values_list("text", flat=True).first() or ""
