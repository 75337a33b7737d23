"""Procedures from and to the Agent Skills format: a folder for each, holding a SKILL.md. Only that file is read."""

import hashlib
import json
import re
import textwrap
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from enum import StrEnum
from pathlib import Path

import yaml
from django.utils.text import slugify

from memadmin.access.api_keys import ensure_agent
from memadmin.access.policy import current_policy
from memadmin.core import limits
from memadmin.core.actors import Actor
from memadmin.core.errors import Conflict, Invalid, NotFound, Problem, TooLarge
from memadmin.core.markdown import frontmatter
from memadmin.core.policy import STAFF_SOURCE
from memadmin.core.redaction import redact
from memadmin.core.rules import procedures
from memadmin.core.rules.edits import Edit
from memadmin.core.sources import Source
from memadmin.models import Agent, PlaybookVersion, Proposal, ProposalStatus
from memadmin.rules.propose import ProposalInput, create_proposal
from memadmin.rules.queries import in_force
from memadmin.transfer.files.text import BAD_BYTES, text_file
from memadmin.transfer.files.trees import Entry, is_hidden
from memadmin.transfer.formats import detect

FILE_NAME = "SKILL.md"
MOST_SKILLS = 500
TOTAL_BYTES = 3 * limits.MIB
_FILE_CHARS = 2 * procedures.BODY_CHARS
_FILES_NAMED = 20
# The hidden folders in which a project keeps its skills.
_HOMES = (".agents", ".claude", ".codex", ".cursor", ".gemini", ".github", ".opencode", ".windsurf")
_KEY = re.compile(r"([\w.-]+):")


@dataclass(frozen=True, slots=True)
class Skill:
    path: str
    name: str = ""
    # As it would be stored, without its secrets.
    text: str = ""
    # How it differs from the folder: the files that are left out, what was redacted, a name that was changed.
    notes: Sequence[str] = ()
    problem: str = ""

    @property
    def description(self) -> str:
        return procedures.parse(self.text).description


class State(StrEnum):
    NEW = "new"
    CHANGED = "changed"
    UNCHANGED = "unchanged"
    WAITING = "waiting"
    REJECTED = "rejected"
    REFUSED = "refused"


@dataclass(frozen=True, slots=True)
class Step:
    skill: Skill
    state: State
    # The version in force, and its text.
    base: int = 0
    current: str = ""

    @property
    def proposes(self) -> bool:
        return self.state in (State.NEW, State.CHANGED)


@dataclass(frozen=True, slots=True)
class ImportPlan:
    agent: str
    steps: list[Step]

    @property
    def proposals(self) -> int:
        return sum(step.proposes for step in self.steps)

    @property
    def stamp(self) -> str:
        return hashlib.sha256(json.dumps(asdict(self)).encode()).hexdigest()[:32]


def read_skills(location: detect.Location) -> list[Skill]:
    """From one SKILL.md, or from a folder or a zip archive with any number of them."""
    with detect.opened(location, shown=_HOMES) as content:
        if isinstance(content, list):
            return _skills_among(content, location.resolve().stem if isinstance(location, Path) else "")
        folder = location.resolve().parent.name if isinstance(location, Path) else ""
        return [_read(Entry((FILE_NAME,), content), folder, [])]


