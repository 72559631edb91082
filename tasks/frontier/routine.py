"""Routine checks: the revisits that a host gets in each schedule gap, whatever has been learned.

A small host is checked whole, and the pages of a larger one take turns. A host is spared once its
sitemaps or feeds have proved truthful. The checks are worked out when a run asks what is due, so
they follow that run's settings, and not those of the run that planned a visit.
"""

from dataclasses import dataclass
from datetime import timedelta
from typing import Self

from duckdb import DuckDBPyConnection

from nightcrawl.storage.sql import load
from nightcrawl.tasks.frontier.settings import FrontierSettings

FEWEST_CHECKS = 300  # of a host's pages in each gap; one with under twice as many is checked whole


@dataclass(frozen=True)
class Routine:
    gap: timedelta | None = None  # None if there are no checks
    exempt: tuple[str, ...] = ()  # the seeds, hosts and .domains of sites with their own limits

    @classmethod
    def of(cls, settings: FrontierSettings) -> Self:
        """A budget of pages, or a site's own intervals, take the place of routine checks."""
        if settings.max_pages or settings.max_pages_per_host:
            return cls()
        exempt = {
            name
            for place, sites in settings.sites_by_place.items()
            for site in sites
            if site.max_pages or site.min_revisit or site.max_revisit
            for name in (place, *site.seeds)
        }
        return cls(settings.schedule_gap, tuple(sorted(exempt)))

    @property
    def parameters(self) -> dict[str, object]:
        """Those of routine.sql."""
        gap = self.gap and self.gap.total_seconds()
        return {"gap": gap, "exempt": list(self.exempt), "fewest": FEWEST_CHECKS}


def routine_sql(host_estimates: str = "stored.host_estimates") -> str:
    return load(__file__, "routine").format(host_estimates=host_estimates)


def define_macros(con: DuckDBPyConnection) -> None:
    con.execute(load(__file__, "routine_macros"))
