"""Three nights on an application of ../shared/applications, scored by its marker words.

The nights are the first, a quiet one, and one after five edits and two new items. An application's
`kind(url)` is one of its items, "home", "category" (a list that people browse) or "junk".
"""

import importlib
import sys
from dataclasses import dataclass
from unittest.mock import patch

import nightcrawl
from tests.outside import SHARED

BUDGET = 2000  # requests a night
EDITS = ("number", "sentence", "reply", "short reply", "state")
EVENTS = len(EDITS) + 2


@dataclass(frozen=True)
class Coverage:
    """What a crawler has kept of its first night."""

    items: int
    markers: int
    lost: int
    requests: int
    pages: int
    junk: int


@dataclass(frozen=True)
class Nights:
    first: Coverage  # of `documents`
    unfiltered: Coverage  # of `pages`, on the same night
    quiet_rows: int  # of `changes`
    quiet_items: int  # those of them that are about an item
    told: int  # of the `EVENTS`
    false_rows: int  # on the last night; a home page or a list may rightly change

    def shortfalls(self):
        first = self.first
        holds = {
            "nothing lost": not first.lost,
            "requests": first.requests <= 4 * first.items + 60,
            "junk": first.junk <= 0.2 * first.pages,
            "quiet night": self.quiet_rows <= 3 and not self.quiet_items,
            "edits": self.told == EVENTS and self.false_rows <= 3,
        }
        return [name for name, is_met in holds.items() if not is_met]


def application(module):
    """The `APP` of a module that imports the shared rig. It serves on loopback while entered."""
    path = [str(SHARED / "applications"), *sys.path]
    with patch.object(sys, "path", path), patch.object(sys, "dont_write_bytecode", True):
        return importlib.import_module(module).APP()


def coverage(app, requests, pages):
    """`pages` are URLs with their texts. A marker counts only on a page of its own item."""
    kept = [(app.kind(url), text) for url, text in pages]
    found = [
        any(kind is item and mark in text for kind, text in kept)
        for item in app.articles
        for mark in item.marks
    ]
    junk = sum(kind == "junk" for kind, _ in kept)
    return Coverage(len(app.articles), len(found), found.count(False), requests, len(kept), junk)


def three_nights(app, store, crawl):
    """`crawl(refresh)` crawls the whole application into `store`, within `BUDGET`."""

    def sql(query):
        with nightcrawl.connect(store) as con:
            return con.sql(query).fetchall()

    def next_changes():
        crawl(True)
        last = "SELECT arg_max(run_id, started_at) FROM runs"
        return [app.kind(url) for (url,) in sql(f"SELECT url FROM changes WHERE run_id = ({last})")]

    app.requests()
    crawl(False)
    first = coverage(app, len(app.requests()), sql("SELECT url, text FROM documents"))
    unfiltered = coverage(app, first.requests, sql("SELECT url, text FROM pages"))
    app.next_night()
    quiet = next_changes()
    app.next_night()
    events = make_events(app)
    busy = next_changes()
    told = sum(item in busy for item in events)
    return Nights(
        first,
        unfiltered,
        quiet_rows=len(quiet),
        quiet_items=sum(not isinstance(kind, str) for kind in quiet),
        told=told,
        false_rows=sum(kind not in ("home", "category") for kind in busy) - told,
    )


def make_events(app):
    """Returns the items that have been edited or added."""
    plain = [one for one in app.articles if one.shape == "normal" and one.type == app.types[0]]
    edited = plain[: len(EDITS)]
    for item, how in zip(edited, EDITS, strict=True):
        app.edit(item, how)
    return [*edited, app.add(), app.add("short")]
