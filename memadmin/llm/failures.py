"""Why a call to a model failed, and whether the next prompt would fail too. No message quotes the reply."""

import json
import re
from enum import Enum, auto
from http import HTTPStatus

from memadmin.core.errors import Unavailable
from memadmin.llm.config import LanguageModel

BAD_REQUEST_STATUSES = (
    HTTPStatus.BAD_REQUEST,
    HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
    HTTPStatus.UNPROCESSABLE_ENTITY,
)
# Providers give a 400 for all of these, so only their words tell them apart.
_NO_CREDIT = re.compile(
    r"credit balance|insufficient[_ ](?:quota|balance|credits?|funds)|billing|(?:usage|spend(?:ing)?) limit|"
    r"current quota|out of credits|budget (?:has been )?exceeded|budget_exceeded"
)
_TOO_LONG = re.compile(
    r"too long|context[_ ](?:length|window|size|limit)|too many (?:input )?tokens|input token count|reduce the length"
)
_FILTERED = re.compile(r"content[_ ](?:filter|policy|management)|invalid_prompt|usage polic")
_BAD_ACCOUNT = re.compile(
    r"api[_ -]?key|(?:organi[sz]ation|account|workspace)\b.{0,40}(?:disabled|suspended|deactivated|verified)"
)
_BAD_REPLY_LIMIT = re.compile(r"max_(?:completion_|output_)?tokens")
_BAD_MODEL = re.compile(
    r"model_not_found|(?:invalid|unknown|no such|not a valid) model|unsupported[_ ](?:parameter|value)|"
    r"model\b.{0,80}(?:not found|not exist|not supported|does not support|decommissioned|deprecated)"
)
# Further on, an error may repeat the request.
_ERROR_CHARS = 400


class Cause(Enum):
    # Every prompt would fail: the network, the key, the balance, a setting or a rate limit.
    PROVIDER = auto()
    TOO_LONG = auto()
    # The model, or its provider's filter, will not answer this prompt.
    REFUSED = auto()
    CUT_OFF = auto()
    TIMED_OUT = auto()
    # A 400 or a 500 that names no cause. It may be this prompt, or all of them.
    BAD_REQUEST = auto()
    SERVER_ERROR = auto()


class ProviderFailed(Unavailable):
    def __init__(self, detail: str, cause: Cause = Cause.PROVIDER, *, may_have_run: bool = False) -> None:
        super().__init__(detail)
        self.cause, self.may_have_run = cause, may_have_run

    @property
    def about_the_prompt(self) -> bool:
        return self.cause in (Cause.TOO_LONG, Cause.REFUSED, Cause.CUT_OFF, Cause.BAD_REQUEST)


def timed_out(model: LanguageModel) -> ProviderFailed:
    detail = f"The model did not answer in {model.timeout} seconds. Raise {model.prefix}TIMEOUT."
    return ProviderFailed(detail, Cause.TIMED_OUT, may_have_run=True)


def unreachable(model: LanguageModel) -> ProviderFailed:
    return ProviderFailed(
        f"The model's server could not be reached. Check {model.prefix}URL and the network."
    )


def unexpected_reply(model: LanguageModel) -> ProviderFailed:
    detail = f"The reply is not that of the '{model.provider}' API. Check {model.prefix}URL."
    return ProviderFailed(detail, may_have_run=True)


def unfinished(model: LanguageModel, stop_reason: object) -> ProviderFailed | None:
    """For Anthropic's `stop_reason` or OpenAI's `finish_reason`. None if the reply is whole."""
    match stop_reason:
        case "max_tokens" | "length":
            cause = Cause.CUT_OFF
            detail = (
                f"The reply was cut off before its end. Raise {model.prefix}REPLY_TOKENS "
                f"(now {model.reply_tokens:,}), or the context size of the model's server."
            )
        case "model_context_window_exceeded" | "model_length":
            cause = Cause.TOO_LONG
            detail = (
                "The reply was cut off, as it and the prompt filled the model's context. "
                "For dreaming, lower MEMADMIN_DREAM_PROMPT_BYTES."
            )
        case "refusal" | "content_filter":
            cause, detail = Cause.REFUSED, "The model refused to answer, or its provider's filter stopped it."
        case "error" | "abort" | "insufficient_system_resource":
            cause, detail = Cause.SERVER_ERROR, "The model's server broke off its reply. Try again later."
        case _:
            return None
    return ProviderFailed(detail, cause, may_have_run=True)


def from_status(model: LanguageModel, status: int, body: str, prompt: str) -> ProviderFailed:
    cause, advice = _diagnose(model.prefix, status, _error_text(body, prompt))
    return ProviderFailed(f"The model's server answered with status {status}. {advice}", cause)


def _error_text(body: str, prompt: str) -> str:
    """Without an echo of the prompt: a customer may well write about billing."""
    for echo in (prompt, json.dumps(prompt)[1:-1], json.dumps(prompt, ensure_ascii=False)[1:-1]):
        body = body.replace(echo, "")
    return body[:_ERROR_CHARS].lower()


def _diagnose(prefix: str, status: int, error: str) -> tuple[Cause, str]:
    # A rate limit's message may link to the billing page.
    is_rate_limit = status == HTTPStatus.TOO_MANY_REQUESTS and re.search(r"rate[_ ]limit", error)
    if status == HTTPStatus.PAYMENT_REQUIRED or (_NO_CREDIT.search(error) and not is_rate_limit):
        return Cause.PROVIDER, (
            "The account's credit balance is empty, or its spending limit is reached. See the provider's billing."
        )
    if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
        return Cause.PROVIDER, f"Check {prefix}API_KEY."
    if status == HTTPStatus.TOO_MANY_REQUESTS or status > HTTPStatus.INTERNAL_SERVER_ERROR:
        return Cause.PROVIDER, "Try again later."
    if status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE or _TOO_LONG.search(error):
        return (
            Cause.TOO_LONG,
            "The prompt is too long for it. For dreaming, lower MEMADMIN_DREAM_PROMPT_BYTES.",
        )
    if status == HTTPStatus.INTERNAL_SERVER_ERROR:
        return Cause.SERVER_ERROR, "Try again later."
    if status not in BAD_REQUEST_STATUSES or _BAD_MODEL.search(error):
        return Cause.PROVIDER, f"Check {prefix}URL and {prefix}MODEL."
    if _FILTERED.search(error):
        return Cause.REFUSED, "Its content filter refused the prompt."
    if _BAD_ACCOUNT.search(error):
        return Cause.PROVIDER, f"Check {prefix}API_KEY, and that its account is in use."
    if _BAD_REPLY_LIMIT.search(error):
        return Cause.PROVIDER, f"Check {prefix}REPLY_TOKENS against the model's limit."
    return Cause.BAD_REQUEST, (
        "Its own log may say why. If dreaming's prompt is too long for it, lower MEMADMIN_DREAM_PROMPT_BYTES."
    )
