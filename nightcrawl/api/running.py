"""Run a crawl, an import or a pass of the watches, as a Prefect flow."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from nightcrawl.api.options import Options, Place, Texts, as_list, as_text
from nightcrawl.storage.errors import InputError, NightcrawlError, store_errors

if TYPE_CHECKING:
    from nightcrawl.flows.run.request import Request
    from nightcrawl.flows.run.summary import Summary
    from nightcrawl.flows.runtime.workers import Workers
    from nightcrawl.flows.settings.model import Settings
    from nightcrawl.flows.ui.pass_report import PassReport

Progress = Callable[["Summary"], object]


class RunError(NightcrawlError):
    """A run was stopped, or met an error. What it had done is committed, and is in `summary`."""

    def __init__(self, message: str, summary: Any) -> None:
        super().__init__(message, summary)
        self.summary = summary

    def __str__(self) -> str:
        return str(self.args[0])


def crawl(
    seeds: str | Iterable[str] = (),
    *,
    store: Place | None = None,
    config: Place | None = None,
    refresh: bool = False,
    once: bool = False,
    progress: Progress | None = None,
    **settings: Unpack[Options],
) -> "Summary":
    """Crawl from these URLs or, with none, whatever is due in the store.

    `settings` win over the environment and nightcrawl.toml. `refresh` makes every known URL due,
    `once` leaves the seeds unremembered, and `progress` is called with the summary so far.
    Within a Prefect flow, this is a subflow.
    """
    from nightcrawl.flows.run.request import Request
    from nightcrawl.storage.store import Store
    from nightcrawl.tasks.frontier.seeds.files import parse_seed
    from nightcrawl.tasks.frontier.seeds.seed_urls import SeedUrls

    given = {name: value for name, value in settings.items() if value is not None}
    chosen = load(given, store, config)
    listed = [seeds] if isinstance(seeds, str) else seeds
    urls = listed if isinstance(listed, SeedUrls) else SeedUrls(map(parse_seed, map(_text, listed)))
    if not urls and not chosen.site:
        Store(chosen.store).require()
    request = Request(
        settings=chosen, seeds=urls, given=frozenset(given), once=once, refresh=refresh
    )
    return checked(run(request, progress))


def _text(seed: object) -> str:
    if not isinstance(seed, str):
        raise InputError(f"A seed is a URL as text, and {seed!r} is not.")
    return seed


def import_warc(
    files: Place | Iterable[Place],
    *,
    store: Place | None = None,
    config: Place | None = None,
    progress: Progress | None = None,
    **settings: Unpack[Options],
) -> "Summary":
    """Add the captures in WARC or WACZ files to the store, at their own dates. It makes no request.

    A damaged record raises nothing, and is named in the summary's `unread_records`.
    """
    return checked(run(import_request(files, load(settings, store, config)), progress))


def import_request(files: Place | Iterable[Place], settings: "Settings") -> "Request":
    from nightcrawl.flows.run.request import Request
    from nightcrawl.tasks.maintenance.importing.sources import check

    listed = [files] if isinstance(files, str | os.PathLike) else files
    if not (paths := [Path(file).expanduser() for file in listed]):
        raise InputError("There is nothing to import. Name at least one WARC or WACZ file.")
    for path in paths:
        check(path)
    settings = settings.model_copy(update={"max_time": None, "shard": None})
    return Request(settings=settings, kind="import", files=tuple(paths))


def monitor(
    names: Texts = (),
    *,
    store: Place | None = None,
    config: Place | None = None,
    progress: Progress | None = None,
    **settings: Unpack[Options],
) -> "PassReport":
    """Make one pass of the named watches, or of all. Raises if a watch fails or is broken."""
    chosen = load(settings, store, config)
    chosen.watches_named(wanted := as_list(names))  # check the names before Prefect starts
    with running() as workers:
        from nightcrawl.flows.monitor import run_monitor

        report = run_monitor(chosen, workers, wanted, listener=_listener(progress))
    if report.ending.outcome != "finished":
        raise RunError(report.ending.explanation, report)
    return report


def load(given: Mapping[str, Any], store: Place | None, config: Place | None) -> "Settings":
    from nightcrawl.flows.settings.sources import load_settings

    texts = {name: os.fspath(v) if isinstance(v, os.PathLike) else v for name, v in given.items()}
    return load_settings(texts | {"store": as_text(store)}, as_text(config))


def run(request: "Request", progress: Progress | None) -> "Summary":
    settings, fetchers, parsers = request.settings, 0, 0
    if not settings.dask:
        # Without seeds, it may turn out that nothing is due.
        wanted = len(request.seeds) or 1 if request.policy.fetches else 2 * len(request.files)
        fetchers = min(settings.memory.workers, wanted)
        parsers = int(settings.extract and bool(request.seeds or not request.policy.fetches))
    with running(fetchers, parsers) as workers:
        from nightcrawl.flows.crawl import crawl

        return crawl(request, workers, _listener(progress))


def checked(summary: "Summary") -> "Summary":
    """Raise if the run met an error or was stopped. Failed or barred pages raise nothing."""
    if error := summary.error:
        unsaid = (one for one in summary.seed_problems.items() if one[1] not in error)
        problem = next(unsaid, None)
        raise RunError(error + (f" {problem[0]}: {problem[1]}." if problem else ""), summary)
    if summary.outcome == "interrupted":
        raise RunError(summary.explanation or "It was stopped.", summary)
    return summary


@contextmanager
def running(fetchers: int = 0, parsers: int = 0) -> Iterator["Workers"]:
    """Run Prefect, and start this many workers while it and the flows load."""
    from nightcrawl.flows.runtime.embedded import prefect_server
    from nightcrawl.flows.runtime.workers import Workers

    with store_errors(), Workers() as workers:
        workers.fetchers.prepare(min(1, fetchers))  # more would take this process's core
        with prefect_server():
            workers.fetchers.prepare(fetchers)
            workers.parsers.prepare(parsers)
            yield workers


def _listener(progress: Progress | None) -> Callable[["Summary"], Any]:
    return progress or (lambda _: None)
