"""CPU time a page to find links, over the public articles: python benchmarks/links.py"""

import gzip
import json
import sys
import time
from pathlib import Path

from selectolax.lexbor import LexborHTMLParser

from nightcrawl.tasks.web.links.page import extract_links

ARTICLES = Path(__file__).parents[2] / "shared/data/articles"


def main() -> None:
    if not ARTICLES.exists():
        sys.exit(f"The public articles are not at {ARTICLES}.")
    truth = json.loads((ARTICLES / "truth.json").read_text())
    finding = parsing = links = size = 0.0
    for name, page in truth.items():
        body = gzip.decompress((ARTICLES / f"{name}.html.gz").read_bytes())
        start = time.process_time()
        found = extract_links(
            body, "text/html; charset=utf-8", page["url"], max_links=10_000, requisites=False
        )
        middle = time.process_time()
        LexborHTMLParser(body)
        parsing += time.process_time() - middle
        finding += middle - start
        links += len(found.links)
        size += len(body)
    pages = len(truth)
    print(f"{pages} pages, averaging {size / pages / 1000:.0f} KB and {links / pages:.0f} links")
    print(f"extract_links: {finding / pages * 1000:.1f} ms a page")
    print(f"lexbor's parse alone, for scale: {parsing / pages * 1000:.1f} ms a page")


if __name__ == "__main__":
    main()
