"""The server: a thread for each connection, with keep-alive."""

import itertools
import socket
import ssl
import threading
import time
from contextlib import suppress
from io import BufferedReader
from pathlib import Path
from typing import Self

from urllib3 import HTTPHeaderDict

from tests.mockserver.request import Request, Route
from tests.mockserver.routes import Page


class Server:
    """Serves `routes`, keyed by path and query as requested, and `fallback` for the rest.

    `host` is a loopback address, `localhost` or a name under it. With `tls`, a client
    must trust the file that `ca_bundle` writes.
    """

    def __init__(self, host: str = "127.0.0.1", *, port: int = 0, tls: bool = False) -> None:
        self.host = host
        self.routes: dict[str, Route] = {}
        self.fallback: Route = Page("<h1>Not found</h1>", status=404)
        self.log: list[Request] = []
        self.connections = 0
        self._tls = self._make_certificate() if tls else None
        address = "127.0.0.1" if host.endswith("localhost") else host
        self._listener = socket.create_server((address, port), backlog=512)
        self.port: int = self._listener.getsockname()[1]
        self._stopping = threading.Event()
        self._open: set[socket.socket] = set()
        self._acceptor = threading.Thread(target=self._accept, daemon=True)

    def __enter__(self) -> Self:
        self._acceptor.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        # Closing a listener does not wake `accept` everywhere; a last caller does.
        socket.create_connection(self._listener.getsockname()).close()
        self._acceptor.join()
        self._listener.close()
        self.drop_connections()

    def url(self, path: str = "/") -> str:
        return f"{'https' if self._tls else 'http'}://{self.host}:{self.port}{path}"

    def paths(self) -> list[str]:
        return [request.path for request in self.log]

    def drop_connections(self) -> None:
        """End every connection, as a server's keep-alive timeout does."""
        for sock in list(self._open):
            with suppress(OSError):
                socket.socket.shutdown(sock, socket.SHUT_RDWR)

    def ca_bundle(self, folder: Path) -> Path:
        path = folder / f"ca-{self.port}.pem"
        path.write_bytes(self._authority.cert_pem.bytes())
        return path

    def _make_certificate(self) -> ssl.SSLContext:
        import trustme  # slow to import, and few tests need it

        self._authority = trustme.CA()
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._authority.issue_cert(self.host).configure_cert(context)
        return context

    def _accept(self) -> None:
        for number in itertools.count():
            sock, _ = self._listener.accept()
            if self._stopping.is_set():
                sock.close()
                return
            self.connections += 1
            threading.Thread(target=self._converse, args=(sock, number), daemon=True).start()

    def _converse(self, sock: socket.socket, number: int) -> None:
        with suppress(OSError):
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if self._tls:
                sock = self._tls.wrap_socket(sock, server_side=True)
            self._open.add(sock)
            with sock.makefile("rb") as stream:
                while request := self._read(stream, sock, number):
                    self._answer(request)
        self._open.discard(sock)
        sock.close()

    def _read(self, stream: BufferedReader, sock: socket.socket, number: int) -> Request | None:
        lines = [stream.readline()]
        started = time.time()
        if not lines[0].rstrip().endswith((b" HTTP/1.1", b" HTTP/1.0")):
            return None
        headers = HTTPHeaderDict()
        while (line := stream.readline()).strip():
            lines.append(line)
            name, _, value = line.decode("latin-1").partition(":")
            headers.add(name, value.strip())
        method, path, _ = lines[0].decode("latin-1").split(" ", 2)
        raw = b"".join(lines) + line
        body = stream.read(int(headers.get("Content-Length", 0)))
        return Request(method, path, headers, raw, number, started, sock, self._stopping, body)

    def _answer(self, request: Request) -> None:
        self.log.append(request)
        route: Route | None = self.routes.get(request.path, self.fallback)
        try:
            while route is not None:
                route = route(request)
        finally:
            request.ended = request.ended or time.time()
        if request.headers.get("Connection", "").lower() == "close":
            request.hang_up()
