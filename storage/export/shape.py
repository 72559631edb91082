"""What the rows of an export are: documents or chunks, and with which columns."""

from collections.abc import Sequence
from dataclasses import dataclass

from nightcrawl.storage.errors import InputError
from nightcrawl.storage.tables.table import INT, TEXT, TEXTS, Table

CHUNKS = Table(
    "chunks",
    dict.fromkeys(("chunk_id", "page_id", "url", "title"), TEXT)
    | {"headings": TEXTS, "text": TEXT, "position": INT},
)
_LEAST_CHUNK = 50


@dataclass(frozen=True, slots=True)
class Shape:
    """What a row is, and what counts as a change to it."""

    columns: tuple[str, ...] = ()
    chunks: bool = False
    chunk_size: int | None = None
    content_only: bool = False  # a new `fetched_at` alone is then no change

    def __post_init__(self) -> None:
        if self.chunk_size is not None and not self.chunks:
            raise InputError("A chunk size is for chunks. Add --chunks, or chunks=True.")
        if self.chunk_size is not None and not _LEAST_CHUNK <= self.chunk_size < 2**31:
            raise InputError(f"A chunk size is in characters, from {_LEAST_CHUNK} up.")

    def names(self, of_documents: Sequence[str]) -> Sequence[str]:
        """The columns to export. Chunks keep all their own, unless only own ones are named."""
        own = list(CHUNKS.columns)
        for name in self.columns:
            if name in of_documents or (self.chunks and name in own):
                continue
            if name in own:
                raise InputError(f"{name!r} is a column of chunks. Add --chunks, or chunks=True.")
            raise InputError(
                f"`documents` has no column {name!r}. Its columns are {', '.join(of_documents)}."
                + (f" A chunk's own are {', '.join(own)}." if self.chunks else "")
            )
        if not self.chunks:
            return self.columns or of_documents
        is_selection = self.columns and set(self.columns) <= set(own)
        return self.columns if is_selection else [*own, *self.columns]
