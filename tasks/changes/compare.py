"""Compare a batch of visits with the stored pages, to find new versions and changes."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from nightcrawl.storage.key_ranges import KeyRanges
from nightcrawl.storage.reader import Reader
from nightcrawl.storage.tables.outage import HELD
from nightcrawl.storage.tables.table import FLAG, TEXT, Table
from nightcrawl.storage.tables.text import (
    CHANGES,
    EXCLUSIONS,
    FINGERPRINTS,
    OF_TEXT,
    PAGES,
    PENDING,
    TEXTS,
)
from nightcrawl.tasks.changes.backfill.fit import DAY, Backfill, Past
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
from nightcrawl.tasks.changes.versions import Version, Versions
from nightcrawl.tasks.entry import EARLIER_VISITS, to_rows
from nightcrawl.tasks.extract.batch_config import ExtractorConfigs
from nightcrawl.tasks.extract.content import Quality
from nightcrawl.tasks.fetch_status import REEXTRACTIONS, VISITS_WITH_TEXT, FetchStatus
from nightcrawl.tasks.web.urls.names import is_another_page
from nightcrawl.tasks.web.urls.normalize import identity

_PAGES = "FROM near.pages SEMI JOIN batch USING (key)"
_VISITS = Table(
    "visits",
    {
        name: PENDING.columns[name]
        for name in ("key", "host", "fetched_at", "new_links", "min_days", "max_days")
    }
    | {"changed": FLAG},
)
_EDITS = Table("edits", dict.fromkeys(("key", "seed", "reading", "read_before"), TEXT))


@dataclass(frozen=True, slots=True)
class Comparison:
    rows: dict[Table, pa.Table]  # these may replace stored rows
    fresh: dict[Table, pa.Table]  # these are all new
    withdrawn: pa.Table  # stored rows of `changes` that an import has put right
    for_dedup: pa.Table  # pages to judge for duplicates; a null sketch means the stored one
    visits: pa.Table  # what the revisit stage learns from
    earlier_visits: pa.Table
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
    pages = {row["key"]: Page(**row) for row in stored}
    batch, backfill = _Batch(pages, versions), Backfill(reader, pages, screened.admitted, versions)
    # What an import adds to a page's past comes after its corrections, and before its next visits.
    in_past = {seen["key"] for seen in backfill.visits}
    first = [
        one for one in screened.admitted if one["key"] in in_past and one["sight"] in REEXTRACTIONS
    ]
    for seen in first:
        batch.apply(seen)
    batch.extend(past := backfill.fit(pages | batch.pages, batch.corrected_texts))
    applied = set(map(id, [*first, *backfill.visits]))
    for seen in screened.admitted:
        if id(seen) not in applied:
            batch.apply(seen)
    changes, pages = batch.changes, batch.pages
    return Comparison(
        rows={
            PAGES: to_rows(PAGES, list(pages.values())),
            TEXTS: TEXTS.rows(batch.corrected_texts.values()),
            HELD: screened.held,
            EXCLUSIONS: EXCLUSIONS.rows(past.exclusions),
        },
        fresh={TEXTS: TEXTS.rows(batch.new_texts.values()), CHANGES: CHANGES.rows(changes)},
        withdrawn=CHANGES.rows(past.withdrawn),
        for_dedup=FINGERPRINTS.rows(
            _for_dedup(pages[key]) | fingerprint for key, fingerprint in batch.fingerprints.items()
        ),
        visits=_VISITS.rows(batch.visits.values()),
        earlier_visits=EARLIER_VISITS.rows(batch.earlier_visits),
        counts=_counted(changes) - _counted(past.withdrawn),
        edits=_EDITS.rows(batch.edits),
    )


class _Batch:
    """Applies observations one by one to the stored pages, and collects the rows to write."""

    def __init__(self, stored: dict[str, Page], versions: Versions) -> None:
        self._stored, self._versions, self._reextracted = stored, versions, set[str]()
        self.pages: dict[str, Page] = {}
        self.new_texts: dict[str, Observation] = {}
        self.corrected_texts: dict[str, Observation] = {}
        self.fingerprints: dict[str, dict[str, Any]] = {}
        self.visits: dict[str, Observation] = {}  # each page's last
        self.earlier_visits: list[Observation] = []
        self.changes: list[dict[str, Any]] = []
        self.edits: list[Observation] = []

    def extend(self, past: Past) -> None:
        self.pages |= past.pages
        self.new_texts |= past.new_texts
        self.corrected_texts |= past.corrected_texts
        self.fingerprints |= past.fingerprints
        self.changes += past.changes
        self.edits += past.edits
        for visit in past.visits:
            self._note_visit(visit)

    def apply(self, seen: Observation) -> None:
        key, status = seen["key"], seen["sight"]
        old = self.pages.get(key) or self._stored.get(key)
        # A page that returns to an earlier text gets that version's id again.
        known = seen["fetch_id"] if status == FetchStatus.VERSION else self._versions.equal_to(seen)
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
            visit = seen | {"changed": _has_changed(old, page, seen, change)}
            visit["days"] = (seen["fetched_at"] - old.fetched_at) / DAY if old else 0
            if page and page.problem == Quality.SOFT_404 and not page.gone:
                visit["max_days"] = seen["min_days"]  # come back soon, to confirm it
            self._note_visit(visit)

    def _note_visit(self, visit: Observation) -> None:
        if before := self.visits.get(visit["key"]):
            days = 0 if before["changed"] is None else max(before["days"], 0)
            self.earlier_visits.append(before | {"days": days, "changed": bool(before["changed"])})
        self.visits[visit["key"]] = visit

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
            # An imported revisit record may bring back a capture that is a version already.
            had = self._versions.get(version_id)
            row = seen | {"version_id": version_id, "url": page.url}
            row["fetched_at"] = had.get("fetched_at", seen["fetched_at"])
            is_stored = (is_correction or had) and version_id not in self.new_texts
            (self.corrected_texts if is_stored else self.new_texts)[version_id] = row
            self._versions.add(row)
        if not old or is_other_version or (page.digest, page.reading) != (old.digest, old.reading):
            self.fingerprints[page.key] = {name: seen[name] for name in OF_TEXT}
        elif (page.canonical, page.eligible) != (old.canonical, old.eligible):
            self.fingerprints.setdefault(page.key, {})


def _stored(reader: Reader, extracted: pa.Table) -> tuple[list[dict[str, Any]], Versions]:
    """The batch's pages, and the versions of those that seem changed."""
    batch = extracted.select(["key", "imported", *Version._fields])
    named = map(identity, extracted["canonical"].drop_null().unique().to_pylist())
    keys = pa.table({"key": pa.array({*batch["key"].to_pylist(), *named}, TEXT)})
    rows = reader.query(_PAGES, {"batch": keys}, near=KeyRanges.of_keys(keys["key"]))
    stored = {row["key"]: row for row in rows.to_pylist()}
    differing = [
        {"key": row["key"], "version_id": stored[row["key"]]["version_id"]}
        for row in batch.to_pylist()
        if row["digest"] and row["key"] in stored
        if row["imported"] or Version.of(row)[1:] != Version.of(stored[row["key"]])[1:]
    ]
    return list(stored.values()), Versions(reader, differing)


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


def _counted(changes: list[dict[str, Any]]) -> Counter[tuple[str, str]]:
    return Counter((row["run_id"], row["kind"]) for row in changes if not row["hidden"])


def _for_dedup(page: Page) -> dict[str, Any]:
    return {
        "key": page.key,
        "url": page.url,
        "seed": page.seed,
        "canonical": page.canonical and identity(page.canonical),
        "first_seen_at": page.first_seen_at,
        "eligible": page.eligible,
    }
