"""How far a host's sitemaps and feeds are believed.

A date later than a page's last visit is a hint of a change, and the next visit shows whether it was
true. Ordinary visits keep testing a distrusted host, which can regain trust. They also test its
silence: a dated page that has changed with no new date is a lapse.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from nightcrawl.tasks.revisit.rates import Flags, Floats

_KEPT_PER_HINT = 0.98  # a host is judged on its last fifty or so
_CREDIT = 3  # false hints, as in the frontier's `trusted_hosts`
_OWED_FOR_A_LAPSE = 5


@dataclass(frozen=True)
class Record:
    """Every array has a row per host."""

    true_hints: Floats
    false_hints: Floats
    owed_hints: Floats

    @classmethod
    def of(cls, hosts: pa.Table) -> Self:
        return cls(*(hosts[name].to_numpy() for name in cls.__annotations__))

    @property
    def trusted(self) -> Flags:
        """A new date brings a visit forward."""
        return np.asarray(self.false_hints <= self.true_hints + _CREDIT)

    @property
    def relied_on(self) -> Flags:
        """Pages need not be polled for the changes that it has been announcing."""
        return np.asarray(self.trusted & (self.owed_hints == 0))

    def after(self, tested: Floats, confirmed: Floats, lapses: Floats) -> "Record":
        kept = _KEPT_PER_HINT**tested
        # A batch fades as if its hints had come one by one, so even a large one can be lived down.
        weight = (1 - kept) / (1 - _KEPT_PER_HINT) / tested.clip(min=1)
        return Record(
            self.true_hints * kept + confirmed * weight,
            self.false_hints * kept + (tested - confirmed) * weight,
            np.where(lapses > 0, _OWED_FOR_A_LAPSE, (self.owed_hints - confirmed).clip(min=0)),
        )
