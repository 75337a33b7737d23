"""Renders a page as inert HTML: no script, no style, and nothing that a browser would fetch."""

import re
from collections.abc import Callable, Sequence
from html import escape
from urllib.parse import unquote

import nh3
from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from memadmin.core.markdown import frontmatter
from memadmin.core.markdown.links import WIKILINK, Link, local_target, wiki_target
from memadmin.core.text import scan
from memadmin.core.text.invisible import UNSEEN

# Parsing takes about a second for this much. A longer page is shown as its source.
RENDERED_CHARS = 300_000

# The address of the screen that a link leads to, or None.
Follow = Callable[[Link], str | None]

_FIRST_HEADING = 2  # The screen has the h1.
_WEB = re.compile(r"https?://|mailto:", re.IGNORECASE)
_HEADINGS = {f"h{level}" for level in range(_FIRST_HEADING, 7)}
_CLEANER = nh3.Cleaner(
    tags=_HEADINGS
    | {"a", "blockquote", "br", "code", "em", "hr", "li", "ol", "p", "pre", "s", "span", "strong", "ul"}
    | {"table", "tbody", "td", "th", "thead", "tr"},
    attributes={"a": {"href"}, "ol": {"start"}} | {tag: {"id"} for tag in _HEADINGS},
    allowed_classes={"span": {"page-dangling", "page-image", "invisible-char"}},
    url_schemes={"http", "https", "mailto"},
    link_rel="noopener noreferrer nofollow",
)


def render(text: str, follow: Follow) -> str:
    """Raw HTML is shown as text, so that nothing which the agent reads is hidden from a person."""
    tokens = _PARSER.parse(frontmatter.split(text)[1])
    _nest_headings(tokens)
    for token in tokens:
        if token.children:
            token.children = _rewrite_links(token.children, follow)
    html = _PARSER.renderer.render(tokens, _PARSER.options, {})
    while tokens:  # Freeing them all in one call would hold up the other threads.
        tokens.pop()
    return _CLEANER.clean(_mark_invisible(html))


def _mark_invisible(html: str) -> str:
    return scan.sub(UNSEEN, lambda found: f'<span class="invisible-char">U+{ord(found[0]):04X}</span>', html)


def _anchor(title: str) -> str:
    words = re.sub(r"[^\w\s-]", "", UNSEEN.sub("", title).strip().casefold())
    return "section-" + re.sub(r"\s", "-", words)


def _nest_headings(tokens: Sequence[Token]) -> None:
    """Renumber headings so that they lie beneath the screen's own and skip no level."""
    open_levels: list[str] = []
    anchors: set[str] = set()
    for position, token in enumerate(tokens):
        if token.type != "heading_open":
            continue
        open_levels = [*(tag for tag in open_levels if tag < token.tag), token.tag]
        token.tag = tokens[position + 2].tag = f"h{min(6, _FIRST_HEADING + len(open_levels) - 1)}"
        if (anchor := _anchor(tokens[position + 1].content)) not in anchors:
            anchors.add(anchor)
            token.attrSet("id", anchor)


def _rewrite_links(tokens: list[Token], follow: Follow) -> list[Token]:
    """Point links at screens, and turn images and links that lead nowhere into text."""
    closing_tags: list[str] = []
    for position, token in enumerate(tokens):
        if token.type == "image":
            written = escape(f"![{token.content}]({token.attrs['src']})")
            tokens[position] = Token(
                "html_inline", "", 0, content=f'<span class="page-image">{written}</span>'
            )
        elif token.type == "link_open":
            if address := _address(token, follow):
                token.attrs = {"href": address}
            else:
                token.tag, token.attrs = "span", {"class": "page-dangling"}
            closing_tags.append(token.tag)
        elif token.type == "link_close":
            token.tag = closing_tags.pop()
    return tokens


def _address(link: Token, follow: Follow) -> str | None:
    destination, is_wiki = str(link.attrs["href"]), link.markup == "wiki"
    if not is_wiki and _WEB.match(destination):
        return destination
    file, _, section = destination.partition("#")
    fragment = f"#{_anchor(unquote(section))}" if section else ""
    if not file:
        return fragment
    target = wiki_target(destination) if is_wiki else local_target(destination)
    screen = follow(Link(0, target, "", is_wiki)) if target else None
    return screen and screen + fragment


def _wikilink(state: StateInline, silent: bool) -> bool:
    found = WIKILINK.match(state.src, state.pos, state.posMax)
    if not found or state.linkLevel:
        return False
    if not silent:
        opening = state.push("link_open", "a", 1)
        opening.attrs, opening.markup = {"href": found["name"]}, "wiki"
        state.push("text", "", 0).content = found["label"] or found["name"]
        state.push("link_close", "a", -1)
    state.pos = found.end()
    return True


_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_PARSER.inline.ruler.before("link", "wikilink", _wikilink)
