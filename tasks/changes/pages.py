"""How a page's row is updated by each visit or re-extraction, and what counts as a change."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, NamedTuple

from nightcrawl.tasks.extract.content import Quality
from nightcrawl.tasks.extract.digests import stamps
from nightcrawl.tasks.extract.digests.blocks import REWORDED, flag_reworded
from nightcrawl.tasks.extract.digests.stamps import Difference
from nightcrawl.tasks.fetch_status import REEXTRACTIONS, FetchStatus
from nightcrawl.tasks.web.text.body_hashes import NO_BODY

# Any other quality, such as a login page or an empty one, never replaces a page's text.
READABLE = frozenset({Quality.OK, Quality.THIN, Quality.SPAM})
UNREPORTED = "unreported"  # the kind of change that makes a version, and only a hidden change row
_OF_VERSION = ("digest", "details", "stamps", "quality", "reading")

Observation = dict[str, Any]  # a row of `EXTRACTED`; the column `sight` is its `FetchStatus`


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
    details: str | None = None
    stamps: list[int] | None = None
    last_stamps: list[int] | None = None

    @property
    def is_content(self) -> bool:
        """Whether its changes are reported."""
        return self.quality in READABLE and not (self.noindex or self.follow_only)

    @property
    def eligible(self) -> bool:
        """Whether it may be a document, and so may be kept in place of its copies."""
        return self.is_content and not self.gone


def advance(
    page: Page | None, seen: Observation, version_id: str
) -> tuple[Page | None, str | None]:
    """The page after an observation, and the kind of change that was, if any.

    `version_id` names the observed version, whether it is new or one that the URL has had before.
    """
    if seen["sight"] in REEXTRACTIONS:
        after, change = _after_reextraction(page, seen, version_id) if page else (None, None)
    else:
        after, change = _after_visit(page, seen, version_id)
    if after and after.last_stamps == after.stamps:
        after = replace(after, last_stamps=None)
    if after and (seen["is_follow_only"] or after.follow_only):
        after = replace(after, follow_only="setting" if seen["is_follow_only"] else None)
    return after, change


def report(old: Page | None, page: Page, change: str | None) -> tuple[Page, list[Change]]:
    """The rows of `changes` for a change, and the page with its `last_reported` up to date.

    While a page is not content, its changes are hidden. `last_reported` is then the last version
    that users were told of, or "" for none. Once it is content again, one row makes up for them.
    """
    previous, last_reported = old.version_id if old else None, page.last_reported
    if change == UNREPORTED:
        page = replace(page, last_reported=page.version_id) if last_reported == previous else page
        return page, [Change("gone" if page.gone else "changed", previous, hidden=True)]
    # A wiki may mark a page noindex for a while because it has been edited.
    was_content = old is not None and old.is_content and not page.follow_only
    if last_reported is None and (page.is_content or was_content or not change):
        return page, [Change(change, previous)] if change else []
    if change in ("gone", "back") and last_reported != "":
        return page, [Change(change, previous)]
    hidden = [Change(change, previous, hidden=True)] if change else []
    if last_reported is None:
        return replace(page, last_reported=previous or ""), hidden
    if page.gone or not page.is_content or page.problem:
        return page, hidden
    reported = (
        []
        if last_reported == page.version_id
        else [Change("changed" if last_reported else "new", last_reported or None)]
    )
    return replace(page, last_reported=None), reported or hidden


def _after_visit(
    page: Page | None, seen: Observation, version_id: str
) -> tuple[Page | None, str | None]:
    status, now = seen["sight"], seen["fetched_at"]
    if page is None:
        if status != FetchStatus.BODY or seen["quality"] is None:
            return None, None
        given = {name: seen[name] for name in ("key", "url", "host", "seed", *_OF_VERSION)}
        first = Page(
            **given, version_id=version_id, fetched_at=now, first_seen_at=now, last_changed_at=now
        )
        return _with_flags(first, seen), "new"
    if now < page.fetched_at or status in (FetchStatus.TEMPORARY_REDIRECT, FetchStatus.TRUNCATED):
        return page, None
    if status == FetchStatus.GONE:
        return _gone(page, None)
    if status == FetchStatus.MOVED or (status == FetchStatus.BODY and seen["renamed"]):
        return _gone(replace(page, canonical=seen["canonical"]), seen["canonical"])
    # A soft 404 takes two visits in a row, as a 404 does. `reprocess` is no second visit.
    missing = status == FetchStatus.UNCHANGED or (
        seen["quality"] == Quality.SOFT_404 and seen["repeat"]
    )
    if missing and page.problem == Quality.SOFT_404 and page.quality in READABLE:
        return _gone(page, None)
    is_unchanged = status == FetchStatus.UNCHANGED or seen["body_hashes"] == NO_BODY
    if is_unchanged and page.problem not in (None, "withheld") and page.quality in READABLE:
        return page, None  # what its headers ask for is about the error page
    if status == FetchStatus.WITHHELD and seen["quality"]:  # known to be an error page
        return replace(page, problem=seen["quality"]), None
    if status == FetchStatus.WITHHELD:
        return replace(page, noindex=True, noai=seen["noai"], problem="withheld"), None
    if status == FetchStatus.UNCHANGED:  # the headers of a 304 can add directives to the page's
        noindex, noai = page.noindex or bool(seen["noindex"]), page.noai or bool(seen["noai"])
        page = replace(page, noindex=noindex, noai=noai)
        page = replace(page, last_stamps=stamps.follow(page.last_stamps, page.last_stamps) or None)
        if page.problem or page.moved_to:
            return page, None
    if (
        status == FetchStatus.BODY
        and seen["quality"] not in READABLE
        and _keeps_its_text(page, seen)
    ):
        return replace(page, problem=seen["quality"] or "no_handler"), None

    after = replace(page, fetched_at=now, gone=False, problem=None, ai_barred=seen["ai_barred"])
    after = replace(after, seed=seen["seed"] or page.seed, moved_to=None)
    change = None
    if status == FetchStatus.BODY:
        # A return to an earlier version shows that its values are no stamps.
        lasting = True if version_id != seen["fetch_id"] else None
        after = replace(_with_flags(after, seen), quality=seen["quality"])
        after, change = _with_capture(after, seen, version_id, lasting=lasting)
    return after, "back" if page.gone else change


def _after_reextraction(page: Page, seen: Observation, version_id: str) -> tuple[Page, str | None]:
    """Correct a version from its own capture. A later capture that differs is a new version."""
    status, change = seen["sight"], None
    is_current = (
        version_id == page.version_id
        if status == FetchStatus.VERSION
        else seen["fetched_at"] > page.last_changed_at
    )
    if not (is_current and is_usable(page, seen)):
        return page, None
    if status == FetchStatus.VERSION:
        page = replace(page, **{name: seen[name] for name in _OF_VERSION})
        if seen["repeat"]:  # a row for its latest capture follows, with the blocks and fields
            return page, None
        if stamps.values(page.last_stamps) != stamps.values(page.stamps):
            page = replace(page, last_stamps=None)  # they came from the old extractor
    else:
        page, change = _with_capture(
            page, seen, version_id, lasting=status == FetchStatus.CONFIRMED
        )
    flagged = {block & ~REWORDED: block for block in page.blocks or ()}
    blocks = seen["blocks"] and [flagged.get(block, block) for block in seen["blocks"]]
    page = replace(page, blocks=blocks, fields=seen["fields"], quality=seen["quality"])
    return page, UNREPORTED if change and status == FetchStatus.LATEST else change


def _with_capture(
    page: Page, seen: Observation, version_id: str, *, lasting: bool | None
) -> tuple[Page, str | None]:
    """Move on to `version_id` if the capture differs. `lasting` is as in `stamps.judge`."""
    last = page.last_stamps or page.stamps
    # If a page has relative times, the stamps cover those, and `details` its other words.
    same_words = seen["digest"] == page.digest or stamps.has_times(page.stamps)
    if same_words and seen["details"] == page.details:
        difference = stamps.judge(page.stamps, last, seen["stamps"], lasting=lasting)
    else:
        difference = Difference.CHANGE
    # In a re-extraction, `last` came from this same capture, so compare with the version.
    before = page.stamps if lasting is False else last
    page = replace(page, last_stamps=stamps.follow(before, seen["stamps"]) or None)
    if not difference:
        return page, None
    # If the stored capture could not be read again, only the words can be compared.
    is_comparable = seen["reading"] == page.reading or seen["digest"] != page.digest
    page = replace(page, version_id=version_id, last_changed_at=seen["fetched_at"])
    page = replace(page, **{name: seen[name] for name in _OF_VERSION})
    return page, "changed" if is_comparable and difference is Difference.CHANGE else UNREPORTED


def with_version(page: Page, seen: Observation, version_id: str) -> Page:
    """The page with this capture's text, whatever it had."""
    page = replace(page, version_id=version_id, fetched_at=seen["fetched_at"], last_stamps=None)
    return replace(_with_flags(page, seen), **{name: seen[name] for name in _OF_VERSION})


def is_usable(page: Page, seen: Observation) -> bool:
    """Whether a re-extraction of a version may replace its stored text."""
    return seen["quality"] in READABLE or (bool(seen["quality"]) and page.quality not in READABLE)


def _gone(page: Page, moved_to: str | None) -> tuple[Page, str | None]:
    return replace(page, gone=True, moved_to=moved_to), None if page.gone else "gone"


def _keeps_its_text(page: Page, seen: Observation) -> bool:
    """A page with no text to lose may become an empty one, such as another image."""
    return page.quality in READABLE or seen["quality"] != Quality.EMPTY


def _with_flags(page: Page, seen: Observation) -> Page:
    names = "canonical", "noindex", "noai", "ai_barred", "fields"
    blocks = flag_reworded(page.blocks, seen["blocks"])
    return replace(page, blocks=blocks, **{name: seen[name] for name in names})
