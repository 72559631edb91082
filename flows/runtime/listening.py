"""Open the port of a server that a person uses. Any address but loopback needs a password."""

import ipaddress
import os
import socket

from nightcrawl.storage.errors import InputError, NightcrawlError

PASSWORD = "PREFECT_SERVER_API_AUTH_STRING"
IP = ipaddress.IPv4Address | ipaddress.IPv6Address


def bind_address(host: str | None, *, authenticated: bool, risk: str) -> IP:
    """`risk` is what a stranger could do there."""
    try:
        is_local = host is None or host == "localhost"
        ip = ipaddress.ip_address("127.0.0.1" if is_local else str(host).strip("[]"))
    except ValueError:
        raise InputError(f"--host takes an IP address of this machine, not {host!r}.") from None
    if not (ip.is_loopback or authenticated):
        raise InputError(
            f"Whoever can reach {host} could {risk}. "
            f"Set {PASSWORD} to user:password, or leave out --host."
        )
    return ip


def listen(ip: IP, port: int, *, remedy: str = "Choose another with --port") -> socket.socket:
    family = socket.AF_INET6 if ip.version == 6 else socket.AF_INET
    try:
        return socket.create_server((str(ip), port), family=family, backlog=512)
    except OverflowError:
        raise InputError(f"--port takes a number up to 65535, not {port}.") from None
    except OSError as error:
        raise NightcrawlError(
            f"Cannot listen on port {port} of {ip}: {os.strerror(error.errno or 0)}. {remedy}."
        ) from None


def listen_anywhere(ip: IP, preferred: int) -> socket.socket:
    """On that port, or on a free one if it is taken."""
    try:
        return listen(ip, preferred)
    except NightcrawlError:
        return listen(ip, 0)


def local_host(listener: socket.socket) -> str:
    """The host in a URL by which this machine reaches the listener."""
    ip = listener.getsockname()[0]
    local = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(ip, ip)
    return f"[{local}]" if ":" in local else str(local)


def local_url(listener: socket.socket) -> str:
    return f"http://{local_host(listener)}:{listener.getsockname()[1]}"
