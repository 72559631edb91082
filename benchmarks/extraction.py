"""Main text, page types, dates, authors and CPU time a page, beside both modes of trafilatura.

    python -m benchmarks.extraction [--data FOLDER] [--sets NAME ...] [--every N]

Each set is scored in two parts. Our weights were learned, and our rules tuned, on two thirds of its
sites. The other third is held out from the weights, and from the rules as far as `HELD_OUT` says.
trafilatura was itself developed on all of `languages`.
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import mean

import trafilatura

from nightcrawl.tasks.extract.handlers import read
from nightcrawl.tasks.extract.html.learned.page_type import TYPES
from tests.tasks.extract.html.articles import score
from tests.tasks.extract.html.real_pages import (
    SETS,
    Page,
    f1,
    load,
    quotation_score,
    quotations_in,
    words,
)

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"

_UNREAD = "its totals were looked at while the rules were tuned, but none of its pages"
HELD_OUT = {
    "page_types": _UNREAD,
    "articles": "all of its pages tuned the first release, and a test gates on them all",
    "languages": "some rules were tuned after reading its errors; before that, F1 was 0.917",
}


@dataclass(frozen=True)
class Result:
    text: str
    seconds: float
    date: str | None = None
    author: str | None = None
    page_type: str | None = None


def with_nightcrawl(page: Page) -> Result:
    capture = page.capture
    started = time.process_time()
    content = read(capture)
    seconds = time.process_time() - started
    date = str(content.published_at)[:10]
    return Result(content.text, seconds, date, content.author, content.page_type)


def with_trafilatura(page: Page, *, fast: bool) -> Result:
    """Only the text is timed."""
    markup = page.markup
    started = time.process_time()
    text = trafilatura.extract(markup, fast=fast, include_comments=False) or ""
    seconds = time.process_time() - started
    if not (page.labels.get("publish_date") or page.labels.get("author")):
        return Result(text, seconds)
    found = trafilatura.extract_metadata(markup, page.url, extensive=False)
    return Result(text, seconds, found.date, found.author)


def page_type_figures(pairs: list[tuple[Page, Result]]) -> dict[str, float | None]:
    def share(label: str, field: str, same: Callable[[str, str], bool]) -> float | None:
        judged = [(p.labels[label], getattr(r, field)) for p, r in pairs if p.labels.get(label)]
        if not any(found for _, found in judged):
            return None
        return mean(same(wanted, found or "") for wanted, found in judged)

    scores = defaultdict(list, {name: [] for name in ("all", *TYPES)})
    for page, result in pairs:
        own = f1(result.text, page.labels["main_content"] or "")
        scores["all"].append(own)
        scores[page.labels["type"]].append(own)
    return {
        **{f"F1, {name} ({len(own)})": mean(own) for name, own in scores.items() if own},
        "page_type right": share("type", "page_type", str.__eq__),
        "published_at right": share("publish_date", "date", lambda a, b: a[:10] == b),
        "author right": share("author", "author", lambda a, b: set(words(a)) == set(words(b))),
    }


def article_figures(pairs: list[tuple[Page, Result]]) -> dict[str, float | None]:
    scores = score([r.text for _, r in pairs], [p.labels["articleBody"] for p, _ in pairs])
    return dict(zip(("precision", "recall", f"F1 ({len(pairs)})"), scores, strict=True))


def language_figures(pairs: list[tuple[Page, Result]]) -> dict[str, float | None]:
    scores = quotation_score([r.text for _, r in pairs], [p for p, _ in pairs])
    lost = sum(bool(p.labels["with"]) and not quotations_in(r.text, p) for p, r in pairs)
    names = "precision", "recall", f"F1 ({len(pairs)})", "pages with no wanted passage"
    return dict(zip(names, (*scores, lost), strict=True))


FIGURES = {
    "page_types": page_type_figures,
    "articles": article_figures,
    "languages": language_figures,
}
EXTRACTORS = {
    "nightcrawl": with_nightcrawl,
    "trafilatura, fast": partial(with_trafilatura, fast=True),
    "default": partial(with_trafilatura, fast=False),
}


def compare(name: str, pages: list[Page]) -> None:
    for extractor in EXTRACTORS.values():
        extractor(pages[-1])  # Imports and weights are not part of the cost of a page.
    # In turns, so that a busy machine slows all alike.
    results = [[extractor(page) for extractor in EXTRACTORS.values()] for page in pages]
    print(f"\n{name}: no weight was learned from the held-out part; {HELD_OUT[name]}.")
    for part, held_out in (("held out", True), ("tuned on", False)):
        if not any(page.held_out == held_out for page in pages):
            continue
        columns = []
        for own in zip(*results, strict=True):
            pairs = [pair for pair in zip(pages, own, strict=True) if pair[0].held_out == held_out]
            cost = 1000 * mean(result.seconds for _, result in pairs)
            columns.append(FIGURES[name](pairs) | {"CPU ms a page": cost})
        print(f"\n{f'{name}, {part}':30}" + "".join(f"{each:>19}" for each in EXTRACTORS))
        for row in columns[0]:
            print(f"{row:30}" + "".join(f"{cell(each[row]):>19}" for each in columns))
    if name == "languages":
        lost = [
            page.path.name
            for page, (ours, *_, default) in zip(pages, results, strict=True)
            if quotations_in(default.text, page) and not quotations_in(ours.text, page)
        ]
        print("\nBodies that trafilatura's default mode finds and we lose:", *lost or ["none"])


def cell(figure: float | None) -> str:
    return "" if figure is None else str(figure) if isinstance(figure, int) else f"{figure:.3f}"


def main() -> None:
    parser = argparse.ArgumentParser(description="Score and time extraction.")
    parser.add_argument("--data", type=Path, default=DATA, help="holds the sets of pages")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--every", type=int, default=1, help="take only every Nth page")
    options = parser.parse_args()
    if missing := [name for name in options.sets if not (options.data / name).is_dir()]:
        parser.error(f"{options.data} lacks {', '.join(missing)}; name their folder with --data")
    for name in options.sets:
        compare(name, load(options.data / name)[:: options.every])


if __name__ == "__main__":
    main()
