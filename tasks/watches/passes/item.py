"""One watched item, and how newly read values change it."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum
from typing import Any, Self

from nightcrawl.tasks.watches.parsing.stock import Availability
from nightcrawl.tasks.watches.parsing.values import COLUMNS, Values

# If a page stops giving one of these values, the item keeps the last one.
_LASTING = frozenset({"sku", "name", "price", "currency", "availability"})


class ItemState(StrEnum):
    PENDING = "pending"  # listed, and nothing is known of it yet
    LISTED = "listed"
    DISCONTINUED = "discontinued"
    MERGED = "merged"  # its page showed it to be another item
    DROPPED = "dropped"  # the watch's settings no longer cover it


class Kind(StrEnum):
    NEW = "new"
    DISCONTINUED = "discontinued"
    SOLD_OUT = "sold_out"
    BACK_IN_STOCK = "back_in_stock"
    PRICE = "price"
    QUANTITY = "quantity"
    DETAIL = "detail"


@dataclass(frozen=True, slots=True)
class Change:
    kind: Kind
    field: str | None
    old: str | None
    new: str | None


@dataclass(frozen=True, slots=True)
class Item:
    """See `storage.tables.watch.ITEMS` for the fields."""

    watch: str
    item_id: str
    codes: list[str]
    url: str
    recipe: str
    quiet: bool
    first_seen_at: datetime
    state: str = ItemState.PENDING
    entry: str | None = None
    capture_id: str | None = None
    listed: Values = field(default_factory=dict)
    detailed: Values | None = None
    facts: Values = field(default_factory=dict)
    misses: int = 0
    failures: int = 0
    evidence: bytes | None = None
    change_rate: float | None = None
    last_changed_at: datetime | None = None
    read_at: datetime | None = None
    next_read_at: datetime | None = None
    sources: dict[str, str] = field(default_factory=dict)
    unconfirmed: Values = field(default_factory=dict)

    @classmethod
    def from_row(cls, row: dict[str, Any]) -> Self:
        parsed = {name: json.loads(row[name]) for name in ("listed", "detailed", "facts")}
        parsed |= {name: json.loads(row[name] or "{}") for name in ("sources", "unconfirmed")}
        custom = parsed["facts"].pop("fields")
        return cls(**row | parsed | {"facts": parsed["facts"] | custom})

    @property
    def custom(self) -> Values:
        return {name: value for name, value in self.facts.items() if name not in COLUMNS}

    def row(self) -> dict[str, Any]:
        columns = {name: self.facts[name] for name in COLUMNS if name in self.facts}
        values = {"listed": self.listed, "detailed": self.detailed, "unconfirmed": self.unconfirmed}
        values["sources"] = dict.fromkeys(self.listed, "listing") | self.sources
        return {name: getattr(self, name) for name in self.__slots__} | {
            name: json.dumps(value, ensure_ascii=False)
            for name, value in (values | {"facts": columns | {"fields": self.custom}}).items()
        }


def merged(item: Item, listed: Values, detailed: Values | None) -> Values:
    """Return the item's values, given the new ones from its listing entry and its own page.

    Only values that have changed in a source are taken from it. So no value flips back and forth if
    the listing always disagrees with the page, or if a cache serves an old page.
    """
    facts: dict[str, str | None] = dict(item.facts)
    had, has = item.detailed or {}, detailed or {}
    for name in _differing(item.listed, listed):
        if name not in had or item.listed.get(name) == item.facts.get(name):
            facts[name] = listed.get(name, has.get(name))
    if item.detailed is not None:
        for name in _differing(had, has):
            facts[name] = has.get(name, listed.get(name))
    lasting = {name: value for name, value in item.facts.items() if name in _LASTING}
    return lasting | {name: value for name, value in facts.items() if value is not None}


def hold_unconfirmed(item: Item, facts: Values, sources: dict[str, str]) -> tuple[Item, Values]:
    """Delay a value that changed along with its source: it may be misread. A repeat confirms it."""
    before = item.detailed or {}
    moved = {
        name: value
        for name, value in facts.items()
        if before.get(name, value) != value
        and item.sources.get(name, sources[name]) != sources[name]
    }
    if not moved or moved == item.unconfirmed:
        return replace(item, sources=sources, unconfirmed={}), facts
    held = {*moved, *(("list_price", "currency") if "price" in moved else ())}
    kept = {name: value for name, value in facts.items() if name not in held}
    kept |= {name: before[name] for name in held & before.keys()}
    sources = sources | {name: item.sources[name] for name in moved}
    return replace(item, sources=sources, unconfirmed=moved, capture_id=None), kept


def changes(old: Values, new: Values) -> Iterator[Change]:
    names = _differing(old, new)
    for name in names:
        before, after, kind = old.get(name), new.get(name), Kind.DETAIL
        if name in ("price", "quantity"):
            kind = Kind(name)
        elif name == "availability" and Availability.SOLD_OUT in (before, after):
            kind = Kind.SOLD_OUT if after == Availability.SOLD_OUT else Kind.BACK_IN_STOCK
        elif name in ("list_price", "currency") and "price" in names:
            continue  # the start or end of a sale is one event
        yield Change(kind, name, before, after)


def _differing(old: Values, new: Values) -> list[str]:
    return [name for name in old | new if old.get(name) != new.get(name)]
