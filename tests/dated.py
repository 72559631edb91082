"""Pages with a history, committed straight to a store. Night 0 is 2026-03-01."""

from datetime import timedelta

from nightcrawl.storage.tables.crawl import FETCHES, RUNS
from nightcrawl.storage.tables.text import CHANGES, EXCLUSIONS, PAGES, TEXTS
from tests.corpus import START, Corpus, url


def night(number, hours=0):
    return START + timedelta(days=number, hours=hours)


def day(number):
    return night(number).date()


class Dated(Corpus):
    def see(self, number, texts, *, hidden=False, **fields):
        """New versions from that night, as {name: text}."""
        at, before = night(number), dict(self.pages)
        self.publish(texts, fetched_at=at, first_seen_at=at, last_changed_at=at, **fields)
        changes, fetches = [], []
        for name in texts:
            page, old = self.pages[name], before.get(name, {})
            page["first_seen_at"] = old.get("first_seen_at", at)
            change = {"seen_at": at, "kind": "changed" if old else "new", "hidden": hidden}
            changes.append(page | change | {"previous_version_id": old.get("version_id")})
            fetches.append(page | {"fetch_id": page["version_id"], "role": "page", "outcome": "ok"})
        rows = {CHANGES: CHANGES.rows(changes), FETCHES: FETCHES.rows(fetches)}
        self.writer.commit(rows | {PAGES: PAGES.rows(self.pages[name] for name in texts)})

    def lose(self, number, name, moved_to=None):
        self.mark(name, gone=True, moved_to=moved_to)
        page = self.pages[name]
        row = {"seen_at": night(number), "kind": "gone", "previous_version_id": page["version_id"]}
        self.writer.commit({CHANGES: CHANGES.rows([page | row])})

    def exclude(self, name, reason, since, until=None):
        row = {"key": url(name), "since": since, "until": until, "reason": reason}
        self.writer.commit({EXCLUSIONS: EXCLUSIONS.rows([row])})

    def run(self, number, outcome="finished", stop_reason="done"):
        """A run from an hour before that night's visits until an hour after. Returns its id."""
        row = {
            "run_id": f"{number:08x}-0000-7000-8000-000000000000", "kind": "crawl",
            "started_at": night(number, -1), "updated_at": night(number, 1),
            "outcome": outcome, "stop_reason": stop_reason,
        }  # fmt: skip
        self.writer.commit({RUNS: RUNS.rows([row])})
        return row["run_id"]

    def rewrite(self, name, **fields):
        """Change the stored row of the page's present text."""
        [row] = self.writer.look_up(TEXTS, [self.pages[name]["version_id"]]).to_pylist()
        self.writer.commit({TEXTS: TEXTS.rows([row | fields])})
