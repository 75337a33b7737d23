"""Anthropic's memory tool (`memory_20250818`), kept in the store instead of on a disk."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple
from uuid import UUID

from memadmin.access.lookups import find_owner, owner_id_for
from memadmin.access.policy import current_policy
from memadmin.audit.actions import Action
from memadmin.core import audiences, limits, memory_tool, paths
from memadmin.core.actors import Actor
from memadmin.core.enums import Scope
from memadmin.core.errors import Invalid, Problem, Unavailable
from memadmin.core.memory_tool import Create, Delete, Insert, Rename, StrReplace, View, parse_command
from memadmin.core.sources import Source, classify_source
from memadmin.models import Memory
from memadmin.pages.notices import notices_after
from memadmin.pages.run_files import RunFiles, RunWrites
from memadmin.store.change import Change, owner_transaction
from memadmin.store.recall_log import record_recall
from memadmin.store.runs import find_run
from memadmin.store.write import ahead
from memadmin.store.write.prepare import prepare_writes
from memadmin.store.write.validate import Write

_NAMED_PAGES = 20


class Viewed(NamedTuple):
    content: str
    page_id: UUID | None = None


def run_view(files: RunFiles, command: View) -> Viewed:
    location = paths.clean_location(command.path)
    if page := files.page(location):
        content = memory_tool.view_page(command.path, files.text_of(page), command.view_range)
        return Viewed(f"{content}\n{_label(page)}" if page.is_draft else content, page.pk)
    inside = files.within(location)
    if not inside and location != paths.ROOT:
        raise _missing(command.path)
    content = memory_tool.view_folder(command.path, location, {file.path: file.size for file in inside})
    if drafts := [file.path for file in inside if file.is_draft]:
        named = ", ".join(drafts[:_NAMED_PAGES]) + (", and more" if len(drafts) > _NAMED_PAGES else "")
        content += f"\nNote: these are drafts, held for review and seen only by this run: {named}"
    return Viewed(content)


def run_edit(run: RunWrites, command: Create | StrReplace | Insert | Delete | Rename) -> str:
    match command:
        case Create():
            return _create(run, command)
        case StrReplace():
            return _str_replace(run, command)
        case Insert():
            return _insert(run, command)
        case Delete():
            return _delete(run, command)
        case Rename():
            return _rename(run, command)


def _create(run: RunWrites, command: Create) -> str:
    path = paths.clean_location(command.path)
    if run.files.exists(path):
        raise Invalid(f"File {command.path} already exists")
    run.files.refuse_unless_usable(path)
    run.save(path, command.file_text)
    return f"File created successfully at: {command.path}"


def _str_replace(run: RunWrites, command: StrReplace) -> str:
    page = _page_to_edit(run.files, command.path)
    edit = memory_tool.replace(command.path, run.files.text_of(page), command.old_str, command.new_str or "")
    return memory_tool.replaced_reply(
        run.files.text_of(run.save(page.path, edit.text, page)), edit.changed_line
    )


def _insert(run: RunWrites, command: Insert) -> str:
    page = _page_to_edit(run.files, command.path)
    run.save(
        page.path, memory_tool.insert(run.files.text_of(page), command.insert_line, command.insert_text), page
    )
    return f"The file {command.path} has been edited."


def _delete(run: RunWrites, command: Delete) -> str:
    location = paths.clean_location(command.path)
    if location == paths.ROOT:
        raise Invalid(f"Cannot delete the {paths.ROOT} directory itself")
    if not (files := run.files.within(location)):
        raise Invalid(f"The path {command.path} does not exist")
    run.delete(files)
    return f"Successfully deleted {command.path}"


def _rename(run: RunWrites, command: Rename) -> str:
    old, new = paths.clean_location(command.old_path), paths.clean_location(command.new_path)
    if old == paths.ROOT:
        raise Invalid(f"Cannot rename the {paths.ROOT} directory itself")
    if not (files := run.files.within(old)):
        raise Invalid(f"The path {command.old_path} does not exist")
    if run.files.exists(new):
        raise Invalid(f"The destination {command.new_path} already exists")
    if paths.is_beneath(new, old):
        raise Invalid(f"Cannot move {command.old_path} into itself")
    run.files.refuse_unless_usable(new)
    linking = run.links_broken_by(old, new)
    run.rename(files, old, new)
    reply = f"Successfully renamed {command.old_path} to {command.new_path}"
    if linking:
        named = ", ".join(linking[:_NAMED_PAGES]) + (", and more" if len(linking) > _NAMED_PAGES else "")
        reply += f"\nNote: these pages link to the old path. Update them with str_replace: {named}"
    return reply


def _page_to_edit(files: RunFiles, shown_path: str) -> Memory:
    location = paths.clean_location(shown_path)
    if page := files.page(location):
        return page
    raise Invalid(f"The path {shown_path} is not a file.") if files.exists(location) else _missing(shown_path)


def _missing(shown_path: str) -> Invalid:
    return Invalid(f"The path {shown_path} does not exist. Please provide a valid path.")


def _label(draft: Memory) -> str:
    return (
        f"Note: this is a draft, claimed by {draft.source_type} of {draft.observed_at:%Y-%m-%d} and held "
        "for review. Only this run sees it."
    )


class ToolReply(NamedTuple):
    content: str
    is_error: bool = False


def run_command(
    actor: Actor,
    *,
    owner: str | None,
    run: str,
    source: Source,
    input: Mapping[str, Any],
    audience: Sequence[str] | None = None,
    internal: bool | None = None,
) -> ToolReply:
    """The host's mistakes (scope, owner, run, source) are raised. The model's are in the reply."""
    actor.require_scope(Scope.READ)
    if input.get("command") != "view":
        actor.require_scope(Scope.WRITE)
    owner_id = owner_id_for(actor, owner)
    limits.check_text("run", run, limits.NAME_CHARS, required=True)
    classify_source(source, actor, current_policy(), str)
    audiences.clean_audience(audience)
    writer = partial(RunWrites, run=run, source=source, audience=audience, internal=internal)
    try:
        return ToolReply(_carry_out(actor, owner_id, run, source, writer, input))
    except Unavailable:
        raise
    except Problem as problem:
        return ToolReply(problem.detail, is_error=True)


@ahead.outside_lock
def _carry_out(
    actor: Actor,
    owner_id: str,
    run: str,
    source: Source,
    writer: Callable[[Change], RunWrites],
    sent: Mapping[str, Any],
) -> str:
    command = parse_command(sent)
    if isinstance(command, View):
        return _view(actor, owner_id, run, command)
    if isinstance(command, Create | StrReplace | Insert):
        with suppress(Problem):  # It is raised again under the lock, if it still holds.
            _prepare(actor, owner_id, run, source, command)
    with owner_transaction(actor, owner_id, Action(f"page.{command.command}"), create=True) as change:
        load_before = change.owner.load
        writes = writer(change)
        reply = run_edit(writes, command)
    notices = notices_after(change, writes.written, load_before)
    return "\n".join([reply, *(f"Note: {notice}" for notice in notices)])


def _prepare(
    actor: Actor, owner_id: str, run: str, source: Source, command: Create | StrReplace | Insert
) -> None:
    """Do the costly work for the text that the command would store if it ran now."""
    if isinstance(command, Create):
        text = command.file_text
    else:
        owner = find_owner(owner_id)
        files = RunFiles(
            actor, owner, find_run(owner.pk, actor.agent_id, run) if owner else None, actor.now()
        )
        text = files.text_of(_page_to_edit(files, command.path))
        if isinstance(command, Insert):
            text = memory_tool.insert(text, command.insert_line, command.insert_text)
        else:
            text = memory_tool.replace(command.path, text, command.old_str, command.new_str or "").text
    prepare_writes(
        actor, current_policy(), [Write(text=text, path=paths.clean_location(command.path), source=source)]
    )
    if len(text) <= limits.FACT_CHARS:
        # If another writer changes so short a page first, starting again costs the lock more than the work does.
        ahead.carry_on()


def _view(actor: Actor, owner_id: str, run: str, command: View) -> str:
    owner, now = find_owner(owner_id), actor.now()
    known_run = find_run(owner.pk, actor.agent_id, run) if owner else None
    viewed = run_view(RunFiles(actor, owner, known_run, now), command)
    if owner and viewed.page_id and not record_recall(actor, owner, "view", [viewed.page_id], run=run):
        return run_view(RunFiles(actor, None, None, now), command).content
    return viewed.content
