"""Compare a walked listing with the known items, reading the pages that have something to tell."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime, timedelta

from nightcrawl.tasks.clock import Clock
from nightcrawl.tasks.watches.captures import Capture, Failure, Parser, Rounds
from nightcrawl.tasks.watches.parsing.document import read_item
from nightcrawl.tasks.watches.parsing.listing import Entry
from nightcrawl.tasks.watches.parsing.values import Facts
from nightcrawl.tasks.watches.passes import health, schedule
from nightcrawl.tasks.watches.passes.item import Item, ItemState, Kind, confirmed
from nightcrawl.tasks.watches.passes.ledger import Ledger
from nightcrawl.tasks.watches.passes.walk import Walk
from nightcrawl.tasks.watches.settings import Watch
from nightcrawl.tasks.web.urls.normalize import identity

Reading = tuple[Capture, Facts, dict[str, str]] | Failure  # of an item's own page

_SAMPLE = 10  # pages that are read to tell a broken watch from a few odd pages


class Reconciler:
    """`run` leaves its results in the ledger. With `quiet`, unknown items are a baseline's."""

    def __init__(
        self, watch: Watch, walk: Walk, ledger: Ledger, parser: Parser, clock: Clock, *, quiet: bool
    ) -> None:
        self._watch, self._ledger, self._parser, self._clock = watch, ledger, parser, clock
        self._recipe = watch.recipe
        self.entries: dict[str, Entry] = {}  # by item id
        self.readings: dict[str, Reading] = {}
        self.problem: str | None = None  # why the watch is broken
        self._match(walk.entries.values(), quiet or bool(watch.item_url))

    def run(self, doubtful: list[Item], *, was_broken: bool) -> Rounds[None]:
        """The pages of `doubtful` items, which were not listed, are asked for too."""
        items, now = self._ledger.items, self._clock.now()
        listed = [items[item_id] for item_id in self.entries]
        entry_losses = {
            item.item_id: health.lost(item.listed, self.entries[item.item_id].facts)
            for item in listed
        }
        shown = (entry.facts for entry in self.entries.values())
        unmatched = health.unmatched(self._watch.listing_fields, shown)
        if broken := unmatched | health.broken_fields(entry_losses.values()):
            self.problem = health.diagnosis(broken, "in its listing")
            return
        paged = [item for item in listed if self._has_page(item)]
        if was_broken:  # until a few pages can be read, asking for the rest is in vain
            yield from self._read(self._sample(paged))
        if not health.broken_fields(self._losses().values()):
            prompted = [item for item in paged if self._is_prompted(item)]
            rest = [item for item in paged if not (self._is_prompted(item) or self._watch.item_url)]
            yield from self._read([*prompted, *schedule.due(self._watch, rest, now), *doubtful])
            if any(self._losses().values()):
                yield from self._read(self._sample(rest))
        losses = self._losses()
        if broken := health.broken_fields(losses.values()):
            self.problem = health.diagnosis(broken, "on its items' pages")
        for item_id, loss in losses.items():
            if not health.is_sound(loss, broken):
                detail = f"it no longer gives {', '.join(sorted(loss))}"
                self.readings[item_id] = Failure(detail, tried=not broken)
        if self._watch.item_url:
            self._discontinue_missing()
        else:
            _merge_aliases(self._ledger, self.entries, self.readings)

        now, visits = self._clock.now(), {}
        for item_id, entry in self.entries.items():
            item = items[item_id]
            sound = health.is_sound(entry_losses.get(item_id, set()), set())
            if visit := self._take(item, entry, entry.facts if sound else item.listed, now):
                visits[item_id] = visit
        items.update(schedule.reschedule(self._watch, items, visits, now))

    def _match(self, entries: Iterable[Entry], quiet: bool) -> None:
        ledger, watch, now = self._ledger, self._watch, self._clock.now()
        owners = {code: item.item_id for item in ledger.items.values() for code in item.codes}
        for entry in entries:
            item_id = owners.get(entry.code, entry.code)
            if item_id in self.entries:
                continue
            self.entries[item_id] = entry
            url, item = entry.url or watch.starts[0], ledger.items.get(item_id)
            if item is None or item.recipe != self._recipe or item.state == ItemState.DROPPED:
                # What other settings made of an item cannot be compared with what these do.
                known, since = item is not None, item.first_seen_at if item else now
                codes = item.codes if item and entry.code in item.codes else [entry.code]
                item = Item(watch.name, item_id, codes, url, self._recipe, quiet or known, since)
            ledger.put(item if item.url == url else replace(item, url=url))

    def _discontinue_missing(self) -> None:
        """With no listing to leave, an item goes when its page is not found twice running."""
        for item_id, reading in self.readings.items():
            item = self._ledger.items[item_id]
            if not isinstance(reading, Failure) or item.state == ItemState.PENDING:
                continue
            if item.state == ItemState.LISTED and reading.not_found and item.misses:
                self._ledger.discontinue(item, self._clock.now())
            elif item.state == ItemState.LISTED:
                self._ledger.put(replace(item, misses=int(reading.not_found)))
            del self.entries[item_id]

    def _is_prompted(self, item: Item) -> bool:
        if self._watch.item_url and item.read_at:
            return self._clock.now() >= item.read_at + (self._watch.min_revisit or timedelta(0))
        return bool(item.unconfirmed) or (
            item.entry != self.entries[item.item_id].digest
            or item.state == ItemState.DISCONTINUED
            or 0 < item.failures <= schedule.PROMPT_RETRIES
        )

    def _has_page(self, item: Item) -> bool:
        return self._watch.details and self.entries[item.item_id].url is not None

    def _sample(self, items: list[Item]) -> list[Item]:
        unread = [item for item in items if item.item_id not in self.readings]
        return unread[:: max(1, len(unread) // _SAMPLE)][:_SAMPLE]

    def _read(self, items: list[Item]) -> Rounds[None]:
        if not (items := [item for item in items if item.item_id not in self.readings]):
            return
        answers = yield [item.url for item in items]
        self.readings |= {item.item_id: self._parse(item, answers[item.url]) for item in items}

    def _parse(self, item: Item, answer: Capture | Failure) -> Reading:
        if isinstance(answer, Failure):
            return answer
        if answer.id == item.capture_id and item.detailed is not None:
            return answer, item.detailed, item.sources
        read = self._parser.read(answer, read_item, self._watch)
        if isinstance(read, Failure):
            return read
        facts = read.facts
        sku = (item.detailed or {}).get("sku")
        if sku and facts.get("sku", sku) != sku and identity(answer.url) != identity(item.url):
            return Failure("it redirects to another item")
        return answer, *read

    def _losses(self) -> dict[str, set[str]]:
        read = {
            item_id: reading[1]
            for item_id, reading in self.readings.items()
            if item_id in self.entries and not isinstance(reading, Failure)
        }
        unmatched, losses = health.unmatched(self._watch.detail_fields, read.values()), {}
        for item_id, facts in read.items():
            item = self._ledger.items[item_id]
            losses[item_id] = unmatched | health.lost(item.detailed, facts)
            # A selector for an icon gives an answer on any page at all.
            given = facts.keys() | self.entries[item_id].facts.keys()
            if not (item.facts or given - {"availability"}):
                losses[item_id].add(health.ANYTHING)
        return losses

    def _take(
        self, item: Item, entry: Entry, listed: Facts, now: datetime
    ) -> schedule.Visit | None:
        reading, announced = self.readings.get(item.item_id), self._is_prompted(item)
        if reading is None and not announced and not item.misses:
            return None
        item = replace(item, entry=entry.digest)
        if reading is None and announced and self._has_page(item):
            reading = Failure("the watch is broken", tried=False)
        if isinstance(reading, Failure):
            item = schedule.after_failure(self._watch, item, now, tried=reading.tried)
        if reading is None or isinstance(reading, Failure):
            self._ledger.observe(item, listed, item.detailed, now)
            return None
        capture, facts, sources = reading
        item, detailed = confirmed(replace(item, capture_id=capture.id, failures=0), facts, sources)
        found = self._ledger.observe(item, listed, detailed, now)
        kinds = {change.kind for change in found if change.field not in listed}
        if announced:  # then only what a listing would not have shown is a surprise
            restocked = any(change.field == "availability" for change in found)
            kinds &= {Kind.DETAIL} if restocked else {Kind.DETAIL, Kind.QUANTITY}
        return schedule.Visit(bool(kinds), blind="price" in detailed and not entry.priced)


def _merge_aliases(ledger: Ledger, entries: dict[str, Entry], readings: dict[str, Reading]) -> None:
    """A new URL may be a known item, renamed or in another category. Its page's code tells."""
    by_sku = {
        (item.recipe, item.facts["sku"]): (item.item_id, item.facts.get("name"))
        for item in ledger.items.values()
        if "sku" in item.facts and item.state != ItemState.DROPPED
    }
    for item_id, reading in list(readings.items()):
        item = ledger.items[item_id]
        if item.state != ItemState.PENDING or isinstance(reading, Failure):
            continue
        sku, name = reading[1].get("sku"), reading[1].get("name")
        if sku is None:
            continue
        known_id, known_name = by_sku.setdefault((item.recipe, sku), (item_id, name))
        # Some shops give every item one code, so two that are both listed need one name too.
        if known_id == item_id or (known_id in entries and known_name != name):
            continue
        known, entry = ledger.items[known_id], entries.pop(item_id)
        if known_id not in entries:
            entries[known_id], readings[known_id] = entry, reading
            known = replace(known, url=item.url)
        ledger.put(replace(known, codes=[*known.codes, *item.codes]))
        ledger.put(replace(item, state=ItemState.MERGED, codes=[]))
