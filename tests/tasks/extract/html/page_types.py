"""Score main text against the labels of WCXB, Murrough-Foley/web-content-extraction-benchmark."""

import gzip
import json
import re
import zlib
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from nightcrawl.tasks.web.urls import domain_of, host_of


class Page(NamedTuple):
    path: Path
    labels: dict

    @property
    def body(self) -> bytes:
        return gzip.decompress(self.path.read_bytes())

    @property
    def url(self) -> str:
        url = self.labels.get("url") or ""
        return url if url.startswith("http") else f"http://{self.path.name}.test/"

    @property
    def site(self) -> str:
        return domain_of(host_of(self.url))

    @property
    def held_out(self) -> bool:
        """A third of the sites, from which nothing was learned or tuned."""
        return zlib.crc32(self.site.encode()) % 3 == 0


def load(folder: Path) -> list[Page]:
    """The pages of `page_types`, or of `articles`."""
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
