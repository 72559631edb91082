"""How a capture is read: all that its text depends on, other than the capture itself.

Two texts are compared only if they were read alike, so that an upgrade is never a change.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import pyarrow as pa
from duckdb import DuckDBPyConnection

from nightcrawl.tasks.extract.content import Reading
from nightcrawl.tasks.extract.extractor import extractor
from nightcrawl.tasks.extract.settings import ExtractSettings, SiteSettings
from nightcrawl.tasks.extract.template.learn import Templates, templates_of
from nightcrawl.tasks.frontier.settings import Site
from nightcrawl.tasks.web.urls import origin_of


@dataclass(frozen=True, slots=True)
class Readings:
    """For the rows of one batch."""

    by_seed: Mapping[str | None, Reading]
    follow_only: Mapping[str | None, Sequence[str]]
    templates: Templates

    @classmethod
    def for_rows(
        cls, con: DuckDBPyConnection, settings: SiteSettings, rows: pa.Table
    ) -> "Readings":
        """`rows` have a key and a seed."""
        seeds = rows["seed"].unique().to_pylist()
        sites = {seed: settings.site_of(seed) if seed else None for seed in seeds}
        return cls(
            {seed: _under(settings, site) for seed, site in sites.items()},
            {seed: site.follow_only for seed, site in sites.items() if site},
            templates_of(con, rows["key"].to_pylist()),
        )

    def learning(self, templates: pa.Table) -> "Readings":
        """As they will be once these rows of `templates` are committed."""
        learned = {row["origin"]: tuple(row["furniture"]) for row in templates.to_pylist()}
        return replace(self, templates=self.templates | learned)

    def of(self, row: Mapping[str, Any]) -> Reading:
        reading, furniture = self.by_seed[row["seed"]], self.templates.get(origin_of(row["key"]))
        return _with_furniture(reading, furniture) if furniture else reading

    def is_follow_only(self, row: Mapping[str, Any]) -> bool:
        return any(re.search(one, row["url"]) for one in self.follow_only.get(row["seed"], ()))


def _under(settings: ExtractSettings, site: Site | None) -> Reading:
    selectors = (site.selector, site.remove, tuple(site.fields.items())) if site else ()
    return Reading(extractor(), settings.ignore_text, settings.markdown_links, *selectors)


@lru_cache(maxsize=1024)
def _with_furniture(reading: Reading, furniture: tuple[int, ...]) -> Reading:
    return replace(reading, furniture=furniture)
