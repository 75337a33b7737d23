"""Links that lead nowhere, and pages that the index does not lead to."""

import re
from collections import Counter
from collections.abc import Iterator

from rapidfuzz import fuzz, process

from memadmin.core import paths
from memadmin.core.audiences import covers
from memadmin.core.fixes import Edit, Op
from memadmin.core.markdown import frontmatter
from memadmin.core.markdown.index_edits import pointer_line
from memadmin.core.markdown.links import Link, find_links, link_to
from memadmin.models import FindingKind
from memadmin.upkeep.owner_snapshot import Fault, OwnerSnapshot, Row

_NEARLY_THE_SAME = 90
_ENTRY = re.compile(r"\s*(?:[-*+]|\d+\.)\s+\**\[")
_SUMMARY_CHARS = 150


def dangling_links(snapshot: OwnerSnapshot) -> Iterator[Fault]:
    names = {path: paths.stem(path).casefold() for path in snapshot.pages}
    for page in snapshot.pages.values():
        dangling = snapshot.page_set.dangling(page.text, page.path)
        lines = page.text.split("\n") if dangling else []
        starts, seen, seen_on_line = [0], Counter[str](), Counter[Link]()
        for line in lines:
            starts.append(starts[-1] + len(line) + 1)
        for link in dangling:
            meant = _closest_page(link, page, names)
            meant = meant if meant and covers(snapshot.pages[meant], page) else None
            edit = _fix_link(
                page, link, lines[link.line - 1], starts[link.line - 1], seen_on_line[link], meant
            )
            yield Fault(
                FindingKind.DANGLING_LINK,
                (page.chain, link.target, seen[link.target]),
                [page, *([snapshot.pages[meant]] if meant else [])],
                {"target": link.target, "line": link.line},
                [edit] if edit else [],
            )
            seen[link.target] += 1
            seen_on_line[link] += 1


def orphan_pages(snapshot: OwnerSnapshot) -> Iterator[Fault]:
    """Without a MEMORY.md every page is listed in the index, so none is an orphan."""
    if (index := snapshot.index_file) is None:
        return
    linked = snapshot.page_set.linked_from(index.text) | {index.path}
    for path, page in snapshot.pages.items():
        if path not in linked:
            yield Fault(FindingKind.ORPHAN_PAGE, (page.chain,), [page, index], edits=[listing(index, page)])


def listing(source: Row, page: Row) -> Edit:
    """Add a line that links to a page at the end of another."""
    front = frontmatter.read(page.text)
    title = " ".join(front.name.split()) or paths.stem(page.path)
    line = pointer_line(title, page.path, front.description[:_SUMMARY_CHARS])
    line = line.replace(
        f"]({link_to(page.path, paths.INDEX_PATH)})", f"]({link_to(page.path, source.path)})", 1
    )
    ending, size = "\r\n" if "\r\n" in source.text else "\n", len(source.text)
    lead = ending if source.text and not source.text.endswith("\n") else ""
    return Edit.of(Op.REWRITE, source, start=size, end=size, text=f"{lead}{line}{ending}")


def _closest_page(link: Link, page: Row, names: dict[str, str]) -> str | None:
    """A page whose name is nearly the link's. Other digits make another page: phase1 is no typo for phase2."""
    name = paths.stem(link.target).casefold()
    for close, _score, path in process.extract(name, names, scorer=fuzz.ratio, score_cutoff=_NEARLY_THE_SAME):
        if path != page.path and re.findall(r"\d+", close) == re.findall(r"\d+", name):
            return path
    return None


def _fix_link(page: Row, link: Link, line: str, offset: int, nth: int, meant: str | None) -> Edit | None:
    """Point it at the page that was meant; else drop its entry from the index; else keep just its words."""
    if (
        not meant
        and page.path == paths.INDEX_PATH
        and _ENTRY.match(line)
        and len(find_links(line.lstrip())) == 1
    ):
        return Edit.of(Op.REWRITE, page, start=offset, end=min(offset + len(line) + 1, len(page.text)))
    pattern = (
        r"\[\[[^\[\]]*+\]\]" if link.is_wiki else rf"\[{re.escape(link.label)}\]\((?:[^()]|\([^()]*+\))*+\)"
    )
    written = [
        found
        for found in re.finditer(pattern, line)
        if [(each.target, each.label) for each in find_links(found[0])] == [(link.target, link.label)]
        and line.count("`", 0, found.start()) % 2 == 0
    ]
    if nth >= len(written):
        return None
    text = link.label
    if meant and link.is_wiki:
        label = "" if link.label == link.target else f"|{link.label}"
        text = f"[[{paths.relative_path(meant).removesuffix('.md')}{label}]]"
    elif meant:
        text = f"[{link.label}]({link_to(meant, page.path)})"
    start, end = written[nth].span()
    return Edit.of(Op.REWRITE, page, start=offset + start, end=offset + end, text=text)
