"""Passes of a watch over a real store, with pages handed to it in place of fetched."""

import hashlib
from datetime import timedelta

from nightcrawl.storage.archive.warc import Place
from nightcrawl.tasks.clock import Clock
from nightcrawl.tasks.watches.captures import Capture, Failure
from nightcrawl.tasks.watches.parsing.document import Document
from nightcrawl.tasks.watches.passes.watch_pass import WatchPass
from nightcrawl.tasks.watches.settings import Watch

ORIGIN = "http://shop.example"


class Watcher:
    """`site` gives the mock server's Page for a path. Each pass is a minute after the last."""

    def __init__(self, writer, name, site, **settings):
        self.writer, self.name, self.site, self.minutes = writer, name, site, 0
        self.settings = {"name": name, "listing": f"{ORIGIN}/shop"} | settings
        self._bodies = {}

    def __call__(self, minutes=1):
        self.minutes += minutes
        self.rounds, self.parsed = [], []
        clock = Clock(timedelta(minutes=self.minutes))
        rounds = WatchPass(self.writer.con, Watch(**self.settings), self, clock).run()
        try:
            urls = next(rounds)
            while True:
                self.rounds.append([url.removeprefix(ORIGIN) for url in urls])
                urls = rounds.send({url: self._answer(url) for url in urls})
        except StopIteration as end:
            self.report, rows = end.value
        self.writer.commit(rows)
        (events,) = [data for table, data in rows.items() if table.name == "events"]
        return {(e["sku"], e["kind"], e["old"], e["new"]) for e in events.to_pylist()}

    @property
    def items_asked(self):
        return {path.rpartition("/")[2] for urls in self.rounds for path in urls if "item" in path}

    def view(self, name, columns):
        sql = f"SELECT {columns} FROM {name} WHERE watch = ? ORDER BY ALL"
        with self.writer.store.connect() as con:
            return con.execute(sql, [self.name]).fetchall()

    def read(self, capture, reader, *args):
        self.parsed.append(capture.url.removeprefix(ORIGIN))
        return reader(Document(capture.url, self._bodies[capture.id], None), *args)

    def _answer(self, url):
        page = self.site(url.removeprefix(ORIGIN))
        if page.status != 200:
            return Failure(f"the server answered {page.status}", not_found=page.status == 404)
        body = page.body.encode()
        capture_id = hashlib.sha256(url.encode() + body).hexdigest()
        self._bodies[capture_id] = body
        return Capture(url, capture_id, Place("", 0, 0))
