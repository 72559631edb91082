"""The text of pages, its changes, and which pages are duplicates."""

import pyarrow as pa

from nightcrawl.storage.tables.crawl import PLACE_COLUMNS
from nightcrawl.storage.tables.table import (
    FLAG,
    INT,
    LONG,
    LONGS,
    LOOKUP_GROUP_ROWS,
    REAL,
    TEXT,
    TIME,
    Table,
)

# The durable queue between fetching and extraction. Each file is one batch, and the commit that
# publishes a batch's text drops its file.
PENDING = Table(
    "pending",
    {
        "fetch_id": TEXT,
        "run_id": TEXT,
        "key": TEXT,
        "url": TEXT,
        "host": TEXT,
        "role": TEXT,
        "seed": TEXT,
        "fetched_at": TIME,
        "sight": TEXT,  # its fetch status; see tasks/fetch_status.py
        "repeat": FLAG,  # the URL had been captured before; for `again`, a `latest` row follows
        "content_type": TEXT,
        "canonical": TEXT,
        "noindex": FLAG,
        "noai": FLAG,
        "ai_barred": FLAG,
        "new_links": INT,
        "min_days": REAL,
        "max_days": REAL,
        "selector": TEXT,  # only in format 1; the settings at extraction decide
        **PLACE_COLUMNS,
        "baseline": FLAG,  # the response is as before, but is now rendered, or no longer
        "body_hashes": TEXT,  # of a withheld body; see tasks/web/text/body_hashes.py
        "imported": FLAG,  # the visit is from another tool's archive, and may be of any date
    },
    added=("baseline", "body_hashes", "imported"),
    is_queue=True,
)

# Rows of that queue whose parser was lost, or whose commit failed. Later runs queue them again.
EXTRACT_FAILURES = Table(
    "extract_failures",
    {"failure": TEXT, "tries": INT, **PENDING.columns},  # the failure is null once a try succeeds
    key=("fetch_id",),
    added=PENDING.added,
)

TEXTS = Table(
    "texts",
    {
        "version_id": TEXT,  # the fetch that first showed this row at this URL
        "key": TEXT,
        "url": TEXT,
        "fetched_at": TIME,
        "digest": TEXT,
        "title": TEXT,
        "text": TEXT,
        "markdown": TEXT,
        "language": TEXT,
        "published_at": TIME,
        "metadata": TEXT,
        "content_type": TEXT,
        **PLACE_COLUMNS,
        "author": TEXT,
        "description": TEXT,
        "modified_at": TIME,
        "page_type": TEXT,
        "reading": TEXT,  # a digest of the extractor and its configuration
        "furniture": pa.list_(TEXT),  # the boilerplate blocks that were dropped from it
        "anchors": pa.list_(TEXT),  # as `storage.export.anchors` writes them
        "details": TEXT,  # a digest of its title, description and markup; `digest` covers its words
        "stamps": LONGS,  # hashes of values that may differ in every response, such as a clock
    },
    key=("version_id",),
    group_rows=2048,
    added=(
        *("author", "description", "modified_at", "page_type", "reading", "furniture", "anchors"),
        *("details", "stamps"),
    ),
)

PAGES = Table(
    "pages",
    {
        "key": TEXT,
        "url": TEXT,
        "host": TEXT,
        "seed": TEXT,
        "version_id": TEXT,
        "digest": TEXT,
        "quality": TEXT,
        "problem": TEXT,  # why the latest capture was not taken as its text
        "canonical": TEXT,
        "noindex": FLAG,
        "noai": FLAG,
        "ai_barred": FLAG,
        "gone": FLAG,
        "fetched_at": TIME,
        "first_seen_at": TIME,
        "last_changed_at": TIME,
        "reading": TEXT,  # as in `texts`, for its current version
        "blocks": LONGS,  # hashes of its latest capture's blocks, to learn the site's boilerplate
        "follow_only": TEXT,  # 'setting' if that setting matches; in format 2 also index or junk
        "moved_to": TEXT,
        # While it has hidden changes: the last version that `changes` showed, or '' for none.
        "last_reported": TEXT,
        "fields": TEXT,  # JSON, of its latest capture
        "details": TEXT,  # this and `stamps` are as in `texts`, for its current version
        "stamps": LONGS,
        "last_stamps": LONGS,  # the stamps of its latest capture, if they differ
    },
    key=("key",),
    order=("key",),
    group_rows=LOOKUP_GROUP_ROWS,
    added=(
        *("reading", "blocks", "follow_only", "moved_to", "last_reported", "fields"),
        *("details", "stamps", "last_stamps"),
    ),
)

