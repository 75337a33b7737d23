from typing import Any

from memadmin.access.actors import system_actor
from memadmin.core.errors import Unavailable
from memadmin.management import base
from memadmin.recall.embeddings import embedder, why_unavailable
from memadmin.store.passages import embed_batches, lacking_vectors


class Command(base.Command):
    help = "Give vectors to memories that have none from the current model. It can be stopped and run again."
    reports = True

    def handle(self, *args: Any, **options: Any) -> None:
        model = embedder()
        if model is None:
            raise Unavailable(why_unavailable())
        done = 0
        with self.progress("Embedding", lacking_vectors(model).count()) as advance:
            for size in embed_batches(system_actor(), model):
                done += size
                advance(size)
        self.report({"embedded": done}, f"Embedded {done:,} passages.")
