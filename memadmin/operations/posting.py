"""Posts to an address that an operator or an admin gave, however slowly it answers."""

import asyncio
from functools import cache
from ssl import SSLContext

DEADLINE_SECONDS = 15


class NoAnswer(Exception):
    """It names only the kind of failure, as the address may be a secret."""


def post_json(url: str, body: bytes, headers: dict[str, str] | None = None) -> int:
    """Returns the status. No redirect is followed, and no reply is read."""
    import httpx  # It takes 5 MB, and most processes never post.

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
    except (httpx.HTTPError, TimeoutError) as error:
        raise NoAnswer(type(error).__name__) from None


def is_success(status: int) -> bool:
    return 200 <= status < 300


@cache
def _ssl_context() -> SSLContext:
    """Loading the certificates takes longer than most requests do."""
    import httpx

    return httpx.create_ssl_context()
