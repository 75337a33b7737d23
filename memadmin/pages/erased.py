"""Where pages have been erased, so that a copy of the folder brings back neither them nor their index lines."""

import re
from collections.abc import Iterable, Mapping
from datetime import datetime

from memadmin.core import links, paths
from memadmin.core.vocabulary import STANDING
from memadmin.models.owners import Owner
from memadmin.pages.rows import link_targets, pages_of
from memadmin.store import fingerprints


def erased_paths(owner: Owner, among: Iterable[str]) -> dict[str, datetime]:
    """When each was erased. A path where a page or a draft stands again is that page's."""
    prints = {fingerprints.of_path(owner.external_id, path): path for path in among}
    erased = {prints[digest]: mark.at for digest, mark in fingerprints.look_up(prints).items()}
    taken = set(pages_of(owner).filter(path__in=erased, status__in=STANDING).values_list("path", flat=True))
    return {path: at for path, at in erased.items() if path not in taken}


def without_erased_links(owner: Owner, index: str, copies: Mapping[str, str] | None = None) -> str:
    """`copies` has the front matter of erased pages by path, since a wikilink may use the name in it."""
    found = links.find_links(index)
    gone = erased_paths(owner, {path for link in found for path in _could_lead_to(link)})
    if not (gone or copies):
        return index
    erased = links.PageSet(dict.fromkeys(gone, "") | dict(copies or {}))
    standing = link_targets(pages_of(owner).filter(status__in=STANDING))
    going = {
        link.line
        for link in found
        if erased.resolve(link, paths.INDEX_PATH) and not standing.resolve(link, paths.INDEX_PATH)
    }
    return "\n".join(line for number, line in enumerate(index.split("\n"), 1) if number not in going)


def _could_lead_to(link: links.Link) -> set[str]:
    """Only a hash of an erased path is kept, so a wikilink's usual spellings are tried one by one."""
    names = {link.target}
    if link.is_wiki:
        names |= {re.sub(r"[\s_-]+", gap, link.target) for gap in "-_ "}
        names |= {name.lower() for name in names}
    found = (links.target_path(name + ending, paths.INDEX_PATH) for name in names for ending in ("", ".md"))
    return {path for path in found if path}
