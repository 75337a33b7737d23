"""The blocking client and the asyncio one. They have the same methods, which `calls` defines."""

import asyncio
import json
import os
import random
import time
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterator, Mapping, Sequence
from datetime import date
from inspect import Parameter, signature
from typing import Any, Concatenate, Generic, Literal, ParamSpec, Self, TypeVar, cast, get_args

import httpx
from pydantic import BaseModel

from memadmin.client import calls, errors
from memadmin.client.calls import Call
from memadmin.client.compaction import KEPT_MESSAGES, Compacted, Compaction
from memadmin.client.shapes import Kind, Memory, Source, Status

T = TypeVar("T")
DEFAULT_URL = "http://127.0.0.1:8000"
FIRST_PAUSE = 0.5
LONGEST_PAUSE = 60.0
P = ParamSpec("P")
M = TypeVar("M")
TIMEOUT = 30.0
RETRIES = 2
_ROWS = 200


def connection_options(url: str | None, key: str | None, options: Mapping[str, Any]) -> dict[str, Any]:
    url = (url or os.environ.get("MEMADMIN_URL") or DEFAULT_URL).strip().rstrip("/")
    key = (key or os.environ.get("MEMADMIN_KEY", "")).strip()
    if not url.startswith(("http://", "https://")):
        raise ValueError("The server's address must begin with http:// or https://.")
    if not key:
        raise ValueError("There is no API key. Set MEMADMIN_KEY to one from 'memadmin key add'.")
    if not (key.isascii() and key.isprintable()):
        raise ValueError("The API key holds characters that no key has. Copy it again.")
    try:
        base_url = httpx.URL(f"{url.removesuffix('/api/v1')}/api/v1")
    except httpx.InvalidURL as error:
        raise ValueError(f"The server's address is not valid: {error}.") from None
    headers = httpx.Headers(options.get("headers"))
    headers.update({"Authorization": f"Bearer {key}", "Content-Type": "application/json"})
    return {**options, "base_url": base_url, "headers": headers}


class RequestAttempts(Generic[T]):
    def __init__(self, http: httpx.Client | httpx.AsyncClient, call: Call[T], retries: int) -> None:
        self._call, self._retries, self._failures = call, retries, 0
        headers = {} if call.reads else {"Idempotency-Key": uuid.uuid4().hex}
        if call.method in ("GET", "DELETE"):
            self.request = http.build_request(call.method, call.path, params=call.fields, headers=headers)
        else:
            body = json.dumps(call.fields, default=_plain).encode()
            self.request = http.build_request(call.method, call.path, content=body, headers=headers)

    def result(self, response: httpx.Response) -> T:
        gives = self._call.gives
        try:
            parsed = (
                gives.model_validate_json(response.content)
                if issubclass(gives, BaseModel)
                else response.json()
            )
        except ValueError as error:
            raise errors.ApiError(errors.not_from_memadmin(response), response.status_code) from error
        return cast(T, parsed)

    def pause_after(self, failure: httpx.Response | httpx.RequestError) -> float:
        """Seconds to wait before trying again. Raises if that is of no use."""
        self._failures += 1
        spent = self._failures > self._retries
        pause = min(FIRST_PAUSE * 2 ** (self._failures - 1), LONGEST_PAUSE) * random.uniform(0.5, 1)
        if isinstance(failure, httpx.RequestError):
            if spent:
                raise self._unreachable(failure) from failure
            return pause
        error = errors.error_from(failure)
        if (asked := failure.headers.get("Retry-After", "")).isdecimal():
            pause = float(asked)
        if spent or pause > LONGEST_PAUSE or not isinstance(error, errors.RateLimited | errors.Unavailable):
            raise error
        return pause

    def _unreachable(self, cause: httpx.RequestError) -> errors.ConnectionFailed:
        host = self.request.url.netloc.decode()
        if isinstance(cause, httpx.TimeoutException):
            return errors.TimedOut(f"memadmin at {host} did not answer in time.")
        reason = str(cause).rstrip(".") or type(cause).__name__
        return errors.ConnectionFailed(f"memadmin at {host} cannot be reached: {reason}.")


def _plain(value: object) -> object:
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, uuid.UUID):
        return str(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, BaseModel):  # Such as a message that an SDK returned.
        return value.model_dump(mode="json", exclude_none=True)
    raise TypeError(f"A {type(value).__name__} cannot be sent as JSON.")


