"""The site's routes, who may use them, and the headers that keep a page to itself."""

import asyncio
import base64
import secrets
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route

from nightcrawl.api.corpus import Corpus
from nightcrawl.browse import pages
from nightcrawl.browse.markup import TEMPLATES
from nightcrawl.browse.pages import Asked, View
from nightcrawl.fulltext.live import LiveIndex
from nightcrawl.storage.errors import InputError, NightcrawlError
from nightcrawl.storage.store import Store

Handler = Callable[[Corpus, Asked], View | str]  # a string is an address to go to instead

_PAGES: dict[str, Handler] = {
    "/": pages.home,
    "/search": pages.search,
    "/page": pages.page,
    "/diff": pages.diff,
    "/changes": pages.changes,
    "/site": pages.site,
    "/watch": pages.watch,
}
_AT_ONCE = 4  # requests, each with a database of its own
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",  # a purged page must not live on in a browser
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
}


def create_app(
    store: Store, config: str | None, index: LiveIndex, host: str, password: str | None
) -> Starlette:
    """`password` is user:password. Without one, it answers only as `host` or localhost."""
    name, turns = store.location.rstrip("/").rpartition("/")[2], asyncio.Semaphore(_AT_ONCE)

    def render(asked: Asked, view: View) -> Response:
        values = {"name": name, "asked": asked, "now": datetime.now(UTC), **view.values}
        html = TEMPLATES.get_template(f"{view.template}.html").render(values)
        return HTMLResponse(html, view.status, _HEADERS)

    def answer(handler: Handler, asked: Asked) -> Response:
        try:
            with Corpus(store, config, index) as corpus:
                view = handler(corpus, asked) if store.manifest().number else View("empty", {})
        except NightcrawlError as error:
            status = {InputError: 400, NightcrawlError: 404}.get(type(error), 500)
            view = View("problem", {"message": str(error)}, status)
        return RedirectResponse(view, 303) if isinstance(view, str) else render(asked, view)

    def endpoint(handler: Handler) -> Callable[[Request], Awaitable[Response]]:
        async def respond(request: Request) -> Response:
            async with turns:
                return await run_in_threadpool(answer, handler, _asked(request))

        return respond

    def not_found(request: Request, _: Exception) -> Response:
        return render(_asked(request), View("problem", {"message": "There is no such page."}, 404))

    if password:
        guard = Middleware(BaseHTTPMiddleware, dispatch=_requiring(password))
    else:  # A web page could otherwise read the store by pointing its own name at loopback.
        guard = Middleware(TrustedHostMiddleware, allowed_hosts=["localhost", host])
    routes = [Route(path, endpoint(handler)) for path, handler in _PAGES.items()]
    return Starlette(routes=routes, middleware=[guard], exception_handlers={404: not_found})


def _asked(request: Request) -> Asked:
    given = {name: value.strip() for name, value in request.query_params.items()}
    return Asked(request.scope["path"], {name: value for name, value in given.items() if value})


def _requiring(password: str) -> Callable[[Request, RequestResponseEndpoint], Awaitable[Response]]:
    expected = base64.b64encode(password.encode())

    async def check(request: Request, proceed: RequestResponseEndpoint) -> Response:
        scheme, _, given = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() == "basic" and secrets.compare_digest(given.encode(), expected):
            return await proceed(request)
        challenge = {"WWW-Authenticate": 'Basic realm="nightcrawl", charset="UTF-8"'}
        return PlainTextResponse("This needs the user name and password.", 401, challenge)

    return check
