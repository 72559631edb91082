"""Crawl real web applications with no configuration, edit them, and crawl them again.

    python -m benchmarks.applications [--wget-only] [NAME ...]

The first table is of applications whose every item and reply has a marker word. Each is crawled for
three nights, and once by `wget -r`. They install themselves, which needs Debian and root.

The second is of Debian's wikis, WordPress and gitweb, which are scored by whole pages over two
crawls, beside `wget --mirror`. In both, wget is stopped at as many requests as nightcrawl may make.

wget filters nothing, so its junk compares with that in `pages`, and not in `documents`.
"""

import argparse
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from warcio.archiveiterator import ArchiveIterator
from warcio.exceptions import ArchiveLoadFailed

import nightcrawl
from benchmarks.timing import crawl
from tests.applications import APPLICATIONS, nights
from tests.applications.base import Application
from tests.applications.trial import BUDGET, Figures, change, score_changes, score_documents

# The module of each application that has marker words.
MARKED = {name: name for name in ("trac", "redmine", "oscar")} | {
    name: f"benchmarks.held_out.{name}" for name in ("machina", "roundup")
}


def wget(arguments: list[object], take_requests: Callable[[], list[Any]], budget: int) -> int:
    """Returns the number of requests that it made."""
    asked = 0
    with subprocess.Popen(["wget", "--quiet", "--no-proxy", *map(str, arguments)]) as process:
        while process.poll() is None and asked <= budget:
            time.sleep(0.02)
            asked += len(take_requests())
        process.kill()
    time.sleep(0.5)
    return min(asked + len(take_requests()), budget)


def wget_coverage(app: Any, folder: Path) -> nights.Coverage:
    """Read from its WARC, since on disk a folder such as `wiki/` replaces the page `wiki`."""
    warc = f"--warc-file={folder}/wget", "--no-warc-compression", f"--warc-tempdir={folder}"
    asked = wget(["-r", "-P", folder / "wget", *warc, f"{app.url}/"], app.requests, nights.BUDGET)
    pages = {}
    with (folder / "wget.warc").open("rb") as file, suppress(ArchiveLoadFailed, EOFError):
        responses = (one for one in ArchiveIterator(file) if one.rec_type == "response")
        for response in islice(responses, asked):
            headers = response.http_headers
            if headers.get_statuscode() == "200" and "html" in headers.get("Content-Type", ""):
                url = response.rec_headers["WARC-Target-URI"]
                pages[url] = response.content_stream().read().decode(errors="replace")
    return nights.coverage(app, asked, pages.items())


def crawl_nights(app: Any, store: Path) -> nights.Nights:
    flags = "--delay", 0, "--max-pages", nights.BUDGET
    return nights.three_nights(
        app, store, lambda refresh: crawl(store, [f"{app.url}/"], *flags, *["--refresh"] * refresh)
    )


def print_marked(names: Sequence[str], *, wget_only: bool) -> None:
    def row(name: str, crawler: str, one: nights.Coverage, rest: str = "") -> None:
        print(
            f"{name:11}{crawler:11}{one.items:6}{f'{one.lost} of {one.markers}':>14}"
            f"{one.requests:10}{f'{one.junk} of {one.pages}':>14}{rest}",
            flush=True,
        )

    print(
        f"{'':22}{'items':>6}{'markers lost':>14}{'requests':>10}{'junk':>14}"
        f"{'quiet rows':>12}{'events told':>13}{'false rows':>12}  short"
    )
    for name in names:
        with tempfile.TemporaryDirectory() as folder, nights.application(MARKED[name]) as app:
            # wget goes first, so that the views it adds to a counter are no change between nights.
            row(name, "wget", wget_coverage(app, Path(folder)))
            if not wget_only:
                ours = crawl_nights(app, Path(folder, "store"))
                rest = (
                    f"{ours.quiet_rows:12}{f'{ours.told} of {nights.EVENTS}':>13}"
                    f"{ours.false_rows:12}  {', '.join(ours.shortfalls()) or 'nothing'}"
                )
                row(name, "pages", ours.unfiltered)
                row(name, "documents", ours.first, rest)


def mirror(site: Application, folder: Path) -> tuple[int, dict[str, bytes]]:
    """How many requests wget made, and the HTML that it has saved, by URL."""
    asked = wget(["--mirror", "-nH", "-P", folder, site.seed], site.take_requests, BUDGET)
    files = {f"/{p.relative_to(folder)}": p.read_bytes() for p in folder.rglob("*") if p.is_file()}
    pages = {path: body for path, body in files.items() if b"<html" in body[:2000]}
    return asked, {site.origin + p.removesuffix("index.html"): b for p, b in pages.items()}


def compare(site: Application, folder: Path) -> dict[str, Figures]:
    store, flags = folder / "store", ("--delay", 0, "--max-pages", BUDGET)
    crawl(store, [site.seed], *flags)
    ours = Figures(first=len(site.take_requests()), **score_documents(site, store))
    with nightcrawl.connect(store) as con:
        stored = {url for (url,) in con.sql("SELECT url FROM pages").fetchall()}
    found = len(stored & {*site.pages.values()})
    unfiltered = Figures(ours.first, found=found, junk=len(stored) - found)
    asked, before = mirror(site, folder / "mirror")
    real = sum(url in before for url in site.pages.values())
    theirs = Figures(asked, found=real, junk=len(before) - real)

    changed = change(site)
    run = crawl(store, [site.seed], *flags, "--refresh").outputs[0]
    ours.refresh = len(site.take_requests())
    ours.real, ours.reported = score_changes(store, run["run_id"], changed)
    asked, after = mirror(site, folder / "mirror")
    differing = {url for url in after if after[url] != before.get(url)}
    theirs.refresh, theirs.real, theirs.reported = (
        asked,
        len(differing & changed),
        len(differing),
    )
    return {"wget": theirs, "pages": unfiltered, "documents": ours}


def print_unmarked(names: Sequence[str]) -> None:
    print(f"{'':22}{'requests':>9}{'real pages':>12}{'junk':>6}{'refresh':>9}{'real changes':>14}")
    for name in names:
        with tempfile.TemporaryDirectory() as folder, APPLICATIONS[name](Path(folder, "a")) as site:
            total = len(site.pages)
            for crawler, one in compare(site, Path(folder)).items():
                second = f"{one.refresh:9}{f'{one.real} of {one.reported}':>14}" * bool(one.refresh)
                print(
                    f"{name:11}{crawler:11}{one.first:9}{f'{one.found} of {total}':>12}{one.junk:6}"
                    f"{second}",
                    flush=True,
                )


def main() -> None:
    known = [*MARKED, *APPLICATIONS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(known))
    parser.add_argument("--wget-only", action="store_true", help="only the first table's wget rows")
    options = parser.parse_args()
    names = options.names or known
    if unknown := set(names) - set(known):
        parser.error(f"no application is called {unknown.pop()}")
    if marked := [name for name in names if name in MARKED]:
        print_marked(marked, wget_only=options.wget_only)
    if not options.wget_only and (others := [name for name in names if name in APPLICATIONS]):
        print_unmarked(others)


if __name__ == "__main__":
    main()
