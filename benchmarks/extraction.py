"""Main-text F1 and CPU time a page, beside trafilatura's own fast mode.

    python -m benchmarks.extraction [FOLDER]

The folder holds pages of scrapinghub/article-extraction-benchmark: NAME.html.gz and truth.json.
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import trafilatura

from tests.tasks.extract.html.articles import load, score, with_nightcrawl

ARTICLES = Path(__file__).resolve().parents[2] / "shared" / "data" / "articles"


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
