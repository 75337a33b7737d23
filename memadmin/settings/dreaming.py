"""The language model that dreams. Nothing is sent anywhere until the operator names one."""

from django.core.exceptions import ImproperlyConfigured

from memadmin import environment

DREAM_PROVIDER = environment.choice("MEMADMIN_DREAM_PROVIDER", "off", "off", "anthropic", "openai")
DREAM_MODEL = environment.text("MEMADMIN_DREAM_MODEL")
DREAM_URL = environment.web_address("MEMADMIN_DREAM_URL")
DREAM_API_KEY = environment.text("MEMADMIN_DREAM_API_KEY")
DREAM_DAILY_TOKENS = environment.number("MEMADMIN_DREAM_DAILY_TOKENS", 500_000)
DREAM_PROMPT_BYTES = environment.number("MEMADMIN_DREAM_PROMPT_BYTES", 48_000)
DREAM_REPLY_TOKENS = environment.number("MEMADMIN_DREAM_REPLY_TOKENS", 4_000)
DREAM_TIMEOUT = environment.number("MEMADMIN_DREAM_TIMEOUT", 300)
DREAM_EVERY_HOURS = environment.number("MEMADMIN_DREAM_EVERY_HOURS", 24)

if DREAM_PROVIDER != "off":
    if not 0 < len(DREAM_MODEL) <= 255:
        raise ImproperlyConfigured(
            "MEMADMIN_DREAM_PROVIDER is set, so MEMADMIN_DREAM_MODEL must name a model."
        )
    if DREAM_PROVIDER == "openai" and not DREAM_URL:
        raise ImproperlyConfigured(
            "The provider 'openai' needs MEMADMIN_DREAM_URL, such as http://127.0.0.1:11434/v1."
        )
    if DREAM_PROVIDER == "anthropic" and not DREAM_API_KEY:
        raise ImproperlyConfigured("The provider 'anthropic' needs MEMADMIN_DREAM_API_KEY.")
    if not (DREAM_API_KEY.isascii() and DREAM_API_KEY.isprintable()):
        raise ImproperlyConfigured("MEMADMIN_DREAM_API_KEY holds a character that no key has. Copy it again.")
    if not (DREAM_PROMPT_BYTES and DREAM_REPLY_TOKENS and DREAM_TIMEOUT):
        raise ImproperlyConfigured(
            "MEMADMIN_DREAM_PROMPT_BYTES, MEMADMIN_DREAM_REPLY_TOKENS and MEMADMIN_DREAM_TIMEOUT must be above 0."
        )
