"""What an export needs to tell the changes since a date, after old commits have been swept."""

from nightcrawl.storage.tables.table import LONG, TEXT, TIME, Table

# One row whenever a run ends: by then, every commit up to `number` had been published.
MILESTONES = Table("milestones", {"run_id": TEXT, "number": LONG, "reached_at": TIME})

# All that a purge leaves of a page or a seed: the MD5 of its URL, which is a page's `page_id`.
ERASED = Table("erased", {"page_id": TEXT}, key=("page_id",))
