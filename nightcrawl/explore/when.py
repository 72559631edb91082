"""From a day, a time or a run's id to the instant that it means."""

import re
from datetime import UTC, date, datetime, time

from duckdb import DuckDBPyConnection

from nightcrawl.explore.output.terminal import moment
from nightcrawl.explore.queries import first, open_for_reading
from nightcrawl.storage.errors import InputError
from nightcrawl.storage.store import Store
from nightcrawl.storage.views import past

LATEST = datetime(9999, 1, 1, tzinfo=UTC)
_RUN_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_RUN = "SELECT outcome, updated_at FROM stored.runs WHERE run_id = $id"
_LIST_RUNS = '`nightcrawl sql "SELECT run_id, kind, ended_at FROM runs"` lists the runs'


def parse_time(text: str, *, start: bool = False) -> datetime:
    """The last instant of a day or a time, or with `start` its first. Without a zone, in UTC."""
    given = text.strip().removesuffix(" UTC")
    try:
        if len(given) <= 10:
            return datetime.combine(date.fromisoformat(given), time.min if start else time.max, UTC)
        at = datetime.fromisoformat(given)
    except ValueError:
        raise InputError(
            f"{text!r} is not a date. Write it like 2026-03-01 or 2026-03-01T14:30."
        ) from None
    if not (start or re.search(r"\.\d", given)):  # times are printed to the second, and pasted back
        at = at.replace(microsecond=999_999)
    return _in_utc(at)


def resolve(con: DuckDBPyConnection, when: str | date | None, *, start: bool = False) -> datetime:
    """None means the present, and a run its end. So does a day, unless its `start` is wanted."""
    match when:
        case None:
            return LATEST
        case datetime():
            return _in_utc(when)
        case date():
            return datetime.combine(when, time.min if start else time.max, UTC)
        case str() if _RUN_ID.fullmatch(run_id := when.strip().lower()):
            return _end_of_run(con, run_id)
    try:
        return parse_time(str(when), start=start)
    except InputError:
        raise InputError(
            f"{when!r} is not a date or a run_id. Write a date like 2026-03-01 or "
            f"2026-03-01T14:30; {_LIST_RUNS}."
        ) from None


def period(
    con: DuckDBPyConnection,
    since: str | date | None,
    until: str | date | None,
    *,
    whole_days: bool = False,
) -> tuple[datetime, datetime]:
    """With `whole_days`, the day `since` is a part of it."""
    start, end = resolve(con, since, start=whole_days), resolve(con, until)
    if None not in (since, until) and start > end:
        raise InputError("The first time is later than the second. Swap them.")
    return start, end


def require_retained(con: DuckDBPyConnection, at: datetime) -> None:
    """Refuse a time at which the store cannot tell every page."""
    if not (earliest := past.beginning(con)):
        raise InputError("The store has no capture yet, so it has no past. Crawl or import first.")
    if at < earliest.at:
        why = "retention has dropped older history" if earliest.is_cut else "its first capture"
        raise InputError(
            f"The store does not go back to {moment(at)}. "
            f"The earliest time that it can show is {moment(earliest.at)} ({why})."
        )


def retained(store: Store, when: str | date | None) -> datetime | None:
    """The instant at which to show the whole store, or None for the present."""
    if when is None:
        return None
    with open_for_reading(store, ()) as con:
        require_retained(con, at := resolve(con, when))
    return at


def _end_of_run(con: DuckDBPyConnection, run_id: str) -> datetime:
    if not (run := first(con, _RUN, id=run_id)):
        raise InputError(f"The store has no run {run_id}. {_LIST_RUNS}.")
    if run["outcome"] == "running":
        raise InputError(f"The run {run_id} has not ended. Give a time, or an earlier run.")
    return _in_utc(run["updated_at"])


def _in_utc(at: datetime) -> datetime:
    try:
        return at.astimezone(UTC) if at.tzinfo else at.replace(tzinfo=UTC)
    except OverflowError:
        raise InputError(f"{at} is out of range. Give a time in the years 2 to 9998.") from None
