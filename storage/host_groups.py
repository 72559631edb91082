"""Divide hosts into groups, for a query over their pages that could not hold them all in memory."""

from collections.abc import Collection, Iterator

from nightcrawl.storage.key_ranges import EVERY_KEY, KeyRanges
from nightcrawl.storage.reader import Reader
from nightcrawl.storage.tables.text import PAGES

_PAGES_AT_ONCE = 100_000
_MANY_HOSTS = 10_000  # which lie in most row groups
_SIZES = "SELECT host, count(*) FROM near.pages GROUP BY host"


def in_groups(
    reader: Reader, hosts: Collection[str], *, sample: int = _PAGES_AT_ONCE
) -> Iterator[list[str]]:
    """Neighbours in the store stay together. `sample` is the most pages that are read of one."""
    sizes = {}
    if min(len(hosts) * sample, reader.size(PAGES)) > _PAGES_AT_ONCE:
        near = KeyRanges.of_hosts(hosts) if len(hosts) < _MANY_HOSTS else EVERY_KEY
        sizes = dict(zip(*reader.query(_SIZES, {}, near=near).to_pydict().values(), strict=True))
    group, pages = list[str](), 0
    for host in sorted(hosts):
        group.append(host)
        pages += min(sizes.get(host, 0), sample)
        if pages >= _PAGES_AT_ONCE:
            yield group
            group, pages = [], 0
    if group:
        yield group
