"""The commit up to which a result about the whole of a large store is known to hold.

The next run then looks only at the rows that later commits wrote. Rows can also vanish or be
revised in place, as in a purge or a repair. Such a commit drops every checkpoint.
"""

from nightcrawl.storage.manifest import Manifest
from nightcrawl.storage.reader import Reader
from nightcrawl.storage.tables.crawl import CHECKPOINTS, FRONTIER
from nightcrawl.storage.writer import Rows, Writer

_LARGE = 500_000  # URLs; a smaller store is quick to read whole


def is_large(manifest: Manifest) -> bool:
    return sum(part.rows for part in manifest.of(FRONTIER.name)) > _LARGE


def find(reader: Reader, name: str, digest: str = "") -> int | None:
    """The commit's number. `digest` covers whatever else the result depends on."""
    if not reader.manifest.of(CHECKPOINTS.name):
        return None
    row = reader.find(CHECKPOINTS, name)
    return int(row["number"]) if row and row["digest"] == digest else None


def save(writer: Writer, name: str, digest: str = "", results: Rows | None = None) -> None:
    """Record that a result holds for the latest commit. `results` replace their whole tables."""
    earlier = [part for table in results or () for part in writer.manifest.of(table.name)]
    if is_large(writer.manifest):
        row = {"name": name, "digest": digest, "number": writer.manifest.number}
        writer.commit({CHECKPOINTS: CHECKPOINTS.rows([row])}, fresh=results, drop=earlier)
