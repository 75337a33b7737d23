from typing import Any

from django.core.management import CommandError

from memadmin.access.actors import system_actor
from memadmin.management import base
from memadmin.upkeep.policy.selfcheck import selfcheck


class Command(base.Command):
    help = "Test the protections under the current policy, on throwaway owners. Nothing is left behind."
    reports = True

    def handle(self, *args: Any, **options: Any) -> None:
        results = selfcheck(system_actor())
        lines = []
        for result in results:
            lines.append(f"{'pass' if result.passed else 'FAIL'}  {result.title}: {result.promise}")
            lines += [f"      {failure}" for failure in result.failures]
        failed = [result.title.lower() for result in results if not result.passed]
        checks = [{"name": each.name, "passed": each.passed, "failures": each.failures} for each in results]
        self.report({"ok": not failed, "checks": checks}, "\n".join(lines))
        if failed:
            raise CommandError(f"Failed: {', '.join(failed)}.")
