"""Drive the real flow from a test: in this process, or as the command line in another."""

import random
import re
import subprocess
import sys
import threading
import time
from datetime import timedelta

import nightcrawl
from nightcrawl.flows.runtime.workers import Workers
from tests.mockserver import Page

COMMAND = [sys.executable, "-m", "nightcrawl"]
WORKERS = Workers()  # kept from test to test, since starting one takes a second
WORDS = (  # noqa: SIM905
    "harbour ferry lantern orchard signal winter market bridge garden copper meadow engine valley "
    "letter candle timber anchor village thunder kitchen library saddle compass mirror barley"
).split()


class Crawler:
    """Crawls into one store, with no delay unless asked. Set `days` to move the clock on."""

    def __init__(self, store):
        self.store = store
        self.days = 0

    def request(self, *seeds, once=False, refresh=False, kind="crawl", pages=(), **given):
        from nightcrawl.flows.run.request import Request
        from nightcrawl.flows.settings.validation import validate

        defaults = {"store": str(self.store), "delay": 0, "workers": 2}
        return Request(
            settings=validate({"the test": defaults | given}),
            kind=kind,
            seeds=seeds,
            pages=pages,
            given=frozenset(given),
            once=once,
            refresh=refresh,
            clock_offset=timedelta(days=self.days),
        )

    def __call__(self, *seeds, **options):
        from nightcrawl.flows.crawl import crawl

        return crawl(self.request(*seeds, **options), WORKERS)

    def import_warc(self, *files, **options):
        from nightcrawl.api.running import import_request
        from nightcrawl.flows.crawl import crawl

        return crawl(import_request(files, self.request(**options).settings), WORKERS)

    def until(self, condition, *seeds, **options):
        """Crawl, and ask the run to stop once `condition()` holds."""
        from prefect import flow

        from nightcrawl.flows.crawl import carry_out

        stop, request = threading.Event(), self.request(*seeds, **options)
        return flow(
            lambda: carry_out(request, stop, WORKERS, lambda _: condition() and stop.set())
        )()

    def sql(self, query, *parameters):
        with nightcrawl.connect(self.store) as con:
            return con.execute(query, parameters).fetchall()

    def column(self, query, *parameters):
        return [row[0] for row in self.sql(query, *parameters)]


def run_command(*args, timeout=300, **options):
    """Progress lines, which only a slow run prints, are left out of its `stderr`."""
    command = [*COMMAND, *map(str, args)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=timeout, **options)
    result.stderr = without_progress(result.stderr)
    return result


def without_progress(text):
    return re.sub(
        r"(?m)^([\d,]+ pages? · .* queued|\d+% · .* copied|Another crawl holds).*\n", "", text
    )


def prose(seed, words=80):
    """Text that is the same for one seed, and unlike that for any other."""
    return " ".join(random.Random(str(seed)).choices(WORDS, k=words)).capitalize() + "."


def article(name, *links, text=None, head="", **options):
    anchors = "".join(f'<a href="{link}">more</a> ' for link in links)
    return Page(
        f"<html><head><title>{name}</title>{head}</head><body><nav>{anchors}</nav>"
        f"<main><p>{text or prose(name)}</p></main></body></html>",
        **options,
    )


def wait_until(condition, timeout=240):
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.05)
    return result
