"""Watched catalogues, what changed in them, and who was told.

Every table has a key, so that a pass can deliver its rows while a crawl holds the store.
"""

import pyarrow as pa

from nightcrawl.storage.tables.table import FLAG, INT, LONG, LONGS, REAL, TEXT, TEXTS, TIME, Table

MONEY = pa.decimal128(18, 4)

WATCHES = Table(
    "watches",
    {
        "watch": TEXT,
        "listing": TEXT,
        "state": TEXT,
        "problem": TEXT,
        "broken_since": TIME,
        "baseline": TEXT,  # the `recipe` (see ITEMS) with which its whole listing has been read
        "pages": TEXTS,  # the listing pages of the last pass, which the next asks for together
        "passes": INT,
        "last_pass_at": TIME,
        "found": INT,
        "advertised": INT,
        "events": INT,
        "seconds": REAL,
        "evidence": pa.binary(),  # log-likelihood of each candidate rate of updates, as float16
        "next_update_at": TIME,
        "expected_events": REAL,
        "expected_pass_seconds": REAL,
        "reader": TEXT,  # a digest of the code that extracted its values
    },
    key=("watch",),
    added=("reader",),
)

# What each listing page yielded, so that one that has not changed is not parsed again.
LISTINGS = Table(
    "listings",
    {"watch": TEXT, "url": TEXT, "stamp": TEXT, "parsed": TEXT},
    key=("watch", "url"),
    group_rows=1024,
)

ITEMS = Table(
    "items",
    {
        "watch": TEXT,
        "item_id": TEXT,  # the code under which it was first listed
        "codes": TEXTS,  # every code under which it has been listed
        "url": TEXT,
        "state": TEXT,
        "recipe": TEXT,  # digest of the settings it was read with; others start a new baseline
        "quiet": FLAG,  # it belongs to the baseline, however late it is first read
        "entry": TEXT,  # digest of its listing entry
        "capture_id": TEXT,  # of its own page, as last read
        # Its values as JSON: as the listing and its own page last gave them, and as believed.
        "listed": TEXT,
        "detailed": TEXT,
        "facts": TEXT,
        "misses": INT,  # consecutive complete passes whose listing lacked it
        "failures": INT,  # consecutive failed reads of its page
        "evidence": pa.binary(),  # log-likelihood of each candidate rate, as float16
        "change_rate": REAL,
        "first_seen_at": TIME,
        "last_changed_at": TIME,
        "read_at": TIME,
        "next_read_at": TIME,
        "sources": TEXT,  # JSON: where each value was read
        "unconfirmed": TEXT,  # JSON: values that changed with their sources, until the next pass
    },
    added=("sources", "unconfirmed"),
    key=("watch", "item_id"),
    order=("watch", "item_id"),
)

_ABOUT_ITEM = {"watch": TEXT, "item_id": TEXT, "url": TEXT, "sku": TEXT, "name": TEXT}

EVENTS = Table(
    "events",
    {
        "event_id": TEXT,
        "pass_id": TEXT,
        **_ABOUT_ITEM,
        "category": TEXT,
        "kind": TEXT,
        "field": TEXT,
        "old": TEXT,
        "new": TEXT,
        "old_price": MONEY,
        "new_price": MONEY,
        "currency": TEXT,
        "fields": TEXT,
        "seen_at": TIME,
    },
    key=("event_id",),
    order=("seen_at",),
)

PRICES = Table(
    "prices",
    {**_ABOUT_ITEM, "price": MONEY, "list_price": MONEY, "currency": TEXT, "seen_at": TIME},
    key=("watch", "item_id", "seen_at"),
    order=("watch", "item_id", "seen_at"),
)

ALERTS = Table(
    "alerts",
    {
        "alert_id": TEXT,
        "rule": TEXT,
        "watch": TEXT,
        "url": TEXT,
        "kind": TEXT,
        "message": TEXT,
        "seen_at": TIME,
        "raised_at": TIME,
        "state": TEXT,
        "attempts": INT,
        "reached": TEXTS,  # short digests of the notification URLs that have had it
        "delivered_at": TIME,
        "error": TEXT,
    },
    key=("alert_id",),
    order=("raised_at",),
)

# A rule looks at nothing from before it was first seen.
RULES = Table("rules", {"rule": TEXT, "since": TIME}, key=("rule",))

# How many rows of each pass or crawl a rule has checked. A crawl can gain rows after it has ended.
JUDGED = Table("judged", {"rule": TEXT, "batch": TEXT, "rows": LONG}, key=("rule", "batch"))

# The MD5 of the Kafka key of each item whose events were purged. The key may hold its URL.
ERASED_ITEMS = Table("erased_items", {"key_digest": TEXT, "erased_at": TIME}, key=("key_digest",))

# What Kafka has been sent. A stream is a view and a topic, and its row with an empty batch says how
# the last try went.
STREAMED = Table(
    "streamed",
    {
        "stream": TEXT,
        "batch": TEXT,
        "rows": LONG,  # only in format 2: how many were sent of the pass or crawl `batch`
        "problem": TEXT,
        "cluster": TEXT,
        "servers": TEXT,
        "sent": LONGS,  # a hash of each row's identity
    },
    key=("stream", "batch"),
    added=("cluster", "servers", "sent"),
)
