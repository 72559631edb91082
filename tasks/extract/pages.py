"""How a page moves on with each observation of it, and what counts as a change to its text."""

import hashlib
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, NamedTuple

from nightcrawl.tasks.extract.content import Quality
from nightcrawl.tasks.extract.spacing import collapse
from nightcrawl.tasks.extract.template.blocks import REWORDED, succeed

# What is not here stands in for the real content, or is none, and never replaces a page's text.
READABLE = frozenset({Quality.OK, Quality.THIN, Quality.SPAM})
_OF_VERSION = ("digest", "quality", "reading")

Observation = dict[str, Any]  # a row of `batch.EXTRACTED`; the column "sight" gives its kind


class Change(NamedTuple):
    kind: str
    previous_version_id: str | None
    hidden: bool = False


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
    blocks: list[int] | None = None
    follow_only: str | None = None
    moved_to: str | None = None
    last_reported: str | None = None
    fields: str | None = None

    @property
    def is_content(self) -> bool:
        """Whether its changes are of interest."""
        return not (self.noindex or self.follow_only)

    @property
    def eligible(self) -> bool:
        """Whether it may be a document, and so may be kept in place of its copies."""
        return self.quality in READABLE and self.is_content and not self.gone


def advance(
    page: Page | None, seen: Observation, version_id: str
) -> tuple[Page | None, str | None]:
    """The page after an observation, and the kind of change that was, if any.

    `version_id` names the observed text, whether it is new or one that the URL has had before.
    """
    after, change = _advance(page, seen, version_id)
    if after and (seen["unwanted"] or after.follow_only == "setting"):
        after = replace(after, follow_only="setting" if seen["unwanted"] else None)
    return after, change


def report(old: Page | None, page: Page, change: str | None) -> tuple[Page, list[Change]]:
    """A change to what is no content is hidden, and told when the page becomes content."""
    previous, owed = old.version_id if old else None, page.last_reported
    # A wiki may mark a page noindex for a while because it has been edited.
    leaves = old is not None and old.is_content and not page.follow_only
    if owed is None and (page.is_content or leaves or not change):
        return page, [Change(change, previous)] if change else []
    if change in ("gone", "back") and owed != "":
        return page, [Change(change, previous)]
    hidden = [Change(change, previous, hidden=True)] if change else []
    if owed is None:
        return replace(page, last_reported=previous or ""), hidden
    if page.gone or not page.is_content or page.problem:
        return page, hidden
    told = [] if owed == page.version_id else [Change("changed" if owed else "new", owed or None)]
    return replace(page, last_reported=None), told or hidden


def _advance(
    page: Page | None, seen: Observation, version_id: str
) -> tuple[Page | None, str | None]:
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
            flagged = {block & ~REWORDED: block for block in page.blocks or ()}
            blocks = seen["blocks"] and [flagged.get(block, block) for block in seen["blocks"]]
            page = replace(page, blocks=blocks, fields=seen["fields"])
        return page, None
    if now < page.fetched_at or kind == "detour":
        return page, None
    if kind == "gone":
        return _gone(page, None)
    if kind == "cut":
        return replace(page, follow_only=page.follow_only or "junk"), None
    if kind == "moved" or (kind == "body" and seen["renamed"]):
        return _gone(replace(page, canonical=seen["canonical"]), seen["canonical"])
    # As with a 404, it takes two visits running. `reprocess` shows the same one again.
    missing = kind == "same" or (seen["quality"] == Quality.SOFT_404 and seen["repeat"])
    if missing and page.problem == Quality.SOFT_404 and page.quality in READABLE:
        return _gone(page, None)
    if kind == "withheld":
        return replace(page, noindex=True, noai=seen["noai"], problem="withheld"), None
    if kind == "same":  # the headers of a 304 can add to what the body asked
        noindex, noai = page.noindex or bool(seen["noindex"]), page.noai or bool(seen["noai"])
        page = replace(page, noindex=noindex, noai=noai)
        if page.problem or page.moved_to:
            return page, None
    if kind == "body" and seen["quality"] not in READABLE and _keeps(page, seen):
        return replace(page, problem=seen["quality"] or "no_handler"), None

    after = replace(page, fetched_at=now, gone=False, problem=None, ai_barred=seen["ai_barred"])
    after = replace(after, seed=seen["seed"] or page.seed, moved_to=None)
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


def _gone(page: Page, moved_to: str | None) -> tuple[Page, str | None]:
    return replace(page, gone=True, moved_to=moved_to), None if page.gone else "gone"


def _keeps(page: Page, seen: Observation) -> bool:
    """A page with no text to lose may become an empty one, such as another image."""
    return page.quality in READABLE or seen["quality"] != Quality.EMPTY


def _with_flags(page: Page, seen: Observation) -> Page:
    names = "canonical", "noindex", "noai", "ai_barred", "follow_only", "fields"
    blocks = succeed(page.blocks, seen["blocks"])
    return replace(page, blocks=blocks, **{name: seen[name] for name in names})


def text_digest(text: str, ignore: Sequence[str]) -> str:
    """Return 32 hex digits, blind to Unicode form, white space and matches of `ignore`.

    Patterns see the text with its line breaks, and `^` and `$` match at each line.
    """
    text = unicodedata.normalize("NFC", text)
    for pattern in ignore:
        text = re.sub(pattern, "", text, flags=re.MULTILINE)
    collapsed = collapse(text.replace("\n", " "))
    return hashlib.sha256(collapsed.encode(errors="surrogatepass")).hexdigest()[:32]
