"""The memory tool's six commands, as a model sends them."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, Field, TypeAdapter, ValidationError, ValidationInfo

from memadmin.core import limits
from memadmin.core.errors import Invalid

COMMANDS = ("view", "create", "str_replace", "insert", "delete", "rename")


def _storable(text: str, info: ValidationInfo) -> str:
    limits.check_text(info.field_name or "text", text, limits.PAGE_BYTES)
    return text


Text = Annotated[str, AfterValidator(_storable)]


class View(BaseModel):
    command: Literal["view"]
    path: str
    view_range: list[int] | None = None


class Create(BaseModel):
    command: Literal["create"]
    path: str
    file_text: Text


class StrReplace(BaseModel):
    command: Literal["str_replace"]
    path: str
    old_str: Text
    new_str: Text | None = None


class Insert(BaseModel):
    command: Literal["insert"]
    path: str
    insert_line: int
    insert_text: Text


class Delete(BaseModel):
    command: Literal["delete"]
    path: str


class Rename(BaseModel):
    command: Literal["rename"]
    old_path: str
    new_path: str


Command = View | Create | StrReplace | Insert | Delete | Rename

_ADAPTER: TypeAdapter[Command] = TypeAdapter(Annotated[Command, Field(discriminator="command")])


def parse_command(sent: Mapping[str, Any]) -> Command:
    """Unknown parameters are ignored, as the reference ignores them."""
    if sent.get("command") not in COMMANDS:
        raise Invalid(f"Unknown command. `command` must be one of: {', '.join(COMMANDS)}.")
    try:
        return _ADAPTER.validate_python(sent)
    except ValidationError as failure:
        error = failure.errors()[0]
        name = error["loc"][1] if len(error["loc"]) > 1 else "input"
        if error["type"] == "missing":
            raise Invalid(f"Parameter `{name}` is required for command: {sent['command']}") from None
        raise Invalid(f"Invalid `{name}` parameter: {error['msg']}.") from None
