"""Many hosts on distinct loopback addresses, served by one light process of its own."""

import asyncio
import gzip
import multiprocessing
import re
import resource
import socket
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from random import Random

ARTICLES = Path(__file__).resolve().parents[2] / "shared" / "data" / "articles"
ELSEWHERE = "http://127.250.0.1:9"  # out of every scope, so never requested
_REFERENCE = re.compile(rb"""(?i)\b(href|src)(\s*=\s*["']?)\s*(?:https?:)?/*""")
_OPT_OUT = re.compile(rb"(?i)noarchive")
_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprst" for vowel in "aeiou"]


def address(host: int) -> str:
    return f"127.1.{host // 250}.{host % 250 + 1}"


@dataclass(frozen=True)
class Web:
    """Each host's pages, /0 and up, form a tree. The first `stalling` hosts never send a page."""

    hosts: int
    pages: int  # on each host
    body: Callable[[int, bytes], bytes]  # a gzipped page, given its number and its links
    latency: float = 0.05
    stalling: int = 0

    @contextmanager
    def serve(self) -> Iterator[list[str]]:
        """Yield the seeds."""
        hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, 16384), hard))
        listeners = [socket.create_server((address(host), 0)) for host in range(self.hosts)]
        self.body(0, b"")  # fill its caches before any clock starts
        server = multiprocessing.get_context("fork").Process(
            target=lambda: asyncio.run(self._run(listeners)), daemon=True
        )
        server.start()
        try:
            yield ["http://{}:{}/0".format(*listener.getsockname()) for listener in listeners]
        finally:
            server.kill()
            server.join()
            for listener in listeners:
                listener.close()

    async def _run(self, listeners: list[socket.socket]) -> None:
        for host, listener in enumerate(listeners):
            await asyncio.start_server(lambda r, w, h=host: self._talk(h, r, w), sock=listener)
        await asyncio.Event().wait()

    async def _talk(
        self, host: int, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        with suppress(asyncio.IncompleteReadError, ConnectionError):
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
        children = range(4 * int(path) + 1, min(4 * int(path) + 5, self.pages))
        body = self.body(number, b"".join(b'<a href="/%d">more</a> ' % n for n in children))
        return (
            b"HTTP/1.1 200 OK\r\nContent-Type: text/html; charset=utf-8\r\nETag: %s\r\n"
            b"Content-Encoding: gzip\r\nContent-Length: %d\r\n\r\n%s" % (etag, len(body), body)
        )


def real_article(number: int, links: bytes) -> bytes:
    start, compressor, end = _articles()[number % len(_articles())]
    rest = compressor.copy()
    return start + rest.compress(b"<p>%s</p>%s%s" % (_words(number, 12), links, end)) + rest.flush()


def small_page(number: int, links: bytes) -> bytes:
    page = b"<title>Page %d</title><nav>%s</nav><main><p>%s.</p></main>"
    return gzip.compress(page % (number, links, _words(number, 60)), 1)


def _words(seed: int, count: int) -> bytes:
    syllables = iter(Random(seed).choices(_SYLLABLES, k=3 * count))
    return " ".join(map("".join, zip(syllables, syllables, syllables, strict=True))).encode()


@cache
def _articles() -> list[tuple[bytes, "zlib._Compress", bytes]]:
    """Each article compressed up to </body>, so that a distinct ending costs the server little."""
    prepared = []
    for path in sorted(ARTICLES.glob("*.html.gz")):
        page = _REFERENCE.sub(rb"\1\2%s/" % ELSEWHERE.encode(), gzip.decompress(path.read_bytes()))
        page = _OPT_OUT.sub(b"", page)  # or nightcrawl would have less to do than its peer
        cut = page.lower().rfind(b"</body")
        cut, compressor = cut if cut > 0 else len(page), zlib.compressobj(wbits=31)
        prepared.append((compressor.compress(page[:cut]), compressor, page[cut:]))
    if not prepared:
        raise SystemExit(f"There are no articles in {ARTICLES}.")
    return prepared
