"""What an identity provider says of a person: their address, whether it is theirs, and their role."""

from collections.abc import Mapping
from typing import Any

from django.conf import settings
from django.http.request import validate_host

from memadmin.core.enums import Role

# Entra leaves `email` out for someone with no mailbox.
_ADDRESS_CLAIMS = ("email", "preferred_username", "upn")
# The standard's claim, and Entra's. Both speak of `email` alone.
_VERIFIED_CLAIMS = ("email_verified", "xms_edov")
_GOOGLE = "https://accounts.google.com"
_GMAIL = ("gmail.com", "googlemail.com")


class Identity:
    def __init__(self, id_token: Mapping[str, Any], userinfo: Mapping[str, Any]) -> None:
        self._documents = id_token, userinfo
        self._claims = {**id_token, **userinfo}

    @property
    def name(self) -> str:
        return str(self._claims.get("name") or "")

    @property
    def address(self) -> str:
        spelled = (
            _address(document.get(claim)) for claim in _ADDRESS_CLAIMS for document in self._documents[::-1]
        )
        return next(filter(None, spelled), "")

    @property
    def is_verified(self) -> bool:
        """The operator's list of domains stands in for a provider's silence, never for its denial."""
        address = self.address
        domain = address.rpartition("@")[2]
        emails = [_address(document.get("email")) for document in self._documents]
        answers = [
            str(document[claim]).lower() in ("true", "1")
            for document, email in zip(self._documents, emails, strict=True)
            for claim in _VERIFIED_CLAIMS
            if document.get(claim) is not None and address in emails and email in (address, "")
        ]
        if not answers:
            return validate_host(domain, settings.OIDC_TRUSTED_DOMAINS)
        # Anyone can open a Google account with a work address, and it stays "verified" after they have left.
        is_private_account = self._claims.get("iss") == _GOOGLE and not self._claims.get("hd")
        return all(answers) and (domain in _GMAIL or not is_private_account)

    @property
    def groups(self) -> Any:
        """The role claim's value. A dotted name reaches into nested claims."""
        values: Any = self._claims.get(settings.OIDC_ROLE_CLAIM)
        if values is None:
            values = self._claims
            for part in settings.OIDC_ROLE_CLAIM.split("."):
                values = values.get(part) if isinstance(values, Mapping) else None
        return values

    @property
    def has_too_many_groups(self) -> bool:
        """Past 200 groups, Entra sends a pointer to its own API in their place."""
        elsewhere = self._claims.get("_claim_names")
        return isinstance(elsewhere, Mapping) and settings.OIDC_ROLE_CLAIM in elsewhere

    @property
    def role(self) -> Role | None:
        """The strongest that the groups grant."""
        listed = self.groups if isinstance(self.groups, list) else [self.groups]
        granted = {settings.OIDC_ROLES.get(value) for value in listed if isinstance(value, str)}
        strongest_first = (Role.ADMIN, Role.REVIEWER, Role.PRIVACY, Role.AUDITOR)
        return next((role for role in strongest_first if role in granted), None)


def _address(value: object) -> str:
    return value.strip().lower() if isinstance(value, str) and "@" in value else ""
