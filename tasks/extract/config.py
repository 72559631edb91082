"""Everything that a capture's text depends on, other than the capture itself.

Two texts are compared only if they were extracted under the same configuration. That is why an
upgrade, a new selector or a new template never looks like a change on the site.
"""

from dataclasses import astuple, dataclass
from functools import cached_property

from xxhash import xxh3_64_hexdigest


@dataclass(frozen=True)
class ExtractorConfig:
    extractor: str = ""
    ignore_text: tuple[str, ...] = ()
    markdown_links: bool = False
    selector: str | None = None
    remove: str | None = None
    fields: tuple[tuple[str, str], ...] = ()
    boilerplate: tuple[int, ...] = ()

    @cached_property
    def digest(self) -> str:
        """Stored with each text, in the column `reading`."""
        return xxh3_64_hexdigest(ascii(astuple(self)).encode())
