"""Load Prefect, and start an embedded server if no server is configured.

That server is a thread, so it cannot outlive this process. Prefect's temporary server
would import Prefect a second time, replay every migration, and start services that a single run
does not need.
"""

import gc
import os
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import cache
from types import SimpleNamespace
from typing import Final
from unittest.mock import patch

from nightcrawl.flows.runtime.proxy_variables import check_proxies, for_prefect
from nightcrawl.flows.runtime.records import RecordServer
from nightcrawl.storage.errors import NightcrawlError

NO_ANALYTICS = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
}
NO_TASK_LINES = "PREFECT_LOGGING_LOGGERS_PREFECT_TASK_RUNS_LEVEL", "WARNING"
# These flows persist no result, but Prefect would load the block, which a server may not have.
_RESULT_STORAGE: Final = ("results.default_storage_block", "tasks.scheduling.default_storage_block")
EMBEDDED = ContextVar("embedded", default=False)  # true where flows report to this server
_starting = threading.Lock()


@contextmanager
def prefect_server() -> Iterator[None]:
    """Have flows use the configured server, else an embedded one. Enter before importing them."""
    context = sys.modules.get("prefect.context")
    if context and (context.FlowRunContext.get() or context.TaskRunContext.get()):
        yield  # the caller's flow already has a server
        return
    # The terminal is for the crawl's own progress. A configured server still gets the logs.
    quiet = dict([("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL"), NO_TASK_LINES])
    with _environment(NO_ANALYTICS | {n: os.environ.get(n, level) for n, level in quiet.items()}):
        # Prefect imports Docker's client, which tries urllib3's SOCKS support.
        warnings.filterwarnings("ignore", "SOCKS support")
        with _imports_without_collection():
            import prefect.flow_engine  # noqa: F401
            from prefect.settings import get_current_settings, temporary_settings
        url = get_current_settings().api.url
        with (
            temporary_settings(restore_defaults=_RESULT_STORAGE),
            _outside(url) if url else _embedded(),
        ):
            yield


@contextmanager
def _environment(values: dict[str, str]) -> Iterator[None]:
    """Set variables for the block alone: the process may be the user's own."""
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


@contextmanager
def _outside(url: str) -> Iterator[None]:
    check_proxies()
    with _environment(for_prefect()):
        _check_server(url)
        yield


def _check_server(url: str) -> None:
    """Its /health answers without a password, so this asks for something else."""
    from httpx import HTTPError, HTTPStatusError
    from prefect.client.orchestration import get_client

    try:
        with get_client(sync_client=True) as client:
            client.hello()
    except HTTPError as error:
        if isinstance(error, HTTPStatusError) and error.response.status_code in (401, 403):
            problem = (
                "wants a password. Set PREFECT_API_AUTH_STRING to its user:password, or for "
                "Prefect Cloud set PREFECT_API_KEY"
            )
        else:
            problem = f"does not answer ({str(error).partition(chr(10))[0]}). Start it"
        otherwise = "or unset PREFECT_API_URL to use an embedded one"
        raise NightcrawlError(f"The Prefect server at {url} {problem}, {otherwise}.") from None


@contextmanager
def _embedded() -> Iterator[None]:
    from prefect.events.clients import NullEventsClient
    from prefect.events.worker import EventsWorker
    from prefect.settings import temporary_settings

    with _starting:
        url = _started()
    with (
        temporary_settings(
            {
                "api.url": url,
                "client.csrf_support_enabled": False,
                "client.server_version_check_enabled": False,
                "logging.to_api.enabled": False,
            }
        ),
        _without_proxies(),
        # Nobody can watch this server, so it is sent no logs or events. A real worker, even with
        # that client, would make an API client of its own, and fail on some proxy variables.
        patch.object(
            EventsWorker, "instance", lambda: SimpleNamespace(client_type=NullEventsClient)
        ),
    ):
        token = EMBEDDED.set(True)
        try:
            yield
        finally:
            EMBEDDED.reset(token)


def _without_proxies() -> AbstractContextManager[object]:
    """Share one client that ignores the proxy variables, which are meant for the crawl."""
    from prefect.client.orchestration import get_client
    from prefect.context import SyncClientContext

    # A context that knew of these settings would not be shared with calls that give none.
    client = get_client(sync_client=True, httpx_settings={"trust_env": False})
    return SyncClientContext.model_construct(client=client)


@cache
def _started() -> str:
    """Start the server once for this process, and return its URL."""
    server = RecordServer()
    threading.Thread(target=server.serve_forever, args=[None], daemon=True).start()
    return server.url
