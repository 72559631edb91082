"""A forward proxy that reaches only the servers it is given."""

import base64
import select
import socket
from urllib.parse import urlsplit

from tests.mockserver.request import Request, Route
from tests.mockserver.routes import Page
from tests.mockserver.server import Server


class Proxy(Server):
    """Relays by port, whatever the host name. `credentials` is `user:password`."""

    def __init__(self, *sites: Server, credentials: str | None = None) -> None:
        super().__init__()
        self.fallback = self._relay
        self._sites = {site.port: site for site in sites}
        self._token = credentials and "Basic " + base64.b64encode(credentials.encode()).decode()

    def _relay(self, request: Request) -> Route | None:
        if self._token and request.headers.get("Proxy-Authorization") != self._token:
            return Page(status=407, headers={"Proxy-Authenticate": "Basic"})
        tunnel = request.method == "CONNECT"
        target = urlsplit("//" + request.path if tunnel else request.path)
        site = self._sites.get(target.port or 0)
        if site is None:
            return Page(status=502)
        with socket.create_connection(site._listener.getsockname()) as upstream:
            if tunnel:
                request.write(request.head(200, {}))
            else:
                origin = f"http://{target.netloc}".encode()
                lines = request.raw.replace(origin, b"", 1).splitlines(keepends=True)
                kept = [line for line in lines[1:] if not line.lower().startswith(b"proxy-")]
                upstream.sendall(b"".join([lines[0], b"Connection: close\r\n", *kept]))
            _pump(request.socket, upstream)
        request.hang_up()
        return None


def _pump(one: socket.socket, other: socket.socket) -> None:
    while True:
        for source in select.select([one, other], [], [])[0]:
            data = source.recv(65536)
            if not data:
                return
            (other if source is one else one).sendall(data)
