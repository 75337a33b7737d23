"""Turns a model's proposed change into edits, or refuses it with a reason."""

from enum import StrEnum

from memadmin.core import frontmatter, paths
from memadmin.core.errors import Invalid
from memadmin.core.fixes import Edit, Op
from memadmin.core.links import link_to
from memadmin.core.redaction import redact
from memadmin.core.repeats import text_key
from memadmin.core.vocabulary import Kind
from memadmin.models.upkeep import FindingKind
from memadmin.upkeep.checks.links import listing
from memadmin.upkeep.dreaming import replies
from memadmin.upkeep.dreaming.material import Material
from memadmin.upkeep.stock import Row


class Why(StrEnum):
    MALFORMED = "malformed"
    QUOTE_NOT_FOUND = "quote_not_found"
    # Its quotes are real, but are not what this type of change needs.
    UNSUPPORTED = "unsupported"
    BAD_TARGET = "bad_target"
    RULE = "rule"
    # The write policy would refuse it as a claim.
    REFUSED = "refused"
    ALREADY_FILED = "already_filed"
    OVERTAKEN = "overtaken"
    TOO_MANY = "too_many"


class Discard(Exception):
    def __init__(self, why: Why) -> None:
        self.why = why


class Drafter:
    """Drafts one change. `rows` gathers the memories that it touches, the chief one first."""

    def __init__(self, material: Material) -> None:
        self.material, self.stock = material, material.stock
        self.rows: list[Row] = []
        self.redacted: set[str] = set()

    def draft(self, proposed: replies.Proposed) -> tuple[FindingKind, list[Edit]]:
        match proposed:
            case replies.Correct():
                return FindingKind.DREAM_CORRECT, self._correct(proposed)
            case replies.Merge():
                return FindingKind.DREAM_MERGE, self._merge(proposed)
            case replies.AddLink():
                return FindingKind.DREAM_LINK, self._link(proposed)
            case replies.Split():
                return FindingKind.DREAM_SPLIT, self._split(proposed)
            case replies.Trim():
                return FindingKind.DREAM_TRIM, self._trim(proposed)

    def safe(self, text: str, label: str = "") -> str:
        result = redact(text, self.stock.policy.redact, label)
        self.redacted.update(result.found)
        return result.text

    def _correct(self, proposed: replies.Correct) -> list[Edit]:
        target = self._target(proposed.memory)
        _require(target.text.count(proposed.old) == 1 and proposed.old != proposed.new)
        events = [
            self.material.events[quote.id] for quote in proposed.quotes if quote.id in self.material.events
        ]
        _require(any(event.at >= target.last_observed_at for event in events), Why.UNSUPPORTED)
        text = self.safe(target.text.replace(proposed.old, proposed.new), target.subject)
        _require(bool(text.strip()))
        # Its copies are just as wrong. The one that upkeep would keep is corrected, so both fixes can be applied.
        copies = (
            self.stock.facts_by_text.get(text_key(target.text), []) if len(target.text.split()) > 1 else []
        )
        kept, *others = self.rows = list(copies) if target in copies else [target]
        return [Edit.rewriting(kept, text), *(Edit.of(Op.FOLD, row, optional=True) for row in others)]

    def _merge(self, proposed: replies.Merge) -> list[Edit]:
        kept, *others = map(self._target, dict.fromkeys(proposed.memories))
        _require(bool(others) and all(row.path != paths.INDEX_PATH for row in others))
        _require(all((row.kind, bool(row.path)) == (kept.kind, bool(kept.path)) for row in others))
        _require(any(quote.id in proposed.memories for quote in proposed.quotes), Why.UNSUPPORTED)
        text = self.safe(proposed.text, kept.subject)
        first = Edit.rewriting(kept, text) if text.strip() and text != kept.text else Edit.of(Op.KEEP, kept)
        return [first, *(Edit.of(Op.FOLD, row) for row in others)]

    def _link(self, proposed: replies.AddLink) -> list[Edit]:
        source, to = self._target(proposed.memory), self._target(proposed.to)
        _require(bool(source.path and to.path) and source != to)
        _require(to.path not in self.stock.page_set.linked_from(source.text, source.path))
        return [listing(source, to), Edit.of(Op.KEEP, to)]

    def _split(self, proposed: replies.Split) -> list[Edit]:
        source = self._target(proposed.memory)
        try:
            pages = {paths.clean_path(page.path): self.safe(page.text) for page in proposed.pages}
        except Invalid:
            raise Discard(Why.BAD_TARGET) from None
        _require(source.path not in ("", paths.INDEX_PATH) and len(pages) == len(proposed.pages))
        _require(pages.keys().isdisjoint([*self.stock.all_pages, paths.INDEX_PATH]))
        # The page stays, as a list of links, so that what leads to it still leads somewhere.
        links = "".join(f"- [{paths.stem(path)}]({link_to(path, source.path)})\n" for path in pages)
        created = [Edit(Op.CREATE.value, path=path, text=text) for path, text in pages.items()]
        return [Edit.rewriting(source, frontmatter.split(source.text)[0] + links), *created]

    def _trim(self, proposed: replies.Trim) -> list[Edit]:
        index = self._target(proposed.memory)
        wordings = {line.old.strip(): " ".join(self.safe(line.new).split()) for line in proposed.lines}
        lines = index.text.split("\n")
        _require(
            index.path == paths.INDEX_PATH and wordings.keys() <= {line.strip() for line in lines} - {""}
        )
        kept = [line for line in lines if wordings.get(line.strip()) != ""]
        text = "\n".join(
            line.replace(line.strip(), wordings.get(line.strip(), line.strip())) for line in kept
        )
        _require(len(text) < len(index.text))
        return [Edit.rewriting(index, text)]

    def _target(self, name: str) -> Row:
        row = self.material.memories.get(name)
        if row is None or row.kind == Kind.EPISODIC:
            raise Discard(Why.BAD_TARGET)
        self.rows.append(row)
        return row


def _require(holds: bool, why: Why = Why.BAD_TARGET) -> None:
    if not holds:
        raise Discard(why)
