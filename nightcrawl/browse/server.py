"""Run the site on a socket, in a thread, for the length of a block."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn

from nightcrawl.browse.app import create_app
from nightcrawl.flows.runtime.listening import local_host
from nightcrawl.fulltext.live import LiveIndex
from nightcrawl.storage.store import Store


@contextmanager
def browsing(
    store: Store,
    config: str | None,
    listener: socket.socket,
    password: str | None,
    *,
    prepare: bool = False,
) -> Iterator[None]:
    """Without `prepare`, the first search builds the index, and the store need not exist yet."""
    with listener, LiveIndex(store, prepare=prepare) as index:
        app = create_app(store, config, index, local_host(listener), password)
        server = uvicorn.Server(
            uvicorn.Config(app, log_level="error", ws="none", timeout_graceful_shutdown=3)
        )
        thread = threading.Thread(target=server.run, args=[[listener]], name="browse")
        thread.start()
        try:
            yield
        finally:
            server.should_exit = True
            thread.join()
