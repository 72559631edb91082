"""Many hosts on distinct loopback addresses, served by one light process of its own."""

import asyncio
import gzip
import multiprocessing
import re
import resource
import socket
import ssl
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from random import Random

from zlib_ng import zlib_ng

ARTICLES = Path(__file__).resolve().parents[2] / "shared" / "data" / "articles"
ELSEWHERE = "http://127.250.0.1:9"  # out of every scope, so never requested
_REFERENCE = re.compile(rb"""(?i)\b(href|src)(\s*=\s*["']?)\s*(?:https?:)?/*""")
_OPT_OUT = re.compile(rb"(?i)noarchive")
_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprst" for vowel in "aeiou"]


def address(host: int) -> str:
    return f"127.1.{host // 250}.{host % 250 + 1}"


@dataclass(frozen=True)
class Web:
    """Each host's pages, /0 and up, form a tree. The first `stalling` hosts never send a page.

    With `authority`, they speak TLS, and the certificate to trust is written to that file.
    """

    hosts: int
    pages: int  # on each host
    body: Callable[[int, bytes], bytes]  # a gzipped page, given its number and its links
    latency: float = 0.05
    stalling: int = 0
    authority: Path | None = None
    ahead: bool = False  # make every page before serving any, for a `body` that is slow
    _made: list[bytes] = field(default_factory=list, init=False)

    @contextmanager
    def serve(self) -> Iterator[list[str]]:
        """Yield the seeds."""
        hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, 16384), hard))
        listeners = [socket.create_server((address(host), 0)) for host in range(self.hosts)]
        self.body(0, b"")  # fill its caches before any clock starts
        if self.ahead:
            self._made.extend(map(self._page, range(self.hosts * self.pages)))
        scheme, tls = ("https", self._tls(self.authority)) if self.authority else ("http", None)
        server = multiprocessing.get_context("fork").Process(
            target=lambda: asyncio.run(self._run(listeners, tls)), daemon=True
        )
        server.start()
        self._made.clear()
        try:
            yield ["{}://{}:{}/0".format(scheme, *one.getsockname()) for one in listeners]
        finally:
            server.kill()
            server.join()
            for listener in listeners:
                listener.close()

    def _tls(self, authority: Path) -> ssl.SSLContext:
        import trustme

        issuer, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        issuer.cert_pem.write_to_path(authority)
        issuer.issue_cert(*map(address, range(self.hosts))).configure_cert(context)
        return context

    async def _run(self, listeners: list[socket.socket], tls: ssl.SSLContext | None) -> None:
        for host, listener in enumerate(listeners):
            await asyncio.start_server(partial(self._talk, host), sock=listener, ssl=tls)
        await asyncio.Event().wait()

    async def _talk(
        self, host: int, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        with suppress(asyncio.IncompleteReadError, ConnectionError, ssl.SSLError):
            while True:
                request = await reader.readuntil(b"\r\n\r\n")
                path = request.split(b" ", 2)[1][1:]
                if path.isdigit() and host < self.stalling:
                    await reader.read()
                    break
                await asyncio.sleep(self.latency)
                writer.write(self._answer(host, path, request))
        writer.close()

    def _answer(self, host: int, path: bytes, request: bytes) -> bytes:
        if not path.isdigit() or int(path) >= self.pages:
            return b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n"
        number = host * self.pages + int(path)
        etag = b'"v%d"' % number
        if etag in request:
            return b"HTTP/1.1 304 Not Modified\r\nETag: %s\r\n\r\n" % etag
        body = self._made[number] if self._made else self._page(number)
        return (
            b"HTTP/1.1 200 OK\r\nContent-Type: text/html; charset=utf-8\r\nETag: %s\r\n"
            b"Content-Encoding: gzip\r\nContent-Length: %d\r\n\r\n%s" % (etag, len(body), body)
        )

    def _page(self, number: int) -> bytes:
        first = 4 * (number % self.pages) + 1
        children = range(first, min(first + 4, self.pages))
        return self.body(number, b"".join(b'<a href="/%d">more</a> ' % n for n in children))


def real_article(number: int, links: bytes) -> bytes:
    start, compressor, end = _begun()[number % len(_articles())]
    rest = compressor.copy()
    return start + rest.compress(_ending(number, links, end)) + rest.flush()


def distinct_article(number: int, links: bytes) -> bytes:
    """One that shares no link with any other page."""
    start, end = _articles()[number % len(_articles())]
    page = start + _ending(number, links, end)
    own = page.replace(ELSEWHERE.encode(), b"%s/%d" % (ELSEWHERE.encode(), number))
    return zlib_ng.compress(own, wbits=31)


def _ending(number: int, links: bytes, end: bytes) -> bytes:
    return b"<p>%s</p>%s%s" % (_words(number, 12), links, end)


def small_page(number: int, links: bytes) -> bytes:
    page = b"<title>Page %d</title><nav>%s</nav><main><p>%s.</p></main>"
    return gzip.compress(page % (number, links, _words(number, 60)), 1)


def _words(seed: int, count: int) -> bytes:
    syllables = iter(Random(seed).choices(_SYLLABLES, k=3 * count))
    return " ".join(map("".join, zip(syllables, syllables, syllables, strict=True))).encode()


@cache
def _begun() -> list[tuple[bytes, "zlib._Compress", bytes]]:
    """Each article compressed up to </body>, so that a distinct ending costs the server little."""
    begun = ((start, zlib.compressobj(wbits=31), end) for start, end in _articles())
    return [(compressor.compress(start), compressor, end) for start, compressor, end in begun]


@cache
def _articles() -> list[tuple[bytes, bytes]]:
    """Each article, cut in two at </body>."""
    prepared = []
    for path in sorted(ARTICLES.glob("*.html.gz")):
        page = _REFERENCE.sub(rb"\1\2%s/" % ELSEWHERE.encode(), gzip.decompress(path.read_bytes()))
        page = _OPT_OUT.sub(b"", page)  # or nightcrawl would have less to do than its peer
        cut = page.lower().rfind(b"</body")
        prepared.append((page[:cut], page[cut:]) if cut > 0 else (page, b""))
    if not prepared:
        raise SystemExit(f"There are no articles in {ARTICLES}.")
    return prepared
