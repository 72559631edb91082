"""A watch on a simulated shop whose true events are known: `python -m benchmarks.watch`.

The shop is served on loopback, and the real monitor flow follows it on a moved clock, with only
`name` and `listing` set. It is compared with fetching every page on every pass.
"""

import argparse
import math
import random
import tempfile
import time
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from statistics import median, quantiles
from typing import Any

import nightcrawl
from nightcrawl.flows.runtime.embedded import prefect_server
from nightcrawl.flows.runtime.workers import Workers
from nightcrawl.flows.settings.validation import validate
from tests.mockserver import Page, Server
from tests.shop import Good, Shop

# Changes a day for the average item. Items differ by a log-normal factor.
RATES = {
    "price": 0.1, "stock": 0.05, "new": 0.01, "discontinued": 0.01, "quantity": 0.1, "detail": 0.02,
}  # fmt: skip
HIDDEN = ("quantity", "detail")  # the listing does not show these
LASTING = 360  # minutes; the default max_revisit
FAULTY_PASSES = 0.1  # the share in which one listing page fails


@dataclass
class Truth:
    minute: float
    sku: str
    kind: str
    value: str | None
    until: float = math.inf  # when it was overwritten, or its item left


class Simulation:
    def __init__(self, size: int, seed: int) -> None:
        self.shop, self.random = Shop(size, per_page=50), random.Random(seed)
        self.truths: list[Truth] = []
        self._activity = {sku: self.random.lognormvariate(0, 1) for sku in self.shop.goods}
        self._standing: dict[tuple[str, str], Truth] = {}
        self._per_minute = size * sum(RATES.values()) / 1440
        self.next_at = self.random.expovariate(self._per_minute)

    def run_until(self, minute: float) -> None:
        while self.next_at <= minute:
            [what] = self.random.choices(list(RATES), list(RATES.values()))
            [sku] = self.random.choices(list(self._activity), list(self._activity.values()))
            sku = f"N{len(self.truths)}" if what == "new" else sku
            truth = Truth(self.next_at, sku, *self._change(what, sku))
            for aspect in RATES if what == "discontinued" else [what]:
                if earlier := self._standing.pop((sku, aspect), None):
                    earlier.until = self.next_at
            self._standing[sku, what] = truth
            self.truths.append(truth)
            self.next_at += self.random.expovariate(self._per_minute)

    def _change(self, what: str, sku: str) -> tuple[str, str | None]:
        if what == "new":  # newest first, so every page of the listing shifts
            self.shop.goods = {sku: Good(f"Thing {sku}")} | self.shop.goods
            self._activity[sku] = self.random.lognormvariate(0, 1)
            return what, f"Thing {sku}"
        good, serial = self.shop.goods[sku], len(self.truths)
        match what:
            case "discontinued":
                del self.shop.goods[sku], self._activity[sku]
                return what, None
            case "price":
                good.price = f"{10 + serial}.99"
                return what, good.price
            case "stock":
                good.in_stock = not good.in_stock
                return ("back_in_stock", "in_stock") if good.in_stock else ("sold_out", "sold_out")
            case "quantity":
                good.quantity = 10 + serial
                return what, str(good.quantity)
        good.description = f"Revision {serial}."
        return what, good.description


def follow(args: argparse.Namespace, store: str) -> None:
    from nightcrawl.flows.monitor import run_monitor

    world, start = Simulation(args.items, args.seed), datetime.now(UTC)
    shop, everything = world.shop, 0
    errors: dict[str, list[float]] = {"update": [], "events": [], "seconds": []}
    # Changes go on throughout. Those of the last hours have had no time to prove lasting.
    scored_until = args.hours * 60
    with Server() as server, Workers() as workers:
        server.fallback = shop
        watch = {"name": "shop", "listing": server.url("/shop")}
        given = {"store": store, "delay": 0, "extract": False, "watch": [watch]}
        settings, last = validate({"the benchmark": given}), None
        for minute in range(0, scored_until + LASTING + 2 * args.interval, args.interval):
            world.run_until(minute)
            pages = math.ceil(len(shop.goods) / shop.per_page)
            everything += pages + len(shop.goods)
            faulty = minute and pages > 1 and world.random.random() < FAULTY_PASSES
            path = f"/shop?page={world.random.randint(2, max(2, pages))}"
            shop.instead = {path: Page("Try later", status=403)} if faulty else {}
            offset = start + timedelta(minutes=minute) - datetime.now(UTC)
            began = time.monotonic()
            [now] = run_monitor(settings, workers, clock_offset=offset).watches
            seconds, events = time.monotonic() - began, sum(now.events.values())
            print(f"minute {minute}: {now.state}, {now.item_pages} item pages, {events} events")
            if now.next_update_at:
                foreseen = (now.next_update_at - start) / timedelta(minutes=1)
                errors["update"].append(abs(foreseen - world.next_at))
            if last and last.expected_events and events:
                errors["events"].append(abs(last.expected_events - events) / events)
            if last and last.expected_pass_seconds:
                errors["seconds"].append(abs(last.expected_pass_seconds - seconds) / seconds)
            last = now
        requests = len(server.log)
    with nightcrawl.connect(store) as con:
        sql = "SELECT sku, kind, new, (epoch(seen_at) - epoch(?)) / 60 FROM events ORDER BY seen_at"
        reported = con.execute(sql, [start]).fetchall()
    print(f"\nRequests: {requests:,} against {everything:,}, {1 - requests / everything:.1%} fewer")
    score(world.truths, reported, scored_until, args.interval)
    print(
        f"Median prediction error: next update {median(errors['update']):.1f} min, "
        f"events {median(errors['events']):.0%}, pass length {median(errors['seconds']):.0%}"
    )


def score(truths: list[Truth], reported: list[Any], scored_until: int, interval: int) -> None:
    """A reported event must name a value that was true at its pass, and may claim it once."""
    delays: dict[int, float] = {}
    invented = 0
    for sku, kind, value, minute in reported:
        minute = (minute + 0.01) // interval * interval  # the shop stands still during a pass
        claims = [
            n
            for n, truth in enumerate(truths)
            if (truth.sku, truth.kind, truth.value) == (sku, kind, value)
            and truth.minute <= minute < truth.until
            and n not in delays
        ]
        delays.update((n, minute - truths[n].minute) for n in claims[:1])
        invented += not claims
    print(f"Invented: {invented} of {len(reported):,} reported")
    scored = {n: truth for n, truth in enumerate(truths) if truth.minute <= scored_until}
    groups = {
        "Events that last 6 hours": lambda t: t.until - t.minute >= LASTING,
        "Events that last until the next pass": lambda t: (
            t.until > (t.minute // interval + 1) * interval
        ),
    }
    for name, belongs in groups.items():
        members = [n for n, truth in scored.items() if belongs(truth)]
        found = sum(n in delays for n in members)
        print(f"{name}: found {found:,} of {len(members):,}, {found / len(members):.1%}")
    for name, hidden in (("the listing shows", False), ("only an item's page shows", True)):
        own = [delays[n] for n in scored.keys() & delays if (truths[n].kind in HIDDEN) == hidden]
        slow = quantiles(own, n=20, method="inclusive")[-1]
        print(
            f"Delay for what {name}: median {median(own):.0f} min, 95th percentile {slow:.0f} min"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=5000)
    parser.add_argument("--hours", type=int, default=8, help="whose events are scored")
    parser.add_argument("--interval", type=int, default=20, help="minutes between passes")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, prefect_server():
        follow(args, f"{folder}/store")


if __name__ == "__main__":
    main()
