"""How a capture is read: all that its text depends on, other than the capture itself.

Two texts are compared only if they were read alike, so that an upgrade is never a change.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from importlib.metadata import PackageNotFoundError, distribution, entry_points
from pathlib import Path
from typing import Any

import pyarrow as pa
from duckdb import DuckDBPyConnection
from xxhash import xxh3_64

from nightcrawl.tasks.extract.content import Reading
from nightcrawl.tasks.extract.settings import ExtractSettings, SiteSettings
from nightcrawl.tasks.extract.template.learn import Templates, templates_of
from nightcrawl.tasks.frontier.settings import Site
from nightcrawl.tasks.handlers import ENTRY_POINT_GROUP
from nightcrawl.tasks.web.urls import origin_of

_TASKS = Path(__file__).parents[1]
_SOURCES = (
    "extract/**/*",
    "web/*",
    "http/replay.py",
    "http/body.py",
    "handlers.py",
    "*/selector.py",
)
# Large, often upgraded, and with no part in a page's text. Any other library may have one.
_READ_NOTHING = {"prefect", "duckdb", "pyarrow", "requests", "pydantic", "cryptography"}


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


@cache
def extractor() -> str:
    """A digest of the code that reads captures, and of its libraries' and plug-ins' versions."""
    digest = xxh3_64()
    for path in sorted(path for pattern in _SOURCES for path in _TASKS.glob(pattern)):
        if path.is_file() and "__pycache__" not in path.parts:
            digest.update(path.read_bytes())
    plugins = [entry.dist.name for entry in entry_points(group=ENTRY_POINT_GROUP) if entry.dist]
    digest.update(" ".join(sorted(_releases(["nightcrawl", *plugins]))).encode())
    return digest.hexdigest()


def _releases(names: list[str]) -> Iterator[str]:
    """The installed version of each package, and of all that it requires."""
    seen = set(_READ_NOTHING)
    while names:
        if (name := re.sub(r"[-_.]+", "-", names.pop()).lower()) in seen:
            continue
        seen.add(name)
        try:
            package = distribution(name).metadata
        except PackageNotFoundError:
            continue  # it is required on other platforms
        yield f"{name}=={package['Version']}"
        needed = (line for line in package.get_all("Requires-Dist", []) if "extra ==" not in line)
        names += (re.split(r"[^\w.-]", line)[0] for line in needed)
