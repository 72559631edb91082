"""A run's start URLs, as an Arrow table that SQL can scan and Python can search.

A Python object for each of a million seeds would take gigabytes, in every process.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import islice
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from nightcrawl.storage.scratch import Scratch
from nightcrawl.storage.tables.table import FLAG, INT, TEXT
from nightcrawl.tasks.frontier.seeds.scope import Scope, area_of
from nightcrawl.tasks.web.urls.normalize import HOST_PATTERN, domain_of

_SEARCHED = ("key", "seed", "domain", "area")
_NO_ROWS = pa.schema(
    dict.fromkeys(_SEARCHED, TEXT)
    | {"policy": INT, "moved": FLAG, "scope_digest": pa.uint64()}
    | {f"{name}_hash": pa.uint64() for name in _SEARCHED}
).empty_table()
_ROWS_AT_ONCE = 5000
_FILE = "starts"
_MOST_DOWNLOADS = 4

_downloaded: dict[str, "StartUrls"] = {}  # from an object store, kept for the next lease

Numbers = NDArray[Any]


# A seed or single page; its key, or a key that it redirects to; the number of its policy (options).
StartUrl = tuple[str, str, int]


class StartUrls:
    """Immutable. The columns are `seed`, `key` and `policy`, as in a `StartUrl`, and some more.

    `seed` is null where it equals the key. `area` is from `area_of`, and empty for a single page.
    `moved` says that the seed redirects to the key. `scope_digest` covers the row and its options.
    Each searched column also has a column of hashes, and one of row numbers in hash order.
    """

    def __init__(self, rows: pa.Table, file: Scratch | None = None) -> None:
        self.rows, self.file = rows, file

    @classmethod
    def of(cls, urls: Iterable[StartUrl], policies: Sequence[Scope | None], *, moved: bool) -> Self:
        """`policies` may grow while `urls` is read. A single page has the policy None."""
        rest, pieces, options = iter(urls), [_NO_ROWS], list[int]()
        while some := list(islice(rest, _ROWS_AT_ONCE)):
            options += (
                xxh3_64_intdigest(p.options_text.encode()) if p else 0
                for p in policies[len(options) :]
            )
            pieces.append(_table(some, policies, options, moved))
        return cls._indexed(pieces)

    def joined(self, other: Self) -> Self:
        return self._indexed([self.rows, other.rows])

    def __len__(self) -> int:
        return int(self.rows.num_rows)

    def __reduce__(self) -> tuple[Any, ...]:
        return (_opened, (self.file,)) if self.file else (StartUrls, (self.rows,))

    def shared(self, file: Scratch) -> "StartUrls":
        """The same rows, in a file that other processes are sent the name of."""
        file.put_mappable(_FILE, self.rows)
        return _opened(file) if file.files.folder else StartUrls(self.rows, file)

    def find(self, column: str, value: str) -> Sequence[int]:
        """The numbers of the rows whose value has the same hash, in rising order."""
        order, hash_at = self._indexes[column]
        wanted = xxh3_64_intdigest(value.encode())
        first = bisect_left(order, wanted, key=hash_at)
        if first == len(order) or hash_at(order[first]) != wanted:
            return ()
        return order[first : bisect_right(order, wanted, first, key=hash_at)]

    def text(self, column: str, row: int) -> str:
        value: str | None = self.rows[column][row].as_py()
        return self.text("key", row) if value is None else value

    def numbers(self, column: str) -> Numbers:
        array: Numbers = self.rows[column].to_numpy()
        return array

    @classmethod
    def _indexed(cls, pieces: list[pa.Table]) -> Self:
        rows, columns = pa.concat_tables(pieces), {}
        pieces.clear()
        for name in _NO_ROWS.column_names:  # one at a time, so that only one is held twice
            columns[name], rows = rows[name].combine_chunks(), rows.drop_columns(name)
            if len(columns[name]) > _ROWS_AT_ONCE:
                pa.default_memory_pool().release_unused()
        for name in _SEARCHED:
            order = columns[f"{name}_hash"].to_numpy().argsort(kind="stable")
            columns[f"{name}_order"] = order.astype(np.uint32)
        return cls(pa.table(columns))

    @cached_property
    def _indexes(self) -> dict[str, tuple[memoryview, Any]]:
        return {
            name: (
                self.numbers(f"{name}_order").data,
                self.numbers(f"{name}_hash").data.__getitem__,
            )
            for name in _SEARCHED
        }


def _table(
    urls: list[StartUrl], policies: Sequence[Scope | None], options: list[int], moved: bool
) -> pa.Table:
    """Column by column, which is several times quicker than row by row."""
    seeds, keys, numbers = zip(*urls, strict=True)
    key, seed = pa.array(keys, TEXT), pa.array(seeds, TEXT)
    domains = list(map(domain_of, pc.extract_regex(key, HOST_PATTERN).field("host").to_pylist()))
    areas = [
        area_of(start, domain, policy.kind) if policy else ""
        for start, domain, policy in zip(
            keys, domains, map(policies.__getitem__, numbers), strict=True
        )
    ]
    hashes = {"key": _hashes(keys), "domain": _hashes(domains), "area": _hashes(areas)}
    hashes["seed"] = hashes["key"] if seeds == keys else _hashes(seeds)
    # Multiplied, so that equal options on two rows cannot cancel out when digests are XORed.
    digests = (hashes["key"] ^ np.array(options, np.uint64)[list(numbers)]) * (hashes["seed"] | 1)
    columns = {
        "key": key,
        "seed": pc.if_else(pc.equal(seed, key), None, seed),
        "domain": domains,
        "area": areas,
        "policy": numbers,
        "moved": pa.repeat(moved, len(keys)),
        "scope_digest": digests,
    }
    return pa.table(columns | {f"{n}_hash": hashes[n] for n in _SEARCHED}, schema=_NO_ROWS.schema)


def _hashes(texts: Iterable[str]) -> Numbers:
    return np.fromiter(map(xxh3_64_intdigest, map(str.encode, texts)), np.uint64)


def _opened(file: Scratch) -> StartUrls:
    if file.files.folder:
        return StartUrls(file.map_table(_FILE), file)
    if file.owner not in _downloaded:
        if len(_downloaded) >= _MOST_DOWNLOADS:
            del _downloaded[next(iter(_downloaded))]
        _downloaded[file.owner] = StartUrls(file.map_table(_FILE), file)
    return _downloaded[file.owner]
