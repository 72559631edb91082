"""Whether the model has been predicting a host's changes, and what to do if not.

Each visit tests five forecasts, from the page's own estimate to the mean rate of its host, with
mixtures in between. Where those near the mean have done best, as after site-wide edits, the host
*leans*: its pages' rates are drawn towards the mean. Pages of one rate are visited round robin.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from nightcrawl.tasks.revisit.rates import Flags, Floats

_MIXTURES = np.linspace(0, 1, 5)  # the weight of the host's mean in each forecast
_HALF_LIFE_DAYS = 90
_RULED_OUT = -50.0
_PRIOR_CHANGES, _PRIOR_DAYS = 0.5, 30
_HEAD_START = 12  # of the model over the mean, in log-likelihood: a few surprises may be chance
_LEANS_BETWEEN = 0.5, 0.7  # the weights of the mean at which leaning begins, and is complete


@dataclass(frozen=True)
class Skill:
    """Every array has a row per host."""

    seen_changes: Floats
    seen_days: Floats
    fit: Floats  # the log-likelihood of each forecast

    @classmethod
    def of(cls, hosts: pa.Table) -> Self:
        """`hosts` is the result of hosts.sql. What was seen fades with the days since."""
        kept = 0.5 ** (hosts["days_since"].to_numpy() / _HALF_LIFE_DAYS)
        fit = np.array([row or np.zeros(len(_MIXTURES)) for row in hosts["fit"].to_pylist()])
        changes, days = (hosts[name].to_numpy() * kept for name in ("seen_changes", "seen_days"))
        return cls(changes, days, fit * kept[:, None])

    @property
    def mean_rate(self) -> Floats:
        return (self.seen_changes + _PRIOR_CHANGES) / (self.seen_days + _PRIOR_DAYS)

    @property
    def lean(self) -> Floats:
        """From 0, to go by each page's own rate, to 1, to go by the mean alone."""
        likelihood = np.exp(self.fit - _HEAD_START * _MIXTURES)
        weight = likelihood @ _MIXTURES / likelihood.sum(axis=1)
        return np.asarray(np.interp(weight, _LEANS_BETWEEN, (0, 1)))

    def after(
        self, host_of: NDArray[np.intp], predicted: Floats, days: Floats, changed: Flags
    ) -> "Skill":
        """Add revisits, each `days` after the visit at which the rate `predicted` was estimated."""
        hosts = len(self.fit)
        exposed = np.where(changed, days / 2, days)  # a visit sees only the first change
        seen = Skill(
            self.seen_changes + np.bincount(host_of, changed, hosts),
            self.seen_days + np.bincount(host_of, exposed, hosts),
            self.fit.copy(),
        )
        rates = np.outer(predicted, 1 - _MIXTURES) + np.outer(seen.mean_rate[host_of], _MIXTURES)
        expected = (rates * days[:, None]).clip(min=1e-12)
        np.add.at(
            seen.fit, host_of, np.where(changed[:, None], np.log(-np.expm1(-expected)), -expected)
        )
        fit = np.maximum(seen.fit - seen.fit.max(axis=1, keepdims=True), _RULED_OUT)
        return Skill(seen.seen_changes, seen.seen_days, fit)

    def columns(self) -> dict[str, object]:
        return vars(self) | {"fit": self.fit.tolist(), "mean_rate": self.mean_rate}
