"""Start the server and the runner, watch them, and stop them in order."""

import fcntl
import ipaddress
import os
import socket
import threading
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from prefect.settings import get_current_settings

from nightcrawl.flows.runtime.embedded import NO_ANALYTICS, NO_TASK_LINES
from nightcrawl.flows.runtime.processes import Child
from nightcrawl.storage.errors import InputError, NightcrawlError

_GRACE = 45.0  # seconds that a child gets to exit before it is killed
_STATE = ".nightcrawl"
_RUNNER_DEFAULTS = dict([("PYTHONSAFEPATH", "1"), NO_TASK_LINES])


@dataclass(frozen=True)
class Service:
    folder: Path  # the locks, and the server's database, are below it
    host: str | None
    port: int | None
    variables: Mapping[str, str]  # for every run's environment


def serve(
    service: Service, stop: threading.Event, announce: Callable[[str, list[str]], None]
) -> None:
    """Block until `stop`.

    Once runs can be started, `announce` gets the UI's address, and the names of the deployments
    whose schedules are switched off there.
    """
    prefect = get_current_settings()
    env = _RUNNER_DEFAULTS | dict(os.environ) | NO_ANALYTICS | dict(service.variables)
    with ExitStack() as stack:
        if api := prefect.api.url:
            if service.host is not None or service.port is not None:
                raise InputError(
                    f"--host and --port are for a server that nightcrawl starts, but {api} is "
                    "configured. Leave them out, or unset PREFECT_API_URL."
                )
            address = prefect.ui_url or api.removesuffix("/api")
            runner = _start("runner", env=env, holding=[_claim(service.folder, stack).fileno()])
            children = {"runner": stack.enter_context(runner)}
        else:
            server, address, client_env = _start_server(service, stack)
            if _report("server", server, stop) is None:
                return
            # The runner holds the server's pipe too. So if this process is killed, the server
            # stays until the runs have committed and reported how they ended.
            runner = _start("runner", env=env | client_env, holding=[server.pipe.fileno()])
            children = {"server": server, "runner": stack.enter_context(runner)}
        if (switched_off := _report("runner", children["runner"], stop)) is not None:
            announce(address, switched_off)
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


def _start_server(service: Service, stack: ExitStack) -> tuple[Child, str, dict[str, str]]:
    """Returns the process, its address, and the environment in which a client uses it."""
    secret = get_current_settings().server.api.auth_string
    password = secret.get_secret_value() if secret else ""
    ip = _bind_address(service.host or "127.0.0.1", authenticated=bool(password))
    state = service.folder / _STATE
    database_lock = _claim(service.folder, stack)
    with _listen(ip, 4200 if service.port is None else service.port) as listener:
        local = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(str(ip), str(ip))
        host = f"[{local}]" if ip.version == 6 else local
        address = f"http://{host}:{listener.getsockname()[1]}"
        bypass = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
        client_env = {
            "PREFECT_API_URL": f"{address}/api",
            "no_proxy": ",".join(filter(None, [bypass, local])),  # a proxy is for the crawl
        } | ({"PREFECT_API_AUTH_STRING": password} if password else {})
        defaults = {
            "PREFECT_SERVER_UI_API_URL": "/api",  # relative, so that any host name works
            "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(state / "ui"),
            "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
            "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": address,  # Prefect's default is any site
            "PREFECT_SERVER_SERVICES_DB_VACUUM_ENABLED": "events,flow_runs",  # after 90 days
        }
        env = defaults | dict(os.environ) | NO_ANALYTICS | client_env | {"PREFECT_HOME": str(state)}
        if password:  # it may have come from a profile, which the server's home does not hold
            env["PREFECT_SERVER_API_AUTH_STRING"] = password
        holding = [listener.fileno(), database_lock.fileno()]
        server = _start("server", listener.fileno(), host, env=env, holding=holding)
    return stack.enter_context(server), address, client_env


def _bind_address(
    host: str, *, authenticated: bool
) -> ipaddress.IPv4Address | ipaddress.IPv6Address:
    try:
        ip = ipaddress.ip_address("127.0.0.1" if host == "localhost" else host.strip("[]"))
    except ValueError:
        raise InputError(f"--host takes an IP address of this machine, not {host!r}.") from None
    if not (ip.is_loopback or authenticated):
        raise InputError(
            f"Whoever can reach {host} could run programs on this machine through Prefect. "
            "Set PREFECT_SERVER_API_AUTH_STRING to user:password, or leave out --host."
        )
    return ip


def _listen(ip: ipaddress.IPv4Address | ipaddress.IPv6Address, port: int) -> socket.socket:
    family = socket.AF_INET6 if ip.version == 6 else socket.AF_INET
    try:
        return socket.create_server((str(ip), port), family=family, backlog=512)
    except OverflowError:
        raise InputError(f"--port takes a number up to 65535, not {port}.") from None
    except OSError as error:
        raise NightcrawlError(
            f"Cannot listen on port {port} of {ip}: {os.strerror(error.errno or 0)}. Choose "
            "another with --port, or set PREFECT_API_URL to use a server that is running."
        ) from None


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
