"""One pass of one watch: crawl the listing, compare it with the known items, and report."""

import time
from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any

from duckdb import DuckDBPyConnection

from nightcrawl.storage.sql import query
from nightcrawl.storage.tables.table import Table
from nightcrawl.storage.tables.watch import ITEMS, LISTINGS, WATCHES
from nightcrawl.storage.writer import Rows
from nightcrawl.tasks.clock import Clock
from nightcrawl.tasks.watches import captures
from nightcrawl.tasks.watches.captures import Answers, Capture, Failure, Parser, Rounds
from nightcrawl.tasks.watches.parsing.listing import ListingPage, read_listing
from nightcrawl.tasks.watches.passes.absence import Absence
from nightcrawl.tasks.watches.passes.item import Item
from nightcrawl.tasks.watches.passes.listing_crawl import ListingCrawl
from nightcrawl.tasks.watches.passes.reconcile import Reconciler
from nightcrawl.tasks.watches.passes.schedule import forecast
from nightcrawl.tasks.watches.passes.tracker import Tracker
from nightcrawl.tasks.watches.passes.upgrade import parser_digest, read_again
from nightcrawl.tasks.watches.settings import Watch

NOTHING_LISTED = (
    "no items were found in its listing; check item, link and detail_pattern, or if it is one "
    "item's page, give it as item_url"
)
_PRICED_AT = (
    "SELECT item_id, max(seen_at) AS seen_at FROM stored.prices WHERE watch = $watch GROUP BY ALL"
)


class WatchState(StrEnum):
    OK = "ok"
    PARTIAL = "partial"
    FAILED = "failed"
    BROKEN = "broken"
    BUSY = "busy"  # Another pass is running this watch, so this pass skipped it.


@dataclass(frozen=True, slots=True)
class WatchReport:
    watch: str
    state: WatchState
    problem: str | None = None
    baseline: bool = False
    found: int = 0
    advertised: int | None = None
    listing_pages: int = 0
    item_pages: int = 0
    unread_pages: int = 0  # the item pages that failed
    events: dict[str, int] = field(default_factory=dict)  # by kind
    next_update_at: datetime | None = None
    expected_events: float | None = None
    expected_pass_seconds: float | None = None


# The fields that are copied from the watch's row.
_REPORTED = ("watch", "state", "problem", "found", "advertised")
_FORECASTS = ("next_update_at", "expected_events", "expected_pass_seconds")


