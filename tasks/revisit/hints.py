"""How far the dates in a host's sitemaps and feeds are trusted.

A date later than a page's last visit is a *hint* of a change, and the next visit shows whether it
was true. Ordinary visits keep testing a distrusted host, which can regain trust. They also find
*missed* changes: a dated page that has changed without getting a new date.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from nightcrawl.tasks.revisit.rates import Flags, Floats

_KEPT_PER_HINT = 0.98  # so a host is judged on about its last fifty hints
_CREDIT = 3  # false hints, as in the frontier's `trusted_hosts`
_OWED_FOR_A_MISS = 5


@dataclass(frozen=True)
class HintAccuracy:
    """Every array has a row per host."""

    true_hints: Floats
    false_hints: Floats
    owed_hints: Floats

    @classmethod
    def of(cls, hosts: pa.Table) -> Self:
        return cls(*(hosts[name].to_numpy() for name in cls.__annotations__))

    @property
    def trusted(self) -> Flags:
        """Whether a new date makes a page due earlier."""
        return np.asarray(self.false_hints <= self.true_hints + _CREDIT)

    @property
    def relied_on(self) -> Flags:
        """Whether its pages need no polling for the changes that the host announces."""
        return np.asarray(self.trusted & (self.owed_hints == 0))

    def after(self, tested: Floats, confirmed: Floats, missed: Floats) -> "HintAccuracy":
        kept = _KEPT_PER_HINT**tested
        # Weigh a batch as if its hints had come one by one, so a host can recover from a large one.
        weight = (1 - kept) / (1 - _KEPT_PER_HINT) / tested.clip(min=1)
        return HintAccuracy(
            self.true_hints * kept + confirmed * weight,
            self.false_hints * kept + (tested - confirmed) * weight,
            np.where(missed > 0, _OWED_FOR_A_MISS, (self.owed_hints - confirmed).clip(min=0)),
        )
