"""Pages committed straight to a store, for tests of what reads them."""

from datetime import UTC, datetime

from nightcrawl.storage.ids import new_id
from nightcrawl.storage.store import Store
from nightcrawl.storage.tables.text import FINGERPRINTS, PAGES, TEXTS
from nightcrawl.storage.writer import Writer

START = datetime(2026, 3, 1, tzinfo=UTC)
SEED = "https://example.test/"


def url(name):
    return SEED + name


class Corpus:
    """Holds the writer's lock while it is open, as a crawl does."""

    def __init__(self, folder):
        self.store = Store(folder)
        self.writer = Writer.open(self.store)
        self.pages = {}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.writer.close()

    def publish(self, texts, **fields):
        """New versions, as {name: text} or {name: (title, text)}."""
        rows = []
        for name, content in texts.items():
            title, text = content if isinstance(content, tuple) else ("", content)
            self.pages[name] = {
                "key": url(name), "url": url(name), "host": "example.test", "seed": SEED,
                "version_id": new_id(), "quality": "ok", "noindex": False, "gone": False,
                "fetched_at": START, **fields,
            }  # fmt: skip
            rows.append(self.pages[name] | {"title": title, "text": text})
        self.writer.commit({PAGES: PAGES.rows(rows)}, fresh={TEXTS: TEXTS.rows(rows)})

    def mark(self, name, **fields):
        self.pages[name] |= fields
        self.writer.commit({PAGES: PAGES.rows([self.pages[name]])})

    def reprocess(self, name, text):
        self.writer.commit({TEXTS: TEXTS.rows([self.pages[name] | {"text": text}])})

    def copies(self, name, kept):
        verdict = {"key": url(name), "url": url(name), "duplicate_of": kept and url(kept)}
        rows = FINGERPRINTS.rows([verdict | {"kept_key": verdict["duplicate_of"]}])
        self.writer.commit({FINGERPRINTS: rows})
