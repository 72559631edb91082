"""A real HTTP/1.1 server on loopback, with named misbehaviours and a log to assert on.

with Server() as site:
    site.routes["/"] = Page("<a href=/slow>slow</a>")
    site.routes["/slow"] = SlowDrip()
    crawl(site.url("/"))
    assert site.paths() == ["/robots.txt", "/", "/slow"]
"""

from tests.mockserver.proxy import Proxy
from tests.mockserver.request import Request, Route
from tests.mockserver.routes import (
    Bomb,
    BrokenChunks,
    Chunked,
    CookieRedirect,
    EarlyHints,
    Endless,
    Page,
    Raw,
    Redirect,
    Reset,
    Sequence,
    SlowDrip,
    Stall,
)
from tests.mockserver.server import Server

__all__ = [
    "Bomb",
    "BrokenChunks",
    "Chunked",
    "CookieRedirect",
    "EarlyHints",
    "Endless",
    "Page",
    "Proxy",
    "Raw",
    "Redirect",
    "Request",
    "Reset",
    "Route",
    "Sequence",
    "Server",
    "SlowDrip",
    "Stall",
]
