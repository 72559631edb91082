"""One loopback server for the demo's sites, which it tells apart by the Host header."""

import hashlib
import threading
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from nightcrawl.demo.content import Moment
from nightcrawl.demo.sites import SITES, Response

HOSTS = {f"{site.key}.localhost": site for site in SITES}


class DemoWeb:
    """Serves while it is open. Set `night` (0 to 3) to move on; `started` dates night 0."""

    def __init__(self) -> None:
        self.night = 0
        self.started = datetime.now(UTC)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), partial(_Handler, self))
        self.port = self._server.server_port
        self.seeds = [f"http://{host}:{self.port}/" for host in HOSTS]
        self.shop_listing = f"http://shop.localhost:{self.port}/catalogue"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    def respond(self, host: str, path: str) -> Response:
        if host not in HOSTS:
            hint = "\n".join(["The demo's sites are:", *self.seeds])
            return Response(hint.encode(), "text/plain", HTTPStatus.NOT_FOUND)
        origin = f"http://{host}:{self.port}"
        return HOSTS[host].respond(origin, path, Moment(self.started, self.night))


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True  # or each body waits 40 ms behind its headers

    def __init__(self, web: DemoWeb, *args: Any) -> None:
        self._web = web
        with suppress(ConnectionError):  # a crawl that is interrupted just hangs up
            super().__init__(*args)

    def do_GET(self) -> None:
        host = self.headers.get("Host", "").partition(":")[0].lower()
        response = self._web.respond(host, self.path)
        etag = f'"{hashlib.sha256(response.body).hexdigest()[:16]}"'
        found = response.status is HTTPStatus.OK
        unchanged = found and etag in self.headers.get("If-None-Match", "")
        self.send_response(HTTPStatus.NOT_MODIFIED if unchanged else response.status)
        if found:
            self.send_header("ETag", etag)
        if not unchanged:
            self.send_header("Content-Type", response.content_type)
            self.send_header("Content-Length", str(len(response.body)))
        self.end_headers()
        if not unchanged:
            self.wfile.write(response.body)

    def log_message(self, format: str, *args: Any) -> None:
        """Keep the terminal for the crawl's own progress."""
