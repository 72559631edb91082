"""Site outages, and the responses that are held back until their site is known to be up."""

import pyarrow as pa

from nightcrawl.storage.tables.table import INT, TEXT, TEXTS, TIME, Table
from nightcrawl.storage.tables.text import PENDING

# Rows of the extraction queue that would remove a page's text, held until its site is checked.
HELD = Table(
    "held",
    {
        "visit_id": TEXT,  # its row of fetches; `fetch_id` is the earlier capture if it repeats one
        "origin": TEXT,  # the site that must be checked first
        # held; released to the queue; postponed as a possible error page; superseded by a later
        # answer; dropped, to be fetched again (doubted, in older stores); or a probe's answer
        "state": TEXT,
        "trouble": TEXT,  # how a known page would lose its text; null for a new page
        "likeness": pa.binary(),  # a similarity sketch, without what a parking page fills in
        **{name: kind for name, kind in PENDING.columns.items() if name not in PENDING.added[1:]},
        "digest": TEXT,
        "headline": TEXT,  # a digest of its title and first heading, without the site's boilerplate
        "wording": TEXT,  # a digest of its title and text, without its own URL
        "replaces": TEXT,  # a digest of the stored headline or text, which a page's aliases share
        "suspicion": TEXT,  # why it looks like an error page
        "label": TEXT,  # the quality that evidence has given this text at this URL
        **{name: PENDING.columns[name] for name in PENDING.added[1:]},
    },
    key=("visit_id",),
    added=(*PENDING.added, "digest", "headline", "wording", "replaces", "suspicion", "label"),
)

# Each site's latest outage. If a site is up but has lost most of its pages, the state is `over`.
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
        "probed_by": TEXT,  # the run that sent the probes
        "redirected": TEXTS,  # seeds whose scope may have followed its redirects
    },
    key=("origin",),
)
