"""Defer links that are scattered over a large frontier: they wait in the table `found`.

Looking up one link reads a whole row group, so it is much cheaper to merge many links at once.
"""

from bisect import bisect_right
from collections import Counter
from itertools import accumulate

import pyarrow as pa
import pyarrow.compute as pc

from nightcrawl.storage.manifest import Part
from nightcrawl.storage.reader import Reader
from nightcrawl.storage.sql import load, query
from nightcrawl.storage.tables.crawl import FOUND, FRONTIER

AT_ONCE = 200_000
_SLICES = 64  # slices of the frontier that a commit reads for links, beside those for visits


def split_off(reader: Reader, found: pa.Table, visits: pa.Table) -> tuple[pa.Table, pa.Table]:
    """Split `found` into links to merge now and later.

    If they lie in too many slices, only those with wanted URLs are read now. If those are too many
    as well, a slice is read only if it has as many as a later merge would find there.
    """
    if reader.size(FRONTIER) <= _SLICES * FRONTIER.group_rows:
        return found, found[:0]
    starts = reader.slice_starts(FRONTIER)
    places, visited = (
        [bisect_right(starts, key) for key in rows["key"].to_pylist()] for rows in (found, visits)
    )
    near, wanted = set(visited), Counter[int]()
    for place, is_wanted in zip(places, found["reason"].is_null().to_pylist(), strict=True):
        if place not in near:
            wanted[place] += is_wanted
    with_wanted = [place for place, urls in wanted.items() if urls]
    if len(wanted) <= _SLICES:
        near.update(wanted)
    elif len(with_wanted) <= _SLICES:
        near.update(with_wanted)
    else:
        in_later_merge = AT_ONCE / len(starts)
        near.update(place for place, urls in wanted.most_common(_SLICES) if urls >= in_later_merge)
    now = pa.array([place in near for place in places], pa.bool_())
    return found.filter(now), found.filter(pc.invert(now))


def oldest(reader: Reader) -> tuple[pa.Table, list[Part]]:
    """Some of the waiting links, with each key once, and the files that hold them."""
    waiting = reader.manifest.of(FOUND.name)
    before = accumulate((part.rows for part in waiting), initial=0)
    parts = [part for part, rows in zip(waiting, before, strict=False) if rows < AT_ONCE]
    sql = load(__file__, "deferred_links").format(waiting=reader.scan(parts))
    return FOUND.conform(query(reader.con, sql, {})), parts
