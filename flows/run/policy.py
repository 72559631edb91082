"""What each kind of run does, and what it leaves to other runs."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Policy:
    fetches: bool = True
    # It starts from seeds. A watch's round is given each of its pages instead.
    uses_seeds: bool = True
    # It extracts every capture in the store's queue, and not only those that it has fetched.
    drains_queue: bool = True
    # It does the store's upkeep too: outages, copies and views, totals, PageRank, old files.
    maintains_store: bool = True
    # It raises alerts and feeds Kafka. A watch's pass has many rounds, and does that once itself.
    reports: bool = True
    # Its visits come from WARC files. It adds no seed, and cannot check a site for outages.
    imports: bool = False

    @property
    def follows_links(self) -> bool:
        return self.fetches and self.uses_seeds


CRAWL = Policy()
ARCHIVE_ONLY = Policy(drains_queue=False)
REPROCESS = Policy(fetches=False)
IMPORT = Policy(fetches=False, reports=False, imports=True)
WATCH = Policy(uses_seeds=False, drains_queue=False, maintains_store=False, reports=False)
