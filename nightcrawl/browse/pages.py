"""What each page shows: from the query of a request to a template and its values."""

from dataclasses import dataclass
from typing import Any, NamedTuple, cast, get_args
from urllib.parse import urlencode

from nightcrawl.api.corpus import Corpus, Filters
from nightcrawl.explore.changes import Kind
from nightcrawl.explore.words import abridged
from nightcrawl.fulltext.live import StillIndexing
from nightcrawl.report import charts
from nightcrawl.storage.errors import InputError, NightcrawlError, StoreError
from nightcrawl.tasks.web.urls.normalize import host_of

_HITS, _CHANGES, _ROWS, _ITEMS = 10, 20, 50, 12  # on one page
_LAST_PAGE = 10**6
_CONTEXT = 200  # characters on either side of a change


class View(NamedTuple):
    template: str
    values: dict[str, Any]
    status: int = 200


@dataclass(frozen=True, slots=True)
class Asked:
    """A request's path, and those of its parameters that are not blank."""

    path: str
    query: dict[str, str]

    def get(self, name: str) -> str | None:
        return self.query.get(name)

    def required(self, name: str) -> str:
        if name not in self.query:
            raise InputError(f"This page needs `{name}` in its address, as in {self.path}?{name}=…")
        return self.query[name]

    @property
    def number(self) -> int:
        """Of the page, in a list that has several."""
        text = self.query.get("page", "1")
        if not (text.isdecimal() and len(text) < 10 and 1 <= int(text) <= _LAST_PAGE):
            raise InputError(f"`page` takes a whole number from 1 to {_LAST_PAGE:,}.")
        return int(text)

    def part(self, size: int) -> dict[str, Any]:
        return {"limit": size, "offset": size * (self.number - 1)}

    @property
    def filters(self) -> Filters:
        return Filters(site=self.get("site"), since=self.get("since"), until=self.get("until"))

    def but(self, **changes: object) -> str:
        """The address of this page with other parameters."""
        return address(self.path, **self.query | changes)


def address(path: str, /, **query: object) -> str:
    given = urlencode({name: value for name, value in query.items() if value is not None})
    return f"{path}?{given}" if given else path


def home(corpus: Corpus, asked: Asked) -> View:
    sites = corpus.sites(**asked.part(_ROWS))
    values = {"sites": sites, "size": _ROWS, "runs": corpus.runs(6), "watches": corpus.watches()}
    return View("home", values)


def search(corpus: Corpus, asked: Asked) -> View | str:
    if not (words := asked.get("q")):
        return "/"
    if corpus.is_address(words):
        return address("/page", url=words)
    try:
        language = asked.get("language")
        results = corpus.search(words, asked.filters, language=language, **asked.part(_HITS))
    except StillIndexing as waiting:
        return View("indexing", {"message": str(waiting)}, 503)
    return View("search", {"results": results, "size": _HITS})


def page(corpus: Corpus, asked: Asked) -> View:
    first = why = corpus.why(asked.required("url"))
    steps, at, shown, problem = corpus.timeline(why.url), asked.get("at"), None, None
    # A page that has moved shows its own last text. Any other redirect shows where it leads.
    has_moved = steps and why.state == "redirect"
    last = next((step.seen_at for step in reversed(steps) if step.kind != "gone"), None)
    try:
        shown = corpus.show(why.url, at or (last if has_moved else None))
    except (InputError, StoreError):
        raise
    except NightcrawlError as error:
        problem = str(error) if steps else None  # otherwise `why` has the reason
    if shown and not steps:
        why, steps = corpus.why(shown.url), corpus.timeline(shown.url)
    values = {"why": why, "host": host_of(why.url), "page": shown, "problem": problem}
    values |= {"steps": steps, "copies": corpus.copies(why.url, 10)}
    return View("page", values | {"redirected": first.url if first is not why else None})


def diff(corpus: Corpus, asked: Asked) -> View:
    since, until = asked.get("from"), asked.get("to")
    if since and until and len(since) == len(until):  # as a timeline's form gives them
        since, until = sorted([since, until])
    found = corpus.difference(asked.required("url"), since, until)
    passages = [found.body] if asked.get("full") else abridged(found.body, _CONTEXT)
    return View("diff", {"found": found, "passages": passages, "steps": corpus.timeline(found.url)})


def changes(corpus: Corpus, asked: Asked) -> View:
    kind, run, kinds = asked.get("kind"), asked.get("run"), get_args(Kind)
    if kind and kind not in kinds:
        raise InputError(f"`kind` is one of {', '.join(kinds)}.")
    found = corpus.changes(asked.filters, run=run, kind=cast(Kind, kind), **asked.part(_CHANGES))
    runs = corpus.runs(_ROWS)
    if run and run not in {one["run_id"] for one in runs}:
        runs += corpus.runs(1, run)
    return View("changes_seen", {"found": found, "size": _CHANGES, "runs": runs, "kinds": kinds})


def site(corpus: Corpus, asked: Asked) -> View:
    host, reason = asked.required("host").lower(), asked.get("reason")
    if not (groups := corpus.groups(host)):
        raise NightcrawlError(f"The store knows no page on {host}.")
    if not reason:
        return View("site", {"host": host, "groups": groups})
    if not (group := next((one for one in groups if one.reason == reason), None)):
        raise NightcrawlError(f"No URL of {host} has the reason `{reason}` now.")
    urls = corpus.urls(host, reason, **asked.part(_ROWS))
    return View("urls", {"host": host, "group": group, "urls": urls, "size": _ROWS})


def watch(corpus: Corpus, asked: Asked) -> View:
    name = asked.required("name")
    if not (found := next((one for one in corpus.watches() if one["watch"] == name), None)):
        raise NightcrawlError(f"The store has no watch named {name}.")
    items = corpus.items(name, url=asked.get("url"), **asked.part(_ITEMS))
    return View("watch", {"watch": found, "items": items, "size": _ITEMS, "steps": charts.steps})
