"""Estimate Poisson change rates from visits that saw a change or saw none.

A visit tells only whether a page changed at least once, so changes ÷ time is too low for any page
that changes about as often as it is visited. The likelihood has no such bias. It is kept for a
fixed ladder of candidate rates, which makes Bayes' rule a sum and a page's history one short row.

Pages of a host scatter around the host's typical rate, and hosts around the web's. A page's prior
is therefore what the other pages of its host have shown. Every array has a row per page.
"""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

# Changes a day, from once in 60 years to every 20 seconds. Stored evidence follows this ladder.
LOG_RATES = -10 + 0.4 * np.arange(47.0)
RATES = np.exp(LOG_RATES)

_TYPICAL_RATE = 1 / 30
_HALF_LIFE_DAYS = 180  # pages change their habits, so evidence fades with time
_KEPT_PER_VISIT = 0.98  # and with visits, for pages that are watched by the minute
_RULED_OUT = -50.0


def _scatter(distance: Floats) -> Floats:
    """A bell curve over log rates, with a wide skirt for the front page of a static site."""
    bell = 0.95 / 1.4 * np.exp(-0.5 * (distance / 1.4) ** 2)
    skirt = 0.05 / 3.5 * np.exp(-0.5 * (distance / 3.5) ** 2)
    return _normalise(bell + skirt)


def _normalise(weights: Floats) -> Floats:
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))


def _likelihood(evidence: Floats) -> Floats:
    return np.asarray(np.exp(np.maximum(evidence - evidence.max(axis=-1, keepdims=True), -200)))


_HOST_PRIOR = _scatter(LOG_RATES - np.log(_TYPICAL_RATE))
_PAGE_GIVEN_HOST = _scatter(LOG_RATES[None, :] - LOG_RATES[:, None])


def no_evidence(pages: int) -> Floats:
    return np.zeros((pages, len(RATES)))


def observe(evidence: Floats, days: Floats, changed: NDArray[np.bool_]) -> Floats:
    """Add one visit to each page, `days` after its last. A visit after no time adds nothing."""
    informative = (days > 0)[:, None]
    elapsed = np.where(informative, days[:, None], 1)
    expected = elapsed * RATES
    seen = np.where(changed[:, None], np.log(-np.expm1(-expected)), -expected)
    total = evidence * _KEPT_PER_VISIT * 0.5 ** (elapsed / _HALF_LIFE_DAYS) + seen
    total = np.maximum(total - total.max(axis=1, keepdims=True), _RULED_OUT)
    return np.where(informative, total, evidence)


def about_host(evidence: Floats) -> Floats:
    """What each page says of its host's typical rate. A host's evidence is the sum of these."""
    return np.log(_likelihood(evidence) @ _PAGE_GIVEN_HOST.T)


def believe(evidence: Floats, from_siblings: Floats | None = None) -> Floats:
    """The probability of each candidate rate, given the host's other pages if there are any."""
    host = _HOST_PRIOR if from_siblings is None else _HOST_PRIOR * _likelihood(from_siblings)
    return _normalise(host @ _PAGE_GIVEN_HOST * _likelihood(evidence))


def estimate(belief: Floats) -> Floats:
    """Changes a day: the geometric mean, which a long tail of fast rates cannot drag away."""
    return np.asarray(np.exp(belief @ LOG_RATES))


def quantile(belief: Floats, level: Floats) -> Floats:
    """The rate that each page is below with probability `level`."""
    cumulative = belief.cumsum(axis=1)
    rung = np.minimum((cumulative < level[:, None]).sum(axis=1), len(RATES) - 1)
    pages = np.arange(len(belief))
    overshoot = (cumulative[pages, rung] - level) / np.maximum(belief[pages, rung], 1e-300)
    step = LOG_RATES[1] - LOG_RATES[0]
    return np.asarray(np.exp(LOG_RATES[rung] + step * (0.5 - overshoot.clip(0, 1))))
