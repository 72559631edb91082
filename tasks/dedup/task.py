"""The Prefect task that finds copies."""

import pyarrow as pa
from prefect import task

from nightcrawl.storage.reader import Reader
from nightcrawl.storage.sql import query
from nightcrawl.storage.tables.text import FINGERPRINTS
from nightcrawl.tasks.dedup.judge import is_large, judge, unjudged
from nightcrawl.tasks.dedup.settings import DedupSettings

# A page whose text has not changed comes with no fingerprint, and gets its stored one.
_WITH_STORED = """
    FROM changed WHERE sketch NOTNULL
    UNION ALL BY NAME
    SELECT key, m.url, m.seed, m.canonical, m.first_seen_at, m.eligible,
        f.simhash, f.sketch, f.statements, f.own_statements, f.targets
    FROM changed m LEFT JOIN known f USING (key) WHERE m.sketch ISNULL
"""


@task(persist_result=False)
def dedup(reader: Reader, changed: pa.Table, settings: DedupSettings) -> pa.Table:
    """Judge pages that are new, or whose text, canonical link or eligibility has changed.

    In a large store their rows get no verdict yet, and `rejudge` handles them later.
    """
    if changed["sketch"].null_count:
        keys = changed["key"].filter(changed["sketch"].is_null()).to_pylist()
        known = reader.look_up(FINGERPRINTS, keys)
        changed = query(reader.con, _WITH_STORED, {"changed": changed, "known": known})
    return unjudged(changed) if is_large(reader) else judge(reader, changed, settings)
