"""Links to domains that no seed can reach. They are rejected as a set, column by column.

They are most of a site's distinct links, and each needs a row so that `why` can answer for it.
"""

from collections.abc import Container, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from nightcrawl.storage.tables.crawl import FOUND
from nightcrawl.storage.tables.table import FLAG, INT, TEXT
from nightcrawl.tasks.entry import Entry, Role
from nightcrawl.tasks.frontier.rules import Rules, outside
from nightcrawl.tasks.web.links.page import Link
from nightcrawl.tasks.web.reasons import Reason, Refusal
from nightcrawl.tasks.web.urls.normalize import HOST_PATTERN, domain_of, host_of, origin_of

NOFOLLOW = Refusal(Reason.NOFOLLOW, "every link to it, or the page that holds it, says nofollow")
_PLAIN = ("page", None, None)  # a link's role, date and action


class Source(NamedTuple):
    """A page with links."""

    entry: Entry
    depth: int  # of the URLs that it links to
    fetched_at: datetime


class OffSiteLinks:
    """Keeps one link for each URL: the first without nofollow, or else the first."""

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._sources: list[Source] = []
        self._links: dict[str, tuple[str, bool, int]] = {}  # by key: URL, nofollow, source number

    def sift(
        self, source: Source, keys: Sequence[str], links: Sequence[Link], judged: Container[str]
    ) -> Iterator[tuple[str, Link]]:
        """Keep the plain links that lead off site, and yield the others with their keys."""
        rules, kept, number = self._rules, self._links, len(self._sources)
        self._sources.append(source)
        scope = rules.scopes.get(source.entry.seed or "")
        longest, has_blocklist = rules.settings.max_url_length, bool(rules.settings.blocklist)
        origin, is_off_site = "\0", False  # of the link before, which the next one often shares
        for key, link in zip(keys, links, strict=True):
            if not key.startswith(origin):
                origin = f"{origin_of(key)}/"
                is_off_site = not rules.may_reach(domain_of(host_of(key)), Role.PAGE, scope)
            if not is_off_site or link[3:] != _PLAIN or key in judged:
                yield key, link
            elif (before := kept.get(key)) and (link.nofollow or not before[1]):
                continue
            elif len(link.url) > longest or (has_blocklist and rules.blocked(key)):
                yield key, link
            else:
                kept[key] = link.url, link.nofollow, number

    def take(self, key: str) -> tuple[Source, Link] | None:
        """Remove a URL's link, so that it can be weighed against another kind of link."""
        if key not in self._links:
            return None
        url, nofollow, number = self._links.pop(key)
        return self._sources[number], Link(url, nofollow=nofollow)

    def hand_over(self) -> pa.Table:
        """The rows of `found` for the links kept since the last call."""
        links, sources = self._links, self._sources
        self._links, self._sources = {}, []
        if not links:
            return FOUND.rows([])
        urls, nofollows, numbers = zip(*links.values(), strict=True)
        keys, nofollow = pa.array(links, TEXT), pa.array(nofollows, FLAG)
        hosts = pc.extract_regex(keys, HOST_PATTERN).field("host").dictionary_encode()
        domains = pa.array(map(domain_of, hosts.dictionary.to_pylist()), TEXT)
        rows = FOUND.rows(map(self._shared_columns, sources)).take(pa.array(numbers, INT))
        own = {
            "key": keys,
            "url": pa.array(urls, TEXT),
            "host": hosts.dictionary_decode(),
            "domain": domains.take(hosts.indices),
            "reason": pc.if_else(nofollow, NOFOLLOW.reason.value, rows["reason"]),
            "detail": pc.if_else(nofollow, NOFOLLOW.detail, rows["detail"]),
        }
        return pa.table({name: own.get(name, rows[name]) for name in FOUND.columns}, FOUND.schema)

    def _shared_columns(self, source: Source) -> dict[str, object]:
        scope = self._rules.scopes.get(source.entry.seed or "")
        refusal = outside(scope)
        return {
            "role": Role.PAGE,
            "seed": scope and scope.seed,
            "depth": source.depth,
            "hops": 0,
            "gain": 0.0,
            "discovered_from": source.entry.url,
            "discovered_at": source.fetched_at,
            "reason": refusal.reason,
            "detail": refusal.detail,
            "rules": self._rules.digest(None),
        }
