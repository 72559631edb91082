"""Night after night of real crawls of three changing sites, with a fault on many of them."""

import json
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from random import Random

import psutil

from nightcrawl.flows.runtime.embedded import prefect_server
from nightcrawl.storage.store import Store
from nightcrawl.storage.verify.audit import verify
from tests.crawler import WORKERS, Crawler, article, prose
from tests.mockserver import Page, Redirect, Server

SETTINGS = {
    "max_revisit": "1d",  # so that a fault meets a visit
    "max_html_size": "200KB",
    "attempts": 1,
    "sitemaps": False,
    "allow_private": True,
    "reader_grace": "1s",  # a night passes in about as long
}
OUTAGES = ("parked", "redirected", "not found", "server error")
FAULTS = (*OUTAGES, "killed run", "killed worker", "oversized page", "lost file", "cut file")
QUIET_NIGHTS = 3  # at the end, with no fault or edit: a deleted page takes two visits to confirm
_LATEST = "SELECT run_id, outcome FROM runs WHERE kind = 'nightly' ORDER BY started_at DESC LIMIT 1"


class Site:
    """A home page that links to all the others, which are edited, added and deleted."""

    def __init__(self, server, chance):
        self.server, self._chance = server, chance
        self.texts = {path: prose(server.url(path)) for path in ("/", *map("/{}".format, range(8)))}
        self.answer = None  # what a fault puts in place of a page, if anything
        server.fallback = lambda request: (self.answer and self.answer(request)) or self._page

    def change(self, night):
        path, roll = self._chance.choice(list(self.texts)[1:]), self._chance.random()
        text = prose((self.server.host, night))
        if roll < 0.5:
            self.texts[path] = text
        elif roll < 0.6:
            self.texts[f"/night-{night}"] = text
        elif roll < 0.7 and len(self.texts) > 7:
            del self.texts[path]

    def _page(self, request):
        if request.path not in self.texts:
            return Page("Not found", status=404)
        links = list(self.texts) if request.path == "/" else ["/"]
        return article(request.path, *links, text=self.texts[request.path])


@dataclass
class Result:
    faults: Counter = field(default_factory=Counter)
    runs: dict = field(default_factory=dict)  # by outcome
    pages: int = 0
    lost: Counter = field(default_factory=Counter)  # files, by what they held
    problems: list = field(default_factory=list)


