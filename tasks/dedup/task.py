"""The Prefect task in front of duplicate detection."""

import pyarrow as pa
from prefect import task

from nightcrawl.storage.reader import Reader
from nightcrawl.storage.sql import load, query
from nightcrawl.storage.tables.text import FINGERPRINTS
from nightcrawl.tasks.dedup.judge import is_large, judge, unjudged
from nightcrawl.tasks.dedup.settings import DedupSettings


@task(persist_result=False)
def dedup(reader: Reader, moved: pa.Table, settings: DedupSettings) -> pa.Table:
    """Judge pages that are new, have changed, or have come into or left the running.

    In a large store they are only noted, and wait for `rejudge`.
    """
    if moved["sketch"].null_count:
        keys = moved["key"].filter(moved["sketch"].is_null()).to_pylist()
        marks = reader.look_up(FINGERPRINTS, keys)
        moved = query(reader.con, load(__file__, "marks"), {"moved": moved, "marks": marks})
    return unjudged(moved) if is_large(reader) else judge(reader, moved, settings)
