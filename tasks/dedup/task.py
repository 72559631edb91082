"""The Prefect task in front of duplicate detection."""

import pyarrow as pa
from prefect import task

from nightcrawl.storage.reader import Reader
from nightcrawl.storage.sql import load
from nightcrawl.storage.zones import Spans
from nightcrawl.tasks.dedup.judge import is_large, judge, unjudged
from nightcrawl.tasks.dedup.settings import DedupSettings


@task(persist_result=False)
def dedup(reader: Reader, moved: pa.Table, settings: DedupSettings) -> pa.Table:
    """Judge pages that are new, have changed, or have come into or left the running.

    In a large store they are only noted, and wait for `rejudge`.
    """
    if moved["sketch"].null_count:
        moved = reader.query(
            load(__file__, "marks"), {"moved": moved}, near=Spans.of_keys(moved["key"])
        )
    return unjudged(moved) if is_large(reader) else judge(reader, moved, settings)
