"""Sites that have collapsed, and what was seen of their pages and not believed."""

import pyarrow as pa

from nightcrawl.storage.tables.table import INT, TEXT, TEXTS, TIME, Table
from nightcrawl.storage.tables.text import PENDING

# Rows of the extract queue that would take a page's text away, set aside for a verdict on its site.
HELD = Table(
    "held",
    {
        "visit_id": TEXT,  # its row of fetches; `fetch_id` is the earlier capture if it repeats one
        "origin": TEXT,  # the site whose verdict it waits for
        # held; released to the queue; or to be fetched again, as doubted or, in an outage, dropped
        "state": TEXT,
        "trouble": TEXT,
        "likeness": pa.binary(),  # a sketch of its text, without what a parking page fills in
        **PENDING.columns,
    },
    key=("visit_id",),
    added=PENDING.added,
)

# Each site's latest outage.
OUTAGES = Table(
    "outages",
    {
        "origin": TEXT,
        "host": TEXT,
        "state": TEXT,  # suspected, collapsed, expired (its grace is over) or over
        "since": TIME,
        "until": TIME,  # when its grace ends
        "checked_at": TIME,  # the last visit that found it down
        "reason": TEXT,
        "tried": INT,
        "lost": INT,
        "run_id": TEXT,  # the run that reports it
        "probes": TEXTS,  # the keys that were asked for, to see whether it is up
        "probed_by": TEXT,  # and the run that asked
        "redirected": TEXTS,  # seeds whose scope may have followed its redirects
    },
    key=("origin",),
)
