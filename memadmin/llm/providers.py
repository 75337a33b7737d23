"""One question to a language model, with no tools. A failure never quotes the reply, which may echo the prompt."""

import re
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

import httpx

from memadmin.core.errors import Unavailable
from memadmin.llm.config import LanguageModel

_THINKING = re.compile(r"\A\s*<think>.*?</think>", re.DOTALL)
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
    cut_off: bool = False

    @property
    def answer(self) -> str:
        """Without the reasoning that some models put first."""
        return _THINKING.sub("", self.text)


class ProviderFailed(Unavailable):
    def __init__(self, detail: str, *, may_have_run: bool = False, about_the_prompt: bool = False) -> None:
        super().__init__(detail)
        self.may_have_run, self.about_the_prompt = may_have_run, about_the_prompt


def ask(model: LanguageModel, instructions: str, prompt: str, schema: dict[str, Any]) -> Reply:
    if model.provider == "anthropic":
        return _ask_anthropic(model, instructions, prompt)
    return _ask_openai_compatible(model, instructions, prompt, schema)


def _ask_anthropic(model: LanguageModel, instructions: str, prompt: str) -> Reply:
    try:
        import anthropic
    except ImportError:
        raise ProviderFailed("The Anthropic SDK is missing. Run: pip install 'memadmin[anthropic]'") from None
    # No retries: each attempt could spend tokens that the cap has not counted.
    client = anthropic.Anthropic(
        api_key=model.api_key,
        base_url=model.url or None,
        timeout=model.timeout,
        max_retries=0,
    )
    try:
        with client:
            message = client.messages.create(
                model=model.name,
                max_tokens=model.reply_tokens,
                system=instructions,
                messages=[{"role": "user", "content": prompt}],
            )
        text = "".join(block.text for block in message.content if block.type == "text")
        counts = _count(message.usage.input_tokens), _count(message.usage.output_tokens)
        return Reply(text, *counts, cut_off=message.stop_reason not in ("end_turn", None))
    except anthropic.APITimeoutError:
        raise _timed_out(model) from None
    except anthropic.APIConnectionError:
        raise _unreachable(model) from None
    except anthropic.APIStatusError as error:
        raise _refused(model, error.status_code) from None
    except (anthropic.APIError, AttributeError, TypeError, ValueError):
        raise _unexpected_reply(model) from None


def _ask_openai_compatible(
    model: LanguageModel, instructions: str, prompt: str, schema: dict[str, Any]
) -> Reply:
    body: dict[str, Any] = {
        "model": model.name,
        "messages": [{"role": "system", "content": instructions}, {"role": "user", "content": prompt}],
        "max_tokens": model.reply_tokens,
        "response_format": {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}},
    }
    response = _post(model, body)
    while response.status_code in _BAD_PROMPT_STATUSES and _adapt(body, response.text):
        response = _post(model, body)
    if not response.is_success:
        raise _refused(model, response.status_code)
    try:
        answer = response.json()
        text, usage = answer["choices"][0]["message"]["content"], answer.get("usage") or {}
        counts = _count(usage.get("prompt_tokens")), _count(usage.get("completion_tokens"))
        cut_off = answer["choices"][0].get("finish_reason") in ("length", "content_filter")
    except (ValueError, LookupError, TypeError, AttributeError):
        raise _unexpected_reply(model) from None
    return Reply(text if isinstance(text, str) else "", *counts, cut_off=cut_off)


def _post(model: LanguageModel, body: dict[str, Any]) -> httpx.Response:
    key = model.api_key
    try:
        return httpx.post(
            f"{model.url.rstrip('/')}/chat/completions",
            json=body,
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=model.timeout,
        )
    except (httpx.ConnectError, httpx.ConnectTimeout):
        raise _unreachable(model) from None
    except httpx.TimeoutException:
        raise _timed_out(model) from None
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


def _timed_out(model: LanguageModel) -> ProviderFailed:
    detail = f"The model did not answer in {model.timeout} seconds. Raise {model.prefix}TIMEOUT."
    return ProviderFailed(detail, may_have_run=True)


def _unreachable(model: LanguageModel) -> ProviderFailed:
    return ProviderFailed(
        f"The model's server could not be reached. Check {model.prefix}URL and the network."
    )


def _unexpected_reply(model: LanguageModel) -> ProviderFailed:
    detail = f"The reply is not that of the '{model.provider}' API. Check {model.prefix}URL."
    return ProviderFailed(detail, may_have_run=True)


def _refused(model: LanguageModel, status: int) -> ProviderFailed:
    if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
        advice = f"Check {model.prefix}API_KEY."
    elif status in _BAD_PROMPT_STATUSES:
        advice = "If dreaming's prompt is too long for it, lower MEMADMIN_DREAM_PROMPT_BYTES."
    elif status == HTTPStatus.TOO_MANY_REQUESTS or status >= HTTPStatus.INTERNAL_SERVER_ERROR:
        advice = "Try again later."
    else:
        advice = f"Check {model.prefix}URL and {model.prefix}MODEL."
    return ProviderFailed(
        f"The model's server answered with status {status}. {advice}",
        about_the_prompt=status in _BAD_PROMPT_STATUSES,
    )