def _blocking(build: Callable[P, Call[T]]) -> Callable[Concatenate["Client", P], T]:
    def method(self: "Client", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return self.send(build(*args, **kwargs))

    _document(method, build)
    return method


def _awaiting(build: Callable[P, Call[T]]) -> Callable[Concatenate["AsyncClient", P], Coroutine[Any, Any, T]]:
    async def method(self: "AsyncClient", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await self.send(build(*args, **kwargs))

    _document(method, build)
    return method


def _document(method: Any, build: Callable[..., object]) -> None:
    """So that `help()` shows the call's own parameters."""
    built = signature(build)
    method.__name__, method.__doc__ = build.__name__, build.__doc__
    method.__signature__ = built.replace(
        parameters=[Parameter("self", Parameter.POSITIONAL_ONLY), *built.parameters.values()],
        return_annotation=get_args(built.return_annotation)[0],
    )


class Client:
    """`url` and `key` default to MEMADMIN_URL and MEMADMIN_KEY. Threads may share one client.

    Further options, such as `verify` or `proxy`, go to httpx.
    """

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        timeout: float = TIMEOUT,
        retries: int = RETRIES,
        **options: Any,
    ) -> None:
        self._http = httpx.Client(**connection_options(url, key, options), timeout=timeout)
        self._retries = retries

    remember = _blocking(calls.remember)
    remember_many = _blocking(calls.remember_many)
    list_memories = _blocking(calls.list_memories)
    get_memory = _blocking(calls.get_memory)
    confirm = _blocking(calls.confirm)
    deny = _blocking(calls.deny)
    retract = _blocking(calls.retract)
    put_value = _blocking(calls.put_value)
    get_value = _blocking(calls.get_value)
    search_values = _blocking(calls.search_values)
    list_keys = _blocking(calls.list_keys)
    delete_value = _blocking(calls.delete_value)
    recall = _blocking(calls.recall)
    get_context = _blocking(calls.get_context)
    end_task = _blocking(calls.end_task)
    run_memory_tool = _blocking(calls.run_memory_tool)
    list_pages = _blocking(calls.list_pages)
    put_page = _blocking(calls.put_page)
    propose_rule = _blocking(calls.propose_rule)
    get_proposal = _blocking(calls.get_proposal)
    list_procedures = _blocking(calls.list_procedures)
    get_procedure = _blocking(calls.get_procedure)
    append_transcript = _blocking(calls.append_transcript)
    search_transcripts = _blocking(calls.search_transcripts)
    add_conversation = _blocking(calls.add_conversation)
    get_conversation = _blocking(calls.get_conversation)
    send_feedback = _blocking(calls.send_feedback)
    put_owner = _blocking(calls.put_owner)
    merge_owners = _blocking(calls.merge_owners)
    create_portal_link = _blocking(calls.create_portal_link)
    export_owner = _blocking(calls.export_owner)
    erase_memory = _blocking(calls.erase_memory)
    erase_owner = _blocking(calls.erase_owner)
    get_erasure = _blocking(calls.get_erasure)
    list_revisions = _blocking(calls.list_revisions)
    acknowledge_erasures = _blocking(calls.acknowledge_erasures)
    sync_file = _blocking(calls.sync_file)

    def iter_memories(
        self,
        *,
        owner: str | None = None,
        status: Status | Literal["all"] | None = None,
        kind: Kind | None = None,
    ) -> Iterator[Memory]:
        cursor = None
        while True:
            page = self.list_memories(owner=owner, status=status, kind=kind, limit=_ROWS, cursor=cursor)
            yield from page.items
            if not (cursor := page.next_cursor):
                return

    def compact(
        self,
        messages: Sequence[M],
        summarise: Callable[[list[M]], str],
        *,
        task: str,
        owner: str | None = None,
        run: str | None = None,
        keep: int = KEPT_MESSAGES,
        source: str | Source = "agent",
    ) -> Compacted[M]:
        """Replace all but the last `keep` messages with a summary, and save that as the task's working note."""
        plan = Compaction(messages, keep)
        for subject, text in plan.notes(summarise(plan.older)) if plan.older else []:
            plan.saved.append(
                self.remember(
                    text, subject=subject, kind="working", owner=owner, task=task, run=run, source=source
                )
            )
        return plan.result()

    def send(self, call: Call[T]) -> T:
        exchange = RequestAttempts(self._http, call, self._retries)
        while True:
            try:
                response = self._http.send(exchange.request)
            except httpx.RequestError as error:
                time.sleep(exchange.pause_after(error))
                continue
            if response.is_success:
                return exchange.result(response)
            time.sleep(exchange.pause_after(response))

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()


class AsyncClient:
    """As `Client`, with every method awaited."""

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        timeout: float = TIMEOUT,
        retries: int = RETRIES,
        **options: Any,
    ) -> None:
        self._http = httpx.AsyncClient(**connection_options(url, key, options), timeout=timeout)
        self._retries = retries

    remember = _awaiting(calls.remember)
    remember_many = _awaiting(calls.remember_many)
    list_memories = _awaiting(calls.list_memories)
    get_memory = _awaiting(calls.get_memory)
    confirm = _awaiting(calls.confirm)
    deny = _awaiting(calls.deny)
    retract = _awaiting(calls.retract)
    put_value = _awaiting(calls.put_value)
    get_value = _awaiting(calls.get_value)
    search_values = _awaiting(calls.search_values)
    list_keys = _awaiting(calls.list_keys)
    delete_value = _awaiting(calls.delete_value)
    recall = _awaiting(calls.recall)
    get_context = _awaiting(calls.get_context)
    end_task = _awaiting(calls.end_task)
    run_memory_tool = _awaiting(calls.run_memory_tool)
    list_pages = _awaiting(calls.list_pages)
    put_page = _awaiting(calls.put_page)
    propose_rule = _awaiting(calls.propose_rule)
    get_proposal = _awaiting(calls.get_proposal)
    list_procedures = _awaiting(calls.list_procedures)
    get_procedure = _awaiting(calls.get_procedure)
    append_transcript = _awaiting(calls.append_transcript)
    search_transcripts = _awaiting(calls.search_transcripts)
    add_conversation = _awaiting(calls.add_conversation)
    get_conversation = _awaiting(calls.get_conversation)
    send_feedback = _awaiting(calls.send_feedback)
    put_owner = _awaiting(calls.put_owner)
    merge_owners = _awaiting(calls.merge_owners)
    create_portal_link = _awaiting(calls.create_portal_link)
    export_owner = _awaiting(calls.export_owner)
    erase_memory = _awaiting(calls.erase_memory)
    erase_owner = _awaiting(calls.erase_owner)
    get_erasure = _awaiting(calls.get_erasure)
    list_revisions = _awaiting(calls.list_revisions)
    acknowledge_erasures = _awaiting(calls.acknowledge_erasures)
    sync_file = _awaiting(calls.sync_file)

    async def iter_memories(
        self,
        *,
        owner: str | None = None,
        status: Status | Literal["all"] | None = None,
        kind: Kind | None = None,
    ) -> AsyncIterator[Memory]:
        cursor = None
        while True:
            page = await self.list_memories(owner=owner, status=status, kind=kind, limit=_ROWS, cursor=cursor)
            for memory in page.items:
                yield memory
            if not (cursor := page.next_cursor):
                return

    async def compact(
        self,
        messages: Sequence[M],
        summarise: Callable[[list[M]], Awaitable[str]],
        *,
        task: str,
        owner: str | None = None,
        run: str | None = None,
        keep: int = KEPT_MESSAGES,
        source: str | Source = "agent",
    ) -> Compacted[M]:
        plan = Compaction(messages, keep)
        for subject, text in plan.notes(await summarise(plan.older)) if plan.older else []:
            plan.saved.append(
                await self.remember(
                    text, subject=subject, kind="working", owner=owner, task=task, run=run, source=source
                )
            )
        return plan.result()

    async def send(self, call: Call[T]) -> T:
        exchange = RequestAttempts(self._http, call, self._retries)
        while True:
            try:
                response = await self._http.send(exchange.request)
            except httpx.RequestError as error:
                await asyncio.sleep(exchange.pause_after(error))
                continue
            if response.is_success:
                return exchange.result(response)
            await asyncio.sleep(exchange.pause_after(response))

    async def close(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_error: object) -> None:
        await self.close()
