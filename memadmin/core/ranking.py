"""Scores for passages: BM25 over words, optionally blended with meaning, with recency to break near-ties."""

import math
from collections.abc import Sequence

_K1 = 1.2
_B = 0.75
MEANING_WEIGHT = 0.7
# The most that being new adds to a score, and the age at which half of that is left.
_RECENCY_BOOST = 0.02
_RECENCY_DAYS = 30


def bm25(
    query: Sequence[str], passages: Sequence[tuple[str, int]], count: int, total_length: int
) -> list[float]:
    """`passages` are spaced terms with their length: all that hold a query term, of `count` in the corpus."""
    scores = [0.0] * len(passages)
    mean_length = total_length / count if total_length else 1
    for term in query:
        needle = f" {term} "
        holding = [position for position, (terms, _) in enumerate(passages) if needle in terms]
        rarity = math.log(1 + (count - len(holding) + 0.5) / (len(holding) + 0.5))
        for position in holding:
            terms, length = passages[position]
            times = terms.split().count(term)
            scores[position] += (
                rarity * times * (_K1 + 1) / (times + _K1 * (1 - _B + _B * length / mean_length))
            )
    return scores


def blend(by_words: Sequence[float], by_meaning: Sequence[float | None], floor: float) -> list[float]:
    """Scale both from 0 to 1, and weight them. A passage with no vector stands on its words alone.

    Something is always nearest, so a passage with no word in common scores only from the similarity `floor`.
    """
    known = [similarity for similarity in by_meaning if similarity is not None]
    best_words, low, high = max(by_words) or 1, min(known, default=0), max(known, default=0)
    scores = []
    for words, similarity in zip(by_words, by_meaning, strict=True):
        if similarity is None or (not words and similarity < floor):
            scores.append(words / best_words)
        else:
            meaning = (similarity - low) / (high - low) if high > low else 1
            scores.append((1 - MEANING_WEIGHT) * words / best_words + MEANING_WEIGHT * meaning)
    return scores


def with_recency(score: float, age_days: float) -> float:
    return score * (1 + _RECENCY_BOOST * _RECENCY_DAYS / (_RECENCY_DAYS + max(0.0, age_days)))
