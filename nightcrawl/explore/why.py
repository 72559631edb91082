"""The output of `nightcrawl why`: where a URL was found, each request, and the result."""

from collections.abc import Iterator
from datetime import datetime
from textwrap import indent

from duckdb import DuckDBPyConnection

from nightcrawl.explore.address import near_misses
from nightcrawl.explore.output.terminal import counted, fields, moment, plain, size, table
from nightcrawl.explore.queries import Row, named, rows
from nightcrawl.explore.why_known import of_known
from nightcrawl.storage.reader import Reader
from nightcrawl.storage.store import Store
from nightcrawl.storage.tables.crawl import FRONTIER
from nightcrawl.tasks.web.urls.normalize import identity

_FEW = {"steps": 10, "linkers": 5, "attempts": 10}
_ALL = dict.fromkeys(_FEW, 10**9)
_ATTEMPTS = """
SELECT fetched_at, status, outcome, error, location, bytes, elapsed_ms, content_type,
    count(*) OVER () AS total
FROM stored.fetches WHERE key = $key ORDER BY fetched_at DESC LIMIT $count"""


def explain_url(
    store: Store,
    con: DuckDBPyConnection,
    url: str,
    now: datetime,
    *,
    config: str | None,
    whole: bool,
) -> str:
    key, most = identity(url), _ALL if whole else _FEW
    reader = Reader(con, store.files, store.manifest())
    entry = reader.find(FRONTIER, key)
    linkers = rows(con, named("linkers"), key=key, count=most["linkers"])
    attempts = rows(con, _ATTEMPTS, key=key, count=most["attempts"])
    if entry:
        findings = list(of_known(store, reader, entry, now))
    else:
        from nightcrawl.explore.why_unknown import of_unknown  # loads the crawler's own rules

        findings = list(of_unknown(con, url, now, config, linkers, attempts))
    if not attempts:
        findings += [("see also", other) for other in near_misses(con, url)]
    sections = {
        entry.get("url", url): fields(findings),
        f"Found {moment(entry.get('discovered_at'))}": entry
        and _lines(reversed(list(_path_from_seed(reader, entry, most["steps"])))),
        _heading("Linked from", linkers, "page"): _lines(map(_linker, linkers)),
        _heading("Requested", attempts, "time"): attempts and indent(_attempts(attempts), "  "),
    }
    return "\n\n".join(f"{plain(title)}\n{body}" for title, body in sections.items() if body)


def _path_from_seed(reader: Reader, entry: Row, steps: int) -> Iterator[str]:
    """The chain of links and redirects from the URL back to its seed."""
    seen = set()
    while (parent := entry["discovered_from"]) and entry["url"] != entry["seed"]:
        seen.add(entry["key"])
        above = reader.find(FRONTIER, identity(parent))
        how = "redirects to" if above.get("redirects_to") == entry["key"] else "links to"
        yield f"{how if above.get('role') == 'page' else 'lists'} {entry['url']}"
        if not above:  # such as a robots.txt, or a page that has been purged
            yield parent
            return
        if above["key"] in seen or (len(seen) >= steps and above["discovered_from"]):
            yield f"leads, in {counted(above['depth'], 'link')}, to {parent}"
            yield f"the seed {above['seed']}"
            return
        entry = above
    if entry["role"] != "page":
        yield f"the site's {entry['role']} {entry['url']}"
    else:
        yield f"{'the seed' if entry['seed'] else 'named by a watch or an import:'} {entry['url']}"


def _linker(link: Row) -> str:
    anchor = f'  "{" ".join(link["anchor"].split())[:60]}"' if link["anchor"] else ""
    return f"{link['url']}{anchor}{'  (nofollow)' if link['nofollow'] else ''}"


def _attempts(attempts: list[Row]) -> str:
    rows = [
        (
            attempt["fetched_at"],
            attempt["status"] or "-",
            attempt["outcome"],
            size(attempt["bytes"] or 0),
            "-" if attempt["elapsed_ms"] is None else f"{attempt['elapsed_ms']:,} ms",
            attempt["error"] or attempt["location"] or attempt["content_type"] or "",
        )
        for attempt in reversed(attempts)
    ]
    return table(("when", "status", "outcome", "size", "took", "note"), rows, widest=500)


def _heading(verb: str, shown: list[Row], noun: str) -> str:
    total = shown[0]["total"] if shown else 0
    more = f" ({len(shown)} shown; --all lists them all)" if total > len(shown) else ""
    return f"{verb} {counted(total, noun)}{more}"


def _lines(lines: Iterator[str]) -> str:
    return "\n".join(f"  {plain(line)}" for line in lines)