class WatchPass:
    def __init__(self, con: DuckDBPyConnection, watch: Watch, parser: Parser, clock: Clock) -> None:
        self._watch, self._parser, self._clock, self._digest = watch, parser, clock, watch.digest

        def own(table: Table) -> Any:
            sql = f"FROM stored.{table.name} WHERE watch = $watch"
            return query(con, sql, {}, watch=watch.name).to_pylist()

        self._before: dict[str, Any] = next(iter(own(WATCHES)), dict.fromkeys(WATCHES.columns))
        self._parsed = {row["url"]: row for row in own(LISTINGS)}
        # A listing's `stamp` is its cache key, which starts with the id of its capture.
        self._listing_ids = {url: row["stamp"].split(" ")[0] for url, row in self._parsed.items()}
        self._is_baseline = self._before["baseline"] != self._digest
        self._is_upgraded = not self._is_baseline and self._before["reader"] != parser_digest()
        priced = (
            query(con, _PRICED_AT, {}, watch=watch.name).to_pylist() if self._is_upgraded else []
        )
        priced_at = {row["item_id"]: row["seen_at"] for row in priced}
        self._tracker = Tracker(map(Item.from_row, own(ITEMS)), priced_at)
        ids = [*self._listing_ids.values(), *(i.capture_id for i in self._tracker.items.values())]
        self._earlier = captures.captures_by_id(con, ids) if self._is_upgraded else {}
        self._answers: Answers = {}
        self._pages: dict[str, ListingPage | Failure] = {}
        self._newly_parsed: dict[str, dict[str, str]] = {}

    def run(self) -> Rounds[tuple[WatchReport, Rows]]:
        watch, before, tracker = self._watch, self._before, self._tracker
        started_at, began = self._clock.now(), time.monotonic()
        if self._is_upgraded:
            self._parse_again(started_at)
        crawl = yield from self._crawl([] if self._is_baseline else before["pages"])
        crawl_seconds = time.monotonic() - began

        absence = Absence(watch, crawl, tracker)
        reconciler = Reconciler(watch, tracker, self._parser, self._clock)
        reconciler.match(crawl.entries.values(), quiet=self._is_baseline or bool(watch.item_url))
        if crawl.entries:
            yield from reconciler.run(absence.to_probe, was_broken=bool(before["broken_since"]))
        if watch.item_url:
            crawl.failures |= reconciler.failed_urls()
        state, problem = _state(crawl, reconciler.problem, absence)
        if state is WatchState.OK and (problem := reconciler.gaps()):
            state = WatchState.PARTIAL
        if state in (WatchState.OK, WatchState.PARTIAL):
            absence.conclude(set(reconciler.entries), reconciler.pages, self._clock.now())

        row = before | {"state": state, "problem": problem, "last_pass_at": started_at}
        row["seconds"] = time.monotonic() - began
        return self._result(row, crawl, reconciler, crawl_seconds)

    def _result(
        self, row: dict[str, Any], crawl: ListingCrawl, reconciler: Reconciler, crawl_seconds: float
    ) -> tuple[WatchReport, Rows]:
        """Complete the watch's `row`, and return the report and all rows to commit."""
        watch, before, tracker = self._watch, self._before, self._tracker
        state, started_at = row["state"], row["last_pass_at"]
        asked = crawl.entries if watch.item_url else reconciler.entries
        unread = sum(isinstance(reconciler.pages.get(item), Failure) for item in asked)
        aliases = len(crawl.entries) - len(asked)
        row |= {
            "watch": watch.name,
            "listing": watch.starts[0],
            "reader": parser_digest(),
            "passes": (before["passes"] or 0) + 1,
            "found": len(reconciler.entries),
            "advertised": crawl.advertised and crawl.advertised - aliases,
            "events": len(tracker.events),
        }
        if state is WatchState.BROKEN:
            row["broken_since"] = before["broken_since"] or started_at
        elif state is not WatchState.FAILED:
            row["pages"] = list(crawl.pages.values())
            # If no item page could be read, there is no evidence that the watch works again.
            if not unread or unread < len(reconciler.pages):
                row["broken_since"] = None
            if not self._is_baseline:
                row |= forecast(before, started_at, row["events"], row["seconds"])
            elif watch.item_url or not crawl.failures:
                row |= {"baseline": self._digest, "expected_pass_seconds": crawl_seconds}
        report = WatchReport(
            baseline=self._is_baseline,
            listing_pages=len(crawl.pages),
            item_pages=len(reconciler.pages),
            unread_pages=unread,
            events=dict(Counter(str(event["kind"]) for event in tracker.events).most_common()),
            **{name: row[name] for name in (*_REPORTED, *_FORECASTS)},
        )
        listings = LISTINGS.rows(self._newly_parsed.values())
        return report, {**tracker.rows(), WATCHES: WATCHES.rows([row]), LISTINGS: listings}

    def _parse_again(self, now: datetime) -> None:
        earlier = self._earlier
        listings = {url: earlier[one] for url, one in self._listing_ids.items() if one in earlier}
        read_again(self._watch, self._tracker, self._parser, listings, earlier, now)

    def _crawl(self, remembered: list[str]) -> Rounds[ListingCrawl]:
        """Fetch the listing in rounds. The first round includes the pages of the last pass."""
        wanted = [*self._watch.listing, *remembered]
        while True:
            self._answers |= yield [url for url in wanted if url not in self._answers]
            crawl = ListingCrawl(self._watch, self._page)
            if not (wanted := crawl.wanted):
                return crawl

    def _page(self, url: str, layout: str | None) -> ListingPage | Failure | None:
        if not isinstance(answer := self._answers.get(url), Capture):
            return answer
        stamp = f"{answer.id} {self._digest} {parser_digest()} {layout}"
        if stamp in self._pages:
            return self._pages[stamp]
        page: ListingPage | Failure
        if (stored := self._parsed.get(url)) and stored["stamp"] == stamp:
            page = ListingPage.model_validate_json(stored["parsed"])
        else:
            page = self._parser.read(answer, read_listing, self._watch, layout)
            if isinstance(page, ListingPage):
                row = {"watch": self._watch.name, "url": url, "stamp": stamp}
                self._newly_parsed[url] = row | {"parsed": page.model_dump_json()}
        return self._pages.setdefault(stamp, page)


def _state(crawl: ListingCrawl, broken: str | None, gone: Absence) -> tuple[WatchState, str | None]:
    if broken:
        return WatchState.BROKEN, broken
    if crawl.failures:
        (url, detail), *others = crawl.failures.items()
        problem = f"{url}: {detail}" + (f" (and {len(others)} more)" if others else "")
        is_read = any(one.digest or one.url not in crawl.failures for one in crawl.entries.values())
        return WatchState.PARTIAL if is_read else WatchState.FAILED, problem
    if not crawl.entries:
        return WatchState.BROKEN, NOTHING_LISTED
    if crawl.is_short:
        return WatchState.PARTIAL, "its listing shows fewer items than it advertises"
    if gone.is_mass_removal:
        return WatchState.PARTIAL, "half of its items or more are missing from its listing"
    return WatchState.OK, None
