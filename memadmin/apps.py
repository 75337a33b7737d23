from django.apps import AppConfig
from django.core import checks


class MemadminConfig(AppConfig):
    name = "memadmin"

    def ready(self) -> None:
        from memadmin.operations.checks import deployment
        from memadmin.privacy.portal.disputes import mail_on_commit
        from memadmin.store.lifecycle import dispute_ended

        checks.register(deployment, checks.Tags.security, deploy=True)
        dispute_ended.connect(mail_on_commit)
