"""A URL's story: where it was found, each request, and the result."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from textwrap import indent

from nightcrawl.explore.address import near_misses
from nightcrawl.explore.output.terminal import counted, fields, moment, plain, size, table
from nightcrawl.explore.queries import Listed, Row, first, named, rows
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


@dataclass(frozen=True, slots=True)
class Link:
    url: str  # of the page that has it
    anchor: str
    nofollow: bool

    def __str__(self) -> str:
        anchor = f'  "{self.anchor}"' if self.anchor else ""
        return f"{self.url}{anchor}{'  (nofollow)' if self.nofollow else ''}"


@dataclass(frozen=True, slots=True)
class Attempt:
    fetched_at: datetime
    status: int | None
    outcome: str
    bytes: int
    elapsed_ms: int | None
    note: str  # its error, where it leads, or its type


@dataclass(frozen=True, slots=True)
class Explanation:
    """As a string, it is what `nightcrawl why` prints."""

    url: str
    is_document: bool
    state: str | None  # as in `frontier`; None for a URL that is not there
    reason: str | None  # as in `pages.excluded`, or else in `frontier.reason`
    findings: list[tuple[str, str]]  # sentences, each with a label
    found_at: datetime | None
    path: list[str]  # the steps from its seed
    linked_from: Listed[Link]
    attempts: Listed[Attempt]  # the latest first

    def __str__(self) -> str:
        links, attempts = self.linked_from, self.attempts
        sections = {
            self.url: fields(self.findings),
            f"Found {moment(self.found_at)}": _lines(self.path),
            _heading("Linked from", len(links), links.total, "page"): _lines(links),
            _heading("Requested", len(attempts), attempts.total, "time"): attempts
            and indent(_table(attempts), "  "),
        }
        return "\n\n".join(f"{plain(title)}\n{body}" for title, body in sections.items() if body)


def explain_url(
    store: Store, reader: Reader, url: str, now: datetime, *, config: str | None, whole: bool
) -> Explanation:
    con, key, most = reader.con, identity(url), _ALL if whole else _FEW
    entry = reader.find(FRONTIER, key)
    page = first(con, "FROM stored.gate WHERE key = $key", key=key)
    linkers = rows(con, named("linkers"), key=key, count=most["linkers"])
    attempts = rows(con, _ATTEMPTS, key=key, count=most["attempts"])
    if entry:
        findings = list(of_known(store, reader, entry, page, now))
    else:
        from nightcrawl.explore.why_unknown import of_unknown  # loads the crawler's own rules

        findings = list(of_unknown(con, url, now, config, linkers, attempts))
    if not attempts:
        findings += [("see also", other) for other in near_misses(con, url)]
    return Explanation(
        url=entry.get("url", url),
        is_document=bool(page) and page["excluded"] is None,
        state=entry.get("state"),
        reason=page.get("excluded") or entry.get("reason"),
        findings=[(label, text) for label, text in findings if text],
        found_at=entry.get("discovered_at"),
        path=list(_path_from_seed(reader, entry, most["steps"]))[::-1] if entry else [],
        linked_from=Listed.of(linkers, _link),
        attempts=Listed.of(attempts, _attempt),
    )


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


def _link(row: Row) -> Link:
    return Link(row["url"], " ".join((row["anchor"] or "").split())[:60], bool(row["nofollow"]))


def _attempt(row: Row) -> Attempt:
    note = row["error"] or row["location"] or row["content_type"] or ""
    given = {name: row[name] for name in ("fetched_at", "status", "outcome", "elapsed_ms")}
    return Attempt(bytes=row["bytes"] or 0, note=note, **given)


def _table(attempts: list[Attempt]) -> str:
    rows = [
        (
            attempt.fetched_at,
            attempt.status or "-",
            attempt.outcome,
            size(attempt.bytes),
            "-" if attempt.elapsed_ms is None else f"{attempt.elapsed_ms:,} ms",
            attempt.note,
        )
        for attempt in reversed(attempts)
    ]
    return table(("when", "status", "outcome", "size", "took", "note"), rows, widest=500)


def _heading(verb: str, shown: int, total: int, noun: str) -> str:
    more = f" ({shown} shown; --all lists them all)" if total > shown else ""
    return f"{verb} {counted(total, noun)}{more}"


def _lines(lines: Iterable[object]) -> str:
    return "\n".join(f"  {plain(line)}" for line in lines)
