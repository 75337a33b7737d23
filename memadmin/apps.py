from django.apps import AppConfig
from django.core import checks


class MemadminConfig(AppConfig):
    name = "memadmin"

    def ready(self) -> None:
        from memadmin.operations.checks import deployment

        checks.register(deployment, checks.Tags.security, deploy=True)
