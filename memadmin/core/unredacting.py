"""Puts a local file's secrets back into a text that was edited from its redacted copy."""

from typing import NamedTuple

from memadmin.core.alignment import align


class Restored(NamedTuple):
    text: str
    # False if the edit changed or removed a line that had held a secret.
    is_whole: bool


def restore_secrets(original: str, redacted: str, edited: str) -> Restored:
    if redacted in (original, edited):
        return Restored(original if redacted == edited else edited, True)
    secret_lines, marked_lines, lines = (text.split("\n") for text in (original, redacted, edited))
    moved_to = {
        before: after
        for block in align(marked_lines, lines)
        if block.same
        for before, after in zip(block.old, block.new, strict=True)
    }
    is_whole = True
    for block in reversed(align(marked_lines, secret_lines)):
        if block.same:
            continue
        stretches = [(block.old, block.new)]
        if len(block.old) == len(block.new):
            stretches = [
                (range(i, i + 1), range(j, j + 1)) for i, j in zip(block.old, block.new, strict=True)
            ]
        for marked, secret in reversed(stretches):
            start = moved_to.get(marked.start) if marked else None
            if start is not None and all(moved_to.get(line) == start + n for n, line in enumerate(marked)):
                lines[start : start + len(marked)] = secret_lines[secret.start : secret.stop]
            else:
                is_whole = False
    return Restored("\n".join(lines), is_whole)
