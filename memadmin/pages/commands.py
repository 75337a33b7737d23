"""The memory tool's six commands, on the files that a run sees. Refusals are in the tool's own words."""

from typing import NamedTuple
from uuid import UUID

from memadmin.core import file_commands, paths
from memadmin.core.errors import Invalid
from memadmin.core.tool_input import Create, Delete, Insert, Rename, StrReplace, View
from memadmin.models.memories import Memory
from memadmin.pages.run_files import RunFiles
from memadmin.pages.run_writes import RunWrites

_NAMED_DRAFTS = 20


class Viewed(NamedTuple):
    content: str
    page_id: UUID | None = None


def view(files: RunFiles, command: View) -> Viewed:
    location = paths.clean_location(command.path)
    if page := files.page(location):
        content = file_commands.view_page(command.path, page.text, command.view_range)
        return Viewed(f"{content}\n{_label(page)}" if page.is_draft else content, page.pk)
    inside = files.within(location)
    if not inside and location != paths.ROOT:
        raise _missing(command.path)
    content = file_commands.view_folder(command.path, location, {file.path: file.size for file in inside})
    if drafts := [file.path for file in inside if file.is_draft]:
        named = ", ".join(drafts[:_NAMED_DRAFTS]) + (", and more" if len(drafts) > _NAMED_DRAFTS else "")
        content += f"\nNote: these are drafts, held for review and seen only by this run: {named}"
    return Viewed(content)


def apply(run: RunWrites, command: Create | StrReplace | Insert | Delete | Rename) -> str:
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
    edit = file_commands.replace(command.path, page.text, command.old_str, command.new_str or "")
    return file_commands.replaced_reply(run.save(page.path, edit.text, page).text, edit.changed_line)


def _insert(run: RunWrites, command: Insert) -> str:
    page = _page_to_edit(run.files, command.path)
    run.save(page.path, file_commands.insert(page.text, command.insert_line, command.insert_text), page)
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
    run.rename(files, old, new)
    return f"Successfully renamed {command.old_path} to {command.new_path}"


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
