"""The seeds that a run is given. As Python strings, millions would take three times the memory."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from nightcrawl.storage.tables.table import TEXT

_AT_ONCE = 20_000


class SeedUrls(Sequence[str]):
    """What `parse_seed` returned: each URL once, in the order given."""

    def __init__(self, *lists: Iterable[str]) -> None:
        arrays = [array for urls in lists for array in _arrays(urls)]
        is_distinct = len(arrays) == 1 and any(
            urls and isinstance(urls, SeedUrls) for urls in lists
        )
        self.array = arrays[0] if is_distinct else pc.unique(pa.chunked_array(arrays, TEXT))

    def __len__(self) -> int:
        return len(self.array)

    def __getitem__(self, index: Any) -> Any:
        found = self.array[index]
        return found.to_pylist() if isinstance(index, slice) else found.as_py()

    def __iter__(self) -> Iterator[str]:
        for first in range(0, len(self), _AT_ONCE):
            yield from self[first : first + _AT_ONCE]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)


def _arrays(urls: Iterable[str]) -> Iterator[pa.Array]:
    if not isinstance(urls, SeedUrls):
        rest = iter(urls)
        while some := list(islice(rest, _AT_ONCE)):
            yield pa.array(some, TEXT)
    elif urls:
        yield urls.array
