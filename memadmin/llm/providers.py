"""One question to a language model, with no tools."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from memadmin.llm import failures
from memadmin.llm.config import LanguageModel
from memadmin.llm.failures import ProviderFailed

if TYPE_CHECKING:
    import httpx

_THINKING = re.compile(r"\A\s*<think>.*?</think>", re.DOTALL)
_ABOUT_THE_SCHEMA = re.compile(r"schema|response_format|output[_ ](?:config|format)|structured output")


@dataclass(frozen=True, slots=True)
class Reply:
    text: str
    # None where the provider did not say.
    input_tokens: int | None = None
    output_tokens: int | None = None
    # Why the text is not a whole answer.
    failure: ProviderFailed | None = None

    @property
    def answer(self) -> str:
        """Without the reasoning that some models put first."""
        return _THINKING.sub("", self.text)


def ask(model: LanguageModel, instructions: str, prompt: str, schema: dict[str, Any]) -> Reply:
    """An empty schema asks for plain text."""
    if model.provider == "anthropic":
        return _ask_anthropic(model, instructions, prompt, schema)
    return _ask_openai_compatible(model, instructions, prompt, schema)


def _ask_anthropic(model: LanguageModel, instructions: str, prompt: str, schema: dict[str, Any]) -> Reply:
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
    request: dict[str, Any] = {
        "model": model.name,
        "max_tokens": model.reply_tokens,
        "system": instructions,
        "messages": [{"role": "user", "content": prompt}],
    }
    # Anthropic enforces only a closed schema, and its older models none.
    if schema.get("additionalProperties") is False:
        request["output_config"] = {"format": {"type": "json_schema", "schema": schema}}
    try:
        with client:
            try:
                message = client.messages.create(**request)
            except anthropic.BadRequestError as error:
                if not (_ABOUT_THE_SCHEMA.search(error.response.text) and request.pop("output_config", None)):
                    raise
                message = client.messages.create(**request)
        text = "".join(block.text for block in message.content if block.type == "text")
        counts = _count(message.usage.input_tokens), _count(message.usage.output_tokens)
        return Reply(text, *counts, failures.unfinished(model, message.stop_reason))
    except anthropic.APITimeoutError:
        raise failures.timed_out(model) from None
    except anthropic.APIConnectionError:
        raise failures.unreachable(model) from None
    except anthropic.APIStatusError as error:
        raise failures.from_status(model, error.status_code, error.response.text, prompt) from None
    except (anthropic.APIError, AttributeError, TypeError, ValueError):
        raise failures.unexpected_reply(model) from None


def _ask_openai_compatible(
    model: LanguageModel, instructions: str, prompt: str, schema: dict[str, Any]
) -> Reply:
    body: dict[str, Any] = {
        "model": model.name,
        "messages": [{"role": "system", "content": instructions}, {"role": "user", "content": prompt}],
        "max_tokens": model.reply_tokens,
    }
    if schema:
        body["response_format"] = {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}}
    response = _post(model, body)
    while response.status_code in failures.BAD_REQUEST_STATUSES and _adapt(body, response.text):
        response = _post(model, body)
    if not response.is_success:
        raise failures.from_status(model, response.status_code, response.text, prompt)
    try:
        answer = response.json()
        choice, usage = answer["choices"][0], answer.get("usage") or {}
        text = choice["message"].get("content")
        counts = _count(usage.get("prompt_tokens")), _count(usage.get("completion_tokens"))
        stop_reason = "refusal" if choice["message"].get("refusal") else choice.get("finish_reason")
    except (ValueError, LookupError, TypeError, AttributeError):
        raise failures.unexpected_reply(model) from None
    return Reply(text if isinstance(text, str) else "", *counts, failures.unfinished(model, stop_reason))


def _post(model: LanguageModel, body: dict[str, Any]) -> "httpx.Response":
    import httpx

    key = model.api_key
    try:
        return httpx.post(
            f"{model.url.rstrip('/')}/chat/completions",
            json=body,
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=model.timeout,
        )
    except (httpx.ConnectError, httpx.ConnectTimeout):
        raise failures.unreachable(model) from None
    except httpx.TimeoutException:
        raise failures.timed_out(model) from None
    except httpx.HTTPError:
        raise ProviderFailed("The model's server broke off its reply.", may_have_run=True) from None


def _adapt(body: dict[str, Any], error_text: str) -> bool:
    """Servers differ on two options. Drop or rename the one that was refused; False if it was neither."""
    if "max_completion_tokens" in error_text and "max_tokens" in body:
        body["max_completion_tokens"] = body.pop("max_tokens")
        return True
    return bool(_ABOUT_THE_SCHEMA.search(error_text) and body.pop("response_format", None))


def _count(value: object) -> int | None:
    return value if isinstance(value, int) and 0 < value < 2**31 else None
