"""Pages as tf-idf vectors: a page's most distinctive terms, and the similarity of two pages."""

import heapq
import math
from collections import Counter
from collections.abc import Sequence
from functools import cache, partial

from tantivy import Searcher

from nightcrawl.fulltext.words import significant, terms

Vector = dict[str, float]

_READ = 50_000  # characters; they say enough of what a page is about
_KEY_TERMS = 50


class TfIdf:
    def __init__(self, searcher: Searcher) -> None:
        self._searcher = searcher
        self._frequency = cache(partial(searcher.doc_freq, "text"))

    def vector(self, text: str) -> Vector:
        """The vector has unit length, so that the dot product of two vectors is their cosine."""
        weights = {
            term: (1 + math.log(count)) * self._rarity(term)
            for term, count in Counter(significant(terms(text[:_READ]))).items()
        }
        length = math.hypot(*weights.values())
        return {term: weight / length for term, weight in weights.items()}

    def key_terms(self, vectors: Sequence[Vector], *, indexed: int) -> Vector:
        """The heaviest terms, as shares of 1. `indexed` of the pages are in the index themselves.

        A term that no other page has would find nothing, so it is left out.
        """
        total: Vector = {}
        for vector in vectors:
            for term, weight in vector.items():
                if self._frequency(term) > min(indexed, 1):
                    total[term] = total.get(term, 0) + weight
        chosen = heapq.nlargest(_KEY_TERMS, total, key=total.__getitem__)
        whole = sum(total[term] for term in chosen)
        return {term: total[term] / whole for term in chosen}

    def _rarity(self, term: str) -> float:
        # Frequencies count replaced pages until their segment is merged, so they may pass the size.
        pages = self._searcher.num_docs
        return math.log((pages + 1) / min(max(self._frequency(term), 1), pages))


def cosine(one: Vector, other: Vector) -> float:
    return sum(weight * other.get(term, 0) for term, weight in one.items())
