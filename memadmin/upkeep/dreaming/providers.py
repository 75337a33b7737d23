"""One question to a language model, with no tools. A failure never quotes the reply, which may echo the prompt."""

from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

import httpx
from django.conf import settings

from memadmin.core.errors import Unavailable

_BAD_PROMPT_STATUSES = (
    HTTPStatus.BAD_REQUEST,
    HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
    HTTPStatus.UNPROCESSABLE_ENTITY,
)


@dataclass(frozen=True, slots=True)
class Reply:
    text: str
    # None where the provider did not say.
    input_tokens: int | None = None
    output_tokens: int | None = None


class ProviderFailed(Unavailable):
    def __init__(self, detail: str, *, may_have_run: bool = False, about_the_prompt: bool = False) -> None:
        super().__init__(detail)
        self.may_have_run, self.about_the_prompt = may_have_run, about_the_prompt


def ask(instructions: str, prompt: str, schema: dict[str, Any]) -> Reply:
    if settings.DREAM_PROVIDER == "anthropic":
        return _ask_anthropic(instructions, prompt)
    return _ask_openai_compatible(instructions, prompt, schema)


def _ask_anthropic(instructions: str, prompt: str) -> Reply:
    try:
        import anthropic
    except ImportError:
        raise ProviderFailed("The Anthropic SDK is missing. Run: pip install 'memadmin[anthropic]'") from None
    # No retries: each attempt could spend tokens that the cap has not counted.
    client = anthropic.Anthropic(
        api_key=settings.DREAM_API_KEY,
        base_url=settings.DREAM_URL or None,
        timeout=settings.DREAM_TIMEOUT,
        max_retries=0,
    )
    try:
        with client:
            message = client.messages.create(
                model=settings.DREAM_MODEL,
                max_tokens=settings.DREAM_REPLY_TOKENS,
                system=instructions,
                messages=[{"role": "user", "content": prompt}],
            )
        text = "".join(block.text for block in message.content if block.type == "text")
        return Reply(text, _count(message.usage.input_tokens), _count(message.usage.output_tokens))
    except anthropic.APITimeoutError:
        raise _timed_out() from None
    except anthropic.APIConnectionError:
        raise _unreachable() from None
    except anthropic.APIStatusError as error:
        raise _refused(error.status_code) from None
    except (anthropic.APIError, AttributeError, TypeError, ValueError):
        raise _unexpected_reply() from None


def _ask_openai_compatible(instructions: str, prompt: str, schema: dict[str, Any]) -> Reply:
    body: dict[str, Any] = {
        "model": settings.DREAM_MODEL,
        "messages": [{"role": "system", "content": instructions}, {"role": "user", "content": prompt}],
        "max_tokens": settings.DREAM_REPLY_TOKENS,
        "response_format": {"type": "json_schema", "json_schema": {"name": "changes", "schema": schema}},
    }
    response = _post(body)
    while response.status_code in _BAD_PROMPT_STATUSES and _adapt(body, response.text):
        response = _post(body)
    if not response.is_success:
        raise _refused(response.status_code)
    try:
        answer = response.json()
        text, usage = answer["choices"][0]["message"]["content"], answer.get("usage") or {}
        counts = _count(usage.get("prompt_tokens")), _count(usage.get("completion_tokens"))
    except (ValueError, LookupError, TypeError, AttributeError):
        raise _unexpected_reply() from None
    return Reply(text if isinstance(text, str) else "", *counts)


def _post(body: dict[str, Any]) -> httpx.Response:
    key = settings.DREAM_API_KEY
    try:
        return httpx.post(
            f"{settings.DREAM_URL.rstrip('/')}/chat/completions",
            json=body,
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=settings.DREAM_TIMEOUT,
        )
    except (httpx.ConnectError, httpx.ConnectTimeout):
        raise _unreachable() from None
    except httpx.TimeoutException:
        raise _timed_out() from None
    except httpx.HTTPError:
        raise ProviderFailed("The model's server broke off its reply.", may_have_run=True) from None


def _adapt(body: dict[str, Any], error_text: str) -> bool:
    """Servers differ on two options. Drop or rename the one that was refused; False if it was neither."""
    if "max_completion_tokens" in error_text and "max_tokens" in body:
        body["max_completion_tokens"] = body.pop("max_tokens")
        return True
    return ("response_format" in error_text or "schema" in error_text) and bool(
        body.pop("response_format", None)
    )


def _count(value: object) -> int | None:
    return value if isinstance(value, int) and 0 < value < 2**31 else None


def _timed_out() -> ProviderFailed:
    detail = f"The model did not answer in {settings.DREAM_TIMEOUT} seconds. Raise MEMADMIN_DREAM_TIMEOUT."
    return ProviderFailed(detail, may_have_run=True)


def _unreachable() -> ProviderFailed:
    return ProviderFailed(
        "The model's server could not be reached. Check MEMADMIN_DREAM_URL and the network."
    )


def _unexpected_reply() -> ProviderFailed:
    detail = f"The reply is not that of the '{settings.DREAM_PROVIDER}' API. Check MEMADMIN_DREAM_URL."
    return ProviderFailed(detail, may_have_run=True)


def _refused(status: int) -> ProviderFailed:
    if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
        advice = "Check MEMADMIN_DREAM_API_KEY."
    elif status in _BAD_PROMPT_STATUSES:
        advice = "If the prompt is too long for it, lower MEMADMIN_DREAM_PROMPT_BYTES."
    elif status == HTTPStatus.TOO_MANY_REQUESTS or status >= HTTPStatus.INTERNAL_SERVER_ERROR:
        advice = "Try again later."
    else:
        advice = "Check MEMADMIN_DREAM_URL and MEMADMIN_DREAM_MODEL."
    return ProviderFailed(
        f"The model's server answered with status {status}. {advice}",
        about_the_prompt=status in _BAD_PROMPT_STATUSES,
    )
