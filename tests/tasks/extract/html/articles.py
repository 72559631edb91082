"""Score main text against the labels of scrapinghub/article-extraction-benchmark."""

import gzip
import json
import re
from collections import Counter
from pathlib import Path
from statistics import mean

from nightcrawl.tasks.extract.content import Capture
from nightcrawl.tasks.extract.handlers import read


def load(folder: Path) -> list[tuple[bytes, str]]:
    """Each page, with the article body that the benchmark's authors labelled."""
    truth = json.loads((folder / "truth.json").read_bytes())
    return [
        (gzip.decompress((folder / f"{name}.html.gz").read_bytes()), labels["articleBody"])
        for name, labels in sorted(truth.items())
    ]


def score(texts: list[str], truths: list[str]) -> tuple[float, float, float]:
    """Precision and recall over word 4-grams, each averaged over pages, and their F1."""
    precisions, recalls = [], []
    for found, wanted in zip(map(_shingles, texts), map(_shingles, truths), strict=True):
        right = (found & wanted).total()
        precisions.append(right / max(found.total(), 1))
        recalls.append(right / max(wanted.total(), 1))
    precision, recall = mean(precisions), mean(recalls)
    return precision, recall, 2 * precision * recall / (precision + recall or 1)


def _shingles(text: str) -> Counter[tuple[str, ...]]:
    words = re.findall(r"\w+", text)
    return Counter(tuple(words[start : start + 4]) for start in range(max(len(words) - 3, 1)))


def with_nightcrawl(body: bytes) -> str:
    content = read(Capture("http://example.test/", "text/html", "text/html; charset=utf-8", body))
    return content.text if content else ""
