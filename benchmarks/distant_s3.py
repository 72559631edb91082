"""SeaweedFS behind a relay that delays each request, as the way to a real object store does."""

import asyncio
import multiprocessing
import os
import re
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from multiprocessing.sharedctypes import Synchronized
from pathlib import Path

from nightcrawl.storage.store import Store
from tests.services import BUCKET, seaweedfs

_REQUEST = re.compile(rb"(?:GET|HEAD|PUT|POST|DELETE) /")


@dataclass(frozen=True)
class DistantS3:
    store: Store
    requests: Synchronized


@contextmanager
def distant_s3(folder: Path, latency: float, source: Path | None = None) -> Iterator[DistantS3]:
    """The store starts as a copy of the one at `source`."""
    (folder / "s3").mkdir()
    location, forking = f"s3://{BUCKET}/store", multiprocessing.get_context("fork")
    with seaweedfs(folder / "s3"), socket.create_server(("127.0.0.1", 0)) as listener:
        files = Store(location).files
        for path in [*source.glob("tables/*/*"), *source.glob("manifests/*")] if source else ():
            with files.create(str(path.relative_to(source))) as copy:
                copy.write(path.read_bytes())
        port, requests = int(os.environ["AWS_ENDPOINT_URL"].rpartition(":")[2]), forking.Value("q")
        relay = forking.Process(
            target=lambda: asyncio.run(_relay(listener, port, latency, requests)), daemon=True
        )
        relay.start()
        os.environ["AWS_ENDPOINT_URL"] = f"http://127.0.0.1:{listener.getsockname()[1]}"
        try:
            yield DistantS3(Store(location), requests)
        finally:
            relay.kill()
            relay.join()


async def _relay(listener: socket.socket, port: int, delay: float, requests: Synchronized) -> None:
    async def carry(source: asyncio.StreamReader, target: asyncio.StreamWriter) -> None:
        with suppress(ConnectionError):
            while data := await source.read(2**20):
                if _REQUEST.match(data):
                    requests.value += 1
                    await asyncio.sleep(delay)
                target.write(data)
                await target.drain()
        target.close()

    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        answers, asks = await asyncio.open_connection("127.0.0.1", port, limit=2**20)
        await asyncio.gather(carry(reader, asks), carry(answers, writer))

    await asyncio.start_server(serve, sock=listener, limit=2**20)
    await asyncio.Event().wait()
