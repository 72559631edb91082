"""A site where a tenth of the pages need scripts: `auto`, `always`, and Crawlee's adaptive crawler.

    python -m benchmarks.render [--pages 300] [--crawlee PYTHON]
    python -m benchmarks.render --pages 2000 --modes always       # memory

The pages are on three hosts, with no delay. Every one runs a script for its menu, and the tenth
that are filled from JSON lie among the others. PYTHON has `crawlee[adaptive-crawler,parsel]`.
"""

import argparse
import json
import tempfile
from contextlib import ExitStack
from pathlib import Path

from benchmarks.timing import crawl, report, timed
from nightcrawl import connect
from nightcrawl.tasks.web.render.install import find_chromium
from tests.crawler import prose
from tests.mockserver import Page, Server

_HOSTS = 3
_MENU = "document.querySelector('nav').dataset.ready = 1"
_FILL = """fetch(location.pathname + ".json").then((answer) => answer.json())
    .then((text) => document.querySelector("main").insertAdjacentHTML("beforeend", text))"""


def fill(site: Server, pages: int) -> dict[str, str]:
    """Returns each page's text, by its URL."""
    site.routes["/menu.js"] = Page(_MENU, content_type="text/javascript")
    site.routes["/fill.js"] = Page(_FILL, content_type="text/javascript")
    texts = {}
    for n in range(pages):
        texts[site.url(f"/p/{n}")] = text = prose((site.host, n), 300)
        links = "".join(f'<a href="/p/{to}">{to}</a>' for to in range(n + 1, min(n + 6, pages)))
        content, script = f"<p>{text}</p>", ""
        if n % 10 == 7:
            site.routes[f"/p/{n}.json"] = Page(json.dumps(content), content_type="application/json")
            content, script = "", '<script src="/fill.js"></script>'
        site.routes[f"/p/{n}"] = Page(
            f"<!doctype html><title>Page {n}</title><nav>{links}</nav><main>{content}</main>"
            f'<script src="/menu.js"></script>{script}'
        )
    return texts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=300)
    parser.add_argument("--modes", nargs="+", default=["auto", "always"])
    parser.add_argument("--crawlee", type=Path)
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        sites = [stack.enter_context(Server(f"127.0.0.{31 + n}")) for n in range(_HOSTS)]
        wanted = {u: text for s in sites for u, text in fill(s, options.pages // _HOSTS).items()}
        seeds = [site.url("/p/0") for site in sites]

        def score(texts: dict[str, str], rendered: int) -> None:
            right = sum(texts.get(url) == text for url, text in wanted.items())
            requests = sum(len(site.log) for site in sites)
            print(
                f"  {right} of {len(wanted)} texts right, {rendered} rendered, {requests} requests"
            )
            for site in sites:
                site.log.clear()

        for mode in options.modes:
            run = crawl(folder / mode, seeds, "--delay", 0, "--render", mode)
            report(f"nightcrawl, {mode}", run, len(wanted))
            with connect(folder / mode) as con:
                texts = dict(con.sql("SELECT url, text FROM documents").fetchall())
            score(texts, run.outputs[0]["rendered"])
        if options.crawlee:
            peer = Path(__file__).with_name("crawlee_peer.py")
            run = timed([options.crawlee, "-P", peer, find_chromium(), *seeds])
            report("Crawlee, adaptive", run, len(wanted))
            score(**run.outputs[0])


if __name__ == "__main__":
    main()