def _skills_among(entries: list[Entry], root: str) -> list[Skill]:
    entries = [
        entry for entry in entries if not (is_hidden(entry.parts, _HOMES) or "node_modules" in entry.parts)
    ]
    found = [entry for entry in entries if entry.parts[-1].casefold() == FILE_NAME.casefold()]
    if not found:
        raise Invalid(
            f"There is no {FILE_NAME} in it. Symbolic links are not followed, "
            "and the only hidden folders searched are those such as .claude and .agents."
        )
    if len(found) > MOST_SKILLS:
        raise TooLarge(f"It has {len(found):,} skills; the limit is {MOST_SKILLS}. Import fewer at a time.")
    bundled: dict[tuple[str, ...], list[str]] = {entry.parts[:-1]: [] for entry in found}
    unread, folder_names = [], {folder[-1] for folder in bundled if folder}
    for entry in set(entries).difference(found):
        folders = (entry.parts[:depth] for depth in reversed(range(len(entry.parts))))
        if (folder := next((each for each in folders if each in bundled), None)) is not None:
            bundled[folder].append("/".join(entry.parts[len(folder) :]))
        elif entry.objection and "." not in entry.parts[-1] and entry.parts[-1] not in folder_names:
            # It may be a skill's folder, and is no link to one that is read anyway.
            unread.append(Skill(entry.name, problem=entry.objection))
    skills: list[Skill] = []
    size = 0
    for entry in found:
        skill = _read(entry, (root, *entry.parts)[-2], sorted(bundled[entry.parts[:-1]]))
        if twin := next((each for each in skills if each.text and each.name == skill.name), None):
            if twin.text == skill.text:
                continue  # A copy for another tool.
            skill = Skill(
                skill.path, skill.name, problem=f"{twin.path} has the same name. Rename one of them."
            )
        if (size := size + len(skill.text.encode())) > TOTAL_BYTES:
            raise TooLarge(
                f"The skills hold over {TOTAL_BYTES // limits.MIB} MiB of text. Import fewer at a time."
            )
        skills.append(skill)
    return skills + sorted(unread, key=lambda skill: skill.path)


def _read(entry: Entry, folder: str, bundled: list[str]) -> Skill:
    try:
        head, body = frontmatter.split(_text_of(entry).lstrip())
        if not head:
            raise Invalid(
                "It has no front matter. Start it with 'name' and 'description' between two lines of '---'."
            )
        front = frontmatter.read(head)
        written = front.name or folder
        name = _as_name(written) or _as_name(folder)
        if not written:
            raise Invalid("Its front matter has no 'name'. Add one.")
        procedures.check_name(name)
        cleaned = redact(
            procedures.Procedure(front.description, body, _other_fields(head)).text, current_policy().redact
        )
        procedures.check_text(cleaned.text)
    except Problem as problem:
        return Skill(entry.name, problem=problem.detail)
    notes = [f"Named {name}, since a name has only lower-case letters, digits and hyphens."] * (
        name != written
    )
    if frontmatter.read_fields(head).get("disable-model-invocation", "").lower() == "true":
        notes.append(
            "It was for a person to start (disable-model-invocation). Here the agent chooses to load it."
        )
    if cleaned.found:
        notes.append(f"Redacted: {', '.join(cleaned.found)}.")
    if bundled:
        more = f" and {len(bundled) - _FILES_NAMED:,} more" if len(bundled) > _FILES_NAMED else ""
        notes.append(
            f"Left out: {', '.join(_printable(file)[:200] for file in bundled[:_FILES_NAMED])}{more}."
        )
    return Skill(entry.name, name, cleaned.text, notes)


def _as_name(written: str) -> str:
    return slugify(re.sub(r"[_.:/]", " ", written))


def _text_of(entry: Entry) -> str:
    if entry.objection:
        raise Invalid(entry.objection)
    try:
        with text_file(entry.opener).open() as stream:
            text = stream.read(_FILE_CHARS + 1)
    except OSError as error:
        raise Invalid(f"It cannot be read: {error.strerror}.") from None
    if len(text) > _FILE_CHARS:
        raise Invalid(f"It is too long: the limit for a body is {procedures.BODY_CHARS:,} characters.")
    if BAD_BYTES.search(text):
        raise Invalid("Part of it is not text. Save it as UTF-8.")
    return text


def _printable(name: str) -> str:
    """A file's name can hold bytes that are not text."""
    return BAD_BYTES.sub("\ufffd", name)


