"""Extract one file of the queue. A page that hangs or kills its parser loses only its text."""

import time
from collections import deque
from collections.abc import Generator, Iterable
from contextlib import closing
from typing import Any

import pyarrow as pa

from nightcrawl.storage.manifest import Part
from nightcrawl.storage.scratch import Scratch
from nightcrawl.storage.store import Store
from nightcrawl.storage.tables.table import TEXT, Table
from nightcrawl.storage.tables.text import PENDING, TEXTS
from nightcrawl.tasks.extract import parser
from nightcrawl.tasks.extract.handlers import handles
from nightcrawl.tasks.extract.settings import ExtractSettings
from nightcrawl.tasks.frontier.entry import Role
from nightcrawl.tasks.frontier.lease import FOLDER
from nightcrawl.tasks.workers import PARSERS, WorkerLost

EXTRACTED = Table(
    "extracted",
    {**TEXTS.columns, **PENDING.columns}
    | {"quality": TEXT, "simhash": pa.uint64(), "sketch": pa.binary()},
)
WANTED = "wanted"  # a file that the flow keeps for as long as it wants the result

_START_UP = 120.0  # seconds


def extract_batch(store: Store, part: Part, ticket: str, settings: ExtractSettings) -> bool:
    """Leave the rows of `part`, with their text, under `ticket`. False if told to stop."""
    scratch, rows = Scratch(store.files, FOLDER, ticket), store.read_part(part).to_pylist()
    waiting, look_at = deque(filter(_has_content, rows)), 0.0
    while waiting:
        if not scratch.has(WANTED):
            return False
        try:
            with closing(_parse(store, waiting, settings)) as results:
                for columns in results:
                    waiting.popleft().update(columns)
                    if time.monotonic() >= look_at:
                        if not scratch.has(WANTED):
                            return False
                        look_at = time.monotonic() + (0.25 if store.files.folder else 1)
        except _PageLost as lost:
            waiting.popleft().update(parser.unreadable(f"its parser was lost: {lost}"))
            if not scratch.has(WANTED):
                return False
    scratch.put_table("rows", EXTRACTED.rows(rows))
    return True


class _PageLost(Exception):
    """The parser died or hung over the next page, and not as it started."""


def _parse(
    store: Store, rows: Iterable[dict[str, Any]], settings: ExtractSettings
) -> Generator[dict[str, Any], None, None]:
    calls = [
        (store.location, {name: row[name] for name in parser.NEEDS}, settings.ignore_text)
        for row in rows
    ]
    with PARSERS.borrow() as worker:
        if worker.is_new:
            worker.call(parser.warm_up, timeout=_START_UP)
        limit = settings.extract_timeout.total_seconds()
        try:
            yield from worker.map(parser.parse, calls, timeout=limit)
        except WorkerLost as lost:
            raise _PageLost(lost) from None


def _has_content(row: dict[str, Any]) -> bool:
    return (
        row["sight"] in ("body", "again")
        and row["role"] == Role.PAGE
        and handles(row["content_type"] or "")
    )
