"""The demo's stories and products as they stand on a given night."""

import tomllib
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cache
from importlib.resources import files
from typing import Any


@dataclass(frozen=True, slots=True)
class Moment:
    started: datetime
    night: int

    def evening_before(self, night: int) -> datetime:
        """When that night's edits were made: after the last crawl, and before its own."""
        return self.started.astimezone(UTC).replace(microsecond=0) + timedelta(night, hours=-6)


@dataclass(frozen=True, slots=True)
class Story:
    path: str
    title: str
    text: str
    published: datetime
    modified: datetime
    section: str = ""
    mirrored: bool = False
    withdrawn: bool = False


@dataclass(frozen=True, slots=True)
class Product:
    path: str
    sku: str
    name: str
    text: str
    price: str
    in_stock: bool


def articles(now: Moment) -> list[Story]:
    """The newspaper's articles, newest first, withdrawn ones included."""
    stories = []
    for entry in _published("news", "article", now):
        text, edited = entry["text"], entry["night"]
        if (fix := entry.get("correction")) and fix["night"] <= now.night:
            text, edited = text.replace(fix["old"], fix["new"]), fix["night"]
        stories.append(
            Story(
                path=f"/{entry['section'].lower()}/{entry['slug']}",
                title=entry["title"],
                text=text,
                published=now.evening_before(entry["night"]),
                modified=now.evening_before(edited),
                section=entry["section"],
                mirrored=entry.get("mirrored", False),
                withdrawn=_has_come(entry.get("withdrawn"), now),
            )
        )
    return stories


def posts(now: Moment) -> list[Story]:
    """The blog's posts, newest first."""
    entries = _published("blog", "post", now)
    stories = []
    for index, entry in enumerate(entries):
        written = now.evening_before(entry["night"])
        path = f"/post?no={len(entries) - index}"
        stories.append(Story(path, entry["title"], entry["text"], written, written))
    return stories


def products(now: Moment) -> list[Product]:
    stock = []
    for entry in _load("shop")["product"]:
        repriced = entry.get("repriced", {})
        stock.append(
            Product(
                path="/products/" + entry["name"].lower().replace(" ", "-"),
                sku=entry["sku"],
                name=entry["name"],
                text=entry["text"],
                price=(repriced if _has_come(repriced.get("night"), now) else entry)["price"],
                in_stock=not _has_come(entry.get("sold_out"), now),
            )
        )
    return stock


def _has_come(night: int | None, now: Moment) -> bool:
    return night is not None and night <= now.night


def _published(name: str, table: str, now: Moment) -> list[dict[str, Any]]:
    entries = [entry for entry in _load(name)[table] if entry["night"] <= now.night]
    return sorted(entries, key=lambda entry: -entry["night"])


@cache
def _load(name: str) -> dict[str, Any]:
    return tomllib.loads((files("nightcrawl.demo") / "data" / f"{name}.toml").read_text("utf-8"))
