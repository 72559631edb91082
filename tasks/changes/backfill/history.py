"""One page's states over time, and the rows of `changes` that follow when states are inserted."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from operator import attrgetter
from typing import Any

import pyarrow as pa

from nightcrawl.storage.key_ranges import KeyRanges
from nightcrawl.storage.reader import Reader
from nightcrawl.storage.sql import load
from nightcrawl.storage.tables.table import TEXT
from nightcrawl.tasks.changes.pages import READABLE, Page

Row = dict[str, Any]

_INSTANT = timedelta(microseconds=1)
_CHANGES = "FROM near.changes SEMI JOIN imported USING (key) ORDER BY seen_at"
_EXCLUSIONS = "FROM near.exclusions SEMI JOIN imported USING (key) ORDER BY since"


@dataclass(frozen=True, slots=True)
class State:
    """How a visit found the page."""

    at: datetime
    version_id: str
    gone: bool = False
    moved_to: str | None = None
    hidden: bool = False  # as in `changes`
    row: Row | None = None  # its stored row of `changes`
    is_imported: bool = False


class History:
    def __init__(
        self, page: Page, changes: list[Row], visits: list[datetime], exclusions: list[Row]
    ) -> None:
        self.page, self._stored, self._exclusions = page, changes, exclusions
        self.until = max([page.fetched_at, *(row["seen_at"] for row in changes)])
        self.run_id: str | None = None  # of the import, once it has added a visit
        self.states: list[State] = []
        if page.quality not in READABLE:  # such a page has no text that an older one must yield to
            return
        for row in changes:
            facts = row["kind"] == "gone", row["moved_to"], bool(row["hidden"])
            self.states.append(State(row["seen_at"], row["version_id"], *facts, row))
        if not changes:  # a repair may have lost them
            self.states.append(State(page.fetched_at, page.version_id, hidden=not page.is_content))
        for at in sorted({*visits, page.fetched_at} - {row["seen_at"] for row in changes}):
            before, _ = self.around(at)
            if before and not before.gone and at <= page.fetched_at:
                self._insert(replace(before, at=at, row=None))

    def around(self, at: datetime) -> tuple[State | None, State | None]:
        """The last state before a time, and the first from then on."""
        place = self._place(at)
        before, after = self.states[max(place - 1, 0) : place], self.states[place : place + 1]
        return next(iter(before), None), next(iter(after), None)

    def add(self, state: State, run_id: str) -> None:
        """Of two visits at one time, the stored one counts as the later."""
        while (after := self.around(state.at)[1]) and after.at == state.at:
            if not _kind(after, state):
                return
            state = replace(state, at=state.at - _INSTANT)
        self._insert(replace(state, row=None, is_imported=True))
        self.run_id = run_id

    def changes(self) -> list[Row]:
        """All the page's rows of `changes`. Only those just after an imported visit may differ."""
        rows: list[Row] = []
        last = told = None  # `told` is the last state that the view `changes` shows
        for state in self.states:
            if state.gone and last:  # it keeps the text that it had, which may be an imported one
                is_imported = state.is_imported or state.version_id != last.version_id
                state = replace(state, version_id=last.version_id, is_imported=is_imported)
                state = replace(state, hidden=told is None)
            stored = state.row
            is_hidden = state.hidden and (state.is_imported or not (told and self.page.is_content))
            is_news = stored and stored["kind"] == "new" and told
            if state.is_imported or is_news or (last and last.is_imported):
                rows += self._row(state, last if is_hidden else told, hidden=is_hidden)
            elif stored:
                rows.append(stored)
            last, told = state, told if is_hidden else state
        return rows

    def difference(self, changes: list[Row]) -> tuple[list[Row], list[Row]]:
        """The rows to add to the stored ones, and to remove from them, to get `changes`."""
        old, new = ({row["seen_at"]: row for row in rows} for rows in (self._stored, changes))
        added = [row for row in changes if old.get(row["seen_at"]) != row]
        return added, [row for row in self._stored if new.get(row["seen_at"]) != row]

    def earlier_exclusions(self, changes: list[Row]) -> Iterator[Row]:
        """A page that has been a copy since it was first seen was one while it had that text."""
        first = next(iter(self._exclusions), None)
        if first and first["is_repeat"] and first["since"] <= self.page.first_seen_at:
            before = [row["seen_at"] for row in changes if row["seen_at"] <= first["since"]]
            if first["reason"] and before and before[-1] < first["since"]:
                yield first | {"since": before[-1], "until": first["since"]}

    def _row(self, state: State, before: State | None, *, hidden: bool) -> list[Row]:
        if not (kind := _kind(before, state)):
            return []
        page, stored = self.page, state.row
        # A change that no run has reported belongs to the import, and so raises no alert.
        run_id = stored["run_id"] if stored and stored["kind"] == kind else self.run_id
        return [
            {"run_id": run_id, "key": page.key, "url": page.url, "host": page.host}
            | {"seen_at": state.at, "kind": kind, "version_id": state.version_id}
            | {"previous_version_id": before and before.version_id}
            | {"moved_to": state.moved_to, "hidden": hidden}
        ]

    def _place(self, at: datetime) -> int:
        return bisect_left(self.states, at, key=attrgetter("at"))

    def _insert(self, state: State) -> None:
        self.states.insert(self._place(state.at), state)


def _kind(before: State | None, state: State) -> str | None:
    if state.gone:
        return "gone" if before and not before.gone else None
    if before is None:
        return "new"
    return "back" if before.gone else "changed" if before.version_id != state.version_id else None


def load_histories(reader: Reader, pages: Collection[Page]) -> dict[str, History]:
    if not pages:
        return {}
    keys = pa.table({"key": pa.array([page.key for page in pages], TEXT)})

    def by_key(sql: str) -> dict[str, list[Row]]:
        groups = defaultdict(list)
        found = reader.query(sql, {"imported": keys}, near=KeyRanges.of_keys(keys["key"]))
        for row in found.to_pylist():
            groups[row["key"]].append(row)
        return groups

    changes, visits, exclusions = map(by_key, (_CHANGES, load(__file__, "visits"), _EXCLUSIONS))
    return {
        page.key: History(
            page,
            changes[page.key],
            [visit["fetched_at"] for visit in visits[page.key]],
            exclusions[page.key],
        )
        for page in pages
    }
