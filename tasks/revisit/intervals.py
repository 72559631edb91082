"""What a visit is worth, and how long a page can wait and stay fresh enough."""

import numpy as np

from nightcrawl.tasks.revisit.rates import Floats


def visit_value(rate: Floats, days: Floats) -> Floats:
    """The value of a visit to a page of score 1, as in the frontier's visit_value.sql."""
    changes = rate * days
    return np.asarray((-np.expm1(-changes) - changes * np.exp(-changes)) / rate)


# Staleness depends only on the changes expected between visits, and is inverted by look-up.
_CHANGES = np.geomspace(1e-5, 1e3, 2000)
_STALENESS = 1 + np.expm1(-_CHANGES) / _CHANGES


def days_for_freshness(rate: Floats, freshness: Floats | float) -> Floats:
    """The interval at which a page is up to date for that share of the time."""
    return np.asarray(np.interp(1 - freshness, _STALENESS, _CHANGES) / rate)
