"""Rebuild texts, changes, pages, fingerprints and the extraction queue, adding no false change."""

from collections import Counter
from contextlib import closing
from dataclasses import dataclass

from nightcrawl.storage.rewrite.revise import Revision, Update, revise
from nightcrawl.storage.sql import load
from nightcrawl.storage.tables.crawl import ERASED
from nightcrawl.storage.tables.outage import HELD
from nightcrawl.storage.tables.text import (
    CHANGES,
    EXCLUSIONS,
    FINGERPRINTS,
    PAGES,
    PENDING,
    TEXTS,
)
from nightcrawl.tasks.changes.pages import READABLE
from nightcrawl.tasks.changes.templates import extractor_configs
from nightcrawl.tasks.dedup.gate import EPOCH, update_exclusions
from nightcrawl.tasks.dedup.judge import judge
from nightcrawl.tasks.dedup.views import find_views
from nightcrawl.tasks.extract import parser
from nightcrawl.tasks.extract.batch_config import ExtractorConfigs
from nightcrawl.tasks.extract.content import Quality, unreadable
from nightcrawl.tasks.extract.digests import stamps
from nightcrawl.tasks.extract.digests.fingerprint import fingerprint
from nightcrawl.tasks.fetch_status import WITH_CAPTURE
from nightcrawl.tasks.maintenance.repair.responses import Row, reparse
from nightcrawl.tasks.maintenance.repair.settings import RepairSettings
from nightcrawl.tasks.maintenance.repair.staged_writer import StagedWriter
from nightcrawl.tasks.pool import Pool
from nightcrawl.tasks.web.robots.robots_txt import Robots
from nightcrawl.tasks.web.urls.normalize import identity

_NO_TEXT = "{} NOT IN (SELECT version_id FROM stored.texts)"
_NO_BODY = f"warc_file IS NULL AND sight IN {tuple(map(str, WITH_CAPTURE))}"
_REDIGESTED = """SELECT p.* REPLACE (t.digest AS digest, NULL AS reading)
    FROM stored.pages p JOIN stored.texts t USING (version_id) WHERE p.digest <> t.digest"""
_RUNS_WITH_CHANGES = "SELECT DISTINCT run_id FROM stored.changes"
_WORDS = "SELECT p.*, t.title, t.text FROM stored.pages p JOIN stored.texts t USING (version_id)"


