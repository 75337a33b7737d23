"""Why a claim deserves a closer look."""

from enum import IntFlag

from memadmin.core.topics import page_has_stakes, stakes_of


class Risk(IntFlag):
    """Stored on a claim. The queue puts a larger value first, so the order of the bits is the ranking."""

    BAD_SOURCE = 1
    CONTRADICTS = 2
    SENSITIVE = 4
    GIVES_ORDERS = 8


def is_sensitive(text: str, subject: str = "", is_page: bool = False) -> bool:
    """Whether it is about payment, identity, access or entitlements."""
    return page_has_stakes(text) if is_page else bool(stakes_of(subject, text))
