"""Extract one file of the queue. A page that hangs or kills its parser loses only its text."""

import sys
import time
from collections import deque
from collections.abc import Generator
from contextlib import closing
from typing import Any, NamedTuple

from prefect import task

from nightcrawl.storage.manifest import Part
from nightcrawl.storage.memory import MemoryPlan
from nightcrawl.storage.scratch import Scratch
from nightcrawl.storage.store import Store
from nightcrawl.storage.tables.table import FLAG, LONGS, TEXT, Table
from nightcrawl.storage.tables.text import FINGERPRINTS, OF_TEXT, PENDING, REREADS, TEXTS
from nightcrawl.tasks.extract import parser
from nightcrawl.tasks.extract.content import unreadable
from nightcrawl.tasks.extract.reading import Readings
from nightcrawl.tasks.extract.settings import ExtractSettings
from nightcrawl.tasks.frontier.entry import Role
from nightcrawl.tasks.frontier.lease import FOLDER
from nightcrawl.tasks.handlers import handles
from nightcrawl.tasks.pool import Pool

EXTRACTED = Table(
    "extracted",
    {**TEXTS.columns, **PENDING.columns}
    | {"quality": TEXT, "blocks": LONGS, "fields": TEXT}
    | {name: FINGERPRINTS.columns[name] for name in OF_TEXT}
    | {"unwanted": FLAG}  # its site's `follow_only` names it
    | {"failure": TEXT},  # what became of its parser, if that was lost
)
WANTED = "wanted"  # a file that the flow keeps for as long as it wants the result


class Piece(NamedTuple):
    """Some of a batch's rows, with their text, as a table of its scratch."""

    name: str
    rows: int
    size: int


@task(task_run_name="extract {part.rows} captures", persist_result=False)
def extract(
    part: Part,
    ticket: str,
    readings: Readings,
    store: Store,
    settings: ExtractSettings,
    memory: MemoryPlan,
    pool: Pool,
) -> list[Piece]:
    """Leave the rows of `part`, with their text, under `ticket`, unless told to stop.

    How much text a capture holds shows only now, so this is where a batch is cut to size.
    """
    scratch, rows = Scratch(store.files, FOLDER, ticket), store.read_part(part).to_pylist()
    pieces: list[Piece] = []
    held, size, look_at = [], 0, 0.0
    captures = list(filter(_has_content, rows))
    with closing(_parse(captures, readings, store, settings, memory, pool)) as parsed:
        for place, row in enumerate(rows, 1):
            if time.monotonic() >= look_at:
                if not scratch.has(WANTED):
                    break
                look_at = time.monotonic() + (0.25 if store.files.folder else 1)
            columns = next(parsed) if _has_content(row) else {}
            row["reading"] = readings.of(row).digest  # also where no handler takes its type
            row["unwanted"] = readings.is_follow_only(row)
            held.append(row | columns)
            size += sum(map(sys.getsizeof, columns.values()))
            if size >= memory.batch or place == len(rows):
                table = EXTRACTED.rows(held)
                pieces.append(Piece(f"rows-{len(pieces)}", table.num_rows, table.nbytes))
                scratch.put_table(pieces[-1].name, table)
                held, size = [], 0
    if scratch.has(WANTED):
        return pieces
    for piece in pieces:
        scratch.delete(piece.name)
    return []


def _parse(
    rows: list[dict[str, Any]],
    readings: Readings,
    store: Store,
    settings: ExtractSettings,
    memory: MemoryPlan,
    pool: Pool,
) -> Generator[dict[str, Any], None, None]:
    """The columns that extraction adds to each row."""
    limit = settings.extract_timeout.total_seconds()
    calls = deque(
        (store.location, {name: row[name] for name in parser.NEEDS}, readings.of(row))
        for row in rows
    )
    while calls:
        results = pool.map(parser.parse, list(calls), timeout=limit, memory=memory.parser)
        try:
            with closing(results):
                for columns in results:
                    calls.popleft()
                    yield columns
        except ChildProcessError as cause:
            *_, reading = calls.popleft()
            failure = f"its parser was lost: {cause}"
            yield parser.columns(unreadable(failure), reading) | {"failure": failure}


def _has_content(row: dict[str, Any]) -> bool:
    return (
        row["sight"] in ("body", *REREADS)
        and row["role"] == Role.PAGE
        and handles(row["content_type"] or "")
    )
