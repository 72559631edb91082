"""Try out a watch's settings on its first listing page and one item, storing no items."""

from dataclasses import dataclass

from nightcrawl.tasks.watches.captures import Failure, Parser, Rounds
from nightcrawl.tasks.watches.parsing.document import read_item
from nightcrawl.tasks.watches.parsing.listing import Entry, ListingPage, read_listing
from nightcrawl.tasks.watches.parsing.values import Values
from nightcrawl.tasks.watches.passes.health import ANYTHING, NOTHING_IN_ENTRIES, diagnosis
from nightcrawl.tasks.watches.passes.listing_crawl import ListingCrawl
from nightcrawl.tasks.watches.passes.watch_pass import NOTHING_LISTED
from nightcrawl.tasks.watches.settings import Watch


@dataclass(frozen=True, slots=True)
class Preview:
    watch: Watch
    problem: str | None = None
    page: ListingPage | None = None
    further_pages: tuple[str, ...] = ()
    entry: Entry | None = None
    detailed: Values | None = None


def preview(watch: Watch, parser: Parser) -> Rounds[Preview]:
    url = watch.starts[0]
    if watch.item_url:
        found = yield from _item(url, watch, parser)
        if isinstance(found, Failure):
            return Preview(watch, f"{url}: {found.detail}")
        return Preview(watch, None if found else diagnosis({ANYTHING}, ""), detailed=found)
    page = yield from _listing(url, watch, parser)
    if isinstance(page, ListingPage) and not page.entries and page.listings:
        url = page.listings[0]  # the listing only leads to categories
        page = yield from _listing(url, watch, parser)
    if isinstance(page, Failure):
        return Preview(watch, f"{url}: {page.detail}")
    if not page.entries:
        return Preview(watch, NOTHING_LISTED, page)
    from_here, first = watch.model_copy(update={"listing": (url,)}), {url: page}
    crawl = ListingCrawl(from_here, lambda asked, _: first.get(asked))
    further = tuple(dict.fromkeys(crawl.wanted))
    entry, detailed = page.entries[0], None
    if entry.url and watch.details:
        read = yield from _item(entry.url, watch, parser)
        if isinstance(read, Failure):
            return Preview(watch, f"{entry.url}: {read.detail}", page, further, entry)
        detailed = read
    nothing = diagnosis({ANYTHING}, "") if watch.details else NOTHING_IN_ENTRIES
    problem = None if entry.facts or detailed else nothing
    return Preview(watch, problem, page, further, entry, detailed)


def _item(url: str, watch: Watch, parser: Parser) -> Rounds[Values | Failure]:
    answer = (yield [url])[url]
    read = answer if isinstance(answer, Failure) else parser.read(answer, read_item, watch)
    return read if isinstance(read, Failure) else read.facts


def _listing(url: str, watch: Watch, parser: Parser) -> Rounds[ListingPage | Failure]:
    answer = (yield [url])[url]
    return answer if isinstance(answer, Failure) else parser.read(answer, read_listing, watch, None)
