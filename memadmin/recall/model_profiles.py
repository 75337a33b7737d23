"""How embedding models differ: the words that they expect before a text, and the range of their cosines."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import NamedTuple


class Prefixes(NamedTuple):
    query: str = ""
    passage: str = ""


_SEARCH = "Represent this sentence for searching relevant passages: "
_INSTRUCT = "Instruct: Given a question, retrieve the facts that answer it\nQuery: "
# By the model's name, as each family was trained. The first match counts.
_FAMILIES = {
    r"\be5\b.*instruct|qwen3-embedding": Prefixes(_INSTRUCT),
    r"\be5-(?:small|base|large)": Prefixes("query: ", "passage: "),
    r"nomic-embed-text|modernbert-embed": Prefixes("search_query: ", "search_document: "),
    r"embeddinggemma": Prefixes("task: search result | query: ", "title: none | text: "),
    r"arctic-embed.*v2": Prefixes("query: "),
    r"bge-(?:small|base|large)-en|arctic-embed|mxbai-embed-large": Prefixes(_SEARCH),
    r"bge-(?:small|base|large)-zh": Prefixes("为这个句子生成表示以用于检索相关文章："),
}


def prefixes_for(name: str, folder: Path | None) -> Prefixes:
    """A folder's own `config_sentence_transformers.json` wins over its name."""
    if folder and (config := folder / "config_sentence_transformers.json").is_file():
        prompts = json.loads(config.read_bytes()).get("prompts") or {}
        stated = Prefixes(prompts.get("query", ""), prompts.get("passage") or prompts.get("document", ""))
        if any(stated):
            return stated
    name = name.lower().replace("_", "-")
    return next((found for family, found in _FAMILIES.items() if re.search(family, name)), Prefixes())


# Each question is answered by its own statement, and has nothing to do with the others.
PROBES = {
    "Where does she live?": "Moved to a flat in Lisbon last spring",
    "What is his job?": "Works night shifts as a nurse",
    "Any food allergies?": "Cannot eat peanuts or shellfish",
    "How should we get in touch?": "Prefers a text message to a phone call",
    "Which database does the project use?": "The service stores its data in PostgreSQL",
    "Does she play an instrument?": "Has had violin lessons since childhood",
    "What went wrong with the delivery?": "The parcel arrived two weeks late and damaged",
    "How does he pay?": "Invoices are settled by bank transfer",
    "Does she have children?": "Her twin sons start school in September",
    "What sport does he do?": "Is training for a marathon",
    "Which languages does she speak?": "Is fluent in Polish and German",
    "What car does he drive?": "Bought a used electric Renault",
}


class CosineRange(NamedTuple):
    """A model's mean cosines for the probes. Unrelated texts get 0.73 from e5, and 0.06 from MiniLM."""

    unrelated: float
    related: float

    @classmethod
    def of(cls, cosines: Sequence[Sequence[float]]) -> "CosineRange":
        """From each question's cosine with each statement. A model that cannot read them is taken as it is."""
        found = cls(
            fmean(cosine for n, row in enumerate(cosines) for m, cosine in enumerate(row) if n != m),
            fmean(row[n] for n, row in enumerate(cosines)),
        )
        return found if found.related - found.unrelated > _LEAST_SPREAD else STANDARD

    def standardised(self, cosine: float) -> float:
        """On the scale of the default model, for which recall's floors are set."""
        share = (cosine - self.unrelated) / (self.related - self.unrelated)
        return STANDARD.unrelated + share * (STANDARD.related - STANDARD.unrelated)


# Measured on all-MiniLM-L6-v2. Measure again if the probes change.
STANDARD = CosineRange(0.064, 0.361)
_LEAST_SPREAD = 0.01
