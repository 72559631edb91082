"""How near-duplicates are recognised, and which page of a group is kept."""

from pydantic import Field

from nightcrawl.tasks.frontier.settings import FrontierSettings
from nightcrawl.tasks.settings import Regex


class DedupSettings(FrontierSettings):
    prefer: tuple[Regex, ...] = Field(
        default=(),
        description="URL patterns, best first, that decide which of several copies is kept.",
    )
    deduplicate: bool = Field(
        default=True, description="Leave copies and views out of `documents` and `changes`."
    )
    duplicate_similarity: float = Field(
        default=0.88,
        ge=0.8,  # below this the search proposes too few of the qualifying pairs
        le=1,
        description="Share of three-word phrases (Jaccard) from which a page may be a copy.",
    )

    def deduplicates(self, seed: str) -> bool:
        site = self.site_of(seed) if self.site else None
        return self.deduplicate if site is None or site.deduplicate is None else site.deduplicate

    def similarity_under(self, seed: str) -> float:
        site = self.site_of(seed) if self.site else None
        return (site and site.duplicate_similarity) or self.duplicate_similarity
