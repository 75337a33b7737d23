"""Which lines of a Markdown text are fenced code."""

import re

_FENCE = re.compile(r"[ \t]*(?P<marks>`{3,}|~{3,})(?P<rest>.*)", re.DOTALL)


class Fences:
    """Fed a text's lines in order, says of each whether it is a fence or lies between two."""

    def __init__(self) -> None:
        self._open = ""

    def holds(self, line: str) -> bool:
        fence = _FENCE.match(line)
        if self._open:
            if fence and fence["marks"].startswith(self._open) and not fence["rest"].strip():
                self._open = ""
            return True
        if fence and not (fence["marks"][0] == "`" and "`" in fence["rest"]):
            self._open = fence["marks"]
        return bool(self._open)
