"""Add a batch of visits to what is known of their pages and hosts.

A sitemap's or feed's date later than a page's last visit is a hint of a change, and the next visit
shows whether it was true. Ordinary visits keep testing a distrusted host, which can regain trust.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from duckdb import DuckDBPyConnection
from numpy.typing import DTypeLike

from nightcrawl.storage.sql import load, query
from nightcrawl.storage.tables.revisit import ESTIMATES, HOST_ESTIMATES
from nightcrawl.tasks.revisit import rates
from nightcrawl.tasks.revisit.rates import Floats

_PAGE_FORMAT, _HOST_FORMAT = "<f2", "<f8"
_KEPT_PER_HINT = 0.98  # a host is judged on its last fifty or so


@dataclass(frozen=True)
class Lesson:
    belief: Floats  # row for row with `pages`
    pages: pa.Table
    hosts: pa.Table


def learn(con: DuckDBPyConnection, visits: pa.Table) -> Lesson:
    """`visits` is the result of history.sql."""
    changed = visits["changed"].to_numpy()
    before = _unpack(visits["evidence"], _PAGE_FORMAT)
    after = rates.observe(before, visits["days"].to_numpy(), changed)
    # Rounded now, so that the next visit takes from the host exactly what this one gives it.
    after = after.astype(_PAGE_FORMAT).astype(np.float64)

    encoded = visits["host"].combine_chunks().dictionary_encode()
    names, host_of = encoded.dictionary, encoded.indices.to_numpy()
    visited_hosts = pa.table({"host": names, "place": np.arange(len(names))})
    known = query(con, load(__file__, "hosts"), {"visited_hosts": visited_hosts})
    host_evidence = _unpack(known["evidence"], _HOST_FORMAT)
    own = rates.about_host(after)
    np.add.at(host_evidence, host_of, own - rates.about_host(before))
    belief = rates.believe(after, from_siblings=host_evidence[host_of] - own)

    hinted = visits["hinted"].to_numpy()
    tested = np.bincount(host_of, hinted).astype(np.float64)
    confirmed = np.bincount(host_of, hinted & changed).astype(np.float64)
    hosts = {
        "host": names,
        "evidence": _pack(host_evidence, _HOST_FORMAT),
        "true_hints": _tally(known["true_hints"].to_numpy(), confirmed, tested),
        "false_hints": _tally(known["false_hints"].to_numpy(), tested - confirmed, tested),
    }
    pages = dict(zip(visits.column_names, visits.columns, strict=True)) | {
        "evidence": _pack(after, _PAGE_FORMAT),
        "change_rate": rates.estimate(belief),
    }
    return Lesson(
        belief,
        pa.table(pages, schema=ESTIMATES.schema),
        pa.table(hosts, schema=HOST_ESTIMATES.schema),
    )


def _tally(before: Floats, added: Floats, tested: Floats) -> Floats:
    """Add to each host's count of true, or of false, hints after `tested` more were checked."""
    kept = _KEPT_PER_HINT**tested
    # The batch fades as if its hints had come one by one, so even a large one can be lived down.
    weight = (1 - kept) / (1 - _KEPT_PER_HINT) / tested.clip(min=1)
    return np.asarray(before * kept + added * weight)


def _unpack(column: pa.ChunkedArray, dtype: DTypeLike) -> Floats:
    blank = rates.no_evidence(1).astype(dtype).tobytes()
    flat = np.frombuffer(b"".join(column.fill_null(blank).to_pylist()), dtype=dtype)
    return flat.reshape(len(column), -1).astype(np.float64)


def _pack(evidence: Floats, dtype: DTypeLike) -> pa.Array:
    return pa.array([row.tobytes() for row in evidence.astype(dtype)], pa.binary())
