"""Extract one file of the queue. A page that hangs or kills its parser loses only its text."""

import time
from typing import Any

import pyarrow as pa

from storage.manifest import Part
from storage.scratch import Scratch
from storage.store import Store
from storage.tables.table import TEXT, Table
from storage.tables.text import PENDING, TEXTS
from tasks.extract import parser
from tasks.extract.handlers import handles
from tasks.extract.settings import ExtractSettings
from tasks.frontier.entry import Role
from tasks.frontier.lease import FOLDER
from tasks.workers import PARSERS, WorkerLost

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
    look_at = 0.0
    for row in filter(_has_content, rows):
        if time.monotonic() >= look_at:
            if not scratch.has(WANTED):
                return False
            look_at = time.monotonic() + 0.25
        with PARSERS.borrow() as worker:
            if worker.is_new:
                worker.call(parser.warm_up, timeout=_START_UP)
            try:
                limit = settings.extract_timeout.total_seconds()
                args = store.location, row, settings.ignore_text
                row |= worker.call(parser.parse, *args, timeout=limit)
            except WorkerLost as lost:
                if not scratch.has(WANTED):
                    return False
                row |= parser.unreadable(f"its parser was lost: {lost}")
    scratch.put_table("rows", EXTRACTED.rows(rows))
    return True


def _has_content(row: dict[str, Any]) -> bool:
    return (
        row["sight"] in ("body", "again")
        and row["role"] == Role.PAGE
        and handles(row["content_type"] or "")
    )
