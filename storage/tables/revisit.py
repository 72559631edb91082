"""Estimates of how often pages and hosts change, learned from past visits."""

import pyarrow as pa

from nightcrawl.storage.tables.table import FLAG, LOOKUP_GROUP_ROWS, REAL, TEXT, TIME, Table

ESTIMATES = Table(
    "estimates",
    {
        "key": TEXT,
        "visited_at": TIME,
        "evidence": pa.binary(),  # log-likelihood of each rate of unannounced change, as float16
        "watched_days": REAL,  # from the first visit to the latest
        "link_visits": REAL,  # revisits that found new URLs; older ones count less
        "link_days": REAL,  # the time that those recent revisits cover
        "score": REAL,
        "change_rate": REAL,
        "burst": REAL,  # recent changes that no sitemap or feed announced; older ones count less
        "announced_rate": REAL,  # changes a day that a sitemap or feed announced
        "hinted_at": TIME,  # its date in a sitemap or feed, as of that visit
        "pooled": FLAG,  # its evidence has been added to its host's
        "planned_at": TIME,  # its next visit, if no routine check comes first
    },
    key=("key",),
    order=("key",),
    group_rows=LOOKUP_GROUP_ROWS,
    added=("burst", "announced_rate", "hinted_at", "pooled", "planned_at"),
)

# The host of the row that stands for all small hosts together. Their own `lean` is null.
SMALL_HOSTS = ""

HOST_ESTIMATES = Table(
    "host_estimates",
    {
        "host": TEXT,
        "evidence": pa.binary(),  # log-likelihood of each spread and typical rate, as float32
        "true_hints": REAL,  # announced changes that a visit confirmed; older ones count less
        "false_hints": REAL,
        "owed_hints": REAL,  # true hints needed before an unchanged date is trusted again
        "visited_at": TIME,
        "visited_pages": REAL,
        "seen_changes": REAL,  # unannounced changes to its pages; older ones count less
        "seen_days": REAL,  # the time in which they were looked for, summed over its pages
        "fit": pa.list_(REAL),  # how well each forecast has done; see tasks/revisit/skill.py
        "mean_rate": REAL,
        "lean": REAL,  # how far its pages' rates are drawn towards `mean_rate`, from 0 to 1
    },
    key=("host",),
    order=("host",),
    added=(
        "owed_hints",
        "visited_at",
        "visited_pages",
        "seen_changes",
        "seen_days",
        "fit",
        "mean_rate",
        "lean",
    ),
)
