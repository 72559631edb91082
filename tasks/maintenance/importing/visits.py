"""Replay copied captures as visits: update the frontier, and queue them for extraction.

They go in order of time, in rounds. A round ends where a URL comes a second time, so it is about
one of the crawls that made the archive, and copies and views can be judged as at that crawl's end.
"""

from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

import pyarrow as pa

from nightcrawl.storage.sql import load, query
from nightcrawl.storage.tables.crawl import FOUND, FRONTIER
from nightcrawl.storage.tables.imports import DONE, IMPORTS
from nightcrawl.storage.tables.text import PENDING
from nightcrawl.storage.writer import Rows, Writer
from nightcrawl.tasks.entry import VISITS, Entry, Role, State, to_rows
from nightcrawl.tasks.fetch import outcomes
from nightcrawl.tasks.fetch.outcomes import Bounds, Outcome
from nightcrawl.tasks.fetch_status import FetchStatus
from nightcrawl.tasks.frontier.commit import split_for_extraction
from nightcrawl.tasks.frontier.merge import merge
from nightcrawl.tasks.maintenance.importing.captures import Row
from nightcrawl.tasks.maintenance.importing.links import out_of_scope
from nightcrawl.tasks.maintenance.importing.opt_outs import ai_barred
from nightcrawl.tasks.web.links.page import Link
from nightcrawl.tasks.web.reasons import Reason, Refusal
from nightcrawl.tasks.web.urls.normalize import identity

# A round has a fixed cost, so short crawls are merged until there are this few, or they are long.
_FEW_ROUNDS, _LONG_ROUND = 8, 2000
_AT_ONCE = 10_000  # visits
_DAY = timedelta(days=1)
_ROUND_END = """
    SELECT min(number) AS number FROM (
        SELECT number FROM planned WHERE number >= $first
        QUALIFY row_number() OVER (PARTITION BY key ORDER BY number) > 1
    ) WHERE number >= $least
"""
_PERIOD = """SELECT min(fetched_at) AS since, max(fetched_at) AS until FROM planned
    WHERE number >= $first AND number < $end"""
_VISITS = "FROM planned WHERE number >= $first AND number < $end ORDER BY number"
_OF_CAPTURE = (
    *("capture_id", "capture_url", "captured_at", "payload_digest"),
    *("digest", "etag", "last_modified"),
)


class Round(NamedTuple):
    numbers: range
    since: datetime
    until: datetime


class Step(NamedTuple):
    """One commit: `batches` join the extraction queue."""

    rows: Rows
    fresh: Rows
    batches: list[pa.Table]


class Replay:
    """`bounds_for` gives the least and the most time between visits, for a seed."""

    def __init__(
        self, writer: Writer, run_id: str, bounds_for: Callable[[str | None], Bounds]
    ) -> None:
        self._writer, self._run_id, self._bounds_for = writer, run_id, bounds_for
        writer.con.execute(load(__file__, "plan"))
        self.size = len(writer.con.table("planned"))

    def rounds(self) -> Iterator[Round]:
        con, first, shortest = self._writer.con, 1, min(self.size // _FEW_ROUNDS, _LONG_ROUND)
        while first <= self.size:
            [found] = query(con, _ROUND_END, {}, first=first, least=first + shortest).to_pylist()
            end = found["number"] or self.size + 1
            [period] = query(con, _PERIOD, {}, first=first, end=end).to_pylist()
            yield Round(range(first, end), **period)
            first = end

    def slices(self, round: Round) -> Iterator[range]:
        return (round.numbers[at : at + _AT_ONCE] for at in range(0, len(round.numbers), _AT_ONCE))

    def step(self, numbers: range) -> Step:
        writer = self._writer
        visits = query(writer.con, _VISITS, {}, first=numbers.start, end=numbers.stop).to_pylist()
        keys = {visit["key"] for visit in visits}
        entries = {entry.key: entry for entry in Entry.from_rows(writer.look_up(FRONTIER, keys))}
        barred, unlinked, queued = ai_barred(writer, visits), [], []
        for visit in visits:
            key, location = visit["key"], visit["location"]
            if location and identity(location) == key:
                continue
            if key not in entries:
                unlinked.append(out_of_scope(key, Link(visit["url"]), visit["fetched_at"]))
                entries[key] = unlinked[-1].as_entry()
            seed = entries[key].seed or visit["seed"]
            bounds = self._bounds_for(seed)
            if visit["is_new"]:
                entries[key] = _after(entries[key], visit, bounds)
            if visit["sight"]:
                queued.append(self._for_queue(visit, seed, bounds) | {"ai_barred": key in barred})
        merged = merge(writer, to_rows(FOUND, unlinked), to_rows(VISITS, list(entries.values())))
        done = writer.look_up(IMPORTS, (visit["fetch_id"] for visit in visits if visit["is_new"]))
        done = done.drop_columns("state").append_column("state", pa.repeat(DONE, len(done)))
        batches = split_for_extraction(PENDING.rows(queued), writer.memory.batch)
        return Step(
            {FRONTIER: merged.updated, IMPORTS: done}, {FRONTIER: merged.fresh}, list(batches)
        )

    def _for_queue(self, visit: Row, seed: str | None, bounds: Bounds) -> Row:
        row = visit | {"run_id": self._run_id, "role": Role.PAGE, "seed": seed, "imported": True}
        row |= {"min_days": bounds[0] / _DAY, "max_days": bounds[1] / _DAY, "new_links": 0}
        row |= {name: bool(visit[name]) for name in ("noindex", "noai")}
        if visit["sight"] == FetchStatus.MOVED:
            return row | {"canonical": visit["location"]}
        return row | {"fetch_id": visit["capture_id"]}


def _after(entry: Entry, visit: Row, bounds: Bounds) -> Entry:
    """The frontier's entry after a visit, which may be older than the entry's last."""
    at, outcome = visit["fetched_at"], visit["outcome"]
    if visit["has_body"] and not visit["is_superseded"]:
        entry = entry._replace(**{name: visit[name] for name in _OF_CAPTURE})
        entry = entry._replace(role=Role.PAGE, with_requisites=None, scripts=None, needs=None)
    if entry.visited_at and at < entry.visited_at:
        return entry
    if outcome == Outcome.FAILED:
        fault = Refusal(Reason(visit["reason"]), visit["error"])
        return outcomes.failed(entry, fault, visit["status"], at, bounds, attempts=1)
    if outcome == Outcome.REDIRECT:
        entry = outcomes.visited(entry, State.REDIRECT, at, bounds)
        return entry._replace(redirects_to=identity(visit["location"]))
    entry = outcomes.visited(entry, State.FETCHED, at, bounds)
    return entry._replace(reason=visit["reason"], detail=visit["error"])
