"""Compare a crawled listing with the known items, and read the item pages that may have changed."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime, timedelta
from typing import NamedTuple

from nightcrawl.tasks.clock import Clock
from nightcrawl.tasks.watches.captures import Capture, Failure, Parser, Rounds
from nightcrawl.tasks.watches.parsing.document import read_item
from nightcrawl.tasks.watches.parsing.listing import Entry
from nightcrawl.tasks.watches.parsing.values import Values
from nightcrawl.tasks.watches.passes import health, schedule
from nightcrawl.tasks.watches.passes.item import Item, ItemState, Kind, hold_unconfirmed
from nightcrawl.tasks.watches.passes.tracker import Tracker
from nightcrawl.tasks.watches.settings import Watch
from nightcrawl.tasks.web.urls.normalize import identity

_SAMPLE = 10  # pages that are read to tell whether the watch is broken, or only a few pages


class ItemPage(NamedTuple):
    capture: Capture
    facts: Values
    sources: dict[str, str]


PageResult = ItemPage | Failure


class Reconciler:
    """Call `match` and then `run`. Their results go to the tracker."""

    def __init__(self, watch: Watch, tracker: Tracker, parser: Parser, clock: Clock) -> None:
        self._watch, self._tracker, self._parser, self._clock = watch, tracker, parser, clock
        self._digest = watch.digest
        self.entries: dict[str, Entry] = {}  # by item id
        self.pages: dict[str, PageResult] = {}
        self.problem: str | None = None  # why the watch is broken

    def match(self, entries: Iterable[Entry], *, quiet: bool) -> None:
        """Find or create each entry's item. With `quiet`, a new item raises no `new` event."""
        tracker, watch, now = self._tracker, self._watch, self._clock.now()
        owners = {code: item.item_id for item in tracker.items.values() for code in item.codes}
        for entry in entries:
            item_id = owners.get(entry.code, entry.code)
            if item_id in self.entries:
                continue
            self.entries[item_id] = entry
            url, item = entry.url or watch.starts[0], tracker.items.get(item_id)
            if item is None or item.recipe != self._digest or item.state == ItemState.DROPPED:
                # Values that were read under other settings are not comparable, so start afresh.
                known, since = item is not None, item.first_seen_at if item else now
                codes = item.codes if item and entry.code in item.codes else [entry.code]
                item = Item(watch.name, item_id, codes, url, self._digest, quiet or known, since)
            tracker.put(item if item.url == url else replace(item, url=url))

    def run(self, to_probe: list[Item], *, was_broken: bool) -> Rounds[None]:
        """Fetch and apply the item pages that need it, and those of the missing `to_probe`."""
        items = self._tracker.items
        listed = [items[item_id] for item_id in self.entries]
        # A card has words on stock only at times, unless a selector says otherwise.
        unsure = {"availability"} - self._watch.listing_fields.keys()
        entry_losses = {
            item.item_id: health.lost(item.listed, self.entries[item.item_id].facts) - unsure
            for item in listed
        }
        shown = (entry.facts for entry in self.entries.values())
        unmatched = health.unmatched(self._watch.listing_fields, shown)
        if not (self._watch.details or any(entry.facts for entry in self.entries.values())):
            self.problem = health.NOTHING_IN_ENTRIES
            return
        if broken := unmatched | health.broken_fields(entry_losses.values()):
            self.problem = health.diagnosis(broken, "in its listing")
            return
        paged = [item for item in listed if self._has_page(item)]
        yield from self._read_pages(paged, to_probe, was_broken)
        self._reject_broken_pages()
        if self._watch.item_url:
            self._discontinue_missing()
        else:
            self._merge_aliases()

        now, visits = self._clock.now(), {}
        for item_id, entry in self.entries.items():
            item = items[item_id]
            trusted = health.is_trusted(entry_losses.get(item_id, set()), set())
            if visit := self._apply(item, entry, entry.facts if trusted else item.listed, now):
                visits[item_id] = visit
        items.update(schedule.reschedule(self._watch, items, visits, now))

    def gaps(self) -> str | None:
        """Name the items whose price or stock could not be read, if there are any."""
        urls = defaultdict[str, list[str]](list)
        for item_id, entry in self.entries.items():
            item = self._tracker.items[item_id]
            # A page that has not been read yet, or that failed, is reported as such.
            if item.detailed is not None or not self._has_page(item):
                for name in health.missing(self._watch, item, entry):
                    urls[name].append(item.url)
        where = "detail_fields" if self._watch.details else "listing_fields"
        told = (health.gap(name, own, len(self.entries), where) for name, own in urls.items())
        return "; ".join(told) or None

    def failed_urls(self) -> dict[str, str]:
        """Why each item page could not be read, except those of discontinued items."""
        return {
            item.url: page.detail
            for item_id, page in self.pages.items()
            if isinstance(page, Failure)
            and (item := self._tracker.items[item_id]).state != ItemState.DISCONTINUED
        }

    def _read_pages(
        self, paged: list[Item], to_probe: list[Item], was_broken: bool
    ) -> Rounds[None]:
        now = self._clock.now()
        if was_broken:  # Fetch only a sample, until that can be parsed again.
            yield from self._read(self._sample(paged))
        if health.broken_fields(self._losses().values()):
            return
        urgent = [item for item in paged if self._needs_read(item)]
        rest = [item for item in paged if not (self._needs_read(item) or self._watch.item_url)]
        yield from self._read([*urgent, *schedule.due(self._watch, rest, now), *to_probe])
        if any(self._losses().values()):
            yield from self._read(self._sample(rest))

    def _reject_broken_pages(self) -> None:
        losses = self._losses()
        if broken := health.broken_fields(losses.values()):
            self.problem = health.diagnosis(broken, "on its items' pages")
        for item_id, loss in losses.items():
            if not health.is_trusted(loss, broken):
                detail = f"it no longer gives {', '.join(sorted(loss))}"
                if health.ANYTHING in loss:
                    detail = "no price could be read on it; set detail_fields"
                self.pages[item_id] = Failure(detail, tried=not broken)

    def _discontinue_missing(self) -> None:
        """With `item_url`, an item is discontinued when its page is not found twice in a row."""
        for item_id, page in self.pages.items():
            item = self._tracker.items[item_id]
            if not isinstance(page, Failure) or item.state == ItemState.PENDING:
                continue
            if item.state == ItemState.LISTED and page.not_found and item.misses:
                self._tracker.discontinue(item, self._clock.now())
            elif item.state == ItemState.LISTED:
                self._tracker.put(replace(item, misses=int(page.not_found)))
            del self.entries[item_id]

    def _needs_read(self, item: Item) -> bool:
        """Whether to read the item's page now, rather than when its schedule says."""
        if self._watch.item_url and item.read_at:
            return self._clock.now() >= item.read_at + (self._watch.min_revisit or timedelta(0))
        return bool(item.unconfirmed) or (
            item.entry != self.entries[item.item_id].digest
            or item.state == ItemState.DISCONTINUED
            or 0 < item.failures <= schedule.IMMEDIATE_RETRIES
        )

    def _has_page(self, item: Item) -> bool:
        return self._watch.details and self.entries[item.item_id].url is not None

    def _sample(self, items: list[Item]) -> list[Item]:
        unread = [item for item in items if item.item_id not in self.pages]
        return unread[:: max(1, len(unread) // _SAMPLE)][:_SAMPLE]

    def _read(self, items: list[Item]) -> Rounds[None]:
        if not (items := [item for item in items if item.item_id not in self.pages]):
            return
        answers = yield [item.url for item in items]
        self.pages |= {item.item_id: self._parse(item, answers[item.url]) for item in items}

    def _parse(self, item: Item, answer: Capture | Failure) -> PageResult:
        if isinstance(answer, Failure):
            return answer
        if answer.id == item.capture_id and item.detailed is not None:
            return ItemPage(answer, item.detailed, item.sources)
        read = self._parser.read(answer, read_item, self._watch)
        if isinstance(read, Failure):
            return read
        sku = (item.detailed or {}).get("sku")
        if sku and read.facts.get("sku", sku) != sku and identity(answer.url) != identity(item.url):
            return Failure("it redirects to another item")
        return ItemPage(answer, *read)

    def _losses(self) -> dict[str, set[str]]:
        """For each item whose page was read, the fields that the page no longer gives."""
        read = {
            item_id: page.facts
            for item_id, page in self.pages.items()
            if item_id in self.entries and not isinstance(page, Failure)
        }
        unmatched, losses = health.unmatched(self._watch.detail_fields, read.values()), {}
        for item_id, facts in read.items():
            item = self._tracker.items[item_id]
            losses[item_id] = unmatched | health.lost(item.detailed, facts)
            if item.sources.get("availability") == "page":  # Its price is still worth following.
                losses[item_id].discard("availability")
            # Availability proves nothing: a selector for an icon gives it on any page.
            given = facts.keys() | self.entries[item_id].facts.keys()
            if not (item.facts or given - {"availability"}):
                losses[item_id].add(health.ANYTHING)
        return losses

    def _apply(
        self, item: Item, entry: Entry, listed: Values, now: datetime
    ) -> schedule.Visit | None:
        page, announced = self.pages.get(item.item_id), self._needs_read(item)
        if page is None and not announced and not item.misses:
            return None
        if item.entry is None and item.state == ItemState.LISTED:  # See `upgrade._reread`.
            item = replace(item, listed=listed, facts=item.facts | listed | (item.detailed or {}))
        item = replace(item, entry=entry.digest)
        if page is None and announced and self._has_page(item):
            page = Failure("the watch is broken", tried=False)
        if isinstance(page, Failure):
            item = schedule.after_failure(self._watch, item, now, tried=page.tried)
        if page is None or isinstance(page, Failure):
            self._tracker.observe(item, listed, item.detailed, now)
            return None
        capture, facts, sources = page
        item = replace(item, capture_id=capture.id, failures=0)
        item, detailed = hold_unconfirmed(item, facts, sources)
        found = self._tracker.observe(item, listed, detailed, now)
        kinds = {change.kind for change in found if change.field not in listed}
        if announced:  # Then only a change that the listing cannot show is unannounced.
            restocked = any(change.field == "availability" for change in found)
            kinds &= {Kind.DETAIL} if restocked else {Kind.DETAIL, Kind.QUANTITY}
        return schedule.Visit(bool(kinds), price_unlisted="price" in detailed and not entry.priced)

    def _merge_aliases(self) -> None:
        """Merge a new URL into a known item if its page has the same SKU, as after a rename."""
        tracker, entries, pages = self._tracker, self.entries, self.pages
        by_sku = {
            (item.recipe, item.facts["sku"]): (item.item_id, item.facts.get("name"))
            for item in tracker.items.values()
            if "sku" in item.facts and item.state != ItemState.DROPPED
        }
        for item_id, page in list(pages.items()):
            item = tracker.items[item_id]
            if item.state != ItemState.PENDING or isinstance(page, Failure):
                continue
            sku, name = page.facts.get("sku"), page.facts.get("name")
            if sku is None:
                continue
            known_id, known_name = by_sku.setdefault((item.recipe, sku), (item_id, name))
            # Some shops give all items one SKU, so two listed items must have the same name too.
            if known_id == item_id or (known_id in entries and known_name != name):
                continue
            known, entry = tracker.items[known_id], entries.pop(item_id)
            if known_id not in entries:
                entries[known_id], pages[known_id] = entry, page
                known = replace(known, url=item.url)
            tracker.put(replace(known, codes=[*known.codes, *item.codes]))
            tracker.put(replace(item, state=ItemState.MERGED, codes=[]))