@dataclass(frozen=True)
class TextRepair:
    staged: StagedWriter
    settings: RepairSettings
    pool: Pool

    def run(self) -> Counter[str]:
        staged, lost, counts = self.staged, self.staged.lost, Counter[str]()
        if TEXTS.name in lost:
            counts["rebuilt:texts"] = self._extract_versions()
        counts["pages_lost"] = self._drop_what_has_no_text()
        if CHANGES.name in lost:
            counts["rebuilt:changes"] = staged.put(CHANGES, load(__file__, "changes"))
        if PAGES.name in lost:
            for rows in staged.rows(load(__file__, "pages")):
                staged.commit({PAGES: PAGES.rows(map(self._page, rows))})
                counts["rebuilt:pages"] += len(rows)
        if counts["pages_lost"] or lost & {TEXTS.name, PAGES.name, FINGERPRINTS.name}:
            counts["rebuilt:fingerprints"] = self._fingerprint()
        if EXCLUSIONS.name in lost:
            counts["rebuilt:exclusions"] = self._exclude()
        if counts["pages_lost"] or lost & {PAGES.name, PENDING.name, HELD.name}:
            for rows in staged.rows(load(__file__, "unread")):
                queued = (row | self._flags(row, row) for row in rows)
                staged.commit({PENDING: PENDING.rows(queued)})
                counts["rebuilt:pending"] += len(rows)
        return counts

    def _extract_versions(self) -> int:
        count = 0
        for rows in self.staged.rows(load(__file__, "versions")):
            texts = TEXTS.rows(row | text for row in rows if (text := self._extract(row, row)))
            self.staged.commit({TEXTS: texts})
            count += texts.num_rows
        self.staged.put(PAGES, _REDIGESTED)  # the current extractor may give another text
        return count

    def _drop_what_has_no_text(self) -> int:
        """Drop pages whose text and capture are both lost. Exports delete them until refetched."""
        staged, textless = self.staged, _NO_TEXT.format("version_id")
        staged.con.execute(
            f"CREATE TEMP TABLE textless AS SELECT key FROM stored.pages WHERE {textless}"
        )
        earlier = Update(_NO_TEXT.format("previous_version_id"), {"previous_version_id": "NULL"})
        revisions = [
            Revision(PAGES, drop="key IN (FROM textless)"),
            Revision(CHANGES, drop=textless, updates=[earlier]),
            *(Revision(table, drop=_NO_BODY) for table in (PENDING, HELD)),
        ]
        swap = revise(staged, revisions)
        staged.commit(add=swap.add, drop=swap.drop)
        return staged.put(ERASED, "SELECT md5(key) AS page_id FROM textless")

    def _page(self, row: Row) -> Row:
        """A row of `pages`, with the latest capture's flags if that has the version's text."""
        before = {name: value for name, value in (row["before"] or {}).items() if value is not None}
        capture, latest, page = row["capture"] or {}, row["latest"] or {}, before | row
        text = self._extract(capture, row)
        guess = before.get("quality") or (Quality.OK if row["has_text"] else Quality.EMPTY)
        page |= {"quality": text.get("quality", guess), "problem": None}
        if latest.get("outcome") == "withheld":
            return page | self._flags(capture, row) | {"noindex": True, "problem": "withheld"}
        same = latest.get("fetch_id") == row["version_id"]
        now = text if same else self._extract(latest, row)
        if same or not now or _is_of_version(now, row, text):
            page["last_stamps"] = stamps.follow(row["stamps"], now["stamps"]) if now else None
            page["fetched_at"] = max(row["fetched_at"], row["confirmed_at"] or row["fetched_at"])
            capture = latest if now else capture
        elif now["quality"] not in READABLE:
            page["problem"] = now["quality"]
        page |= self._flags(capture, row) | {name: text.get(name) for name in ("blocks", "fields")}
        if self._configs(row).is_follow_only(row):
            page["follow_only"] = "setting"
        return page | {"canonical": row["moved_to"] or page["canonical"]}

    def _fingerprint(self) -> int:
        self.staged.clear(FINGERPRINTS)
        count = 0
        for pages in self.staged.rows(_WORDS, TEXTS.group_rows):
            for page in pages:
                page.update(
                    vars(fingerprint(page.pop("text") or "", page["title"])),
                    canonical=page["canonical"] and identity(page["canonical"]),
                    eligible=page["quality"] in READABLE
                    and not (page["gone"] or page["noindex"] or page["follow_only"]),
                )
            fingerprints = judge(self.staged, FINGERPRINTS.rows(pages), self.settings)
            self.staged.commit({FINGERPRINTS: fingerprints})
            count += len(pages)
        return count

    def _exclude(self) -> int:
        """A page that is a copy or a view now is taken to have always been one."""
        staged = self.staged
        staged.clear(EXCLUSIONS)
        run_ids = [one for (one,) in staged.con.sql(_RUNS_WITH_CHANGES).fetchall()]
        rows = update_exclusions(
            staged, run_ids, EPOCH, EPOCH, find_views(staged, EPOCH, self.settings)
        )
        staged.commit({EXCLUSIONS: rows})
        return int(rows.num_rows)

    def _extract(self, capture: Row, page: Row) -> Row:
        if not capture.get("warc_file"):
            return {}
        how = self._configs(page).of(page)
        call = self.staged.store.location, {name: capture.get(name) for name in parser.NEEDS}, how
        limit = self.settings.extract_timeout.total_seconds()
        try:
            memory = self.staged.memory.parser
            with closing(
                self.pool.map(parser.parse, [call], timeout=limit, memory=memory)
            ) as results:
                [columns] = results
        except ChildProcessError as cause:
            return parser.columns(unreadable(f"its parser was lost: {cause}"), how)
        return columns

    def _configs(self, page: Row) -> ExtractorConfigs:
        return extractor_configs(self.staged.con, self.settings, PAGES.rows([page]))

    def _flags(self, capture: Row, page: Row) -> Row:
        parsed = reparse(self.staged.store.files, {"warc_file": None} | capture, self.settings)
        return {
            "canonical": parsed.canonical,
            "noindex": "noindex" in parsed.directives and not self.settings.owns(page["url"]),
            "noai": "noai" in parsed.directives,
            "ai_barred": Robots(page["robots"] or b"").ai_refusal(page["url"]) is not None,
        }


def _is_of_version(capture: Row, stored: Row, extracted: Row) -> bool:
    """A version that was stored with no `details` was compared by its words alone."""
    names: tuple[str, ...] = ("digest", "details") if stored["details"] else ("digest",)
    if stamps.has_times(stored["stamps"]):  # Relative times change its words as they age.
        names = ("details",)
    return any(all(capture[n] == version.get(n) for n in names) for version in (stored, extracted))
