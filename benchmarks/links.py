"""CPU time a page to find links, beside the least that each parser would cost.

python -m benchmarks.links
"""

import gzip
import time
from collections import deque
from collections.abc import Callable

import turbohtml
from selectolax.lexbor import LexborHTMLParser

from benchmarks.loopback_web import ELSEWHERE, distinct_article
from nightcrawl.tasks.web.links.page import extract_links

PAGES, ROUNDS = 91, 5


def links(body: bytes) -> object:
    return extract_links(body, "text/html", ELSEWHERE, max_links=10_000, requisites=False)


def tokens(body: bytes) -> object:
    return deque(turbohtml.tokenize(body.decode()), maxlen=0)


def turbohtml_tree(body: bytes) -> object:
    anchors = turbohtml.parse(body.decode(), positions=False).select("a[href]")
    return [(anchor.attrs.items(), anchor.text) for anchor in anchors]


def lexbor_tree(body: bytes) -> object:
    return [(anchor.attributes, anchor.text()) for anchor in LexborHTMLParser(body).css("a[href]")]


STEPS: dict[str, Callable[[bytes], object]] = {
    "nightcrawl's links, resolved and with their actions": links,
    "turbohtml's tokens, unread": tokens,
    "turbohtml's tree, and each link's attributes and text": turbohtml_tree,
    "lexbor's tree, and the same": lexbor_tree,
}


def main() -> None:
    best = dict.fromkeys(STEPS, float("inf"))
    for first in range(0, PAGES * ROUNDS, PAGES):  # new URLs in each round, so no cache has them
        bodies = [gzip.decompress(distinct_article(first + n, b"")) for n in range(PAGES)]
        for name, step in STEPS.items():
            start = time.process_time()
            for body in bodies:
                step(body)
            best[name] = min(best[name], time.process_time() - start)
    for name, seconds in best.items():
        print(f"{seconds / PAGES * 1000:.2f} ms  {name}")


if __name__ == "__main__":
    main()
