"""The links of imported captures. A later crawl needs them, since a 304 has none."""

from collections.abc import Sequence
from datetime import datetime

import pyarrow as pa

from nightcrawl.storage.tables.crawl import FOUND
from nightcrawl.tasks.entry import Found, Role, to_rows
from nightcrawl.tasks.fetch.link_rows import LinkRows
from nightcrawl.tasks.fetch.off_site import NOFOLLOW
from nightcrawl.tasks.maintenance.importing.captures import Row
from nightcrawl.tasks.web.actions.markup import stronger
from nightcrawl.tasks.web.links.page import Link
from nightcrawl.tasks.web.reasons import Reason, Refusal
from nightcrawl.tasks.web.urls.normalize import domain_of, host_of, identity

_NO_SEED = Refusal(Reason.OUT_OF_SCOPE, "it came with an import, and no seed's scope has it yet")
_RULES = "imported"  # the digest of no run's rules, so that a crawl judges these URLs by its own
_DEPTH = 1  # an archive does not say where its crawl began


class ImportedLinks:
    def __init__(self) -> None:
        self._rows = LinkRows()
        self._found: dict[str, Found] = {}

    def add(self, fetch: Row, links: Sequence[Link]) -> None:
        """`fetch` is a row of `fetches`."""
        keys = [identity(link.url) for link in links]
        self._rows.add(fetch["fetch_id"], fetch["key"], keys, links)
        if fetch["role"] != Role.PAGE:
            return
        for key, link in zip(keys, links, strict=True):
            if link.role != Role.REQUISITE and key != fetch["key"]:
                self._note(fetch, key, link)

    def hand_over(self) -> tuple[pa.Table, pa.Table]:
        """The rows of `links` and of `found`."""
        return self._rows.hand_over(), to_rows(FOUND, list(self._found.values()))

    def _note(self, fetch: Row, key: str, link: Link) -> None:
        if before := self._found.get(key):
            before.action = stronger(before.action, link.action)
            if link.nofollow or before.reason is not Reason.NOFOLLOW:
                return
            link = link._replace(action=before.action)
        self._found[key] = out_of_scope(key, link, fetch["fetched_at"], fetch["url"])


def out_of_scope(key: str, link: Link, at: datetime, source: str | None = None) -> Found:
    host, refusal = host_of(key), NOFOLLOW if link.nofollow else _NO_SEED
    found = Found(key, link.url, host, domain_of(host), Role(link.role), None, _DEPTH, at, source)
    found.reason, found.detail, found.rules = refusal.reason, refusal.detail, _RULES
    found.action = link.action
    return found
