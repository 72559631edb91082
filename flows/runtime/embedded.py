"""A throwaway Prefect server, for runs with none configured.

It serves Prefect's own API routes from a thread of this process, so it cannot outlive that.
Prefect's temporary server costs several times as long to start: it imports Prefect a second time,
replays every migration, and starts services that only a lasting server has use for.
"""

import atexit
import gc
import logging
import os
import secrets
import shutil
import socket
import sys
import tempfile
import threading
import warnings
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from typing import TYPE_CHECKING

from nightcrawl.storage.errors import NightcrawlError

if TYPE_CHECKING:
    import uvicorn

NO_ANALYTICS = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
}
NO_TASK_LINES = "PREFECT_LOGGING_LOGGERS_PREFECT_TASK_RUNS_LEVEL", "WARNING"
EMBEDDED = ContextVar("embedded", default=False)  # true where flows report to this server
_starting = threading.Lock()


@contextmanager
def prefect_server() -> Iterator[None]:
    """Have flows use the configured server, else an embedded one. Enter before importing them."""
    context = sys.modules.get("prefect.context")
    if context and (context.FlowRunContext.get() or context.TaskRunContext.get()):
        yield  # the caller's flow has chosen one
        return
    # The terminal is for the crawl's own progress. A configured server still gets the logs.
    quiet = dict([("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL"), NO_TASK_LINES])
    with _environment(NO_ANALYTICS | {n: os.environ.get(n, level) for n, level in quiet.items()}):
        # Prefect imports Docker's client, which tries urllib3's SOCKS support.
        warnings.filterwarnings("ignore", "SOCKS support")
        with _imports_without_collection():
            import prefect.flow_engine  # noqa: F401
            from prefect.settings import get_current_settings
        if url := get_current_settings().api.url:
            _check_reachable(url)
            yield
        else:
            with _embedded():
                yield


@contextmanager
def _environment(values: dict[str, str]) -> Iterator[None]:
    """The process may be the user's own, and go on after the run."""
    before = {name: os.environ[name] for name in values if name in os.environ}
    os.environ.update(values)
    try:
        yield
    finally:
        for name in values:
            os.environ.pop(name, None)
        os.environ.update(before)


@contextmanager
def _imports_without_collection() -> Iterator[None]:
    """These imports make millions of lasting objects, which the collector would scan in vain."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _check_reachable(url: str) -> None:
    from prefect.client.orchestration import get_client

    with get_client(sync_client=True) as client:
        if error := client.api_healthcheck():
            raise NightcrawlError(
                f"The Prefect server at {url} does not answer ({error}). Start it, or unset "
                "PREFECT_API_URL to use an embedded one."
            )


@contextmanager
def _embedded() -> Iterator[None]:
    from prefect.events.clients import NullEventsClient
    from prefect.events.worker import EventsWorker
    from prefect.settings import temporary_settings

    # The client would otherwise send its calls through any proxy that is meant for the crawl.
    bypass = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    with _starting:
        url = _started()
    with (
        _environment({"no_proxy": ",".join(filter(None, [bypass, "127.0.0.1"]))}),
        temporary_settings(
            {
                "api.url": url,
                "client.csrf_support_enabled": False,
                "client.server_version_check_enabled": False,
                "logging.to_api.enabled": False,
            }
        ),
    ):
        # Nobody can watch this server, so it is sent no logs or events.
        EventsWorker.set_client_override(NullEventsClient)
        token = EMBEDDED.set(True)
        try:
            yield
        finally:
            EMBEDDED.reset(token)
            EventsWorker.set_client_override(None)


@cache
def _started() -> str:
    """Its URL. Prefect holds on to a process's first database, so this serves every later run."""
    from prefect.settings import temporary_settings

    base = f"/{secrets.token_urlsafe()}/api"  # other users of the machine can reach the port
    listener, folder = (
        socket.create_server(("127.0.0.1", 0)),
        tempfile.mkdtemp(prefix="nightcrawl-"),
    )
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    database = f"sqlite+aiosqlite:///{folder}/prefect.db"
    with (
        temporary_settings({"server.database.connection_url": database}),
        _imports_without_collection(),
    ):
        server, context = _server(base), copy_context()
    thread = threading.Thread(target=context.run, args=(server.run, [listener]), daemon=True)
    thread.start()
    while not server.started:
        thread.join(0.01)
        if not thread.is_alive():
            raise NightcrawlError(
                f"The embedded Prefect server did not start. Check that {folder} has room, "
                "or set PREFECT_API_URL to use a server of your own."
            )
    return f"http://127.0.0.1:{listener.getsockname()[1]}{base}"


def _server(base: str) -> "uvicorn.Server":
    import uvicorn
    from fastapi import FastAPI
    from prefect.server.api import artifacts, flow_runs, flows
    from prefect.server.database import provide_database_interface
    from sqlalchemy.schema import CreateIndex, CreateTable

    @asynccontextmanager
    async def with_tables(_: FastAPI) -> AsyncIterator[None]:
        database = provide_database_interface()
        async with (await database.engine()).begin() as connection:
            await connection.exec_driver_sql("PRAGMA synchronous = OFF")
            for table in database.Base.metadata.tables.values():
                await connection.execute(CreateTable(table))
                for index in table.indexes:
                    if index.unique:  # the others are for speed, and some are for PostgreSQL
                        await connection.execute(CreateIndex(index))
        yield

    app = FastAPI(lifespan=with_tables, openapi_url=None)
    for routes in (flows, flow_runs, artifacts):
        app.include_router(routes.router, prefix=base)
    logging.getLogger("uvicorn.error").setLevel(logging.CRITICAL)
    return uvicorn.Server(uvicorn.Config(app, log_config=None, access_log=False, ws="none"))
