from typing import Literal
from uuid import UUID

from django.http import HttpResponse
from ninja import Router
from pydantic import BaseModel, Field, StrictBool

from memadmin.agent.sync import files
from memadmin.agent.sync.reconcile import BaseRevision, LocalFile
from memadmin.api.auth import ApiRequest
from memadmin.api.responses import json_response
from memadmin.api.schemas import ForOwner, ForReaders, Input, Moment, SourceIn
from memadmin.core import limits
from memadmin.privacy.systems import acknowledgements

router = Router()
_FOLDER_ID = r"^[0-9a-z]{1,64}$"


class FolderIn(ForOwner):
    folder: str = Field(pattern=_FOLDER_ID, description="The folder's id. Its drafts are its own.")
    source: SourceIn


class RevisionsOut(BaseModel):
    owner: str
    revisions: dict[str, str] = Field(description="For each path, a mark that changes when its page does.")
    erasures: list[str] = Field(description="For a registered folder, those that it has yet to acknowledge.")


class AcknowledgementIn(Input):
    folder: str = Field(pattern=_FOLDER_ID)
    erasures: list[UUID] = Field(max_length=limits.LIST_ROWS)


class AcknowledgementOut(BaseModel):
    acknowledged: int


class FileIn(FolderIn, ForReaders):
    path: str = Field(examples=["/memories/MEMORY.md"])
    text: str | None = Field(None, description="Left out if the folder has no such file.")
    base: str | None = Field(None, description="From the last reply about this file.")
    edited: StrictBool = Field(True, description="The file has changed since that reply.")
    modified_at: Moment | None = None
    allow: StrictBool = Field(False, description="Take it although it may be a stale copy.")
    dry_run: StrictBool = False


class SyncedFileOut(BaseModel):
    action: Literal["keep", "write", "remove", "hold"] = Field(description="What to do with the local file.")
    sent: Literal["stored", "claimed", "retracted"] | None = Field(description="What was done on the server.")
    cause: Literal["changed", "merged", "conflict", "rejected", "erased", "withdrawn"] | None = Field(
        description="On a conflict, put the local text aside before writing."
    )
    text: str | None
    base: str | None
    revision: str | None
    notices: list[str]


@router.post("/sync/revisions", response=RevisionsOut)
def list_revisions(request: ApiRequest, body: FolderIn) -> HttpResponse:
    """The active pages and the folder's own drafts, without their text. Needs `read`."""
    # These first, so that the pages are listed as they stand after each of them.
    erasures = [str(pk) for pk in acknowledgements.notices_for_folder(request.auth, body.folder)]
    listed = files.list_revisions(request.auth, body.owner, body.folder, body.source.to_source())
    return json_response({**listed, "erasures": erasures})


@router.post("/sync/acknowledgements", response=AcknowledgementOut)
def acknowledge_erasures(request: ApiRequest, body: AcknowledgementIn) -> HttpResponse:
    """Say that a whole pass has left no file that these erasures could concern. Needs `read`."""
    count = acknowledgements.acknowledge_for_folder(request.auth, body.folder, body.erasures)
    return json_response({"acknowledged": count})


@router.post("/sync/file", response=SyncedFileOut)
def sync_file(request: ApiRequest, body: FileIn) -> HttpResponse:
    """Settle one file of a local folder against its page. Needs `read`, and `write` to take a change."""
    file = LocalFile(
        path=body.path,
        text=body.text,
        base=BaseRevision.parse(body.base) if body.base else None,
        edited=body.edited,
        modified_at=body.modified_at,
        allow=body.allow,
        audience=body.audience,
        internal=body.internal,
    )
    source = body.source.to_source()
    return json_response(
        files.sync_file(request.auth, body.owner, body.folder, source, file, dry_run=body.dry_run)
    )