def _other_fields(head: str) -> str:
    """The lines of front matter, as written, but for those of the name and the description."""
    kept, key = [], ""
    for line in textwrap.dedent("\n".join(head.rstrip().split("\n")[1:-1])).split("\n"):
        key = entry[1] if (entry := _KEY.match(line)) else key
        if key not in ("name", "description"):
            kept.append(line.rstrip())
    return "\n".join(kept)


def plan_import(actor: Actor, agent_name: str, skills: Sequence[Skill]) -> ImportPlan:
    actor.require_admin()
    agent_id = Agent.objects.filter(name=agent_name).values_list("pk", flat=True).first()
    live = {version.playbook.name: version for version in _shared_procedures(agent_id)}
    earlier = Proposal.objects.filter(
        playbook__agent__name=agent_name,
        playbook__owner=None,
        playbook__name__in=[skill.name for skill in skills if skill.text],
        owner=None,
    )
    statuses = {
        row[:3]: row[3]
        for row in earlier.order_by("pk").values_list("playbook__name", "old", "new", "status")
    }
    return ImportPlan(agent_name, [_step(skill, live.get(skill.name), statuses) for skill in skills])


def _step(skill: Skill, version: PlaybookVersion | None, statuses: dict[tuple[str, str, str], str]) -> Step:
    base, current = (version.number, version.text) if version else (0, "")
    status = statuses.get((skill.name, current, skill.text))
    if skill.problem:
        state = State.REFUSED
    elif current and skill.text == procedures.parse(current).text:
        state = State.UNCHANGED
    elif status in (ProposalStatus.PENDING, ProposalStatus.REJECTED):
        state = State.WAITING if status == ProposalStatus.PENDING else State.REJECTED
    else:
        state = State.CHANGED if current else State.NEW
    return Step(skill, state, base, current)


def import_skills(
    actor: Actor, agent_name: str, skills: Sequence[Skill], *, seen: str | None = None
) -> ImportPlan:
    """Propose each new or changed skill, and return what was done. It is safe to run again.

    `seen` is the stamp of the plan, if one was shown.
    """
    plan = plan_import(actor, agent_name, skills)
    if seen not in (None, plan.stamp):
        raise Conflict(
            "Nothing is proposed yet. The procedures have changed since the preview: read it again."
        )
    if not plan.proposals:
        return plan
    agent = ensure_agent(actor, agent_name)
    return replace(
        plan, steps=[_propose(actor, agent, step) if step.proposes else step for step in plan.steps]
    )


def _propose(actor: Actor, agent: Agent, step: Step) -> Step:
    skill = step.skill
    request = ProposalInput(
        source=Source(STAFF_SOURCE),
        reason=" ".join([f"Imported from {_printable(skill.path)}.", *skill.notes]),
        edit=Edit(step.current, skill.text),
        base=step.base,
        procedure=skill.name,
    )
    try:
        create_proposal(actor, agent.pk, request)
    except (Conflict, Invalid) as problem:
        return Step(replace(skill, problem=problem.detail), State.REFUSED)
    return step


def export_skills(actor: Actor, agent_name: str) -> dict[str, bytes]:
    """The agent's shared procedures, by path."""
    actor.require_staff()
    agent = Agent.objects.filter(name=agent_name).first()
    versions = _shared_procedures(agent.pk) if agent else []
    if not versions:
        raise NotFound("No agent of that name has an approved shared procedure.")
    return {f"{each.playbook.name}/{FILE_NAME}": _skill_file(each).encode() for each in versions}


def _shared_procedures(agent_id: int | None) -> list[PlaybookVersion]:
    return list(
        in_force(agent_id, None).of_procedures().select_related("playbook").order_by("playbook__name")
    )


def _skill_file(version: PlaybookVersion) -> str:
    procedure = procedures.parse(version.text)
    named = {"name": version.playbook.name, "description": procedure.description}
    # Each on one line, which is all that some readers of the format understand.
    head = yaml.safe_dump(named, sort_keys=False, allow_unicode=True, width=10 * procedures.DESCRIPTION_CHARS)
    return f"---\n{head}{procedure.fields}---\n\n{procedure.body}"
