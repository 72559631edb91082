"""One pass of one watch: walk the listing, reconcile it with the known items, and report."""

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
from nightcrawl.tasks.watches.captures import (
    Answers,
    Capture,
    Failure,
    Parser,
    Rounds,
    captures_by_id,
)
from nightcrawl.tasks.watches.parsing.listing import ListingPage, read_listing
from nightcrawl.tasks.watches.passes.absence import Absence
from nightcrawl.tasks.watches.passes.item import Item, ItemState
from nightcrawl.tasks.watches.passes.ledger import Ledger
from nightcrawl.tasks.watches.passes.reconcile import Reconciler
from nightcrawl.tasks.watches.passes.schedule import forecast
from nightcrawl.tasks.watches.passes.upgrade import read_again, reader
from nightcrawl.tasks.watches.passes.walk import Walk
from nightcrawl.tasks.watches.settings import Watch

NOTHING_LISTED = (
    "no items were found in its listing; check item, link and detail_pattern, or if it is one "
    "item's page, give it as item_url"
)


class WatchState(StrEnum):
    OK = "ok"
    PARTIAL = "partial"
    FAILED = "failed"
    BROKEN = "broken"
    BUSY = "busy"  # another pass has it, so this one left it alone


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
    unread_pages: int = 0  # of those, the ones that failed
    events: dict[str, int] = field(default_factory=dict)  # by kind
    next_update_at: datetime | None = None
    expected_events: float | None = None
    expected_pass_seconds: float | None = None


class WatchPass:
    def __init__(self, con: DuckDBPyConnection, watch: Watch, parser: Parser, clock: Clock) -> None:
        self._watch, self._parser, self._clock, self._recipe = watch, parser, clock, watch.recipe

        def own(table: Table) -> Any:
            sql = f"FROM stored.{table.name} WHERE watch = $watch"
            return query(con, sql, {}, watch=watch.name).to_pylist()

        self._before: dict[str, Any] = next(iter(own(WATCHES)), dict.fromkeys(WATCHES.columns))
        self._ledger = Ledger(map(Item.from_row, own(ITEMS)))
        self._parsed = {row["url"]: row for row in own(LISTINGS)}
        self._is_upgraded = (
            self._before["baseline"] == self._recipe and self._before["reader"] != reader()
        )
        ids = [row["stamp"].partition(" ")[0] for row in self._parsed.values()]
        ids += [item.capture_id for item in self._ledger.items.values()]
        self._earlier = captures_by_id(con, ids) if self._is_upgraded else {}
        self._answers: Answers = {}
        self._pages: dict[str, ListingPage | Failure] = {}
        self._newly_parsed: dict[str, dict[str, str]] = {}

    def run(self) -> Rounds[tuple[WatchReport, Rows]]:
        watch, before, ledger = self._watch, self._before, self._ledger
        started_at, began = self._clock.now(), time.monotonic()
        baseline = before["baseline"] != self._recipe
        if self._is_upgraded:
            listings = {
                url: capture
                for url, row in self._parsed.items()
                if (capture := self._earlier.get(row["stamp"].partition(" ")[0]))
            }
            read_again(watch, ledger, self._parser, listings, self._earlier, started_at)
        walk = yield from self._walk([] if baseline else before["pages"])
        walk_seconds = time.monotonic() - began

        absence = Absence(watch, walk, ledger)
        reconciler = Reconciler(watch, walk, ledger, self._parser, self._clock, quiet=baseline)
        if walk.entries:
            yield from reconciler.run(absence.doubtful, was_broken=bool(before["broken_since"]))
        if watch.item_url:
            walk.failures |= {
                item.url: reading.detail
                for item_id, reading in reconciler.readings.items()
                if isinstance(reading, Failure)
                and (item := ledger.items[item_id]).state != ItemState.DISCONTINUED
            }
        state, problem = _verdict(walk, reconciler, absence)
        if state in (WatchState.OK, WatchState.PARTIAL):
            absence.conclude(set(reconciler.entries), reconciler.readings, self._clock.now())

        asked = walk.entries if watch.item_url else reconciler.entries
        unread = sum(isinstance(reconciler.readings.get(item), Failure) for item in asked)
        aliases = len(walk.entries) - len(asked)
        row: dict[str, Any] = before | {
            "watch": watch.name,
            "listing": watch.starts[0],
            "reader": reader(),
            "state": state,
            "problem": problem,
            "passes": (before["passes"] or 0) + 1,
            "last_pass_at": started_at,
            "found": len(reconciler.entries),
            "advertised": walk.advertised and walk.advertised - aliases,
            "events": len(ledger.events),
            "seconds": time.monotonic() - began,
        }
        if state is WatchState.BROKEN:
            row["broken_since"] = before["broken_since"] or started_at
        elif state is not WatchState.FAILED:
            row["pages"] = list(walk.pages.values())
            # If no page could be read, nothing shows it to be mended.
            if not unread or unread < len(reconciler.readings):
                row["broken_since"] = None
            if not baseline:
                row |= forecast(before, started_at, row["events"], row["seconds"])
            elif watch.item_url or not walk.failures:
                row |= {"baseline": self._recipe, "expected_pass_seconds": walk_seconds}
        report = WatchReport(
            baseline=baseline,
            listing_pages=len(walk.pages),
            item_pages=len(reconciler.readings),
            unread_pages=unread,
            events=dict(Counter(str(event["kind"]) for event in ledger.events).most_common()),
            **{name: row[name] for name in _REPORTED},
        )
        listings = LISTINGS.rows(self._newly_parsed.values())
        return report, {**ledger.rows(), WATCHES: WATCHES.rows([row]), LISTINGS: listings}

    def _walk(self, remembered: list[str]) -> Rounds[Walk]:
        wanted = [*self._watch.listing, *remembered]
        while True:
            self._answers |= yield [url for url in wanted if url not in self._answers]
            walk = Walk(self._watch, self._page)
            if not (wanted := walk.wanted):
                return walk

    def _page(self, url: str, layout: str | None) -> ListingPage | Failure | None:
        if not isinstance(answer := self._answers.get(url), Capture):
            return answer
        stamp = f"{answer.id} {self._recipe} {reader()} {layout}"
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


_REPORTED = (
    "watch", "state", "problem", "found", "advertised", "next_update_at", "expected_events",
    "expected_pass_seconds",
)  # fmt: skip


def _verdict(walk: Walk, reconciler: Reconciler, absence: Absence) -> tuple[WatchState, str | None]:
    if reconciler.problem:
        return WatchState.BROKEN, reconciler.problem
    if walk.failures:
        (url, detail), *others = walk.failures.items()
        problem = f"{url}: {detail}" + (f" (and {len(others)} more)" if others else "")
        is_read = any(
            entry.digest or entry.url not in walk.failures for entry in walk.entries.values()
        )
        return WatchState.PARTIAL if is_read else WatchState.FAILED, problem
    if not walk.entries:
        return WatchState.BROKEN, NOTHING_LISTED
    if walk.is_short:
        return WatchState.PARTIAL, "its listing shows fewer items than it advertises"
    if absence.is_mass_removal:
        return WatchState.PARTIAL, "half of its items or more are missing from its listing"
    return WatchState.OK, None
