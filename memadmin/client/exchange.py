"""One call's request, its retries and its reply, apart from the waiting and the sending."""

import json
import os
import random
import uuid
from collections.abc import Mapping
from datetime import date
from typing import Any, Generic, TypeVar, cast

import httpx
from pydantic import BaseModel

from memadmin.client import errors
from memadmin.client.calls import Call

T = TypeVar("T")

DEFAULT_URL = "http://127.0.0.1:8000"
FIRST_PAUSE = 0.5
LONGEST_PAUSE = 60.0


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


class Exchange(Generic[T]):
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
    raise TypeError(f"A {type(value).__name__} cannot be sent as JSON.")
