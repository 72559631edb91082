"""How long a page can wait: to stay fresh enough, or until a visit is worth its price."""

import numpy as np

from nightcrawl.tasks.revisit.rates import Floats


def worth(rate: Floats | float, days: Floats) -> Floats:
    """What the frontier's value.sql gives a page of score 1."""
    changes = rate * days
    return np.asarray((-np.expm1(-changes) - changes * np.exp(-changes)) / rate)


# Both curves depend only on the changes expected between visits, and are inverted by look-up.
_CHANGES = np.geomspace(1e-5, 1e3, 2000)
_STALENESS = 1 + np.expm1(-_CHANGES) / _CHANGES
_WORTH = worth(1, _CHANGES)


def days_for_freshness(rate: Floats, freshness: Floats | float) -> Floats:
    """The interval at which a page is up to date for that share of the time."""
    return np.asarray(np.interp(1 - freshness, _STALENESS, _CHANGES) / rate)


def days_until_worth(price: float, rate: Floats, score: Floats) -> Floats:
    """When a visit's value reaches `price`. For a page too fast to keep fresh, never."""
    needed = price * rate / score
    return np.where(needed < 1, np.interp(needed, _WORTH, _CHANGES) / rate, np.inf)


def clearing_price(
    rate: Floats, score: Floats, visits_per_day: float, bounds: tuple[float, float]
) -> float:
    """The value a visit must have for these pages to ask for `visits_per_day` in all.

    Visiting each page when it reaches one common price maximises weighted freshness: the price
    is the Lagrange multiplier of the budget.
    """
    low, high = 1e-9, 1e6
    for _ in range(16):
        price = (low * high) ** 0.5
        wanted = (1 / days_until_worth(price, rate, score).clip(*bounds)).sum()
        low, high = (price, high) if wanted > visits_per_day else (low, price)
    return low
