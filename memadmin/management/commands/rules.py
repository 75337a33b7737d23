from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from memadmin.access.actors import system_actor
from memadmin.access.policy import current_policy
from memadmin.core.errors import Invalid
from memadmin.management import base
from memadmin.rules.playbooks import PLAYBOOK_BYTES, import_playbook
from memadmin.rules.preview import load_of


class Command(base.Command):
    help = "Load an existing playbook as a new version of an agent's shared rules."

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        importing = actions.add_parser("import", help=self.help)
        importing.add_argument("agent", metavar="AGENT", help="the agent's name; it is made if it is new")
        importing.add_argument("file", metavar="FILE", type=Path, help="a UTF-8 text file, such as CLAUDE.md")
        self.add_json_option(importing)

    def handle(self, *args: Any, agent: str, file: Path, **options: Any) -> None:
        imported = import_playbook(system_actor(), agent, _read(file))
        version, load = imported.version, load_of(imported.text, current_policy().budget)
        if imported.redacted:
            self.note(f"Redacted: {', '.join(imported.redacted)}.")
        if load.truncated:
            self.note(f"Over budget: {load.lines_loaded:,} of its {load.lines_total:,} lines fit.")
        outcome = "is now" if imported.changed else "already has this text, as"
        self.report(
            {
                "version": version,
                "changed": imported.changed,
                "redacted": imported.redacted,
                "lines_total": load.lines_total,
                "lines_loaded": load.lines_loaded,
            },
            f"The shared playbook of {agent} {outcome} version {version}.",
        )


def _read(file: Path) -> str:
    try:
        with file.open("rb") as stream:
            content = stream.read(PLAYBOOK_BYTES + 1)
    except OSError as error:
        raise Invalid(f"Cannot read {file}: {error.strerror}.") from None
    if len(content) > PLAYBOOK_BYTES:
        raise Invalid(f"{file} is over the limit of {PLAYBOOK_BYTES:,} bytes. Shorten it.")
    try:
        return content.decode()
    except UnicodeDecodeError as error:
        raise Invalid(f"{file} is not UTF-8 text (byte {error.start:,}). Save it as UTF-8.") from None
