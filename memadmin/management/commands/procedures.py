from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import CommandError

from memadmin.access.actors import system_actor
from memadmin.management import base
from memadmin.transfer.skills import State, export_skills, import_skills, plan_import, read_skills

_STATES = {
    State.NEW: "new",
    State.CHANGED: "changed",
    State.UNCHANGED: "already in force",
    State.WAITING: "already waiting",
    State.REJECTED: "rejected before, so not proposed again",
    State.REFUSED: "refused",
}


class Command(base.Command):
    help = "Propose an agent's shared procedures from SKILL.md folders, or write them as such."

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        importing = actions.add_parser("import", help="propose each new or changed skill")
        importing.add_argument("agent", metavar="AGENT", help="the agent's name; it is made if it is new")
        importing.add_argument("path", metavar="PATH", type=Path, help="a folder, a zip file or one SKILL.md")
        importing.add_argument("--dry-run", action="store_true", help="say what would be proposed")
        self.add_json_option(importing)
        exporting = actions.add_parser("export", help="write a folder for each approved procedure")
        exporting.add_argument("agent", metavar="AGENT")
        exporting.add_argument("path", metavar="FOLDER", type=Path)
        exporting.add_argument("--force", action="store_true", help="overwrite a SKILL.md that differs")
        self.add_json_option(exporting)

    def handle(self, *args: Any, action: str, agent: str, path: Path, **options: Any) -> None:
        if action == "import":
            self._import(agent, path, options["dry_run"])
        else:
            self._export(agent, path, options["force"])

    def _import(self, agent: str, path: Path, dry_run: bool) -> None:
        plan = (plan_import if dry_run else import_skills)(system_actor(), agent, read_skills(path))
        lines, skills = [], []
        for step in plan.steps:
            skill = step.skill
            lines.append(f"{skill.name or skill.path}: {_STATES[step.state]}. {skill.problem}".rstrip())
            lines += [f"    {note}" for note in skill.notes]
            found = {"path": skill.path, "name": skill.name or None, "state": step.state}
            skills.append(found | {"notes": skill.notes, "problem": skill.problem or None})
        lines.append(f"{'Would propose' if dry_run else 'Proposed'}: {plan.proposals:,}.")
        if plan.proposals and not dry_run:
            lines.append("Nothing changes until an admin approves each under Rules.")
        self.report({"dry_run": dry_run, "proposed": plan.proposals, "skills": skills}, "\n".join(lines))
        if refused := [step.skill for step in plan.steps if step.state is State.REFUSED]:
            raise CommandError(f"Refused: {len(refused):,}. {refused[0].path}: {refused[0].problem}")

    def _export(self, agent: str, folder: Path, force: bool) -> None:
        files = {folder / name: content for name, content in export_skills(system_actor(), agent).items()}
        differing = [
            file for file, content in files.items() if file.exists() and file.read_bytes() != content
        ]
        if differing and not force:
            raise CommandError(
                f"{differing[0]} has another text, so nothing was written. Add --force to overwrite."
            )
        for file, content in files.items():
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)
        self.report({"files": list(map(str, files))}, f"Procedures written to {folder}: {len(files):,}.")
