"""The reference pages name every setting, command and option, and no link or path in the docs is broken."""

import argparse
import re
from pathlib import Path

import pytest
from django.conf import settings
from django.core.management import BaseCommand, get_commands, load_command_class

from memadmin.access.actors import system_actor
from memadmin.llm.config import DREAMING, SHARED
from memadmin.operations.metrics import exposition

ROOT = Path(__file__).parents[1]
COMMANDS = sorted(name for name, app in get_commands().items() if app == "memadmin")
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
FROM_DJANGO = {"migrate", "runserver"}


def page(name):
    return (ROOT / "docs" / "reference" / name).read_text()


def prose(path):
    return re.sub(r"```.*?```", "", path.read_text(), flags=re.DOTALL)


def links(path):
    """The file and the anchor of each link within the repository."""
    for target in re.findall(r"\]\((?!https?:)([^)]+)\)", re.sub(r"`[^`]*`", "", prose(path))):
        name, _, anchor = target.partition("#")
        yield (path.parent / name).resolve() if name else path.resolve(), anchor


def anchors(path):
    headings = [
        re.sub(r"\(.*?\.md\)", "", line) for line in re.findall(r"^#+ (.*)", prose(path), re.MULTILINE)
    ]
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def usages(parser, prefix):
    """Each command or subcommand, with its own options."""
    common = BaseCommand().create_parser("", "")._option_string_actions
    groups = [action for action in parser._actions if isinstance(action, argparse._SubParsersAction)]
    if not groups:
        yield prefix, {option for option in parser._option_string_actions if option not in common}
    for group in groups:
        for name, subparser in group.choices.items():
            yield from usages(subparser, f"{prefix} {name}")


def test_the_table_of_settings_is_complete():
    source = "".join(path.read_text() for path in (ROOT / "memadmin").rglob("*.py"))
    read = set(re.findall(r'"(MEMADMIN_[A-Z_]*[A-Z]|DATABASE_URL)"', source))
    of_a_model = re.findall(r'\(f"\{prefix\}([A-Z_]+)"', source)
    read |= {prefix + name for prefix in (SHARED, DREAMING) for name in of_a_model}
    assert read == set(re.findall(r"^\| `([A-Z_]+)` \|", page("settings.md"), re.MULTILINE))


def test_the_table_of_commands_is_complete():
    assert set(re.findall(r"^\| `([a-z]+)\b", page("commands.md"), re.MULTILINE)) == set(COMMANDS)


@pytest.mark.parametrize("name", [name for name in COMMANDS if name not in FROM_DJANGO])
def test_every_subcommand_and_option_is_in_its_row(name):
    for usage, options in usages(load_command_class("memadmin", name).create_parser("", name), name):
        rows = "".join(re.findall(rf"^\| `{usage}[ `].*", page("commands.md"), re.MULTILINE))
        assert rows, usage
        assert options <= set(re.findall(r"--?[a-z][a-z-]*", rows)), usage


def test_every_metric_and_job_is_described(db):
    names = re.findall(r"# TYPE (\w+)", exposition(system_actor()))
    names += [job.removeprefix("memadmin.") for job in settings.SCHEDULE]
    assert [name for name in names if f"`{name}`" not in page("operating.md")] == []


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    broken = [
        (target.name, anchor)
        for target, anchor in links(path)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_links_every_page_and_every_picture_is_used():
    assert {path.resolve() for path in PAGES[1:]} <= {target for target, _ in links(PAGES[0])}
    used = {target for path in PAGES for target, _ in links(path)}
    assert {path.resolve() for path in (ROOT / "docs" / "images").iterdir()} <= used


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_source_files_that_are_named_exist(path):
    named = re.findall(r"`(\w[\w/]*/(?:\w+\.(?:py|html))?)`", prose(path))
    users_files = {"ledger/", "memory/", "app/main.py"}
    roots = (ROOT, ROOT / "memadmin", ROOT / "templates")
    assert {name for name in named if not any((root / name).exists() for root in roots)} <= users_files
