"""How a page moves on with each sight of it."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from nightcrawl.tasks.extract.content import Quality

# What is not here stands in for the real content, or is none, and never replaces a page's text.
READABLE = frozenset({Quality.OK, Quality.THIN, Quality.SPAM})

Sight = dict[str, Any]  # a row of `batch.EXTRACTED`


@dataclass(frozen=True, slots=True)
class Page:
    """See `storage.tables.text.PAGES` for the fields."""

    key: str
    url: str
    host: str
    seed: str | None
    version_id: str
    digest: str
    quality: str
    fetched_at: datetime
    first_seen_at: datetime
    last_changed_at: datetime
    problem: str | None = None
    canonical: str | None = None
    noindex: bool = False
    noai: bool = False
    ai_barred: bool = False
    gone: bool = False

    @property
    def eligible(self) -> bool:
        """Whether it may be a document, and so may be kept in place of its copies."""
        return self.quality in READABLE and not (self.gone or self.noindex)


def advance(page: Page | None, sight: Sight, version_id: str) -> tuple[Page | None, str | None]:
    """The page after a sight, and the kind of change that was, if any.

    `version_id` names the sight's text, whether it is new or one that the URL has had before.
    """
    kind, now = sight["sight"], sight["fetched_at"]
    if page is None:
        if kind != "body" or sight["quality"] is None:
            return None, None
        given = {name: sight[name] for name in ("key", "url", "host", "seed", "digest", "quality")}
        first = Page(
            **given, version_id=version_id, fetched_at=now, first_seen_at=now, last_changed_at=now
        )
        return _with_flags(first, sight), "new"
    if kind == "again":
        if version_id == page.version_id and is_usable(page, sight):
            page = replace(page, digest=sight["digest"], quality=sight["quality"])
        return page, None
    if now < page.fetched_at:
        return page, None
    if kind == "gone":
        return replace(page, gone=True), None if page.gone else "gone"
    if kind == "moved":
        return replace(page, canonical=sight["canonical"]), None
    if kind == "withheld":
        return replace(page, noindex=True, noai=sight["noai"], problem="withheld"), None
    if kind == "same" and page.problem:
        return page, None
    if kind == "body" and sight["quality"] not in READABLE and _keeps(page, sight):
        return replace(page, problem=sight["quality"] or "no_handler"), None

    seen = replace(page, fetched_at=now, gone=False, problem=None, ai_barred=sight["ai_barred"])
    seen = replace(seen, seed=sight["seed"] or page.seed)
    changed = kind == "body" and sight["digest"] != page.digest
    if kind == "body":
        seen = replace(_with_flags(seen, sight), quality=sight["quality"])
    if changed:
        seen = replace(seen, version_id=version_id, digest=sight["digest"], last_changed_at=now)
    return seen, "back" if page.gone else "changed" if changed else None


def is_usable(page: Page, sight: Sight) -> bool:
    """Whether a second extraction of a version may replace the first."""
    return sight["quality"] in READABLE or (bool(sight["quality"]) and page.quality not in READABLE)


def _keeps(page: Page, sight: Sight) -> bool:
    """A page with no text to lose may become an empty one, such as another image."""
    return page.quality in READABLE or sight["quality"] != Quality.EMPTY


def _with_flags(page: Page, sight: Sight) -> Page:
    flags = {name: sight[name] for name in ("canonical", "noindex", "noai", "ai_barred")}
    return replace(page, **flags)
