"""Reads which language model to use from the environment."""

from dataclasses import dataclass, field

from django.core.exceptions import ImproperlyConfigured

from memadmin import environment

SHARED = "MEMADMIN_LLM_"
DREAMING = "MEMADMIN_DREAM_"


@dataclass(frozen=True, slots=True)
class LanguageModel:
    # How its variables' names begin, for messages.
    prefix: str
    provider: str
    name: str
    url: str
    api_key: str = field(repr=False)
    reply_tokens: int
    timeout: float


def read_model(prefix: str) -> LanguageModel | None:
    """All of it comes from one set of names, so that a key is never sent to the other set's address."""
    model = LanguageModel(
        prefix=prefix,
        provider=environment.choice(f"{prefix}PROVIDER", "off", "off", "anthropic", "openai"),
        name=environment.text(f"{prefix}MODEL"),
        url=environment.web_address(f"{prefix}URL"),
        api_key=environment.text(f"{prefix}API_KEY"),
        reply_tokens=environment.number(f"{prefix}REPLY_TOKENS", 4_000),
        timeout=environment.number(f"{prefix}TIMEOUT", 300),
    )
    if model.provider == "off":
        return None
    if not 0 < len(model.name) <= 255:
        raise ImproperlyConfigured(f"{prefix}PROVIDER is set, so {prefix}MODEL must name a model.")
    if model.provider == "openai" and not model.url:
        raise ImproperlyConfigured(
            f"The provider 'openai' needs {prefix}URL, such as http://127.0.0.1:11434/v1."
        )
    if model.provider == "anthropic" and not model.api_key:
        raise ImproperlyConfigured(f"The provider 'anthropic' needs {prefix}API_KEY.")
    if not (model.api_key.isascii() and model.api_key.isprintable()):
        raise ImproperlyConfigured(f"{prefix}API_KEY holds a character that no key has. Copy it again.")
    if not (model.reply_tokens and model.timeout):
        raise ImproperlyConfigured(f"{prefix}REPLY_TOKENS and {prefix}TIMEOUT must be above 0.")
    return model
