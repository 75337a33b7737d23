from argparse import ArgumentParser
from typing import Any

from django.core.management import CommandError

from memadmin.access.actors import system_actor
from memadmin.access.lookups import find_owner
from memadmin.management import base
from memadmin.models import Owner
from memadmin.upkeep.dreaming import runner


class Command(base.Command):
    help = "Ask a language model for changes to propose. They wait on the Upkeep screen."
    reports = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--owner", help="this owner, changed or not; by default, all who have changed")

    def handle(self, *args: Any, owner: str | None, **options: Any) -> None:
        actor = system_actor()
        owners = runner.owners_with_news(actor) if owner is None else [_showable(owner)]
        with self.progress("Dreaming", len(owners)) as advance:
            night = runner.dream(actor, owners, advance)
        lines = [
            f"Owners: {night.owners:,}. Proposals filed: {night.filed:,}.",
            *(f"Discarded, {why.replace('_', ' ')}: {count:,}." for why, count in night.discarded.items()),
            *([f"Memories and events not shown: {night.left_out:,}."] if night.left_out else []),
            f"Tokens: {night.input_tokens:,} in, {night.output_tokens:,} out.",
        ]
        self.report(vars(night), "\n".join(lines))
        if night.failures or night.capped:
            raise CommandError(night.capped or night.failures[-1])


def _showable(external_id: str) -> Owner:
    owner = find_owner(external_id)
    if owner is None:
        raise CommandError("There is no owner with that id. Ids are matched exactly.")
    if owner.hidden_from_agents:
        raise CommandError("Remembering is paused for this owner, so no model is shown their memories.")
    return owner
