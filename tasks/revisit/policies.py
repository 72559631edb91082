"""A policy turns the estimate for each page into the change rate to plan by.

`posterior` is the distribution of the page's steady rate, `days` is its latest interval, and `draw`
is uniformly random between 0 and 1. A rate of NaN means round robin.
"""

import numpy as np

from nightcrawl.tasks.revisit.intervals import visit_value
from nightcrawl.tasks.revisit.rates import Floats, estimate, quantile


def uniform(posterior: Floats, days: Floats, draw: Floats) -> Floats:
    """Every page is due as often as is allowed, and the longest unvisited goes first."""
    return np.full(len(posterior), np.nan)


def best_estimate(posterior: Floats, days: Floats, draw: Floats) -> Floats:
    """LambdaCrawl: act as if the estimate were the truth."""
    return estimate(posterior)


def thompson(posterior: Floats, days: Floats, draw: Floats) -> Floats:
    """Thompson sampling, but a sampled rate is used only if it makes a visit worth more.

    A sample holds until the next visit, so a low one would delay the visit that corrects it.
    """
    drawn, expected = quantile(posterior, draw), estimate(posterior)
    return np.where(visit_value(drawn, days) > visit_value(expected, days), drawn, expected)


POLICIES = {"uniform": uniform, "lambda": best_estimate, "bandit": thompson}
