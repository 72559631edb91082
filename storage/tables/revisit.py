"""What past visits have taught about how pages and hosts change."""

import pyarrow as pa

from nightcrawl.storage.tables.table import REAL, TEXT, TIME, Table

ESTIMATES = Table(
    "estimates",
    {
        "key": TEXT,
        "visited_at": TIME,
        "evidence": pa.binary(),  # log-likelihood of each candidate rate, as float16
        "watched_days": REAL,  # from the first visit to the latest
        "link_visits": REAL,  # recent revisits that yielded new URLs, older ones fading
        "link_days": REAL,  # the time that those recent revisits cover
        "score": REAL,
        "change_rate": REAL,
    },
    key=("key",),
    order=("key",),
)

HOST_ESTIMATES = Table(
    "host_estimates",
    {
        "host": TEXT,
        "evidence": pa.binary(),  # log-likelihood of each candidate typical rate, as float64
        "true_hints": REAL,  # announced changes that a visit confirmed, older ones fading
        "false_hints": REAL,
    },
    key=("host",),
    order=("host",),
)
