"""CPU cost of a request, a link and a robots.txt check: `python -m benchmarks.network`."""

import gzip
import time
from collections.abc import Callable
from contextlib import closing

from nightcrawl.tasks.web.http.client import Client
from nightcrawl.tasks.web.http.settings import HttpSettings
from nightcrawl.tasks.web.robots.robots_txt import Robots
from nightcrawl.tasks.web.urls.normalize import identity, resolve
from tests.mockserver import Page, Server

BASE = "https://example.com/news/today.html"


def measure(name: str, work: Callable[[int], object], times: int) -> None:
    """Only this thread's CPU time counts, which leaves the server's out."""
    started = time.thread_time()
    for number in range(times):
        work(number)
    print(f"{name:44}{(time.thread_time() - started) / times * 1e6:8.1f} µs")


def main() -> None:
    html = b"".join(b"<p>Paragraph %d</p>" % number for number in range(8000))
    client = Client(HttpSettings(allow_private=True), user_agent="nightcrawl")
    with Server() as site, closing(client):
        site.fallback = Page(gzip.compress(html), headers={"Content-Encoding": "gzip", "ETag": "1"})
        url, held = site.url(), {"If-None-Match": "1"}
        assert (client.get(url).body, client.get(url, headers=held).status) == (html, 304)
        measure("304, kept alive", lambda _: client.get(url, headers=held), 2000)
        measure(f"200, {len(html) // 1000} kB gzipped", lambda _: client.get(url), 500)
    for name, href in {
        "link from the root": "/a/{}.html",
        "link seen before": "https://example.com/about",
        "new relative link": "../a/{}.html",
        "new absolute link with a query": "https://example.org/a?id={}&utm_source=x",
    }.items():
        links = [href.format(number) for number in range(20_000)]
        measure(name, lambda n, links=links: identity(resolve(links[n], BASE) or ""), len(links))
    robots = Robots(b"User-agent: *\n" + b"".join(b"Disallow: /p%d/\n" % n for n in range(50)))
    measure("robots.txt check, 50 rules", lambda _: robots.refusal(BASE), 20_000)
    barred = "https://example.com/p25/{}"
    measure("the same, for a barred URL", lambda n: robots.refusal(barred.format(n)), 20_000)


if __name__ == "__main__":
    main()
