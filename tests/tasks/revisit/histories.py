"""Replay the days on which real pages changed, against the production planner.

A history is a CSV file with the columns site, page and changed_on_days: days from 0 to 730, parted
by spaces. Every page is first fetched at day 365.0 and has equal importance. On each later whole
day a policy fetches at most the budget's share of the pages. Days 487 to 730 are scored.
"""

import csv
import math
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tests.tasks.revisit.simulation import Production, World, simulate

COLUMNS = ("site", "page", "changed_on_days")
FIRST_FETCH, SCORED_FROM, END = 365, 487, 730


class HistoryError(ValueError):
    pass


class Score(NamedTuple):
    staleness: float  # the share of time that a stored copy is out of date
    requests: float  # the share of pages fetched a night


def read_history(path: Path) -> World:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            pages = _pages(csv.DictReader(file))
    except OSError as error:
        raise HistoryError(f"it cannot be read: {error.strerror}") from None
    except (UnicodeError, csv.Error) as error:
        raise HistoryError(f"it is not a CSV file in UTF-8: {error}") from None
    nights = np.arange(FIRST_FETCH, END)
    waits = [days[days.searchsorted(nights, side="right")] - nights for days in pages.values()]
    _, host = np.unique([site for site, _ in pages], return_inverse=True)
    return World(host, np.ones(len(pages)), np.array(waits).T)


def replay(world: World, share: float, policy: str) -> Score:
    budget = math.floor(share * len(world.host) + 1e-9)
    if not budget:
        raise HistoryError(f"{share:g} of its {len(world.host)} pages is none; raise --budget")
    crawler = Production(world.host, world.importance, budget, policy)
    freshness, requests = simulate(world, crawler, scored=END - SCORED_FROM)
    return Score(1 - freshness, requests)


def _pages(rows: "csv.DictReader[str]") -> dict[tuple[str, str], np.ndarray]:
    """Each page's days of change, in order, and then infinity."""
    if missing := [name for name in COLUMNS if name not in (rows.fieldnames or ())]:
        raise HistoryError(f"it has no column {missing[0]}; start it with {','.join(COLUMNS)}")
    pages = {}
    for row in rows:
        line = f"line {rows.line_num}"
        if None in row or None in row.values():
            raise HistoryError(f"{line} does not have one value for each column")
        if (name := (row["site"], row["page"])) in pages:
            raise HistoryError(f"{line} repeats the page {row['page']!r}; give each page one line")
        days = [_day(word, line) for word in row["changed_on_days"].split()]
        pages[name] = np.sort([*days, math.inf])
    if not pages:
        raise HistoryError("it has no pages")
    return pages


def _day(word: str, line: str) -> float:
    try:
        if 0 <= (day := float(word)) <= END:
            return day
    except ValueError:
        pass
    raise HistoryError(f"{line} has {word!r} for a day; write numbers from 0 to {END}, like 55.67")
