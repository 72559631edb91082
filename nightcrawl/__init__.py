"""An incremental, polite web crawler. `crawl` fills a store, and `connect` opens it for SQL.

Each function imports what it needs when it is called, so importing this is quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from nightcrawl.api.reading import Hit, Hits, connect, diff, export, search, show, why
from nightcrawl.api.running import RunError, crawl, import_warc, monitor
from nightcrawl.storage.errors import InputError, NightcrawlError, StoreError

if TYPE_CHECKING:
    from nightcrawl.explore.corpus_diff import PageDifference
    from nightcrawl.explore.page import Page
    from nightcrawl.explore.why import Explanation
    from nightcrawl.flows.run.summary import Summary
    from nightcrawl.flows.ui.pass_report import PassReport

__all__ = [
    "Explanation",
    "Hit",
    "Hits",
    "InputError",
    "NightcrawlError",
    "Page",
    "PageDifference",
    "PassReport",
    "RunError",
    "StoreError",
    "Summary",
    "connect",
    "crawl",
    "diff",
    "export",
    "import_warc",
    "monitor",
    "search",
    "show",
    "why",
]
_LATE = {
    "Explanation": "explore.why",
    "Page": "explore.page",
    "PageDifference": "explore.corpus_diff",
    "Summary": "flows.run.summary",
    "PassReport": "flows.ui.pass_report",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _LATE:
            raise AttributeError(f"module 'nightcrawl' has no attribute {name!r}")
        return getattr(import_module(f"nightcrawl.{_LATE[name]}"), name)
