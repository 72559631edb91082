"""How a page moves on with each observation of it, and what counts as a change to its text."""

import hashlib
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from nightcrawl.tasks.extract.content import Quality

# What is not here stands in for the real content, or is none, and never replaces a page's text.
READABLE = frozenset({Quality.OK, Quality.THIN, Quality.SPAM})
_OF_VERSION = ("digest", "quality", "reading")

Observation = dict[str, Any]  # a row of `batch.EXTRACTED`; the column "sight" gives its kind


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
    reading: str | None = None

    @property
    def eligible(self) -> bool:
        """Whether it may be a document, and so may be kept in place of its copies."""
        return self.quality in READABLE and not (self.gone or self.noindex)


def advance(
    page: Page | None, seen: Observation, version_id: str
) -> tuple[Page | None, str | None]:
    """The page after an observation, and the kind of change that was, if any.

    `version_id` names the observed text, whether it is new or one that the URL has had before.
    """
    kind, now = seen["sight"], seen["fetched_at"]
    if page is None:
        if kind != "body" or seen["quality"] is None:
            return None, None
        given = {name: seen[name] for name in ("key", "url", "host", "seed", *_OF_VERSION)}
        first = Page(
            **given, version_id=version_id, fetched_at=now, first_seen_at=now, last_changed_at=now
        )
        return _with_flags(first, seen), "new"
    if kind == "again":
        if version_id == page.version_id and is_usable(page, seen):
            page = replace(page, **{name: seen[name] for name in _OF_VERSION})
        return page, None
    if now < page.fetched_at or kind == "detour":
        return page, None
    if kind == "gone":
        return replace(page, gone=True), None if page.gone else "gone"
    if kind == "moved":
        return replace(page, canonical=seen["canonical"]), None
    if kind == "withheld":
        return replace(page, noindex=True, noai=seen["noai"], problem="withheld"), None
    if kind == "same":  # the headers of a 304 can add to what the body asked
        noindex, noai = page.noindex or bool(seen["noindex"]), page.noai or bool(seen["noai"])
        page = replace(page, noindex=noindex, noai=noai)
        if page.problem:
            return page, None
    if kind == "body" and seen["quality"] not in READABLE and _keeps(page, seen):
        return replace(page, problem=seen["quality"] or "no_handler"), None

    after = replace(page, fetched_at=now, gone=False, problem=None, ai_barred=seen["ai_barred"])
    after = replace(after, seed=seen["seed"] or page.seed)
    changed = kind == "body" and seen["digest"] != page.digest
    if kind == "body":
        after = replace(_with_flags(after, seen), quality=seen["quality"])
    if changed:
        after = replace(after, version_id=version_id, last_changed_at=now)
        after = replace(after, **{name: seen[name] for name in _OF_VERSION})
    return after, "back" if page.gone else "changed" if changed else None


def is_usable(page: Page, seen: Observation) -> bool:
    """Whether a second extraction of a version may replace the first."""
    return seen["quality"] in READABLE or (bool(seen["quality"]) and page.quality not in READABLE)


def _keeps(page: Page, seen: Observation) -> bool:
    """A page with no text to lose may become an empty one, such as another image."""
    return page.quality in READABLE or seen["quality"] != Quality.EMPTY


def _with_flags(page: Page, seen: Observation) -> Page:
    flags = {name: seen[name] for name in ("canonical", "noindex", "noai", "ai_barred")}
    return replace(page, **flags)


def text_digest(text: str, ignore: Sequence[str]) -> str:
    """Return 32 hex digits, blind to Unicode form, white space and matches of `ignore`.

    Patterns see the text with its line breaks, and `^` and `$` match at each line.
    """
    text = unicodedata.normalize("NFC", text)
    for pattern in ignore:
        text = re.sub(pattern, "", text, flags=re.MULTILINE)
    collapsed = " ".join(text.split())
    return hashlib.sha256(collapsed.encode(errors="surrogatepass")).hexdigest()[:32]
