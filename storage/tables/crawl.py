"""What is known about URLs and hosts, and what was asked of them.

A `key` is a URL's normal form, which is its identity. A `url` is the address as it was written.
"""

import pyarrow as pa

from nightcrawl.storage.tables.table import (
    FLAG,
    INT,
    LONG,
    LOOKUP_GROUP_ROWS,
    REAL,
    TEXT,
    TEXTS,
    TIME,
    Table,
)

# Where a capture is in the archive.
PLACE_COLUMNS = {"warc_file": TEXT, "warc_offset": LONG, "warc_length": LONG}

# The columns of the frontier that a visit to the URL decides.
VISIT_COLUMNS = {
    "key": TEXT,
    "role": TEXT,
    "seed": TEXT,  # whose scope it was last judged under
    "state": TEXT,
    "reason": TEXT,
    "detail": TEXT,
    "rules": TEXT,  # digest of the rules that skipped it; under other rules it is checked again
    "failures": INT,  # in a row
    "misses": INT,  # 404s in a row
    "visited_at": TIME,
    "next_visit_at": TIME,
    "redirects_to": TEXT,
    # The last body received: its validators for a conditional GET, and its WARC record.
    "etag": TEXT,
    "last_modified": TEXT,
    "digest": TEXT,
    "capture_id": TEXT,
    "capture_url": TEXT,
    "captured_at": TIME,
    "payload_digest": TEXT,
    "with_requisites": FLAG,
}

FRONTIER = Table(
    "frontier",
    {
        **VISIT_COLUMNS,
        "url": TEXT,
        "host": TEXT,
        "domain": TEXT,
        "depth": INT,
        "hops": INT,  # redirects that led here
        "discovered_from": TEXT,
        "discovered_at": TIME,
        "hinted_at": TIME,  # its latest date in a sitemap or feed
        "score": REAL,
        "change_rate": REAL,
        "planning_rate": REAL,
        "junk": FLAG,  # its last visit found nothing new, so later visits may be postponed
        "scripts": TEXT,  # an id for the scripts that the page runs, from its last visit
        "needs": TEXT,  # if its capture is a rendered DOM: the responses that went into it
        "action": TEXT,  # why its link looks like an action, such as a logout
    },
    added=("junk", "scripts", "needs", "action"),
    key=("key",),
    order=("key",),
    group_rows=LOOKUP_GROUP_ROWS,
)

# URLs that a lease has discovered. They are stored only while waiting to join a large frontier.
FOUND = Table(
    "found",
    dict.fromkeys(("key", "url", "host", "domain", "role", "seed", "discovered_from"), TEXT)
    | dict.fromkeys(("reason", "detail", "rules"), TEXT)
    | {"depth": INT, "hops": INT, "gain": REAL, "min_days": REAL}
    | {"discovered_at": TIME, "hinted_at": TIME, "action": TEXT},
    is_queue=True,
    added=("action",),
)

FETCHES = Table(
    "fetches",
    {
        "fetch_id": TEXT,  # also the UUID of its WARC response or revisit record
        "run_id": TEXT,
        "key": TEXT,
        "url": TEXT,
        "host": TEXT,
        "role": TEXT,
        "fetched_at": TIME,
        "status": INT,
        "outcome": TEXT,
        "reason": TEXT,
        "error": TEXT,
        "bytes": LONG,
        "elapsed_ms": INT,
        "address": TEXT,
        "content_type": TEXT,
        "location": TEXT,
        "payload_digest": TEXT,
        "refers_to": TEXT,
        **PLACE_COLUMNS,
        "posted": TEXT,  # the body of a page's POST, as a query
    },
    added=("posted",),
    order=("key", "fetched_at"),
    group_rows=32_768,
)

LINKS = Table(
    "links",
    {
        "fetch_id": TEXT,
        "source_key": TEXT,
        "target_key": TEXT,
        "target": TEXT,
        "role": TEXT,
        "anchor": TEXT,
        "nofollow": FLAG,
    },
    order=("target_key", "fetch_id"),
)

