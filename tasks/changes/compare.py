"""Compare a batch of visits with the stored pages, to find new versions and changes."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import pyarrow as pa

from nightcrawl.storage.key_ranges import KeyRanges
from nightcrawl.storage.reader import Reader
from nightcrawl.storage.tables.outage import HELD
from nightcrawl.storage.tables.table import FLAG, TEXT, Table
from nightcrawl.storage.tables.text import (
    CHANGES,
    FINGERPRINTS,
    OF_TEXT,
    PAGES,
    PENDING,
    TEXTS,
)
from nightcrawl.tasks.changes.outages.hold import screen
from nightcrawl.tasks.changes.pages import (
    READABLE,
    UNREPORTED,
    Change,
    Observation,
    Page,
    advance,
    is_usable,
    report,
)
from nightcrawl.tasks.entry import to_rows
from nightcrawl.tasks.extract.batch_config import ExtractorConfigs
from nightcrawl.tasks.extract.content import Quality
from nightcrawl.tasks.extract.digests import stamps
from nightcrawl.tasks.fetch_status import REEXTRACTIONS, VISITS_WITH_TEXT, FetchStatus
from nightcrawl.tasks.web.urls.names import is_another_page
from nightcrawl.tasks.web.urls.normalize import identity

_PAGES = "FROM near.pages SEMI JOIN batch USING (key)"
_VERSION_IDS = """
    SELECT unnest([version_id, previous_version_id]) AS version_id
    FROM near.changes SEMI JOIN differing USING (key)
    UNION SELECT version_id FROM differing
"""
_VERSIONS = """
    SELECT key, reading, digest, details, stamps, version_id
    FROM near.texts SEMI JOIN had USING (version_id)
"""
_VISITS = Table(
    "visits",
    {
        name: PENDING.columns[name]
        for name in ("key", "host", "fetched_at", "new_links", "min_days", "max_days")
    }
    | {"changed": FLAG},
)
_EDITS = Table("edits", dict.fromkeys(("key", "seed", "reading", "read_before"), TEXT))


class _Version(NamedTuple):
    """Two captures that agree in all this are one version."""

    reading: str | None
    digest: str | None
    details: str | None
    stamps: frozenset[int]

    @classmethod
    def of(cls, row: Mapping[str, Any]) -> "_Version":
        return cls(row["reading"], row["digest"], row["details"], stamps.values(row["stamps"]))


_Versions = defaultdict[str, dict[str, _Version]]  # by key and version id


@dataclass(frozen=True, slots=True)
class Comparison:
    rows: dict[Table, pa.Table]  # these may replace stored rows
    fresh: dict[Table, pa.Table]  # these are all new
    for_dedup: pa.Table  # pages to judge for duplicates; a null sketch means the stored one
    visits: pa.Table  # what the revisit stage learns from
    counts: Counter[tuple[str, str]]  # changes, by run and kind
    edits: pa.Table  # the pages that have changed, with the extractor's config for both texts

    def mixes_configs(self, configs: ExtractorConfigs) -> bool:
        """Whether either text of some edit was not extracted under its page's configuration."""
        return any(
            not (edit["read_before"] == edit["reading"] == configs.of(edit).digest)
            for edit in self.edits.to_pylist()
        )


def compare(reader: Reader, extracted: pa.Table) -> Comparison:
    """`extracted` is in the order of the queue, and may hold a URL more than once."""
    stored, versions = _stored(reader, extracted)
    screened = screen(reader, extracted, stored, READABLE)
    batch = _Batch({row["key"]: Page(**row) for row in stored}, versions)
    for seen in screened.admitted:
        batch.apply(seen)
    changes, pages = batch.changes, batch.pages
    return Comparison(
        rows={
            PAGES: to_rows(PAGES, list(pages.values())),
            TEXTS: TEXTS.rows(batch.corrected_texts.values()),
            HELD: screened.held,
        },
        fresh={TEXTS: TEXTS.rows(batch.new_texts.values()), CHANGES: CHANGES.rows(changes)},
        for_dedup=FINGERPRINTS.rows(
            _for_dedup(pages[key]) | fingerprint for key, fingerprint in batch.fingerprints.items()
        ),
        visits=_VISITS.rows(batch.visits.values()),
        counts=Counter((row["run_id"], row["kind"]) for row in changes if not row["hidden"]),
        edits=_EDITS.rows(batch.edits),
    )


