"""Where a write came from, and how far the policy trusts it."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import urlsplit

from memadmin.core import limits
from memadmin.core.actors import Actor
from memadmin.core.enums import ActorKind, Scope, SourceClass
from memadmin.core.errors import Invalid
from memadmin.core.policy import OWN_SOURCE, STAFF_SOURCE, Policy

_TYPE = re.compile(r"[a-z_]{1,32}")
_HOST = re.compile(r"(?:[\w-]+\.)+[\w-]+")
_BRACKETED = re.compile(r"<\s*([^<>\s]+@[^<>\s]+)\s*>\s*(?:\([^()]*\)\s*)?$")
_PLAIN = re.compile(r"(?:mailto:([^\s?@]+@[^\s?]+)(?:\?\S*)?|([^\s()@]+@[^\s()]+))(?:\s*\(.*\))?")


@dataclass(frozen=True, slots=True)
class Source:
    type: str
    ref: str = ""
    sender: str = ""
    url: str = ""


@dataclass(frozen=True, slots=True)
class Provenance:
    """A source, with the trust that the policy gives it."""

    source: Source
    trust: SourceClass
    domain: str
    # The trusted type that was asked for without the right to name it.
    named_type: str = ""

    @property
    def trusted(self) -> bool:
        return self.trust is SourceClass.TRUSTED

    @property
    def outside(self) -> bool:
        return self.trust is SourceClass.OUTSIDE

    @property
    def notices(self) -> list[str]:
        if not self.named_type:
            return []
        return [
            f"This key lacks the 'vouch' scope, so the source '{self.named_type}' counts as '{OWN_SOURCE}'."
        ]

    def columns(self) -> dict[str, Any]:
        """The fields of a `Sourced` row."""
        return {
            "source_type": self.source.type,
            "source_ref": self.source.ref,
            "source_sender": self.source.sender,
            "source_address": bare_address(self.source.sender),
            "source_domain": self.domain,
            "source_url": self.source.url,
            "source_trusted": self.trusted,
            "source_named_type": self.named_type,
        }


def classify_source(source: Source, actor: Actor, policy: Policy, redact: Callable[[str], str]) -> Provenance:
    """Validate, redact and classify a source."""
    _validate(source, actor)
    # From the original, so that redacting an address does not hide which domain it was at.
    domain = redact(domain_of(source))
    source = Source(source.type, redact(source.ref), redact(source.sender), redact(source.url))
    trust = policy.source_class(source.type)
    if trust is SourceClass.TRUSTED and actor.is_agent and Scope.VOUCH not in actor.scopes:
        return Provenance(replace(source, type=OWN_SOURCE), SourceClass.OWN, domain, named_type=source.type)
    return Provenance(source, trust, domain)


def bare_address(sender: str) -> str:
    """One spelling for a sender, so that a block holds whatever its case or display name."""
    bracketed = _BRACKETED.search(sender)
    address = (bracketed[1] if bracketed else sender).strip().casefold()
    plain = _PLAIN.fullmatch(address)
    return plain[1] or plain[2] if plain else address


def domains_above(domain: str) -> list[str]:
    """The domain, then each parent short of the top level. An international one is given in both spellings."""
    labels = domain.split(".")
    above = [".".join(labels[i:]) for i in range(max(1, len(labels) - 1))] if domain else []
    return [spelling for each in above for spelling in _spellings(each)]


def _spellings(domain: str) -> list[str]:
    """Staff type `münchen.example`, and a mail header has `xn--mnchen-3ya.example`."""
    try:
        encoded = domain.encode("idna")
        return list(dict.fromkeys([domain, encoded.decode("ascii"), encoded.decode("idna")]))
    except UnicodeError:
        return [domain]


def domain_of(source: Source) -> str:
    """The sender's domain or, failing that, the host of a reference that is a web address."""
    for candidate in (
        bare_address(source.sender).rpartition("@")[2].removesuffix("."),
        _host(source.sender),
        _host(source.ref),
    ):
        if _HOST.fullmatch(candidate):
            return candidate
    return _host(source.url) if source.type == "web" else ""


def _host(url: str) -> str:
    try:
        parts = urlsplit(url)
    except ValueError:
        return ""
    return (parts.hostname or "").removesuffix(".") if parts.scheme in ("http", "https") else ""


def _validate(source: Source, actor: Actor) -> None:
    if not _TYPE.fullmatch(source.type):
        raise Invalid("'source.type' must be 1 to 32 lower-case letters or underscores, such as 'email'.")
    if source.type == STAFF_SOURCE and actor.kind not in (ActorKind.STAFF, ActorKind.SYSTEM):
        raise Invalid("The source type 'staff' is reserved for the dashboard. Use 'user' or 'system'.")
    limits.check_text("source.ref", source.ref, limits.SOURCE_REF_CHARS)
    limits.check_text("source.sender", source.sender, limits.SOURCE_SENDER_CHARS)
    limits.check_text("source.url", source.url, limits.SOURCE_URL_CHARS)
