"""Main text, page types, dates, authors and CPU time a page, beside trafilatura's own fast mode.

    python -m benchmarks.extraction [--data FOLDER] [--release PYTHON] [--every N]

The folder holds `page_types` and `articles`. A third of the sites in each is held out: nothing was
learned from them.
"""

import argparse
import json
import subprocess
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

import trafilatura

from nightcrawl.tasks.extract.content import Capture
from nightcrawl.tasks.extract.handlers import read
from nightcrawl.tasks.extract.html.learned.page_type import TYPES
from tests.tasks.extract.html.articles import score
from tests.tasks.extract.html.page_types import Page, f1, load, words

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
CONTENT_TYPE = "text/html; charset=utf-8"
# Version 0.1.0 installs `tasks` as a package of its own.
RELEASE = f"""
import gzip, json, pathlib, sys, time
from tasks.extract.content import Capture
from tasks.extract.handlers import read
read(Capture("http://a.test/", "text/html", None, b"<p>Imports"))
for path, url in map(json.loads, sys.stdin):
    body = gzip.decompress(pathlib.Path(path).read_bytes())
    started = time.process_time()
    content = read(Capture(url, "text/html", {CONTENT_TYPE!r}, body))
    seconds = time.process_time() - started
    print(json.dumps([content.text, seconds, str(content.published_at)[:10]]), flush=True)
"""


@dataclass(frozen=True)
class Reading:
    text: str
    seconds: float
    date: str | None = None
    author: str | None = None
    page_type: str | None = None


def with_nightcrawl(page: Page) -> Reading:
    capture = Capture(page.url, "text/html", CONTENT_TYPE, page.body)
    started = time.process_time()
    content = read(capture)
    seconds = time.process_time() - started
    date = str(content.published_at)[:10]
    return Reading(content.text, seconds, date, content.author, content.page_type)


def with_trafilatura(page: Page) -> Reading:
    """Only the text is timed."""
    markup = page.body.decode(errors="replace")
    started = time.process_time()
    text = trafilatura.extract(markup, fast=True, include_comments=False) or ""
    seconds = time.process_time() - started
    if not (page.labels.get("publish_date") or page.labels.get("author")):
        return Reading(text, seconds)
    found = trafilatura.extract_metadata(markup, page.url, extensive=False)
    return Reading(text, seconds, found.date, found.author)


@contextmanager
def release(python: Path) -> Iterator[Callable[[Page], Reading]]:
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([python, "-I", "-c", RELEASE], text=True, **pipes) as process:

        def with_release(page: Page) -> Reading:
            print(json.dumps([str(page.path), page.url]), file=process.stdin, flush=True)
            return Reading(*json.loads(process.stdout.readline()))

        yield with_release


def page_type_figures(pairs: list[tuple[Page, Reading]]) -> dict[str, float | None]:
    def share(label: str, field: str, same: Callable[[str, str], bool]) -> float | None:
        judged = [(p.labels[label], getattr(r, field)) for p, r in pairs if p.labels.get(label)]
        if not any(found for _, found in judged):
            return None
        return mean(same(wanted, found or "") for wanted, found in judged)

    scores = defaultdict(list, {name: [] for name in ("all", *TYPES)})
    for page, reading in pairs:
        own = f1(reading.text, page.labels["main_content"] or "")
        scores["all"].append(own)
        scores[page.labels["type"]].append(own)
    return {
        **{f"F1, {name} ({len(own)})": mean(own) for name, own in scores.items() if own},
        "page_type right": share("type", "page_type", str.__eq__),
        "published_at right": share("publish_date", "date", lambda a, b: a[:10] == b),
        "author right": share("author", "author", lambda a, b: set(words(a)) == set(words(b))),
    }


def article_figures(pairs: list[tuple[Page, Reading]]) -> dict[str, float | None]:
    scores = score([r.text for _, r in pairs], [p.labels["articleBody"] for p, _ in pairs])
    return dict(zip(("precision", "recall", f"F1 ({len(pairs)})"), scores, strict=True))


def compare(data: Path, every: int, extractors: dict[str, Callable[[Page], Reading]]) -> None:
    for name, figures in (("page_types", page_type_figures), ("articles", article_figures)):
        pages = load(data / name)[::every]
        for extractor in extractors.values():
            extractor(pages[-1])  # Imports and weights are not part of the cost of a page.
        # In turns, so that a busy machine slows all alike.
        readings = [[extractor(page) for extractor in extractors.values()] for page in pages]
        for part in ("held out", "all"):
            columns = []
            for own in zip(*readings, strict=True):
                pairs = [
                    pair
                    for pair in zip(pages, own, strict=True)
                    if part == "all" or pair[0].held_out
                ]
                cost = 1000 * mean(reading.seconds for _, reading in pairs)
                columns.append(figures(pairs) | {"CPU ms a page": cost})
            print(f"\n{f'{name}, {part}':28}" + "".join(f"{each:>13}" for each in extractors))
            for row in columns[0]:
                cells = ("" if each[row] is None else f"{each[row]:.3f}" for each in columns)
                print(f"{row:28}" + "".join(f"{cell:>13}" for cell in cells))


def main() -> None:
    parser = argparse.ArgumentParser(description="Score and time extraction.")
    parser.add_argument("--data", type=Path, default=DATA, help="holds page_types/ and articles/")
    parser.add_argument("--release", type=Path, help="a Python with nightcrawl 0.1.0, to compare")
    parser.add_argument("--every", type=int, default=1, help="take only every Nth page")
    options = parser.parse_args()
    if not all((options.data / name).is_dir() for name in ("page_types", "articles")):
        parser.error(
            f"{options.data} lacks page_types/ or articles/; name their folder with --data"
        )
    extractors = {"nightcrawl": with_nightcrawl, "trafilatura": with_trafilatura}
    if options.release is None:
        return compare(options.data, options.every, extractors)
    with release(options.release) as with_release:
        return compare(options.data, options.every, extractors | {"0.1.0": with_release})


if __name__ == "__main__":
    main()
