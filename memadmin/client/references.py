"""Finds the paths, URLs and ids in a text: what a summary tends to drop and a later step needs exactly."""

import re

_LONGEST = 2_000
_URL = re.compile(r"https?://[!#-&(-;=?-\[\]_a-z~]++")
_WORD = re.compile(r"[\w~./\\:#@+-]++")
_EXTENSION = r"\.[A-Za-z][A-Za-z0-9]{0,7}"
_SHAPES = re.compile(
    "|".join(
        [
            r"(?:~|\.{1,2})?/[\w.][^:]*",  # /etc/hosts, ./run
            r"[A-Za-z]:\\.+",
            rf"[\w.@-]++(?:[/\\][\w.@-]++)*[/\\][\w.-]*{_EXTENSION}",  # src/app.py
            r"[A-Za-z_.][\w.-]*+(?:/[\w.-]++){2,}/?",  # src/app/models
            r"[\w.-]+\.(?:py|[jt]sx?|go|rs|rb|java|c|h|cpp|sh|sql|md|txt|json|ya?ml|toml|ini|csv|log|html|css|pdf)",
            r"[\w.+-]++@[\w-]++(?:\.[\w-]++)+",
            r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}",
            r"(?=.*\d)(?=.*[a-f])[0-9a-f]{7,64}",  # a commit or a hash
            r"(?!(?:UTF|SHA|ISO|RFC)-)[A-Z][A-Z0-9]{0,9}-\d[\d-]*",  # OPS-1234
            r"[a-z]{1,10}[_-](?=[A-Za-z]*\d)[A-Za-z0-9]{4,}",  # cus_9s6XK
            r"#\d+",
            r"\d{6,}",
        ]
    )
)
_LINE_NUMBER = re.compile(r"(?<=[A-Za-z])(?::\d+){1,2}$")


def references_in(text: str) -> list[str]:
    """The URLs, then the rest, each once."""
    urls = [_bare_url(url) for url in _URL.findall(text) if len(url) <= _LONGEST]
    words = (word for word in _WORD.findall(_URL.sub(" ", text)) if len(word) <= _LONGEST)
    bare = (_LINE_NUMBER.sub("", word.rstrip(".:-")) for word in words)
    return list(dict.fromkeys([*urls, *filter(_SHAPES.fullmatch, bare)]))


def _bare_url(url: str) -> str:
    """Without the punctuation of the sentence around it."""
    url = url.rstrip(".,;:!?*]")
    while url.endswith(")") and url.count(")") > url.count("("):
        url = url[:-1].rstrip(".,;:!?*]")
    return url
