"""The public sets of real pages, and scores against their labels. See ../shared/data/README.md."""

import gzip
import json
import re
import zlib
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from nightcrawl.tasks.extract.content import Capture
from nightcrawl.tasks.web.charset import decode
from nightcrawl.tasks.web.urls.normalize import domain_of, host_of

SETS = ("page_types", "articles", "languages")
# The two pages of `languages` whose lost bodies were studied, whichever part their sites are in.
STUDIED = {"zugreiseblog.de", "sports.fr"}


class Page(NamedTuple):
    path: Path
    labels: dict

    @property
    def body(self) -> bytes:
        return gzip.decompress(self.path.read_bytes())

    @property
    def capture(self) -> Capture:
        """Pages of `languages` are in the encodings that they declare, and the others in UTF-8."""
        content_type = "text/html" if "with" in self.labels else "text/html; charset=utf-8"
        return Capture(self.url, "text/html", content_type, self.body)

    @property
    def markup(self) -> str:
        capture = self.capture
        return decode(capture.body, capture.content_type)[0].removeprefix("\ufeff")

    @property
    def url(self) -> str:
        url = self.labels.get("url") or ""
        return url if url.startswith("http") else f"http://{self.path.name}.test/"

    @property
    def site(self) -> str:
        return domain_of(host_of(self.url))

    @property
    def held_out(self) -> bool:
        """A third of the sites, from which no weight was learned."""
        return zlib.crc32(self.site.encode()) % 3 == 0 and self.site not in STUDIED


def load(folder: Path) -> list[Page]:
    """The pages of one of `SETS`."""
    packed = folder / "truth.json.gz"
    truth = (
        gzip.decompress(packed.read_bytes())
        if packed.exists()
        else (folder / "truth.json").read_bytes()
    )
    return [
        Page(folder / f"{name}.html.gz", labels)
        for name, labels in sorted(json.loads(truth).items())
    ]


def words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def f1(text: str, truth: str) -> float:
    """Of the two bags of words."""
    found, wanted = Counter(words(text)), Counter(words(truth))
    total = found.total() + wanted.total()
    return 2 * (found & wanted).total() / total if total else 1.0


def folded(text: str) -> str:
    return " ".join(text.split())


def quotations_in(text: str, page: Page, side: str = "with") -> int:
    text = folded(text)
    return sum(folded(each) in text for each in page.labels[side])


def quotation_score(texts: list[str], pages: list[Page]) -> tuple[float, float, float]:
    """Precision, recall and F1 over the passages that `languages` wants and does not want."""
    right = missed = wrong = 0
    for text, page in zip(texts, pages, strict=True):
        found = quotations_in(text, page)
        right, missed = right + found, missed + len(page.labels["with"]) - found
        wrong += quotations_in(text, page, "without")
    return (
        right / (right + wrong),
        right / (right + missed),
        2 * right / (2 * right + missed + wrong),
    )
