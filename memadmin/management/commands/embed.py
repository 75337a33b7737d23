from argparse import ArgumentParser
from typing import Any

from memadmin.access.actors import system_actor
from memadmin.core.errors import Unavailable
from memadmin.management import base
from memadmin.management.default_model import add_fetch_option, use_default_model
from memadmin.recall.embeddings import embedder, why_unavailable
from memadmin.store.derived.passages import embed_batches, lacking_vectors


class Command(base.Command):
    help = "Give vectors to memories that have none from the current model. It can be stopped and run again."
    reports = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_fetch_option(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        if options["fetch_model"]:
            use_default_model(self.note)
        model = embedder()
        if model is None:
            raise Unavailable(why_unavailable())
        done = 0
        with self.progress("Embedding", lacking_vectors(model).count()) as advance:
            for size in embed_batches(system_actor(), model):
                done += size
                advance(size)
        self.report({"embedded": done}, f"Embedded {done:,} passages.")
