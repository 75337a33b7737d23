"""The shapes that several calls share."""

from datetime import datetime
from typing import Annotated, Any

from pydantic import AfterValidator, AwareDatetime, BaseModel, BeforeValidator, ConfigDict, Field, StrictBool

from memadmin.core import limits
from memadmin.core.enums import Kind, Outcome, Status
from memadmin.core.sources import Source


def _only_text(value: object) -> object:
    if not isinstance(value, str) or "T" not in value.upper().replace(" ", "T"):
        raise ValueError("give a time in RFC 3339, such as 2026-03-02T09:30:00Z")
    return value


def _within_calendar(moment: datetime) -> datetime:
    if not 1900 <= moment.year <= 9000:
        raise ValueError("the year must be from 1900 to 9000")
    return moment


def documented_limit(characters: int) -> Any:
    """The limit in the schema only: the domain enforces it, in words that name it."""
    return Field(json_schema_extra={"maxLength": characters})


Moment = Annotated[AwareDatetime, BeforeValidator(_only_text), AfterValidator(_within_calendar)]
Name = Annotated[str, documented_limit(limits.NAME_CHARS)]
OwnKey = Annotated[str, documented_limit(limits.KEY_CHARS)]
OwnerId = Annotated[
    Name | None,
    Field(description="The host's id for the owner. A key that is bound to one may leave it out."),
]


class Input(BaseModel):
    """A body or a query. An unknown field is refused, since it is usually a misspelt one."""

    model_config = ConfigDict(extra="forbid")


class ForOwner(Input):
    owner: OwnerId = None


class ForReaders(ForOwner):
    audience: list[Name] | None = Field(
        None,
        description="The names of the only agents that may read it. Empty is all of them. Left out, it is the "
        "agent's default, and no wider than what it replaces.",
    )
    internal: StrictBool | None = Field(
        None, description="Keep it off the portal's screens. Left out, it is as what it replaces."
    )


class SourceIn(Input):
    type: str = Field(description="Such as user, system, agent, email or web.", examples=["user"])
    ref: str | None = Field(None, description="The one message or document.")
    sender: str | None = Field(None, description="Who it came from: an address or a host.")
    url: str | None = Field(None, description="Where staff can open it.")

    def to_source(self) -> Source:
        return Source(self.type, self.ref or "", self.sender or "", self.url or "")


class SourceOut(BaseModel):
    type: str
    ref: str | None
    sender: str | None
    url: str | None
    trusted: bool
    named_type: str | None = Field(description="The trusted type that a key without the vouch scope named.")


class MemoryOut(BaseModel):
    id: str
    owner: str
    kind: Kind
    subject: str | None
    path: str | None
    key: str | None = Field(description="The writer's own name for it.")
    text: str
    status: Status
    label: str | None = Field(
        description="On a claim or a possibly outdated fact: show it wherever the text goes."
    )
    outdated_by: str | None = Field(description="A newer fact that may have ended this one. Both are kept.")
    ask_owner: bool = Field(description="Staff want this claim put to the owner.")
    source: SourceOut
    agent: str | None
    run: str | None
    task: str | None
    observed_at: datetime
    written_at: datetime
    confirmed_at: datetime | None = Field(description="When it last became active, or was said again.")
    accepted_by: str | None = Field(
        description="The id of the triage rule that accepted it. No person or trusted source has confirmed it."
    )
    expires_at: datetime | None
    supersedes: str | None
    repeats: int
    pinned: bool
    audience: list[str] | None = Field(description="The only agents that may read it. Null is all of them.")
    internal: bool = Field(description="It is kept off the portal's screens. Do not show it to the owner.")
    metadata: dict[str, Any]
    review_url: str


class MemoryList(BaseModel):
    items: list[MemoryOut]
    next_cursor: str | None
    total: int


class Reference(BaseModel):
    id: str
    text: str | None = Field(
        description="Only for a key with `read`, and never of a disputed memory or a page."
    )


class WriteOut(BaseModel):
    outcome: Outcome
    memory: MemoryOut | None
    proposal: dict[str, Any] | None
    replaced: list[Reference] = Field(description="The active memories that this write ended.")
    conflicts: list[Reference] = Field(
        description="Those that may conflict with it, and that it did not end."
    )
    notices: list[str]


class ProblemOut(BaseModel):
    type: str
    title: str
    status: int
    code: str
    detail: str
