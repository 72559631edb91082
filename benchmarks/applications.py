"""Crawl Debian's web applications with no configuration, edit them, and crawl them again.

    python -m benchmarks.applications [NAME ...]

`wget --mirror` does the same, and is stopped at as many requests as nightcrawl is allowed.
"""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

from benchmarks.timing import crawl
from tests.applications import APPLICATIONS
from tests.applications.base import Application
from tests.applications.trial import BUDGET, Figures, change, score_changes, score_documents


def wget(site: Application, folder: Path) -> tuple[list[str], dict[str, bytes]]:
    """What it asked for, and the HTML that it has saved, by path."""
    command = ["wget", "--mirror", "--quiet", "--no-proxy", "-nH", "-P", folder, site.seed]
    asked: list[str] = []
    with subprocess.Popen(command) as process:
        while process.poll() is None and len(asked) < BUDGET:
            time.sleep(0.02)
            asked += site.take_requests()
        process.kill()
    time.sleep(0.5)
    site.take_requests()
    files = {f"/{p.relative_to(folder)}": p.read_bytes() for p in folder.rglob("*") if p.is_file()}
    pages = {path: body for path, body in files.items() if b"<html" in body[:2000]}
    return asked[:BUDGET], {site.origin + p.removesuffix("index.html"): b for p, b in pages.items()}


def compare(site: Application, folder: Path) -> dict[str, Figures]:
    store, flags = folder / "store", ("--delay", 0, "--max-pages", BUDGET)
    crawl(store, [site.seed], *flags)
    ours = Figures(first=len(site.take_requests()), **score_documents(site, store))
    asked, before = wget(site, folder / "mirror")
    real = sum(url in before for url in site.pages.values())
    theirs = Figures(len(asked), found=real, junk=len(before) - real)

    changed = change(site)
    run = crawl(store, [site.seed], *flags, "--refresh").outputs[0]
    ours.refresh = len(site.take_requests())
    ours.real, ours.reported = score_changes(store, run["run_id"], changed)
    asked, after = wget(site, folder / "mirror")
    differing = {url for url in after if after[url] != before.get(url)}
    theirs.refresh, theirs.real, theirs.reported = (
        len(asked),
        len(differing & changed),
        len(differing),
    )
    return {"nightcrawl": ours, "wget": theirs}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(APPLICATIONS))
    names = parser.parse_args().names or APPLICATIONS
    if unknown := set(names) - set(APPLICATIONS):
        parser.error(f"no application is called {unknown.pop()}")
    print(f"{'':22}{'requests':>9}{'real pages':>12}{'junk':>6}{'refresh':>9}{'real changes':>14}")
    for name in names:
        with tempfile.TemporaryDirectory() as folder, APPLICATIONS[name](Path(folder, "a")) as site:
            total = len(site.pages)
            for crawler, one in compare(site, Path(folder)).items():
                print(
                    f"{name:11}{crawler:11}{one.first:9}{f'{one.found} of {total}':>12}{one.junk:6}"
                    f"{one.refresh:9}{f'{one.real} of {one.reported}':>14}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
