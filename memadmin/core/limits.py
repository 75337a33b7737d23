"""The size limits, and the check that refuses past one by name."""

import re
from datetime import timedelta

from memadmin.core.errors import Invalid
from memadmin.core.text.invisible import UNSEEN

KIB = 1024
MIB = 1024 * KIB

NAME_CHARS = 255  # owner id, subject, run, task
KEY_CHARS = 500
FACT_CHARS = 8_000
EVIDENCE_CHARS = 8_000
COMMENT_CHARS = 8_000
QUERY_CHARS = 8_000
SOURCE_REF_CHARS = 500
SOURCE_SENDER_CHARS = 320
SOURCE_URL_CHARS = 2_000
METADATA_BYTES = 8 * KIB
METADATA_DEPTH = 8
PAGE_BYTES = MIB
PATH_BYTES = 1_024
PATH_SEGMENTS = 20
PAGES_PER_OWNER = 10_000
VIEW_CHARS = 16_000
QUEUED_CLAIMS = 1_000
PROPOSAL_LINES = 100
BODY_BYTES = 4 * MIB
UPLOAD_BYTES = 50 * MIB
UNPACKED_BYTES = 500 * MIB
LIST_ROWS = 200
BATCH_WRITES = 200
# Parsed, an empty object takes twenty times its size in a body.
BODY_CONTAINERS = 100_000
# After this a claim that was handed over goes back to everyone, so that a colleague's holiday cannot bury it.
HANDED_FOR = timedelta(days=3)

_JSON_STRING = re.compile(rb'"[^"\\]*+(?:\\.[^"\\]*+)*+"?', re.DOTALL)


def check_text(field: str, value: str, limit: int, *, required: bool = False) -> None:
    """Refuse text that is too long, missing, or that a database cannot hold."""
    if not (value or required):
        return
    if len(value) > limit:
        raise Invalid(f"'{field}' has {len(value):,} characters; the limit is {limit:,}. Shorten it.")
    if required and not (value if value.isascii() else UNSEEN.sub("", value)).strip():
        raise Invalid(f"'{field}' is empty. Give it a value.")
    if "\x00" in value:
        raise Invalid(f"'{field}' holds a NUL character. Remove it.")
    try:
        value.encode()
    except UnicodeEncodeError:
        raise Invalid(f"'{field}' holds a lone surrogate, which is not valid Unicode. Remove it.") from None


def check_containers(body: bytes) -> None:
    def too_many(text: bytes) -> bool:
        return text.count(b"{") + text.count(b"[") > BODY_CONTAINERS

    if too_many(body) and too_many(_JSON_STRING.sub(b"", body)):
        raise Invalid(f"The body has more than {BODY_CONTAINERS:,} objects and lists, which is the limit.")
