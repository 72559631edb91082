"""Load the trained weights, and evaluate the boosted trees with NumPy."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

WEIGHTS = files(__package__) / "weights.npz"
_AT_ONCE = 256  # passages, so that a long page takes no more memory than a short one


@dataclass(frozen=True, slots=True)
class Forest:
    """Gradient-boosted trees of 16 leaves, all evaluated at once.

    A split whose value is above its threshold rules out the leaves to its left. A tree's result is
    its first remaining leaf. This is the QuickScorer algorithm of Lucchese and others.
    """

    features: Array  # indexed by split and tree, as are the next two
    thresholds: Array
    left_leaves: Array  # a bit mask
    leaves: Array  # by tree and leaf

    def __call__(self, values: Array) -> Array:
        """Return a probability for each column of `values`."""
        sums = []
        firsts = np.arange(0, self.leaves.size, self.leaves.shape[1])[:, None]
        for start in range(0, values.shape[1], _AT_ONCE):
            part = values[:, start : start + _AT_ONCE]
            above = part.take(self.features, axis=0) > self.thresholds[..., None]
            out = np.bitwise_or.reduce(above * self.left_leaves[..., None], axis=0)
            leaf = np.bitwise_count(out & ~(out + 1))
            sums.append(self.leaves.take(firsts + leaf).sum(axis=0))
        probabilities: Array = 1 / (1 + np.exp(-np.concatenate(sums)))
        return probabilities


@dataclass(frozen=True, slots=True)
class Model:
    page_terms: dict[str, int]  # each term's row in `page_weights`
    page_weights: Array  # by term and type
    terms: list[dict[str, float]]  # for each family of page types, each term's weight for content
    forest: Forest


@cache
def load() -> Model:
    with WEIGHTS.open("rb") as file, np.load(file) as saved:
        page_terms, terms = (
            saved[name].tobytes().decode().split("\n") for name in ("page_terms", "passage_terms")
        )
        return Model(
            {term: row for row, term in enumerate(page_terms)},
            saved["page_weights"].astype(np.float32),
            [dict(zip(terms, row, strict=True)) for row in saved["passage_weights"].tolist()],
            Forest(*(saved[part] for part in Forest.__slots__)),
        )