HOSTS = Table(
    "hosts",
    {
        "host": TEXT,
        "domain": TEXT,
        "address": TEXT,
        "answered_at": TIME,
        "ready_at": TIME,
        "reason": TEXT,  # why `ready_at` is further off than the usual pause
        "pause": REAL,
        "crawl_delay": REAL,
        "backoff": REAL,
        "latency": REAL,
        "failures": INT,
        "borrows": TEXTS,  # other hosts that its robots.txt, scripts or login send requests to
        "families": pa.binary(),  # its URL pattern statistics; see frontier/patterns
        "scripts": TEXT,  # which of its pages need rendering
        "canaries": TEXT,  # signatures of some private pages, as seen when logged in
        "refused_at": TIME,  # when it last rejected a password
    },
    added=("families", "scripts", "canaries", "refused_at"),
    key=("host",),
    group_rows=8192,
)

ROBOTS = Table(
    "robots",
    {
        "origin": TEXT,
        "host": TEXT,
        "state": TEXT,
        "body": pa.binary(),
        "detail": TEXT,
        "failures": INT,
        "fetched_at": TIME,
        "expires_at": TIME,
        "reservations": pa.binary(),  # its tdmrep.json, if that has been asked for
    },
    added=("reservations",),
    key=("origin",),
    group_rows=2048,
)

WARCS = Table("warcs", {"path": TEXT, "size": LONG, "sha256": TEXT, "written_at": TIME})

# A null option was not given with the seed, so the settings of each run decide it.
SEEDS = Table(
    "seeds",
    {
        "url": TEXT,
        "source": TEXT,
        "state": TEXT,
        "scope": TEXT,
        "include": TEXTS,
        "exclude": TEXTS,
        "max_depth": INT,
        "requisites": FLAG,
        "tags": TEXTS,
        "added_at": TIME,
        "render": TEXT,
    },
    added=("render",),
    key=("url",),
)

RUNS = Table(
    "runs",
    {
        "run_id": TEXT,
        "kind": TEXT,
        "signature": TEXT,  # digest of the request; an equal one resumes this run
        "seeds": TEXTS,
        "settings": TEXT,
        "started_at": TIME,
        "updated_at": TIME,
        "seconds": REAL,
        "outcome": TEXT,
        "stop_reason": TEXT,
        "counts": TEXT,
        "explanation": TEXT,
        "flow_run_id": TEXT,
    },
    key=("run_id",),
    added=("explanation", "flow_run_id"),
)

# For exports of the changes since a date, after old commits have been swept. One row whenever
# a run ends: by then, every commit up to `number` had been published.
MILESTONES = Table("milestones", {"run_id": TEXT, "number": LONG, "reached_at": TIME})

# One row whenever retention drops history: the store cannot show a time before the latest.
CUTOFFS = Table("cutoffs", {"cutoff": TIME})

# What a large store held when it was last counted.
URL_TOTALS = Table(
    "url_totals",
    {"state": TEXT, "reason": TEXT, "scheduled": FLAG, "next_visit_at": TIME}
    | {"urls": LONG, "counted_at": TIME},
)
PAGE_TOTALS = Table(
    "page_totals",
    {"host": TEXT}
    | dict.fromkeys(("total", "documents", "duplicates", "gone", "noindex"), LONG)
    | {"without_content": LONG},
)
# See storage/checkpoints.py, and tasks/frontier/due_times.py.
CHECKPOINTS = Table("checkpoints", {"name": TEXT, "digest": TEXT, "number": LONG}, key=("name",))
DUE_TIMES = Table("due_times", {"low": TEXT, "due_at": REAL})

# All that a purge leaves of a page or a seed: the MD5 of its URL, which is a page's `page_id`.
ERASED = Table(
    "erased", {"page_id": TEXT, "erased_at": TIME}, key=("page_id",), added=("erased_at",)
)


# The URLs that this shard has sent to other shards. A URL is sent again only if its owner has
# changed, or it has been found at a lower depth.
HANDOVERS = Table("handovers", {"key": TEXT, "shards": INT, "depth": INT}, key=("key",))

# Scopes received from other shards. They are not seeds, since a seed may allow a private address.
ADOPTED_SCOPES = Table(
    "adopted_scopes",
    {
        "seed": TEXT,
        "kind": TEXT,
        "include": TEXTS,
        "exclude": TEXTS,
        "max_depth": INT,
        "requisites": FLAG,
        "moved_to": TEXTS,
        "render": TEXT,
    },
    added=("render",),
    key=("seed",),
)
