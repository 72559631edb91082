"""Main-text F1 and CPU time a page, beside trafilatura's own fast mode.

    python benchmarks/extraction.py [FOLDER]

The folder holds pages of scrapinghub/article-extraction-benchmark: NAME.html.gz and truth.json.
"""

import argparse
import gzip
import json
import re
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from statistics import mean

import trafilatura

from nightcrawl.tasks.extract.content import Capture
from nightcrawl.tasks.extract.handlers import read

ARTICLES = Path(__file__).resolve().parents[2] / "shared" / "data" / "articles"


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


def with_trafilatura(body: bytes) -> str:
    return trafilatura.extract(body.decode(), fast=True, include_comments=False) or ""


def main() -> None:
    parser = argparse.ArgumentParser(description="Score and time main-text extraction.")
    parser.add_argument("folder", nargs="?", type=Path, default=ARTICLES)
    folder = parser.parse_args().folder
    if not (folder / "truth.json").is_file():
        parser.error(f"{folder} has no truth.json; name the folder that holds the articles")
    pages = load(folder)
    extractors: dict[str, Callable[[bytes], str]] = {
        "nightcrawl, all of read()": with_nightcrawl,
        "trafilatura, fast=True": with_trafilatura,
    }
    texts: dict[str, list[str]] = {name: [] for name in extractors}
    seconds = dict.fromkeys(extractors, 0.0)
    with_nightcrawl(b"<p>Imports are not part of the cost of a page.")
    # Each page is seen once, so no cache flatters; in turns, so a busy machine slows both alike.
    for body, _ in pages:
        for name, extractor in extractors.items():
            started = time.process_time()
            texts[name].append(extractor(body))
            seconds[name] += time.process_time() - started
    print(f"{f'{len(pages)} pages':28}precision  recall     F1  CPU ms a page")
    for name in extractors:
        precision, recall, f1 = score(texts[name], [truth for _, truth in pages])
        cost = 1000 * seconds[name] / len(pages)
        print(f"{name:28}{precision:9.3f}{recall:8.3f}{f1:7.3f}{cost:15.1f}")


if __name__ == "__main__":
    main()
