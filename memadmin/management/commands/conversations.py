from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import CommandError

from memadmin.access.actors import system_actor
from memadmin.conversations import measure, reader
from memadmin.llm.config import LanguageModel
from memadmin.management import base
from memadmin.models import Conversation


class Command(base.Command):
    help = "Read waiting conversations for facts, or measure how well the language model does that."

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        self.add_json_option(actions.add_parser("status", help="count the conversations in each status"))
        self.add_json_option(actions.add_parser("read", help="read all that wait, as serve does by itself"))
        actions.add_parser("retry", help="queue the failed ones again, and end any pause")
        measuring = actions.add_parser("measure", help="try the model on conversations whose facts are known")
        measuring.add_argument(
            "file", nargs="?", type=Path, default=measure.LABELLED, help="a set of your own"
        )
        measuring.add_argument("--limit", type=int, metavar="N", help="only the first N conversations")
        self.add_json_option(measuring)

    def handle(self, *args: Any, action: str, **options: Any) -> None:
        actor = system_actor()
        if action == "measure":
            self._measure(_model(), options["file"], options["limit"])
            return
        if action == "retry":
            self.stdout.write(f"Queued again: {reader.retry_failed(actor):,}.")
            return
        if action == "read":
            _model()
            while reader.read_waiting(actor):
                pass
        counts = reader.count_by_status()
        self.report(
            counts, " ".join(f"{status.capitalize()}: {count:,}." for status, count in counts.items())
        )
        if held_up := Conversation.objects.holding_up(actor.now()).first():
            raise CommandError(f"Reading is held up. {held_up.detail}")

    def _measure(self, model: LanguageModel, file: Path, limit: int | None) -> None:
        if limit is not None and limit < 1:
            raise CommandError("--limit must be 1 or more.")
        results = []
        for number, case in enumerate(measure.load_cases(file)[:limit], 1):
            results.append(measure.measure(model, case))
            lists = "; ".join(f"{name} {texts}" for name, texts in vars(results[-1]).items() if texts)
            self.note(f"{number}: {lists or 'no facts, rightly'}")
        totals = measure.totals(results)
        lines = [
            f"Model: {model.name}. Conversations: {len(results):,}.",
            f"Known facts found: {_share(totals['found'], totals['missed'])}.",
            f"Its facts that are wrong: {_share(totals['wrong'], totals['right'])}.",
            f"Discarded by the checks: {totals['discarded']:,}. Calls with no usable reply: {totals['failures']:,}.",
        ]
        report = {"model": model.name, **totals, "conversations": [vars(result) for result in results]}
        self.report(report, "\n".join(lines))


def _model() -> LanguageModel:
    if not settings.READER_LLM:
        raise CommandError("No language model is set. Set MEMADMIN_LLM_PROVIDER and MEMADMIN_LLM_MODEL.")
    return settings.READER_LLM


def _share(part: int, rest: int) -> str:
    return f"{part:,} of {part + rest:,}" + (f" ({part / (part + rest):.0%})" if part + rest else "")
