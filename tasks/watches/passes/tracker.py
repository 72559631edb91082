"""Track a watch's items during a pass, and collect the events and prices to store."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import datetime
from decimal import Decimal
from typing import Any

from nightcrawl.storage.ids import new_id
from nightcrawl.storage.tables.watch import EVENTS, ITEMS, PRICES
from nightcrawl.storage.writer import Rows
from nightcrawl.tasks.watches.parsing.values import Values
from nightcrawl.tasks.watches.passes.item import Change, Item, ItemState, Kind, changes, merged

_PRICED = ("price", "list_price", "currency")


class Tracker:
    def __init__(self, items: Iterable[Item], priced_at: Mapping[str, datetime]) -> None:
        """`priced_at` is when each item's present price was first seen. Only `correct` needs it."""
        self._priced_at = priced_at
        self._stored = {item.item_id: item for item in items}
        self.items = dict(self._stored)
        self._recorded = {item_id: item.facts for item_id, item in self._stored.items()}
        self.events: list[dict[str, Any]] = []
        self._prices: list[dict[str, Any]] = []
        self._pass_id = new_id()

    def put(self, item: Item) -> None:
        self.items[item.item_id] = item

    def correct(self, item: Item) -> None:
        """Replace values that were misread. The last row of the price history is rewritten."""
        self.put(item)
        if seen_at := self._priced_at.get(item.item_id):
            self._record_price(item, seen_at)

    def observe(
        self, item: Item, listed: Values, detailed: Values | None, now: datetime
    ) -> list[Change]:
        """Apply the values from an item's entry and page. Return the changes that are events."""
        if item.state == ItemState.LISTED:
            facts = merged(item, listed, detailed)
            found = list(changes(item.facts, facts))
            if item.detailed is None:  # Values from the first read of its page are not changes.
                facts |= detailed or {}
        else:
            stale = item.state == ItemState.DISCONTINUED and detailed is item.detailed
            facts = (detailed or {}) | listed if stale else listed | (detailed or {})
            old = item.state if item.state == ItemState.DISCONTINUED else None
            news = facts and (old or not item.quiet)
            found = [Change(Kind.NEW, None, old, facts.get("name"))] if news else []
        state = ItemState.LISTED if facts else item.state
        after = replace(item, state=state, listed=listed, detailed=detailed, facts=facts, misses=0)
        self._record(item.facts, after, found, now)
        return found

    def discontinue(self, item: Item, now: datetime) -> None:
        change = Change(Kind.DISCONTINUED, None, item.facts.get("name"), None)
        self._record(item.facts, replace(item, state=ItemState.DISCONTINUED), [change], now)

    def rows(self) -> Rows:
        changed = (item for key, item in self.items.items() if item != self._stored.get(key))
        return {
            ITEMS: ITEMS.rows(item.row() for item in changed),
            EVENTS: EVENTS.rows(self.events),
            PRICES: PRICES.rows(self._prices),
        }

    def _record(self, before: Values, item: Item, found: list[Change], now: datetime) -> None:
        self.put(replace(item, last_changed_at=now) if found else item)
        self._record_price(item, now)
        facts, about = item.facts, _about(item, now)
        comparable = before.get("currency") == facts.get("currency")
        self.events += [
            about
            | {
                "event_id": new_id(),
                "pass_id": self._pass_id,
                "kind": change.kind,
                "field": change.field,
                "old": change.old,
                "new": change.new,
                "old_price": _amount(before, "price") if comparable else None,
                "new_price": _amount(facts, "price"),
                "fields": json.dumps(item.custom, ensure_ascii=False),
            }
            for change in found
        ]

    def _record_price(self, item: Item, seen_at: datetime) -> None:
        facts, last = item.facts, self._recorded.get(item.item_id, {})
        if "price" in facts and any(last.get(name) != facts.get(name) for name in _PRICED):
            amounts = {name: _amount(facts, name) for name in ("price", "list_price")}
            self._prices.append(_about(item, seen_at) | amounts)
            self._recorded[item.item_id] = facts


def _about(item: Item, seen_at: datetime) -> dict[str, Any]:
    about = {"watch": item.watch, "item_id": item.item_id, "url": item.url, "seen_at": seen_at}
    return about | {name: item.facts.get(name) for name in ("sku", "name", "category", "currency")}


def _amount(facts: Values, name: str) -> Decimal | None:
    return Decimal(facts[name]) if name in facts else None
