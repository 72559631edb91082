"""Work out the extractor's configuration for each capture of a batch, from the run's settings."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Self

from nightcrawl.tasks.extract.config import ExtractorConfig
from nightcrawl.tasks.extract.extractor import extractor
from nightcrawl.tasks.extract.settings import ExtractSettings, SiteSettings
from nightcrawl.tasks.frontier.settings import Site
from nightcrawl.tasks.web.urls.normalize import origin_of

Templates = dict[str, tuple[int, ...]]  # by origin, the hashes of its boilerplate blocks


@dataclass(frozen=True, slots=True)
class ExtractorConfigs:
    """A capture's configuration depends on its seed's `[[site]]`, and on its origin's template."""

    by_seed: Mapping[str | None, ExtractorConfig]
    follow_only: Mapping[str | None, Sequence[str]]
    templates: Templates

    @classmethod
    def for_seeds(
        cls, settings: SiteSettings, seeds: Iterable[str | None], templates: Templates
    ) -> Self:
        sites = {seed: settings.site_of(seed) if seed else None for seed in seeds}
        return cls(
            {seed: _for_site(settings, site) for seed, site in sites.items()},
            {seed: site.follow_only for seed, site in sites.items() if site},
            templates,
        )

    def of(self, row: Mapping[str, Any]) -> ExtractorConfig:
        config, blocks = self.by_seed[row["seed"]], self.templates.get(origin_of(row["key"]))
        return _with_boilerplate(config, blocks) if blocks else config

    def is_follow_only(self, row: Mapping[str, Any]) -> bool:
        return any(re.search(one, row["url"]) for one in self.follow_only.get(row["seed"], ()))


def _for_site(settings: ExtractSettings, site: Site | None) -> ExtractorConfig:
    selectors = (site.selector, site.remove, tuple(site.fields.items())) if site else ()
    return ExtractorConfig(extractor(), settings.ignore_text, settings.markdown_links, *selectors)


@lru_cache(maxsize=1024)  # so that its digest is computed once
def _with_boilerplate(config: ExtractorConfig, blocks: tuple[int, ...]) -> ExtractorConfig:
    return replace(config, boilerplate=blocks)
