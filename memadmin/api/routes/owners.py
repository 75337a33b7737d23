from datetime import datetime
from typing import Any

from django.http import FileResponse, HttpResponse
from ninja import Query, Router
from pydantic import BaseModel, Field, StrictBool

from memadmin.access.site_url import absolute_url
from memadmin.api.auth import ApiRequest
from memadmin.api.responses import json_response
from memadmin.api.schemas import ForOwner, Input, Name
from memadmin.core.enums import Scope
from memadmin.privacy import owner_details
from memadmin.privacy.export import spooled_export
from memadmin.privacy.merging.merge import merge_owners as merge
from memadmin.privacy.portal import links

router = Router()


class OwnerIn(ForOwner):
    name: Name | None = Field(None, description="Left out, it stays as it is. Empty clears it.")
    email: str | None = Field(None, description="Where portal links go. Needs `privacy`.")
    remember: StrictBool | None = Field(
        None, description="True takes back an erased owner's 'stop remembering me'. Needs `privacy`."
    )


class OwnerOut(BaseModel):
    id: str = Field(description="memadmin's own id, which webhooks give as `owner_id`.")
    owner: str
    name: str | None
    email: str | None = Field(description="Given only to a key with `privacy`.")
    paused: bool
    created_at: datetime
    review_url: str


class MergeIn(Input):
    owner: Name = Field(description="The id to merge, such as a visitor's. It must be known.")
    into: Name = Field(description="The id that stays the main one. It is made if it is new.")


class MergeOut(BaseModel):
    id: str = Field(description="memadmin's own id of the person.")
    owner: str = Field(description="Their main id.")
    ids: list[str] = Field(description="All of their ids, the main one first.")
    merged: bool = Field(description="False if the two were one person already.")
    memories: int = Field(description="How many moved, history included.")
    questions: int = Field(description="Clashes that wait for staff. Both sides of each are kept.")
    keys_suspended: int = Field(description="Bound keys that get 403 until staff let them reach both.")
    paused: bool
    review_url: str


class LinkOut(BaseModel):
    url: str
    expires_at: datetime


@router.put("/owners", response=OwnerOut)
def put_owner(request: ApiRequest, body: OwnerIn) -> HttpResponse:
    """Set an owner's name or e-mail address, and make the owner if they are new. Needs `write`."""
    owner = owner_details.set_details(
        request.auth, body.owner, name=body.name, email=body.email, remember=bool(body.remember)
    )
    # The person's may be those of an id that this key does not reach.
    own = request.auth.only_filed is not None and owner.own_details
    name, email = (own["name"], own["email"]) if own else (owner.name, owner.email)
    return json_response(
        OwnerOut(
            id=str(owner.pk),
            owner=owner.called,
            name=name or None,
            email=(email or None) if Scope.PRIVACY in request.auth.scopes else None,
            paused=owner.hidden_from_agents,
            created_at=owner.created_at,
            review_url=absolute_url(f"/owners/{owner.pk}/"),
        )
    )


@router.post("/owners/merge", response=MergeOut)
def merge_owners(request: ApiRequest, body: MergeIn) -> HttpResponse:
    """Make two owners one person, whom either id then reaches. Needs `privacy`, and a key that is not bound."""
    done = merge(request.auth, body.owner, body.into)
    return json_response(
        MergeOut(
            id=str(done.owner.pk),
            owner=done.owner.external_id,
            ids=done.owner.external_ids,
            merged=done.plan is not None,
            memories=done.plan.memories if done.plan else 0,
            questions=len(done.plan.clashes.questions) if done.plan else 0,
            keys_suspended=done.keys_suspended,
            paused=done.owner.hidden_from_agents,
            review_url=absolute_url(f"/owners/{done.owner.pk}/ids/"),
        )
    )


@router.post("/portal-links", response={201: LinkOut})
def create_portal_link(request: ApiRequest, body: ForOwner) -> HttpResponse:
    """A link that signs the owner in to the portal, once, within 15 minutes. Needs `privacy`."""
    return json_response(links.create_link(request.auth, body.owner), 201)


@router.get("/export", response=dict[str, Any])
def export_owner(request: ApiRequest, query: Query[ForOwner]) -> FileResponse:
    """Everything that is held about an owner, history and evidence included. Needs `privacy`."""
    return FileResponse(spooled_export(request.auth, query.owner), content_type="application/json")
