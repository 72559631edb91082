"""The server's process: Prefect's API, services and UI, on a socket that it inherits."""

import asyncio
import socket
import warnings

from nightcrawl.flows.runtime.processes import Parent


def main(parent: Parent) -> None:
    descriptor, host = parent.args
    # Prefect's server imports Docker's client, which tries urllib3's SOCKS support.
    warnings.filterwarnings("ignore", "SOCKS support")
    import uvicorn
    from prefect.server.api.server import create_app
    from prefect.settings import get_current_settings
    from starlette.middleware.trustedhost import TrustedHostMiddleware

    from nightcrawl.flows.runtime.service import database

    class Server(uvicorn.Server):
        async def startup(self, sockets: list[socket.socket] | None = None) -> None:
            await super().startup(sockets)
            if self.started:
                self.pruning = asyncio.create_task(database.keep_pruning())
                parent.send([])

    database.configure()
    app = create_app(final=True)
    app.add_middleware(database.waiting_for_writers)
    if not get_current_settings().server.api.auth_string:
        # A web page could otherwise reach the API by pointing its own name at loopback.
        app.add_middleware(TrustedHostMiddleware, allowed_hosts=["localhost", host])
    config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=3)
    Server(config).run([socket.socket(fileno=int(descriptor))])


if __name__ == "__main__":
    main(Parent())
