"""Start the server and the runner, watch them, and stop them in order."""

import fcntl
import os
import socket
import threading
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, NamedTuple

from prefect.settings import get_current_settings

from nightcrawl.flows.runtime.embedded import NO_ANALYTICS, NO_TASK_LINES
from nightcrawl.flows.runtime.listening import (
    IP,
    PASSWORD,
    bind_address,
    listen,
    listen_anywhere,
    local_host,
    local_url,
)
from nightcrawl.flows.runtime.processes import Child
from nightcrawl.flows.runtime.proxy_variables import check_proxies, for_prefect
from nightcrawl.storage.errors import InputError, NightcrawlError

_GRACE = 45.0  # seconds that a child gets to exit before it is killed
_PORT = 4200
_STATE = ".nightcrawl"
_RUNNER_DEFAULTS = dict([("PYTHONSAFEPATH", "1"), NO_TASK_LINES])


@dataclass(frozen=True)
class Service:
    folder: Path  # the locks, and the server's database, are below it
    host: str | None
    port: int | None
    variables: Mapping[str, str]  # for every run's environment
    # Serves the store's pages on a socket, with a password or none, and gives further variables.
    browse: Callable[[socket.socket, str | None], AbstractContextManager[Mapping[str, str]]]


class Ready(NamedTuple):
    prefect_url: str
    browse_url: str
    switched_off: list[str]  # the deployments whose schedules are off in the UI


def serve(service: Service, stop: threading.Event, announce: Callable[[Ready], None]) -> None:
    """Block until `stop`. `announce` is called once runs can be started."""
    prefect = get_current_settings()
    secret, api = prefect.server.api.auth_string, prefect.api.url
    password = secret.get_secret_value() if secret else ""
    if api and (service.host is not None or service.port is not None):
        raise InputError(
            f"--host and --port are for a server that nightcrawl starts, but {api} is "
            "configured. Leave them out, or unset PREFECT_API_URL."
        )
    risk = "run programs on this machine through Prefect"
    ip = bind_address(service.host, authenticated=bool(password), risk=risk)
    port = _PORT if service.port is None else service.port
    check_proxies()
    with ExitStack() as stack:
        children = {}
        if api:
            address, client_env = prefect.ui_url or api.removesuffix("/api"), for_prefect()
            held = _claim(service.folder, stack).fileno()
        else:
            server, address, client_env = _start_server(service.folder, ip, port, password, stack)
            if _report("server", server, stop) is None:
                return
            # The runner holds the server's pipe too. So if this process is killed, the server
            # stays until the runs have committed and reported how they ended.
            children["server"], held = server, server.pipe.fileno()
        browse_url = local_url(listener := listen_anywhere(ip, port and port + 1))
        env = _RUNNER_DEFAULTS | dict(os.environ) | NO_ANALYTICS | dict(service.variables)
        env |= client_env | dict(stack.enter_context(service.browse(listener, password or None)))
        children["runner"] = stack.enter_context(_start("runner", env=env, holding=[held]))
        if (switched_off := _report("runner", children["runner"], stop)) is not None:
            announce(Ready(address, browse_url, switched_off))
        while not stop.wait(0.5):
            for name, child in children.items():
                if not child.alive:
                    raise _ended(name)


def _start(name: str, *args: object, **options: Any) -> Child:
    return Child(f"{__package__}.{name}", *args, grace=_GRACE, **options)


def _report(name: str, child: Child, stop: threading.Event) -> list[str] | None:
    """None if told to stop first. A child sends one message: an error, or a list once ready."""
    while not child.pipe.poll(0.1):
        if stop.is_set():
            return None
    try:
        message: str | list[str] = child.receive(0)
    except ChildProcessError:
        raise _ended(name) from None
    if isinstance(message, str):
        raise NightcrawlError(message)
    return message


def _ended(name: str) -> NightcrawlError:
    return NightcrawlError(f"The Prefect {name} ended unexpectedly. Run `nightcrawl serve` again.")


def _start_server(
    folder: Path, ip: IP, port: int, password: str, stack: ExitStack
) -> tuple[Child, str, dict[str, str]]:
    """Returns the process, its address, and the environment in which a client uses it."""
    state = folder / _STATE
    database_lock = _claim(folder, stack)
    remedy = "Choose another with --port, or set PREFECT_API_URL to use a server that is running"
    with listen(ip, port, remedy=remedy) as listener:
        host, address = local_host(listener), local_url(listener)
        client_env = {"PREFECT_API_URL": f"{address}/api"} | for_prefect(host.strip("[]"))
        client_env |= {"PREFECT_API_AUTH_STRING": password} if password else {}
        defaults = {
            "PREFECT_SERVER_UI_API_URL": "/api",  # relative, so that any host name works
            "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(state / "ui"),
            "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
            "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": address,  # Prefect's default is any site
            "PREFECT_SERVER_SERVICES_DB_VACUUM_ENABLED": "events,flow_runs",  # after 90 days
        }
        env = defaults | dict(os.environ) | NO_ANALYTICS | client_env | {"PREFECT_HOME": str(state)}
        if password:  # it may have come from a profile, which the server's home does not hold
            env[PASSWORD] = password
        holding = [listener.fileno(), database_lock.fileno()]
        server = _start("server", listener.fileno(), host, env=env, holding=holding)
    return stack.enter_context(server), address, client_env


def _claim(folder: Path, stack: ExitStack) -> IO[str]:
    """Refuse a second `serve`, but wait for the server of a killed one to exit."""
    state = folder / _STATE
    state.mkdir(mode=0o700, exist_ok=True)
    (state / ".gitignore").write_text("*\n")
    ours, servers = (stack.enter_context((state / n).open("a")) for n in ("serve.lock", "db.lock"))
    try:
        fcntl.flock(ours, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise NightcrawlError(
            f"`nightcrawl serve` is already running for {folder}. Stop that one first."
        ) from None
    fcntl.flock(servers, fcntl.LOCK_EX)
    return servers
