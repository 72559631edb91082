"""Fetch pages for watches, in rounds: one small run gets what all the watches need next."""

import threading
from collections.abc import Callable, Iterable, Iterator
from datetime import timedelta
from logging import WARNING
from typing import TypeVar

from nightcrawl.flows.run.log import log, lost_parser
from nightcrawl.flows.run.request import Request
from nightcrawl.flows.run.summary import Summary
from nightcrawl.flows.runtime.workers import Workers
from nightcrawl.flows.settings.model import Settings
from nightcrawl.storage.store import Store
from nightcrawl.tasks.clock import Clock
from nightcrawl.tasks.watches.captures import Answers, Parser, Rounds, answers
from nightcrawl.tasks.web.urls.normalize import domain_of, host_of

T = TypeVar("T")


class Fetcher:
    def __init__(
        self,
        settings: Settings,
        stop: threading.Event,
        workers: Workers,
        crawl: Callable[[Request], Summary],
        clock_offset: timedelta = timedelta(0),
    ) -> None:
        # Budgets are for crawls: a pass that is cut short cannot tell what a listing has lost.
        sites = tuple(site.model_copy(update={"max_pages": None}) for site in settings.site)
        self._settings = Settings.model_validate(
            {name: getattr(settings, name) for name in settings.model_fields_set}
            | dict.fromkeys(("max_pages", "max_pages_per_host", "max_time"))
            | {"site": sites, "watch": (), "rule": (), "notify": ()}
        )
        self._render = {
            domain_of(host_of(url)): watch.render
            for watch in settings.watch
            for url in watch.starts
            if watch.render
        }
        self._stop, self._crawl = stop, crawl
        self.store, self.clock = Store(settings.store), Clock(clock_offset)
        self.parser = Parser(
            self.store,
            workers.parsers,
            settings.extract_timeout.total_seconds(),
            settings.memory.parser,
            lambda url, cause: log(WARNING, lost_parser(url, cause)),
        )
        self.requests = 0

    def serve(self, work: Iterable[Rounds[T]]) -> Iterator[T]:
        """Each generator yields URLs, and is sent their pages. Yields what each returns."""
        asking = {rounds: next(rounds) for rounds in work}
        while asking:
            fetched = self._fetch([url for urls in asking.values() for url in urls])
            for rounds, urls in list(asking.items()):
                try:
                    asking[rounds] = rounds.send({url: fetched[url] for url in urls})
                except StopIteration as end:
                    del asking[rounds]
                    yield end.value

    def _fetch(self, urls: list[str]) -> Answers:
        since = self.clock.now()
        if urls and not self._stop.is_set():
            request = Request(
                settings=self._settings,
                kind="monitor",
                pages=tuple(dict.fromkeys(urls)),
                render=self._render,
                refresh=True,
                clock_offset=self.clock.offset,
            )
            self.requests += self._crawl(request).requests
        return answers(self.store, urls, since)
