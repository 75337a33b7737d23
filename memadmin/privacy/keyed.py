"""Hashes that only this installation can make, so that a short text cannot be guessed from one."""

import hmac

from django.conf import settings


def keyed_digest(purpose: str, text: str = "") -> str:
    message = f"privacy\0{purpose}\0{text}".encode()
    return hmac.digest(settings.FINGERPRINT_KEY.encode(), message, "sha256").hex()[:32]


def key_check() -> str:
    """Tells one fingerprint key from another without giving it away."""
    return keyed_digest("key")
