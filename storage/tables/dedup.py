"""What is known of each page's likeness to others."""

import pyarrow as pa

from nightcrawl.storage.tables.table import FLAG, LONG, TEXT, TIME, Table

FINGERPRINTS = Table(
    "fingerprints",
    {
        "key": TEXT,
        "url": TEXT,
        "simhash": pa.uint64(),  # null for a page without words
        "sketch": pa.binary(),  # a MinHash of the page's shingles
        "canonical": TEXT,  # the key of another page that this one defers to
        "first_seen_at": TIME,
        "eligible": FLAG,  # may be kept, or be a copy
        "endorsed": FLAG,  # another page names it as canonical
        "rules": LONG,  # a digest of the settings it was judged by
        "duplicate_of": TEXT,  # the URL of the page kept in its place
        "kept_key": TEXT,  # and that page's key
    },
    key=("key",),
    order=("key",),
)
