"""Follow a listing's pagination, and judge whether all of the listing was seen."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from nightcrawl.tasks.watches.captures import Failure
from nightcrawl.tasks.watches.parsing import paging
from nightcrawl.tasks.watches.parsing.listing import Entry, ListingPage
from nightcrawl.tasks.watches.settings import Watch
from nightcrawl.tasks.web.urls.normalize import identity, resolve

# Takes a URL and a layout, and returns the parsed page. None if it has not been fetched yet.
Read = Callable[[str, str | None], ListingPage | Failure | None]


@dataclass
class _Category:
    codes: set[str] = field(default_factory=set)
    totals: set[int] = field(default_factory=set)

    @property
    def total(self) -> int | None:
        """The advertised total. One that is less than the items found counts something else."""
        total = max(self.totals, default=None)
        return total if total is not None and total >= len(self.codes) else None


class ListingCrawl:
    """Goes as far as the fetched pages allow. Fetch its `wanted` URLs, then make a new one."""

    def __init__(self, watch: Watch, read: Read) -> None:
        self._watch, self._read = watch, read
        self._categories: dict[str, _Category] = defaultdict(_Category)
        self.entries: dict[str, Entry] = {}  # by code, so categories are merged
        self.pages: dict[str, str] = {}  # URL by key
        self.wanted: list[str] = []
        self.failures: dict[str, str] = {}
        self.capped = False  # by max_listing_pages
        for url in watch.item_url:
            code = identity(url)
            self.entries[code] = Entry(code=code, url=url, facts={}, digest="", priced=False)
        self._starts = list(watch.listing)
        for start in self._starts:  # grows as categories are found
            if identity(start) not in self.pages:
                self._follow(start)

    @property
    def advertised(self) -> int | None:
        """The site's count of distinct items: an item in two categories is counted once."""
        categories = self._categories.values()
        totals = [c.total for c in categories if c.codes or c.total]
        if not totals or None in totals:
            return None
        if set(totals) == {len(self.entries)} and not self.failures:  # one total, on every page
            return len(self.entries)
        return len(self.entries) + sum(c.total - len(c.codes) for c in categories if c.total)

    @property
    def is_short(self) -> bool:
        return not self.capped and len(self.entries) < (self.advertised or 0)

    @property
    def is_complete(self) -> bool:
        """Whether a constant total matches the items found. If it changes, items may be missed."""
        steady = all(len(category.totals) <= 1 for category in self._categories.values())
        return steady and self.advertised == len(self.entries)

    def _follow(self, start: str) -> None:
        category, seen = self._categories[paging.family(start)], set[str]()
        first: ListingPage | None = None
        url: str | None = start
        number = last = 1  # this page, and the last that is known to exist
        visited: set[str] = set()
        while url and identity(url) not in visited and self._admit(url):
            visited.add(identity(url))
            page = self._read(url, first.layout if first else None)
            guessed = bool(self._watch.page_pattern) and number > last
            if page is None:
                self.wanted += [url, *self._ahead(url, number, last, first)]
                return
            if isinstance(page, ListingPage):
                self._apply(page, category)
                first = first or page
                if category.total and first.entries:
                    last = max(last, math.ceil(category.total / len(first.entries)))
                last = max([last, *page.numbered])
                codes = {entry.code for entry in page.entries}
                if codes - seen:
                    seen |= codes
                    number += 1
                    url = self._after(page, first, number, done=len(seen) == category.total)
                    continue
                if number == 1 or codes or guessed or len(seen) == category.total:
                    return  # Past the end, sites show no items or repeat their last page.
                page = Failure("it lists no items")
            if guessed and page.not_found:
                return
            self.failures[url] = page.detail
            # Continue after a failed page: later pages may still show changes.
            url = next(self._ahead(url, number, last, first), None) if number < last else None
            number += 1

    def _admit(self, url: str) -> bool:
        if identity(url) not in self.pages and len(self.pages) >= self._watch.max_listing_pages:
            self.capped = True
            return False
        self.pages.setdefault(identity(url), url)
        return True

    def _apply(self, page: ListingPage, category: _Category) -> None:
        self._starts += [url for url in page.listings if identity(url) not in self.pages]
        for entry in page.entries:
            self.entries.setdefault(entry.code, entry)
            category.codes.add(entry.code)
        # A page that lists only categories shows the total of other pages.
        if page.total is not None and (page.entries or not page.listings):
            category.totals.add(page.total)

    def _after(self, page: ListingPage, first: ListingPage, n: int, *, done: bool) -> str | None:
        if self._watch.page_pattern:
            return None if done else self._numbered(first, n)
        if self._watch.next_page:
            return page.next
        return page.next or page.numbered.get(n) or (None if done else page.next_by_look)

    def _ahead(self, url: str, number: int, last: int, first: ListingPage | None) -> Iterator[str]:
        """Guess the URLs of the later pages, so that they can be fetched in one round."""
        if first is None:
            return
        if self._watch.page_pattern and number > last:
            last = 2 * number - 2  # The end is unknown, so double the range in each round.
        room = self._watch.max_listing_pages - len(self.pages) - len(self.wanted)
        for later in range(number + 1, min(last, number + room) + 1):
            guess = self._numbered(first, later)
            if guess := guess or paging.later_page_url(url, later - number, len(first.entries)):
                yield guess

    def _numbered(self, first: ListingPage, number: int) -> str | None:
        if not (pattern := self._watch.page_pattern):
            return None
        written = pattern.replace("{page}", str(number))
        if written[0] not in "?&":
            return resolve(written, first.url)
        # Add the parameter to those that the category's URL already has.
        address, _, query = first.url.partition("?")
        name = written[1:].partition("=")[0]
        kept = [pair for pair in query.split("&") if pair and pair.partition("=")[0] != name]
        return resolve(f"{address}?{'&'.join([*kept, written[1:]])}")
