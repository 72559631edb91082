"""What a shard has told the other shards, and what it has learnt from them."""

from nightcrawl.storage.tables.table import FLAG, INT, TEXT, TEXTS, Table

# A URL is sent again only if its owner has changed, or a shorter way to it has been found.
HANDOVERS = Table("handovers", {"key": TEXT, "shards": INT, "depth": INT}, key=("key",))

# These are not seeds: a seed may be a private address, and another shard cannot grant that.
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
    },
    key=("seed",),
)
