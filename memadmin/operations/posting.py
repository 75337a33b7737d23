"""Posts to an address that an operator or an admin gave, however slowly it answers."""

import asyncio
from functools import cache

import httpx

DEADLINE_SECONDS = 15
# Loading the certificates takes longer than most requests do.
_ssl_context = cache(httpx.create_ssl_context)


def post_json(url: str, body: bytes, headers: dict[str, str] | None = None) -> int:
    """Returns the status, or raises `httpx.HTTPError`. No redirect is followed, and no reply is read."""

    # Asynchronous, because httpx's own timeouts start again with each byte that arrives.
    async def post() -> int:
        sent = {"content-type": "application/json", "user-agent": "memadmin", **(headers or {})}
        async with (
            httpx.AsyncClient(timeout=None, verify=_ssl_context()) as client,
            asyncio.timeout(DEADLINE_SECONDS),
            client.stream("POST", url, content=body, headers=sent) as response,
        ):
            return response.status_code

    try:
        return asyncio.run(post())
    except TimeoutError:
        raise httpx.TimeoutException("There was no answer in time.") from None
