"""Extract one file of the queue. A page that hangs or kills its parser loses only its text."""

import time
from collections import deque
from contextlib import closing
from typing import Any

import pyarrow as pa
from prefect import task

from nightcrawl.storage.manifest import Part
from nightcrawl.storage.scratch import Scratch
from nightcrawl.storage.store import Store
from nightcrawl.storage.tables.table import TEXT, Table
from nightcrawl.storage.tables.text import PENDING, TEXTS
from nightcrawl.tasks.extract import parser
from nightcrawl.tasks.extract.content import unreadable
from nightcrawl.tasks.extract.settings import ExtractSettings
from nightcrawl.tasks.frontier.entry import Role
from nightcrawl.tasks.frontier.lease import FOLDER
from nightcrawl.tasks.handlers import handles
from nightcrawl.tasks.pool import Pool

EXTRACTED = Table(
    "extracted",
    {**TEXTS.columns, **PENDING.columns}
    | {"quality": TEXT, "simhash": pa.uint64(), "sketch": pa.binary()},
)
WANTED = "wanted"  # a file that the flow keeps for as long as it wants the result


LostParsers = dict[str, str]  # by the URL of the page that each was reading: what ended it


@task(task_run_name="extract {part.rows} captures", persist_result=False)
def extract(
    part: Part, ticket: str, store: Store, settings: ExtractSettings, pool: Pool
) -> LostParsers:
    """Leave the rows of `part`, with their text, under `ticket`, unless told to stop."""
    scratch, rows = Scratch(store.files, FOLDER, ticket), store.read_part(part).to_pylist()
    waiting, look_at, lost = deque(filter(_has_content, rows)), 0.0, LostParsers()
    options = settings.ignore_text, settings.markdown_links
    limit = settings.extract_timeout.total_seconds()
    while waiting and scratch.has(WANTED):
        calls = [
            (store.location, {name: row[name] for name in parser.NEEDS}, *options)
            for row in waiting
        ]
        try:
            with closing(pool.map(parser.parse, calls, timeout=limit)) as results:
                for columns in results:
                    waiting.popleft().update(columns)
                    if time.monotonic() >= look_at:
                        if not scratch.has(WANTED):
                            break
                        look_at = time.monotonic() + (0.25 if store.files.folder else 1)
        except ChildProcessError as cause:
            lost[waiting[0]["url"]] = str(cause)
            waiting.popleft().update(parser.columns(unreadable(f"its parser was lost: {cause}")))
    if scratch.has(WANTED):
        scratch.put_table("rows", EXTRACTED.rows(rows))
    return lost


def _has_content(row: dict[str, Any]) -> bool:
    return (
        row["sight"] in ("body", "again")
        and row["role"] == Role.PAGE
        and handles(row["content_type"] or "")
    )
