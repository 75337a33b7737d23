"""Runs the embedding model on the texts of requests that arrive together, in one call.

For a short text, most of the model's time goes on reading its weights, so eight cost three times as much as one.
"""

import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future
from typing import Any

# A batch is padded to its longest text, so a long one would slow the rest.
_SHORT_CHARS = 300


class ModelRunner:
    def __init__(self, embed: Callable[[list[str]], Iterable[Any]]) -> None:
        self._embed = embed
        self._waiting: list[tuple[str, Future[Any]]] = []
        self._is_running = False
        self._turn = threading.Condition()

    def __call__(self, texts: Sequence[str]) -> Iterable[Any]:
        """No call waits for company, nor behind a long one."""
        if len(texts) != 1 or len(texts[0]) > _SHORT_CHARS:
            return self._embed(list(texts))
        own: Future[Any] = Future()
        with self._turn:
            self._waiting.append((texts[0], own))
            self._turn.wait_for(lambda: own.done() or not self._is_running)
            if own.done():
                return [own.result()]
            batch, self._waiting, self._is_running = self._waiting, [], True
        try:
            vectors = list(self._embed([text for text, _ in batch]))
            for (_, result), vector in zip(batch, vectors, strict=True):
                result.set_result(vector)
        except Exception as error:
            for _, result in batch:
                if not result.done():
                    result.set_exception(error)
        finally:
            with self._turn:
                self._is_running = False
                self._turn.notify_all()
        return [own.result()]
