import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import CommandError

from memadmin.access.actors import system_actor
from memadmin.agent.recall import DEFAULT_RESULTS
from memadmin.core import limits
from memadmin.evaluation.answerers import Answerer, CommandAnswerer, ModelAnswerer
from memadmin.evaluation.report import Report, build_report, report_text
from memadmin.evaluation.runner import name_agents, run_tasks
from memadmin.evaluation.saved import tasks_to_run
from memadmin.evaluation.task_file import read_tasks
from memadmin.evaluation.tasks import Task
from memadmin.management import base

_RANGES = {
    "recall": (0, limits.LIST_ROWS),
    "timeout": (1, 86_400),
    "min_score": (0, 100),
    "max_worse": (0, 10**6),
}


class FellShort(CommandError):
    """Only this ends with status 1, so that CI can tell a low score from an evaluation that did not run."""


class Command(base.Command):
    help = "Run your own tasks with and without memory, and compare the scores. It changes nothing."
    reports = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "file", metavar="TASKS.jsonl", nargs="?", help="one task to a line; - is standard input"
        )
        parser.add_argument(
            "--saved", action="store_true", help="run the tasks that staff saved from bad runs"
        )
        parser.add_argument("--encoding", default="", help="the file's, if it is not found rightly")
        parser.add_argument("--agent", default="", help="load memory as this agent, where a task names none")
        who = parser.add_mutually_exclusive_group()
        who.add_argument("--command", help="a program that reads a prompt and prints the answer")
        who.add_argument("--no-model", action="store_true", help="only check that the needed facts are given")
        parser.add_argument(
            "--timeout", type=int, default=300, metavar="SECONDS", help="for each run of --command (300)"
        )
        parser.add_argument(
            "--recall",
            type=int,
            default=DEFAULT_RESULTS,
            metavar="N",
            help=f"memories recalled for the question, beside the context ({DEFAULT_RESULTS})",
        )
        parser.add_argument(
            "--min-score",
            type=float,
            default=100,
            metavar="PERCENT",
            help="exit 1 if fewer pass with memory (100)",
        )
        parser.add_argument(
            "--max-worse",
            type=int,
            default=0,
            metavar="N",
            help="exit 1 if memory makes more tasks worse (0)",
        )

    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            return super().execute(*args, **options)
        except CommandError as error:
            error.returncode = 1 if isinstance(error, FellShort) else 2
            raise

    def handle(self, *args: Any, **options: Any) -> None:
        for name, (low, high) in _RANGES.items():
            if not low <= options[name] <= high:
                raise CommandError(f"--{name.replace('_', '-')} must be from {low:,} to {high:,}.")
        if 0 < options["min_score"] < 1:
            raise CommandError("--min-score is a percentage: write 80, not 0.8.")
        tasks, answerer = name_agents(self._tasks(options), options["agent"]), _answerer(options)
        if not all(task.agent for task in tasks):
            self.note(
                "With no agent named, no playbook loads, and no memory that has an audience. See --agent."
            )
        results = []
        with self.progress("Tasks", len(tasks)) as advance:
            for result in run_tasks(system_actor(), tasks, answerer, options["recall"]):
                results.append(result)
                advance()
        if empty := [result.task.name for result in results if result.note]:
            self.note(f"Tasks whose owner is unknown or paused: {len(empty):,}. The first is {empty[0]!r}.")
        report = build_report(results, answerer)
        self.report(report, report_text(report))
        _check(report, options["min_score"], options["max_worse"])

    def _tasks(self, options: dict[str, Any]) -> list[Task]:
        if not (options["file"] or options["saved"]):
            raise CommandError("Name a file of tasks, or add --saved.")
        tasks = self._read(options["file"], options["encoding"]) if options["file"] else []
        if options["saved"]:
            tasks += tasks_to_run(system_actor())
        if not tasks:
            raise CommandError("There is no saved task to run. Save one from a bad run's page.")
        return tasks

    def _read(self, name: str, encoding: str) -> list[Task]:
        with sys.stdin.buffer if name == "-" else Path(name).open("rb") as file:
            tasks, unused = read_tasks(file, encoding)
        if unused:
            self.note(f"These fields are not used: {', '.join(map(repr, unused[:10]))}.")
        return tasks


def _answerer(options: dict[str, Any]) -> Answerer | None:
    if options["command"] is not None:
        return CommandAnswerer(options["command"], options["timeout"])
    return ModelAnswerer(settings.READER_LLM) if settings.READER_LLM and not options["no_model"] else None


def _check(report: Report, min_score: float, max_worse: int) -> None:
    if errors := [row["error"] for row in report["results"] if row["error"]]:
        raise CommandError(f"{len(errors):,} of {report['tasks']:,} tasks had no answer. {errors[0]}")
    passed, worse = report["with_memory"]["passed"], len(report["worse"])
    if 100 * passed < min_score * report["scored"]:
        raise FellShort(
            f"{passed:,} of {report['scored']:,} passed with memory, which is under {min_score:g}%."
        )
    if worse > max_worse:
        raise FellShort(f"Tasks that memory made worse: {worse:,}. The most allowed is {max_worse:,}.")