class Soak:
    def __init__(self, folder, sites, registrar, chance):
        self.crawler, self.sites, self.chance = Crawler(folder), sites, chance
        self.registrar, self.result, self.night = registrar, Result(), 0
        self.seeds = [site.server.url() for site in sites]

    def crawl(self, *, change=True):
        """One night. Returns its run's row of `runs`."""
        self.night += 1
        self.crawler.days = self.night
        for site in self.sites:
            site.server.log.clear()
            if change:
                site.change(self.night)
        return self._row(self.crawler(*self.seeds, kind="nightly", **SETTINGS).run_id)

    def suffer(self, fault):
        """Bring on the fault for as many nights as it lasts, and check that `runs` tells of it."""
        site = self.chance.choice(self.sites)
        self.result.faults[fault] += 1
        if fault in OUTAGES:
            seen = self._outage(site, fault)
        elif fault.endswith("file"):
            seen = self._damage(fault)
        else:
            seen = getattr(self, "_" + fault.replace(" ", "_"))(site)
        site.answer = None
        self.check(seen, f"`runs` does not show the fault: {fault}")

    def maintain(self):
        from nightcrawl.flows.maintenance import maintain

        report = maintain(self.crawler.request(**SETTINGS).settings, threading.Event())
        self.check(not report.failed, f"maintenance failed: {report.markdown()}")

    def compare(self):
        stored = dict(self.crawler.sql("SELECT url, text FROM documents"))
        true = {s.server.url(path): text for s in self.sites for path, text in s.texts.items()}
        wrong = sorted({url for url, _ in stored.items() ^ true.items()})
        self.check(not wrong, f"documents differ from the sites at {wrong}")
        self.result.pages = len(true)

    def conclude(self):
        self.compare()
        damage = verify(Store(self.crawler.store)).damage
        self.check(not damage, f"the store does not verify: {damage}")
        self.result.runs = dict(self.crawler.sql("SELECT outcome, count(*) FROM runs GROUP BY 1"))
        self.check("running" not in self.result.runs, "a run is stuck")

    def check(self, holds, problem):
        if not holds:
            self.result.problems.append(f"night {self.night}: {problem}")

    def _outage(self, site, fault):
        site.answer = {
            "parked": _for_sale,
            "redirected": lambda _: Redirect(self.registrar.url("/sale"), 301),
            "not found": lambda _: Page("Not found", status=404),
            "server error": lambda _: Page("Down", status=500),
        }[fault]
        corpus = "SELECT url, text FROM documents WHERE host = ? ORDER BY url", site.server.host
        before = self.crawler.sql(*corpus)
        nights = [self.crawl() for _ in range(self.chance.randint(1, 3))]
        self.check(self.crawler.sql(*corpus) == before, f"the corpus suffered: {fault}")
        return all(run["counts"].get("collapsed") for run in nights)

    def _oversized_page(self, site):
        site.answer = lambda request: request.path == "/" and article("Big", text="word " * 10**5)
        return self.crawl()["counts"].get("failed:too_large")

    def _killed_worker(self, site):
        def kill(request):
            site.answer = None
            for child in psutil.Process().children():
                if request.socket.getpeername() in [c.laddr for c in child.net_connections()]:
                    child.kill()

        site.answer = kill
        return self.crawl()["counts"].get("lost_leases")

    def _killed_run(self, site):
        """`kill -9`, at some moment from its first request to its last commits."""
        self.night += 1
        asked = threading.Event()
        site.answer = lambda _: asked.set()
        command = [
            sys.executable,
            "-m",
            "tests.soak",
            self.crawler.store,
            str(self.night),
            *self.seeds,
        ]
        with subprocess.Popen(command, cwd=Path(__file__).parents[1]) as process:
            self.check(asked.wait(120), "a run made no request")
            time.sleep(self.chance.uniform(0, 1.2))
            process.kill()
        [(run_id, outcome)] = self.crawler.sql(_LATEST)
        self.crawl()
        return outcome != "running" or self._row(run_id)["outcome"] == "interrupted"

    def _damage(self, fault):
        from nightcrawl.tasks.maintenance.repair.repair import repair

        store = Store(self.crawler.store)
        kinds = {
            "manifest": sorted(store.files.list("manifests"))[-1:],
            "warc": sorted(self.crawler.column("SELECT path FROM stored.warcs")),
        }
        for part in store.manifest().parts:
            kinds.setdefault(part.table, []).append(part.path)
        kind = self.chance.choice(sorted(kinds) + ["manifest", "warc"] * 2)
        file = self.crawler.store / self.chance.choice(kinds[kind])
        if fault == "lost file":
            file.unlink()
        else:
            file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
        self.result.lost[kind] += 1
        request = self.crawler.request(**SETTINGS)
        done = repair(store, request.settings, WORKERS.parsers, request.clock.now())
        self.check(not done.remaining, f"repair of {kind} left {done.remaining}")
        return done.run_id and self._row(done.run_id)["kind"] == "repair"

    def _row(self, run_id):
        sql = "SELECT kind, outcome, counts FROM runs WHERE run_id = ?"
        [(kind, outcome, counts)] = self.crawler.sql(sql, run_id)
        return {"kind": kind, "outcome": outcome, "counts": json.loads(counts)}


def soak(folder, nights, seed, *, calm=4, tell=lambda line: None):
    """Faults come in shuffled rounds of every kind, with up to `calm` ordinary nights between."""
    chance = Random(seed)
    with ExitStack() as stack:
        *servers, registrar = (stack.enter_context(Server(f"127.0.0.{n}")) for n in range(2, 6))
        registrar.fallback = _for_sale
        run = Soak(folder, [Site(server, chance) for server in servers], registrar, chance)
        faults, maintained = [], 0
        run.crawl()
        while run.night < nights - QUIET_NIGHTS:
            faults = faults or chance.sample(FAULTS, len(FAULTS))
            tell(f"night {run.night}: {faults[-1]}; {len(run.result.problems)} problems so far")
            run.suffer(faults.pop())
            for _ in range(min(chance.randint(1, calm), nights - QUIET_NIGHTS - run.night)):
                run.crawl()
            if run.night >= maintained + 7:
                maintained = run.night
                run.maintain()
        for _ in range(QUIET_NIGHTS):
            run.crawl(change=False)
        run.conclude()
        return run.night, run.result


def _for_sale(request):
    return article("For sale", text=f"This domain is for sale, and {request.path} is no more.")


if __name__ == "__main__":  # the night that is to be killed
    with prefect_server():
        crawler = Crawler(sys.argv[1])
        crawler.days = int(sys.argv[2])
        crawler(*sys.argv[3:], kind="nightly", **SETTINGS)
