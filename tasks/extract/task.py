"""Extract one batch of captures. A page that hangs or kills its parser loses only its text."""

import sys
import time
from collections import deque
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass
from typing import Any, NamedTuple

import pyarrow as pa
from prefect import task

from nightcrawl.storage.manifest import Part
from nightcrawl.storage.memory import MemoryPlan
from nightcrawl.storage.scratch import Scratch
from nightcrawl.storage.store import Store
from nightcrawl.tasks.entry import Role
from nightcrawl.tasks.extract import parser
from nightcrawl.tasks.extract.batch_config import ExtractorConfigs
from nightcrawl.tasks.extract.content import unreadable
from nightcrawl.tasks.fetch_status import WITH_CAPTURE
from nightcrawl.tasks.lease import FOLDER
from nightcrawl.tasks.pool import Pool
from nightcrawl.tasks.web.handlers import handles

WANTED = "wanted"  # a scratch file, which the flow deletes to cancel the task


@dataclass(frozen=True, slots=True)
class ExtractContext:
    """What all the batches of a run share."""

    store: Store
    schema: pa.Schema  # of the rows to return
    timeout: float  # seconds for one capture
    memory: MemoryPlan


class Piece(NamedTuple):
    """Some of a batch's rows with their text, which the task has left in a scratch file."""

    name: str
    rows: int
    size: int


@task(task_run_name="extract {part.rows} captures", persist_result=False)
def extract(
    part: Part, batch_id: str, configs: ExtractorConfigs, context: ExtractContext, pool: Pool
) -> list[Piece]:
    """Add their text to the rows of `part`. Returns nothing if it was cancelled.

    Nobody knows beforehand how much text a capture holds, so the batch is cut to size here.
    """
    store = context.store
    scratch, rows = Scratch(store.files, FOLDER, batch_id), store.read_part(part).to_pylist()
    pieces: list[Piece] = []
    piece_rows, size, check_at = [], 0, 0.0
    with closing(_parse(list(filter(_has_content, rows)), configs, context, pool)) as parsed:
        for place, row in enumerate(rows, 1):
            if time.monotonic() >= check_at:
                if not scratch.has(WANTED):
                    break
                check_at = time.monotonic() + (0.25 if store.files.folder else 1)
            columns = next(parsed) if _has_content(row) else {}
            # `reading` names the configuration, also where no handler takes the media type.
            row["reading"] = configs.of(row).digest
            row["is_follow_only"] = configs.is_follow_only(row)
            piece_rows.append(row | columns)
            size += sum(map(sys.getsizeof, columns.values()))
            if size >= context.memory.batch or place == len(rows):
                table = pa.Table.from_pylist(piece_rows, context.schema)
                pieces.append(Piece(f"rows-{len(pieces)}", table.num_rows, table.nbytes))
                scratch.put_table(pieces[-1].name, table)
                piece_rows, size = [], 0
    if scratch.has(WANTED):
        return pieces
    for piece in pieces:
        scratch.delete(piece.name)
    return []


def _parse(
    rows: list[dict[str, Any]], configs: ExtractorConfigs, context: ExtractContext, pool: Pool
) -> Generator[dict[str, Any], None, None]:
    """The columns that extraction adds to each row. A lost parser is replaced for the rest."""
    calls = deque(
        (context.store.location, {name: row[name] for name in parser.NEEDS}, configs.of(row))
        for row in rows
    )
    while calls:
        results = pool.map(
            parser.parse, list(calls), timeout=context.timeout, memory=context.memory.parser
        )
        try:
            with closing(results):
                for columns in results:
                    calls.popleft()
                    yield columns
        except ChildProcessError as cause:
            *_, config = calls.popleft()
            failure = f"its parser was lost: {cause}"
            if str(cause).startswith("it took over"):
                failure += "; a longer extract_timeout gives it more"
            yield parser.columns(unreadable(failure), config) | {"failure": failure}


def _has_content(row: dict[str, Any]) -> bool:
    is_page = row["sight"] in WITH_CAPTURE and row["role"] == Role.PAGE
    return is_page and handles(row["content_type"] or "")
