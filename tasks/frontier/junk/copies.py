"""Whether a page only repeats one that came before it, as a print view or another sorting does."""

from collections.abc import Iterable
from itertools import islice
from zlib import crc32

from nightcrawl.tasks.web.dates import without_dates

_MAX_LINES = 4096
_MAX_TITLES = 64
_MAX_TEXT = 50_000
_SLACK = 0.05  # of its text, in lines with no figure, may be new: "Back to the article"


class Originals:
    """The titles and lines of some of a host's pages. To forget one only spares its copies."""

    def __init__(self, titles: Iterable[str] = (), lines: Iterable[int] = ()) -> None:
        self.titles, self.lines = list(titles), dict.fromkeys(lines)

    @property
    def has_room(self) -> bool:
        return len(self.titles) < _MAX_TITLES and len(self.lines) < _MAX_LINES

    def add(self, title: str, text: str) -> None:
        self.titles.append(title[:100])
        self.lines |= dict.fromkeys(islice(map(_hash, _lines(text)), _MAX_LINES // 4))

    def has_title(self, title: str) -> bool:
        """A post has its own title, though the front page has shown all of its text."""
        return any(known and known in title for known in self.titles)

    def has_text(self, text: str) -> bool:
        new = "".join(line for line in _lines(text) if _hash(line) not in self.lines)
        return len(new) <= _SLACK * min(len(text), 2000) and not any(map(str.isdigit, new))


def _lines(text: str) -> list[str]:
    return without_dates(text[:_MAX_TEXT].lower()).splitlines()


def _hash(line: str) -> int:
    return crc32(line.encode(errors="replace"))