class _Batch:
    """Applies observations one by one to the stored pages, and collects the rows to write."""

    def __init__(self, stored: dict[str, Page], versions: _Versions) -> None:
        self._stored, self._versions, self._reextracted = stored, versions, set[str]()
        self.pages: dict[str, Page] = {}
        self.new_texts: dict[str, Observation] = {}
        self.corrected_texts: dict[str, Observation] = {}
        self.fingerprints: dict[str, dict[str, Any]] = {}
        self.visits: dict[str, Observation] = {}
        self.changes: list[dict[str, Any]] = []
        self.edits: list[Observation] = []

    def apply(self, seen: Observation) -> None:
        key, status = seen["key"], seen["sight"]
        old, text = self.pages.get(key) or self._stored.get(key), _Version.of(seen)
        # A page that returns to an earlier text gets that version's id again.
        equal = (version for version, had in self._versions[key].items() if had == text)
        known = seen["fetch_id"] if status == FetchStatus.VERSION else next(equal, None)
        seen["renamed"] = old is not None and _is_renamed(old, seen, self._stored)
        page, change = advance(old, seen, version_id := known or seen["fetch_id"])
        if page:
            page = self._report(old, page, seen, change)
            if page != old:
                self.pages[key] = page
            self._keep_text(old, page, seen, version_id, is_known=bool(known))
        if status in REEXTRACTIONS:
            self._reextracted.add(key)
        elif old and change in ("changed", UNREPORTED):
            # A re-extraction that has failed is not tried again, so it counts as done.
            config = seen["reading"] if key in self._reextracted else old.reading
            self.edits.append(seen | {"read_before": config})
        if status in VISITS_WITH_TEXT:
            self.visits[key] = seen | {"changed": _has_changed(old, page, seen, change)}
            if page and page.problem == Quality.SOFT_404 and not page.gone:
                self.visits[key]["max_days"] = seen["min_days"]  # come back soon, to confirm it

    def _report(self, old: Page | None, page: Page, seen: Observation, change: str | None) -> Page:
        # A page whose first capture could not be read is new once a second try succeeds.
        was_unread = old is not None and old.quality not in READABLE
        if change or was_unread or seen["sight"] not in REEXTRACTIONS:
            page, changes = report(old, page, change)
            if seen["baseline"] and old and change == "changed":  # only `render` has changed
                changes = [one._replace(hidden=True) for one in changes]
            self.changes += (_change(page, seen, one) for one in changes)
        return page

    def _keep_text(
        self, old: Page | None, page: Page, seen: Observation, version_id: str, *, is_known: bool
    ) -> None:
        """Store the text if it is a new version or corrects one, and tell dedup what it needs."""
        is_correction = seen["sight"] == FetchStatus.VERSION
        is_other_version = not old or page.version_id != old.version_id
        if is_usable(page, seen) if is_correction else is_other_version and not is_known:
            texts = self.corrected_texts if is_correction else self.new_texts
            texts[version_id] = seen | {"version_id": version_id, "url": page.url}
            self._versions[page.key][version_id] = _Version.of(seen)
        if not old or is_other_version or (page.digest, page.reading) != (old.digest, old.reading):
            self.fingerprints[page.key] = {name: seen[name] for name in OF_TEXT}
        elif (page.canonical, page.eligible) != (old.canonical, old.eligible):
            self.fingerprints.setdefault(page.key, {})


def _stored(reader: Reader, extracted: pa.Table) -> tuple[list[dict[str, Any]], _Versions]:
    """The batch's pages, and the versions of those that seem changed."""
    batch = extracted.select(["key", *_Version._fields])
    named = map(identity, extracted["canonical"].drop_null().unique().to_pylist())
    keys = pa.table({"key": pa.array({*batch["key"].to_pylist(), *named}, TEXT)})
    rows = reader.query(_PAGES, {"batch": keys}, near=KeyRanges.of_keys(keys["key"]))
    stored = {row["key"]: row for row in rows.to_pylist()}
    versions = _Versions(dict)
    if differing := [
        {"key": row["key"], "version_id": stored[row["key"]]["version_id"]}
        for row in batch.to_pylist()
        if row["digest"] and row["key"] in stored
        if _Version.of(row)[1:] != _Version.of(stored[row["key"]])[1:]
    ]:
        keys = pa.Table.from_pylist(differing)
        had = reader.query(_VERSION_IDS, {"differing": keys}, near=KeyRanges.of_keys(keys["key"]))
        rows = reader.query(_VERSIONS, {"had": had}, near=KeyRanges.of_keys(had["version_id"]))
        for row in rows.to_pylist():
            versions[row["key"]][row["version_id"]] = _Version.of(row)
    return list(stored.values()), versions


def _has_changed(
    old: Page | None, page: Page | None, seen: Observation, change: str | None
) -> bool | None:
    """For the revisit model; None if unknown. A feed has no text, so its body is compared."""
    if page is None:
        return seen["sight"] == FetchStatus.BODY if seen["repeat"] else None
    if old is None or page.problem or seen["baseline"]:
        return None
    return page.version_id != old.version_id and change != UNREPORTED


def _is_renamed(old: Page, seen: Observation, stored: dict[str, Page]) -> bool:
    """Whether the URL now answers 200 with a newer page, as a wiki's does after a move."""
    if seen["sight"] != FetchStatus.BODY or not (canonical := seen["canonical"]):
        return False
    if old.moved_to:
        return bool(old.moved_to == canonical)
    target = stored.get(identity(canonical))
    return (
        identity(old.canonical or old.key) == old.key
        and seen["digest"] != old.digest
        and is_another_page(identity(canonical), old.key)
        and (target is None or target.first_seen_at > old.fetched_at)
    )


def _change(page: Page, seen: Observation, change: Change) -> dict[str, Any]:
    return change._asdict() | {
        "run_id": seen["run_id"],
        "key": page.key,
        "url": page.url,
        "host": page.host,
        "seen_at": seen["fetched_at"],
        "version_id": page.version_id,
        "moved_to": page.moved_to,
    }


def _for_dedup(page: Page) -> dict[str, Any]:
    return {
        "key": page.key,
        "url": page.url,
        "seed": page.seed,
        "canonical": page.canonical and identity(page.canonical),
        "first_seen_at": page.first_seen_at,
        "eligible": page.eligible,
    }
