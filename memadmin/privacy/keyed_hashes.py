"""Hashes that only this installation can make, so that a short text cannot be guessed from one."""

from memadmin.store.fingerprints import keyed


def keyed_digest(purpose: str, text: str) -> str:
    return keyed("privacy", purpose, text)


def line_digest(line: str) -> str:
    return keyed_digest("line", line.strip())


def without_lines(text: str, digests: set[str]) -> str:
    return "\n".join(line for line in text.split("\n") if line_digest(line) not in digests)


def key_check() -> str:
    """Tells one fingerprint key from another without giving it away."""
    return keyed_digest("key", "")
