"""Reads the form that erases memories, which the portal and the dashboard share."""

from collections.abc import Collection
from typing import Any
from uuid import UUID

from django.http import HttpRequest

from memadmin.core.actors import Actor
from memadmin.models import Erasure, Owner
from memadmin.privacy.erasure.erase import erase_memories
from memadmin.privacy.erasure.preview import preview_memories
from memadmin.store.plan import PlanChanged


def erase_or_preview(
    request: HttpRequest, actor: Actor, owner: Owner, ids: Collection[UUID | str]
) -> Erasure | tuple[dict[str, Any], int]:
    """The receipt, or else the context and status of the page that asks, with the ticks as they were sent."""
    sent = request.POST if request.method == "POST" else request.GET
    also, everywhere, changed = sent.getlist("also"), "everywhere" in sent, False
    if request.method == "POST" and "recount" not in sent:
        try:
            return erase_memories(
                actor, owner.external_id, ids, also=also, everywhere=everywhere, seen=sent.get("seen", "")
            )
        except PlanChanged:
            changed = True
    plan = preview_memories(actor, ids, also=also, everywhere=everywhere)
    context = {"plan": plan, "counts": plan.counts(), "everywhere": everywhere, "changed": changed}
    return context, 409 if changed else 200
