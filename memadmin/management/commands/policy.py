from argparse import ArgumentParser
from dataclasses import replace
from typing import Any

from django.core.management import CommandError

from memadmin.access.actors import system_actor
from memadmin.core.triage.rules import PRESETS, preset_of
from memadmin.management import base
from memadmin.upkeep.policy import versions
from memadmin.upkeep.policy.selfcheck import selfcheck


class Command(base.Command):
    help = "Set the policy's triage rules to a preset. Its other settings stay."

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        preset = actions.add_parser("preset", help=self.help)
        preset.add_argument(
            "name",
            choices=PRESETS,
            help="strict queues every claim; balanced accepts an agent's low-risk facts",
        )
        self.add_json_option(preset)

    def handle(self, *args: Any, name: str, **options: Any) -> None:
        actor = system_actor()
        current = versions.version(actor)
        number, rules = current.number, current.policy.triage_rules
        if changed := preset_of(rules) != name:
            policy = replace(current.policy, triage_rules=PRESETS[name])
            # An admin may have accepted a failure that has nothing to do with triage.
            failing = {result.name for result in selfcheck(actor, policy) if not result.passed}
            if failing and failing - {result.name for result in selfcheck(actor) if not result.passed}:
                raise CommandError("A self-check would fail under this preset, so nothing was changed.")
            number = versions.save(actor, policy, based_on=number, despite_failures=bool(failing))
            if own := [rule.name for rule in rules if not any(rule in each for each in PRESETS.values())]:
                self.note(
                    f"Replaced these triage rules, which version {current.number} keeps: {', '.join(own)}."
                )
        self.report(
            {"preset": name, "version": number, "changed": changed},
            f"The policy is {'now' if changed else 'already'} {name}, as version {number}.",
        )
