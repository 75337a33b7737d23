"""Reads environment variables, and refuses a bad value by name. An empty variable counts as unset."""

import ipaddress
import os
import re
from pathlib import Path
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured
from platformdirs import user_data_path


def text(name: str, default: str = "") -> str:
    return os.environ.get(name, "").strip() or default


def number(name: str, default: int) -> int:
    value = text(name, str(default))
    if not (value.isascii() and value.isdigit() and len(value) < 16):
        raise ImproperlyConfigured(f"{name} must be a whole number, 0 or more, not {value!r}.")
    return int(value)


def choice(name: str, default: str, *allowed: str) -> str:
    value = text(name, default).lower()
    if value not in allowed:
        raise ImproperlyConfigured(f"{name} must be one of {', '.join(allowed)}, not {value!r}.")
    return value


def items(name: str) -> list[str]:
    return [item.strip() for item in text(name).split(",") if item.strip()]


def folder(name: str, default: Path) -> Path:
    return Path(text(name) or default).expanduser().absolute()


def data_dir() -> Path:
    return folder("MEMADMIN_DATA_DIR", user_data_path("memadmin"))


def web_address(name: str) -> str:
    """The value is never quoted back: an address may hold a token."""
    value = text(name)
    try:
        parts = urlsplit(value)
        valid = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        valid = False
    if value and not valid:
        raise ImproperlyConfigured(f"{name} must be an address such as https://host.example.com.")
    return value


def origin(name: str) -> str:
    """An address with no path, spelled as a browser spells it in an Origin header."""
    if not (value := web_address(name)):
        return ""
    parts = urlsplit(value.lower())
    if parts.path.strip("/") or parts.query or parts.fragment or "@" in parts.netloc:
        raise ImproperlyConfigured(f"{name} takes a scheme, a host and a port only: it cannot have a path.")
    default_port = ":443" if parts.scheme == "https" else ":80"
    return f"{parts.scheme}://{parts.netloc.removesuffix(default_port)}"


def host_names(name: str) -> list[str]:
    """As Django matches them: with no scheme or port. A leading dot stands for a domain and all under it."""
    hosts = [re.sub(r"^https?://|(:\d+)?/?$", "", item.lower()) for item in items(name)]
    if not all(re.fullmatch(r"\.?[a-z0-9][a-z0-9.-]*|\[[a-f0-9:.]+\]", host) for host in hosts):
        raise ImproperlyConfigured(
            f"{name} takes host names, with commas. A name has only letters, digits, dots and hyphens."
        )
    return [host.removesuffix(".") for host in hosts]


def networks(name: str) -> list[ipaddress.IPv4Network | ipaddress.IPv6Network]:
    try:
        return [ipaddress.ip_network(item, strict=False) for item in items(name)]
    except ValueError as error:
        raise ImproperlyConfigured(f"{name} takes IP addresses or ranges, with commas: {error}.") from None


def require_together(*names: str) -> None:
    missing = [name for name in names if not text(name)]
    if missing and len(missing) < len(names):
        raise ImproperlyConfigured(f"{', '.join(names)} go together. Set {', '.join(missing)} too.")
