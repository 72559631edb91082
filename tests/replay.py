"""Replay an export in pywb, or in ReplayWeb.page in a browser that reaches only loopback."""

import mimetypes
import re
import shutil
import socket
import subprocess
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from urllib.parse import unquote, urlencode

import requests

from nightcrawl.explore.address import select
from nightcrawl.storage.archive import warc_export
from nightcrawl.storage.store import Store
from tests.crawler import wait_until
from tests.mockserver import Page, Server
from tests.outside import need

TOOLS = Path(__file__).parents[1] / ".ci/tools"
SCREEN = {"width": 1300, "height": 1400}
_SEALED = (
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-proxy-server",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
)
_EMBEDDING = """<!doctype html><script src="/ui.js"></script>
<style>body { margin: 0 } replay-web-page { display: block; height: 100vh }</style>
<replay-web-page embed="replayonly" replayBase="/replay/" source="%s" url="%s" ts="%s">"""
_REPLAYED = re.compile(r"/replay/w/[^/]+/(?::\w+/)?\d*(?:[a-z]+_)?/(.*)")


def export_warc(store, output, *sites, since=None):
    store = Store(store)
    with store.connect() as con:
        select(sites, ()).choose_captures(con, since, None)
        warc_export.write(con, store.files, output)
    return output


def tool(name):
    path = TOOLS / "archive/bin" / name
    need(path.exists(), f"{name}; .ci/archive-tools.txt says how to install it")
    return path


@contextmanager
def wayback(folder):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    origin = f"http://127.0.0.1:{port}"

    def answers():
        assert server.poll() is None
        with suppress(requests.ConnectionError):
            return requests.get(origin, timeout=60).ok

    with subprocess.Popen(
        [tool("wayback"), "-b", "127.0.0.1", "-p", str(port)], cwd=folder
    ) as server:
        try:
            wait_until(answers)
            yield origin
        finally:
            server.kill()


@contextmanager
def sealed_chromium():
    from playwright.sync_api import sync_playwright

    program = need(shutil.which("chromium"), "chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=_SEALED)


def files_in(folder, prefix="/"):
    """A route that serves a folder."""

    def route(request):
        path = unquote(request.path.partition("?")[0])
        file = folder / (path.removeprefix(prefix) + "index.html" * path.endswith("/"))
        if not (path.startswith(prefix) and file.is_file()):
            return Page("<h1>Not found</h1>", status=404)
        media_type = mimetypes.guess_type(file)[0] or "application/octet-stream"
        return Page(file.read_bytes(), content_type=media_type)

    return route


def in_ranges(file):
    """A route that serves parts of a file, which is how ReplayWeb.page reads a WACZ."""

    def route(request):
        size = file.stat().st_size
        if not (asked := re.fullmatch(r"bytes=(\d*)-(\d*)", request.headers.get("Range", ""))):
            body = file.read_bytes() if request.method == "GET" else b""
            return Page(body, headers={"Content-Length": size}, content_type=None, etag=False)
        start = int(asked[1]) if asked[1] else max(0, size - int(asked[2]))
        end = min(int(asked[2]) + 1, size) if asked[1] and asked[2] else size
        with file.open("rb") as data:
            data.seek(start)
            headers = {"Content-Range": f"bytes {start}-{end - 1}/{size}"}
            return Page(data.read(end - start), 206, headers, content_type=None)

    return route


class ReplayWebPage:
    """`missing` has the URLs that pages asked for, and that the archive did not give."""

    def __init__(self, chromium, archive):
        self._chromium, self._archive, self.missing = chromium, archive, set()

    def __enter__(self):
        app = TOOLS / "replaywebpage"
        need((app / "sw.js").exists(), ".ci/tools/replaywebpage")
        self._opened = ExitStack()
        self._server = self._opened.enter_context(Server())
        self._server.routes |= {
            "/ui.js": Page((app / "ui.js").read_bytes(), content_type="text/javascript"),
            f"/{self._archive.name}": in_ranges(self._archive),
        }
        worker = Page((app / "sw.js").read_bytes(), content_type="text/javascript")
        # The service worker answers for /replay/, but the frame may ask before it is active.
        again = Page('<meta http-equiv="refresh" content="0">', status=404)
        self._server.fallback = lambda asked: worker if "/sw.js" in asked.path else again
        self.page = self._opened.enter_context(self._chromium.new_page(viewport=SCREEN))
        self.page.on("response", self._note)
        return self

    def __exit__(self, *_):
        self._opened.close()

    def show(self, url, at=None):
        """The frame that shows the page, filling the screen."""
        path = f"/?{urlencode({'url': url})}"
        stamp = f"{at:%Y%m%d%H%M%S}" if at else ""
        self._server.routes[path] = Page(_EMBEDDING % (f"/{self._archive.name}", url, stamp))
        for turn in range(600):
            # A frame that loads just as the service worker starts may stay blank for good.
            if turn % 150 == 0:
                self.page.goto(self._server.url(path))
            for frame in self.page.frames:
                if _REPLAYED.search(frame.url):
                    frame.wait_for_load_state()
                    return frame
            self.page.wait_for_timeout(100)
        raise AssertionError([frame.locator("body").aria_snapshot() for frame in self.page.frames])

    def _note(self, response):
        if response.status >= 400 and (replayed := _REPLAYED.search(response.url)):
            self.missing.add(replayed[1])
