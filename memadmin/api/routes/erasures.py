from datetime import datetime
from typing import Literal

from django.http import HttpResponse
from django.urls import reverse
from ninja import Query, Router
from pydantic import BaseModel, Field, StrictBool

from memadmin.access.site_url import absolute_url
from memadmin.api.auth import ApiRequest
from memadmin.api.responses import json_response
from memadmin.api.routes import memories
from memadmin.api.schemas import ForOwner
from memadmin.core.enums import ActorKind
from memadmin.models import CARRIED_OUT, Erasure, ErasureScope, HoldReason
from memadmin.privacy import receipts
from memadmin.privacy.erasure import erase

router = Router()


class ErasureIn(ForOwner):
    stop_remembering: StrictBool | None = Field(None, description="Refuse their new conversations too.")


class EraseMemoryQuery(ForOwner):
    everywhere: bool = Field(
        False,
        description="Also erase the same text from the owner's other rows, in the versions that hold it.",
    )


class SystemStateOut(BaseModel):
    name: str
    state: Literal["waiting", "late", "acknowledged"]
    due_at: datetime
    acknowledged_at: datetime | None


class ErasureOut(BaseModel):
    id: str
    scope: ErasureScope
    status: Literal["pending", "held", "completed", "withdrawn"]
    counts: dict[str, int]
    requested_at: datetime
    requested_by: ActorKind
    due_at: datetime
    hold_reason: HoldReason | None
    erased_at: datetime | None = Field(description="From this time no query finds the rows.")
    erased_by: ActorKind | None
    completed_at: datetime | None = Field(
        description="When every system had acknowledged and, on SQLite, the text had left the files."
    )
    stop_remembering: bool
    mentions_left: int = Field(description="Other rows of the owner that still hold the same text.")
    owners_left: int = Field(description="Other owners with the same e-mail address, who were not erased.")
    rules_awaiting_review: int = Field(
        description="Shared rules from their runs that an admin has yet to read."
    )
    systems: list[SystemStateOut] = Field(description="The registered systems that were told of it.")
    receipt_url: str | None = Field(description="A page for the person. It needs no sign-in.")


def _receipt(erasure: Erasure) -> HttpResponse:
    url = absolute_url(reverse("portal_receipt", args=[erasure.pk])) if erasure.stage in CARRIED_OUT else None
    return json_response({**receipts.serialize_receipt(erasure), "receipt_url": url})


@router.post("/erasures", response=ErasureOut)
def erase_owner(request: ApiRequest, body: ErasureIn) -> HttpResponse:
    """Erase everything about an owner, at once unless an admin has held their request. Needs `privacy`."""
    return _receipt(erase.erase_owner(request.auth, body.owner, stop_remembering=bool(body.stop_remembering)))


@router.get("/erasures/{erasure_id}", response=ErasureOut)
def get_erasure(request: ApiRequest, erasure_id: str, query: Query[ForOwner]) -> HttpResponse:
    """A request or its receipt. `owner` is ignored, since they may be gone. Needs `privacy`."""
    return _receipt(receipts.get_erasure(request.auth, erasure_id))


# All the methods of one path have to be on one router.
@memories.router.delete("/memories/{memory_id}", response=ErasureOut, tags=["erasures"])
def erase_memory(request: ApiRequest, memory_id: str, query: Query[EraseMemoryQuery]) -> HttpResponse:
    """Erase a memory with its whole chain. To take one out of use and keep it, retract it. Needs `privacy`."""
    return _receipt(erase.erase_memories(request.auth, query.owner, [memory_id], everywhere=query.everywhere))
