"""A LangGraph store whose values are memories under review. Needs the `langgraph` package."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from langchain_core.runnables.config import ensure_config
from langgraph.store.base import (
    BaseStore,
    GetOp,
    InvalidNamespaceError,
    Item,
    ListNamespacesOp,
    MatchCondition,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
)

from memadmin.client.clients import Client
from memadmin.client.errors import Refused
from memadmin.client.namespaces import OWNER, Namespace, key_prefix, own_key, split_key, subject_for
from memadmin.client.shapes import Source, Value


class MemadminStore(BaseStore):
    """`namespace` is the prefix of every namespace that is used, with "{owner}" in the owner's place.

    `run` is the graph's `thread_id` by default. A put that the write policy refuses raises `Refused`, unless
    `on_refusal` takes it. With `min_relevance`, a search with a query gives only what is that relevant.
    Without a `client`, further options make one.
    """

    supports_ttl = True

    def __init__(
        self,
        namespace: Sequence[str] = ("memories", OWNER),
        source: str | Source = "agent",
        *,
        client: Client | None = None,
        run: str | Callable[[], str | None] | None = None,
        on_refusal: Callable[[Refused], None] | None = None,
        audience: Sequence[str] | None = None,
        internal: bool | None = None,
        min_relevance: float | None = None,
        **options: Any,
    ) -> None:
        self._pattern = tuple(namespace)
        if self._pattern.count(OWNER) != 1:
            raise ValueError(f"The namespace must have {OWNER!r} once, as in ('memories', {OWNER!r}).")
        self._owner_at = self._pattern.index(OWNER)
        self._source, self._run, self._on_refusal = source, run, on_refusal
        self._audience, self._internal = audience, internal
        self._min_relevance = min_relevance
        self._client = client or Client(**options)

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """As in LangGraph's own stores, the reads see none of the batch's puts, and a key's last put wins."""
        ops = list(ops)
        puts = {self._locate(op.namespace, op.key): op for op in ops if isinstance(op, PutOp)}
        run = self._current_run()
        results = [self._read(op, run) for op in ops]
        for (owner, key), op in puts.items():
            try:
                self._put(op, owner, key, run)
            except Refused as refusal:
                if self._on_refusal is None:
                    raise
                self._on_refusal(refusal)
        return results

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        # A thread, because an async client is tied to one event loop and a store outlives many.
        return await asyncio.to_thread(self.batch, list(ops))

    def _current_run(self) -> str | None:
        if self._run is not None:
            return self._run() if callable(self._run) else self._run
        thread_id = ensure_config().get("configurable", {}).get("thread_id")
        return None if thread_id is None else str(thread_id)

    def _read(self, op: Op, run: str | None) -> Result:
        if isinstance(op, GetOp):
            owner, key = self._locate(op.namespace, op.key)
            found = self._client.get_value(key, owner=owner, run=run).items
            return Item(**self._fields(found[0], owner)) if found else None
        if isinstance(op, SearchOp):
            owner, labels = self._split(op.namespace_prefix)
            found = self._client.search_values(
                owner=owner,
                prefix=key_prefix(labels),
                query=op.query,
                filter=op.filter,
                min_relevance=self._min_relevance,
                limit=op.limit,
                offset=op.offset,
                run=run,
            ).items
            return [SearchItem(**self._fields(value, owner), score=value.score) for value in found]
        return self._namespaces(op) if isinstance(op, ListNamespacesOp) else None

    def _put(self, op: PutOp, owner: str, key: str, run: str | None) -> None:
        if op.value is None:
            self._client.delete_value(key, owner=owner)
            return
        self._client.put_value(
            key,
            op.value,
            owner=owner,
            source=self._source,
            subject=subject_for(op.key),
            run=run,
            expires_at=datetime.now(UTC) + timedelta(minutes=op.ttl) if op.ttl else None,
            audience=self._audience,
            internal=self._internal,
        )

    def _namespaces(self, op: ListNamespacesOp) -> list[Namespace]:
        conditions = op.match_conditions or ()
        prefix = next((tuple(each.path) for each in conditions if each.match_type == "prefix"), ())
        # Wildcards are matched below, so here they need only fit the pattern.
        head = [own if label == "*" else label for label, own in zip(prefix, self._pattern, strict=False)]
        owner, labels = self._split(tuple(head))
        keys = self._client.list_keys(owner=owner, prefix=key_prefix(labels)).keys
        found = {self._place(key, owner)[0] for key in keys}
        fitting = {each[: op.max_depth] for each in found if all(_fits(each, c) for c in conditions)}
        return sorted(fitting)[op.offset : op.offset + op.limit]

    def _locate(self, namespace: Namespace, key: str) -> tuple[str, str]:
        if len(namespace) < len(self._pattern):
            raise self._outside(namespace)
        owner, labels = self._split(namespace)
        return owner, own_key(labels, key)

    def _split(self, namespace: Namespace) -> tuple[str, Namespace]:
        """The owner, and the namespace with "{owner}" in their place."""
        at = self._owner_at
        if len(namespace) <= at or namespace[at] == OWNER:
            raise InvalidNamespaceError(
                f"{namespace} names no owner, and memadmin reads one owner at a time. "
                f"Give a namespace or prefix like {self._pattern[: at + 1]}."
            )
        labels = (*namespace[:at], OWNER, *namespace[at + 1 :])
        if not all(label and "." not in label for label in labels):
            raise InvalidNamespaceError(f"A label of {namespace} is empty or holds a period.")
        if any(label != own for label, own in zip(labels, self._pattern, strict=False)):
            raise self._outside(namespace)
        return namespace[at], labels

    def _outside(self, namespace: Namespace) -> InvalidNamespaceError:
        return InvalidNamespaceError(f"{namespace} does not start as this store's do: {self._pattern}.")

    def _place(self, stored: str, owner: str) -> tuple[Namespace, str]:
        labels, key = split_key(stored)
        return (*labels[: self._owner_at], owner, *labels[self._owner_at + 1 :]), key

    def _fields(self, found: Value, owner: str) -> dict[str, Any]:
        namespace, key = self._place(found.key, owner)
        times = dict.fromkeys(("created_at", "updated_at"), found.written_at)
        return {"namespace": namespace, "key": key, "value": found.value, **times}


def _fits(namespace: Namespace, condition: MatchCondition) -> bool:
    size = len(condition.path)
    part = namespace[:size] if condition.match_type == "prefix" else namespace[len(namespace) - size :]
    return size <= len(namespace) and all(
        wanted in ("*", label) for wanted, label in zip(condition.path, part, strict=True)
    )
