"""A policy turns what is believed of each page into the change rate to plan by."""

from collections.abc import Mapping
from typing import Protocol

import numpy as np

from tasks.revisit.rates import Floats, estimate, quantile


class Policy(Protocol):
    def __call__(self, belief: Floats, luck: Floats) -> Floats:
        """`luck` is uniform between 0 and 1. A rate of NaN means: take pages in turn."""


def uniform(belief: Floats, luck: Floats) -> Floats:
    """Every page is due as often as is allowed, and the longest unvisited goes first."""
    return np.full(len(belief), np.nan)


def best_estimate(belief: Floats, luck: Floats) -> Floats:
    """LambdaCrawl: act as if the estimate were the truth."""
    return estimate(belief)


def thompson(belief: Floats, luck: Floats) -> Floats:
    """Act on one draw from the belief, so that a page is tried as often as it may deserve."""
    return quantile(belief, luck)


POLICIES: Mapping[str, Policy] = {"uniform": uniform, "lambda": best_estimate, "bandit": thompson}