TEMPLATES = Table(
    "templates",
    {
        "origin": TEXT,
        "furniture": LONGS,  # hashes of the blocks that are its boilerplate
        "applied": FLAG,  # pages that were extracted before it was learned have been queued again
        "cutoff": pa.uint64(),  # the greatest hash of a key in its sample, once that is full
    },
    added=("cutoff",),
    key=("origin",),
)

CHANGES = Table(
    "changes",
    {
        "run_id": TEXT,
        "key": TEXT,
        "url": TEXT,
        "host": TEXT,
        "seen_at": TIME,
        "kind": TEXT,
        "version_id": TEXT,
        "previous_version_id": TEXT,
        "moved_to": TEXT,
        "hidden": FLAG,  # the page was no content at the time, or this is no change on its site
    },
    added=("moved_to", "hidden"),
    order=("key", "seen_at"),
)


OF_TEXT = ("simhash", "sketch", "statements", "own_statements", "targets")  # what a parser gives
FINGERPRINTS = Table(
    "fingerprints",
    {
        "key": TEXT,
        "url": TEXT,
        "simhash": pa.uint64(),  # null for a page without words
        "sketch": pa.binary(),  # a MinHash of the page's shingles
        "canonical": TEXT,  # the key of another page that it names as canonical
        "first_seen_at": TIME,
        "eligible": FLAG,  # may be kept, or be a copy
        "endorsed": FLAG,  # another page names it as canonical
        "rules": LONG,  # a digest of the settings it was judged by; null while it waits
        "duplicate_of": TEXT,  # the URL of the page kept in its place
        "kept_key": TEXT,  # and that page's key
        "seed": TEXT,
        "bands": pa.list_(pa.uint32()),  # hashes of parts of the sketch, to look for copies by
        "statements": LONGS,  # as `tasks.web.text.statements` writes them
        "own_statements": LONGS,  # of a list or a form: those outside its links and controls
        "targets": pa.list_(TEXT),  # and the keys of the pages that it lists
        "is_barred": FLAG,  # its site now refuses it
        "similarity": REAL,  # to its closest neighbour, if both are kept
        "similar_to": TEXT,
        "similar_key": TEXT,
    },
    key=("key",),
    order=("key",),
    group_rows=LOOKUP_GROUP_ROWS,
    added=(
        *("seed", "bands", "statements", "own_statements", "targets", "is_barred"),
        *("similarity", "similar_to", "similar_key"),
    ),
)

# The periods in which a page was not in `documents`. An index page that is a document has periods
# too, with a null reason: while its own text is unchanged, its changes repeat those of other pages.
EXCLUSIONS = Table(
    "exclusions",
    {
        "key": TEXT,
        "since": TIME,
        "until": TIME,  # null while it lasts
        "reason": TEXT,  # as in `pages.excluded`
        "digest": LONG,  # of the text that only this index page has
        "is_repeat": FLAG,  # its changes in this period are another page's too
    },
    key=("key", "since"),
    order=("key",),
)

# Rows of the queue with what was extracted from them, on their way to a commit. Never stored.
EXTRACTED = Table(
    "extracted",
    {**TEXTS.columns, **PENDING.columns}
    | {"quality": TEXT, "blocks": LONGS, "fields": TEXT}
    | {name: FINGERPRINTS.columns[name] for name in OF_TEXT}
    | {"is_follow_only": FLAG}  # its site's `follow_only` matches it
    | {"failure": TEXT},  # why its parser died, if it did
)
