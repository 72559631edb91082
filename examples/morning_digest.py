"""Print what the latest night of crawling found, site by site.

Usage: python examples/morning_digest.py [STORE]
"""

import difflib
import sys
from collections.abc import Iterator
from itertools import groupby, islice

import nightcrawl

LAST_NIGHT = """
    SELECT c.host, c.kind, c.url, coalesce(new.title, ''), old.text, new.text
    FROM changes c
    JOIN versions new ON new.version_id = c.version_id
    LEFT JOIN versions old ON old.version_id = c.previous_version_id
    WHERE c.seen_at > (SELECT max(fetched_at) - INTERVAL 12 HOUR FROM fetches)
    ORDER BY c.host, c.kind, c.url
"""


def edits(old: str, new: str) -> Iterator[str]:
    before, after = old.split(), new.split()
    for kind, i, j, k, n in difflib.SequenceMatcher(None, before, after).get_opcodes():
        if kind != "equal":
            yield f"{' '.join(before[i:j])[:50]!r} -> {' '.join(after[k:n])[:50]!r}"


def main(store: str = "crawl") -> None:
    with nightcrawl.connect(store) as con:
        changes = con.execute(LAST_NIGHT).fetchall()
    for host, rows in groupby(changes, key=lambda row: row[0]):
        print(host)
        for _, kind, url, title, old, new in rows:
            # Crawled text may hold control characters, which repr shows as escapes.
            print(f"  {kind:<8}{title!r}  {url}")
            if kind == "changed":
                for edit in islice(edits(old or "", new or ""), 3):
                    print(f"            {edit}")
    if not changes:
        print("No change was seen.")


if __name__ == "__main__":
    main(*sys.argv[1:2])
