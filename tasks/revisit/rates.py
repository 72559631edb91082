"""Estimate Poisson change rates from visits that saw a change or saw none.

A visit tells only whether a page changed at least once, so changes ÷ time is too low for any page
that changes about as often as it is visited. The likelihood has no such bias. Its log (`evidence`)
is kept for a fixed grid of rates, so Bayes' rule is a sum and a page's history is one short row.

Pages of a host scatter around the host's typical rate, and hosts around the web's. A page's prior
is therefore what the other pages of its host have shown: their typical rate, and how widely they
differ. Where they hardly do, one chance change does not set a page apart from the rest.

Every array has a row per page.
"""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

# Changes a day, from once in 60 years to every 20 seconds. Stored evidence uses this grid.
LOG_RATES = -10 + 0.4 * np.arange(47.0)
RATES = np.exp(LOG_RATES)

_TYPICAL_RATE = 1 / 30
_HALF_LIFE_DAYS = 180  # pages change their habits, so evidence fades with time
_KEPT_PER_VISIT = 0.98  # and with visits, for pages that are watched by the minute
_RULED_OUT = -50.0
_HOSTS_SPREAD, _PAGES_SPREADS = 1.4, (0.3, 1.0, 2.0)  # standard deviations of the log rate


def _scatter(distance: Floats, width: float) -> Floats:
    """A bell curve over log rates, with wide tails for outliers like a static site's home page."""
    outliers = 0.05 * min(width, 1) ** 3
    bell = (1 - outliers) / width * np.exp(-0.5 * (distance / width) ** 2)
    tails = outliers / 3.5 * np.exp(-0.5 * (distance / 3.5) ** 2)
    return _normalise(bell + tails)


def _normalise(weights: Floats) -> Floats:
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))


def _likelihood(evidence: Floats) -> Floats:
    return np.asarray(np.exp(np.maximum(evidence - evidence.max(axis=-1, keepdims=True), -200)))


# A kind of host is a spread and a typical rate.
_HOST_PRIOR = np.tile(
    _scatter(LOG_RATES - np.log(_TYPICAL_RATE), _HOSTS_SPREAD), len(_PAGES_SPREADS)
)
_PAGE_GIVEN_HOST = np.vstack(
    [_scatter(LOG_RATES[None, :] - LOG_RATES[:, None], width) for width in _PAGES_SPREADS]
)
HOST_KINDS = len(_HOST_PRIOR)


def no_evidence(pages: int) -> Floats:
    return np.zeros((pages, len(RATES)))


def observe(evidence: Floats, days: Floats, changed: Flags) -> Floats:
    """Add one visit to each page, `days` after its last. A visit after no time adds nothing."""
    informative = (days > 0)[:, None]
    elapsed = np.where(informative, days[:, None], 1)
    expected = elapsed * RATES
    seen = np.where(changed[:, None], np.log(-np.expm1(-expected)), -expected)
    total = evidence * _KEPT_PER_VISIT * 0.5 ** (elapsed / _HALF_LIFE_DAYS) + seen
    total = np.maximum(total - total.max(axis=1, keepdims=True), _RULED_OUT)
    return np.where(informative, total, evidence)


def about_host(evidence: Floats) -> Floats:
    """What each page says of its host's kind. A host's evidence is the sum of these."""
    return np.log(_likelihood(evidence) @ _PAGE_GIVEN_HOST.T)


def posterior_of(evidence: Floats, from_siblings: Floats | None = None) -> Floats:
    """The probability of each candidate rate, given the host's other pages if there are any."""
    host = _HOST_PRIOR if from_siblings is None else _HOST_PRIOR * _likelihood(from_siblings)
    return _normalise(host @ _PAGE_GIVEN_HOST * _likelihood(evidence))


def estimate(posterior: Floats) -> Floats:
    """Changes a day: the geometric mean, which a long tail of fast rates cannot drag away."""
    return np.asarray(np.exp(posterior @ LOG_RATES))


def spread(posterior: Floats) -> Floats:
    """The standard deviation of the log rate."""
    variance = posterior @ LOG_RATES**2 - (posterior @ LOG_RATES) ** 2
    return np.asarray(np.sqrt(variance.clip(min=0)))


def quantile(posterior: Floats, level: Floats) -> Floats:
    """The rate that each page is below with probability `level`."""
    cumulative = posterior.cumsum(axis=1)
    index = np.minimum((cumulative < level[:, None]).sum(axis=1), len(RATES) - 1)
    pages = np.arange(len(posterior))
    overshoot = (cumulative[pages, index] - level) / np.maximum(posterior[pages, index], 1e-300)
    step = LOG_RATES[1] - LOG_RATES[0]
    return np.asarray(np.exp(LOG_RATES[index] + step * (0.5 - overshoot.clip(0, 1))))
