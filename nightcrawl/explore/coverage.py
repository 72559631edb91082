"""How much of each site is in `documents`, what was left out, and what would bring it in."""

from dataclasses import dataclass
from datetime import datetime

from duckdb import DuckDBPyConnection

from nightcrawl.explore.queries import Listed, named, rows
from nightcrawl.storage.key_ranges import KeyRanges
from nightcrawl.storage.reader import Reader
from nightcrawl.tasks.dedup.reasons import REASONS
from nightcrawl.tasks.web.reasons import Reason

DOCUMENT = "document"
_RETRIED = "it is tried again"
_AN_ACTION = "would get your credentials, and looks like an action", "name its path in `include`"
# Of a URL with no text: what the reason means, and the remedy. docs/filters.md has the same.
_WITHOUT_TEXT: dict[str, tuple[str, str]] = {
    "queued": ("waits for its turn", "crawl again, or raise `max_pages` or `max_time`"),
    "redirect": ("leads to another URL", "that one may be a document"),
    "gone": ("was not found", "it returns if the site restores it"),
    "no_text": (
        "is archived, but has no text yet, or has a type that nothing reads",
        "`nightcrawl reprocess --pending` extracts what is waiting",
    ),
    Reason.OUT_OF_SCOPE: ("is outside every seed's scope", "widen `scope`, or make it a seed"),
    Reason.EXCLUDED: ("matches one of your patterns", "edit `exclude`"),
    Reason.NOT_INCLUDED: ("matches none of your patterns", "edit `include`"),
    Reason.BLOCKLIST: ("is on your blocklist", "edit `blocklist`"),
    Reason.MAX_DEPTH: ("is too many links from a seed", "raise `max_depth`"),
    Reason.TOO_OLD: ("is dated too early by a sitemap or feed", "remove its site's `since`"),
    Reason.BINARY: ("is a file that nothing can read", "`archive_types` archives it all the same"),
    Reason.OTHER_SHARD: ("belongs to another shard", "see that one's store, or remove `shard`"),
    Reason.ROBOTS: ("is barred by robots.txt", "set `own_site = true`, only if you run the site"),
    Reason.ROBOTS_UNREACHABLE: ("is on a site whose robots.txt could not be read", _RETRIED),
    Reason.AI_OPT_OUT: ("opts out of AI use", 'set `purpose = "general"`, if that is your purpose'),
    Reason.NOINDEX: REASONS["noindex"],
    Reason.NOFOLLOW: ("is only linked with nofollow", "make it a seed, or set `own_site = true`"),
    Reason.NOARCHIVE: ("asks not to be archived", "no setting overrides that"),
    Reason.PRIVATE_ADDRESS: ("is at a private address", "set `allow_private = true`"),
    Reason.LOGOUT: _AN_ACTION,
    Reason.ACTION: _AN_ACTION,
    Reason.BUTTON: _AN_ACTION,
    Reason.TRAP: ("has a URL that repeats itself or never ends", "set `trap_patience = 0`"),
    Reason.JUNK: ("is postponed, as its pattern yields nothing new", "set `trap_patience = 0`"),
    Reason.URL_TOO_LONG: ("has a very long URL", "raise `max_url_length`"),
    Reason.TOO_MANY_LINKS: ("has more links than were read", "raise `max_links`"),
    Reason.TOO_LARGE: ("is too large", "raise `max_html_size` or `max_other_size`"),
    Reason.TOO_MANY_REDIRECTS: ("is at the end of too many redirects", "raise `max_redirects`"),
    Reason.DNS: ("has a host name that did not resolve", _RETRIED),
    Reason.CONNECTION: ("is on a server that could not be reached", _RETRIED),
    Reason.TLS: ("failed its TLS handshake", "`ca_bundle` trusts a private authority"),
    Reason.PROXY: ("was not passed on by the proxy", "check `proxy`"),
    Reason.TIMEOUT: ("took too long to answer", "raise `timeout`"),
    Reason.BAD_RESPONSE: ("had a broken answer", _RETRIED),
    Reason.NOT_FOUND: ("was not found", _RETRIED),
    Reason.CLIENT_ERROR: ("was refused by its server", "its site may need a `login` or `cookies`"),
    Reason.RATE_LIMITED: ("is on a site that asked for fewer requests", "raise `delay`"),
    Reason.SERVER_ERROR: ("met an error on its server", _RETRIED),
    Reason.LOGIN: ("needs a login", "give its site a `login` or `cookies`"),
    Reason.RENDER: ("could not be rendered", 'set `render = "never"` to take it as it was sent'),
    Reason.HOST_PARKED: ("is on a host that failed again and again", _RETRIED),
    Reason.INTERRUPTED: ("was cut off when its run stopped", _RETRIED),
}
_GROUPS = """
SELECT reason, bool_or(has_text) AS has_text, count(*) AS urls, min(url, 3) AS examples
FROM ({coverage}) GROUP BY reason ORDER BY reason <> 'document', urls DESC, reason"""
_URLS = """
SELECT url, detail, instead, count(*) OVER () AS total FROM ({coverage})
WHERE reason = $reason ORDER BY url LIMIT $limit OFFSET $offset"""


@dataclass(frozen=True, slots=True)
class Site:
    host: str
    documents: int
    pages: int
    changed_at: datetime | None


class Sites(Listed[Site]):
    documents = 0  # of all sites


@dataclass(frozen=True, slots=True)
class Group:
    """A site's documents, or its URLs that are left out for one reason."""

    reason: str
    urls: int
    examples: list[str]
    meaning: str  # can follow "each"
    remedy: str


@dataclass(frozen=True, slots=True)
class Member:
    url: str
    detail: str | None  # the exact rule or fault
    instead: str | None  # the page that it copies, or leads to


def sites(con: DuckDBPyConnection, limit: int, offset: int) -> Sites:
    found = rows(con, named("sites"), limit=limit, offset=offset)
    listed = Sites(Site(r["host"], r["documents"], r["pages"], r["changed_at"]) for r in found)
    if found:
        listed.total, listed.documents = found[0]["total"], found[0]["all_documents"]
    return listed


def groups(reader: Reader, host: str) -> list[Group]:
    """The documents come first, if there are any."""
    found = rows(reader.con, _of_host(reader, _GROUPS, host), host=host)
    return [
        Group(
            row["reason"], row["urls"], row["examples"], *_explain(row["reason"], row["has_text"])
        )
        for row in found
    ]


def members(reader: Reader, host: str, reason: str, limit: int, offset: int) -> Listed[Member]:
    given = {"host": host, "reason": reason, "limit": limit, "offset": offset}
    found = rows(reader.con, _of_host(reader, _URLS, host), **given)
    return Listed.of(found, lambda row: Member(row["url"], row["detail"], row["instead"]))


def _of_host(reader: Reader, sql: str, host: str) -> str:
    return reader.narrow(sql.format(coverage=named("coverage")), KeyRanges.of_hosts([host]))


def _explain(reason: str, has_text: bool) -> tuple[str, str]:
    if reason == DOCUMENT:
        return "is in the corpus", ""
    otherwise = "has no text", "its own page says why"
    return (REASONS if has_text else _WITHOUT_TEXT).get(reason, otherwise)
