"""Learn on which hosts the dates in sitemaps and feeds tell the truth.

A date later than a page's last visit announces a change, and the next visit shows whether there
was one. Ordinary visits keep testing a distrusted host's dates, so it can earn trust back.
"""

import numpy as np
from duckdb import DuckDBPyConnection

from nightcrawl.storage.sql import load
from nightcrawl.tasks.revisit.rates import Floats

_KEPT_PER_HINT = 0.98  # a host is judged on its last fifty or so


def trusted_hosts(con: DuckDBPyConnection) -> list[str]:
    """Visited hosts whose dates have proved truthful, or have yet to prove false."""
    return [host for (host,) in con.execute(load(__file__, "trusted_hosts")).fetchall()]


def tally(before: Floats, added: Floats, tested: Floats) -> Floats:
    """Add to each host's count of true, or of false, hints after `tested` more were checked."""
    kept = _KEPT_PER_HINT**tested
    # The batch fades as if its hints had come one by one, so even a large one can be lived down.
    weight = (1 - kept) / (1 - _KEPT_PER_HINT) / tested.clip(min=1)
    return np.asarray(before * kept + added * weight)
