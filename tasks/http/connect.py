"""TCP and TLS, both within a request's deadline."""

import errno
import os
import socket
import ssl
import threading
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path

from urllib3.util.wait import wait_for_write

from nightcrawl.tasks.http.deadline import TICK, Deadline
from nightcrawl.tasks.http.exchange import FetchError
from nightcrawl.tasks.web.reasons import Reason

_MOST_ADDRESSES = 4
_LOADING_AUTHORITIES = threading.Lock()


def connect(addresses: Sequence[str], port: int, deadline: Deadline) -> tuple[socket.socket, str]:
    """Try the addresses in turn, each with an equal share of the time that is left."""
    addresses = addresses[:_MOST_ADDRESSES]
    faults = []
    for tried, address in enumerate(addresses):
        share = (deadline.seconds - deadline.elapsed) / (len(addresses) - tried)
        try:
            return _open(address, port, share, deadline), address
        except OSError as error:
            faults.append(f"{address} port {port}: {error.strerror}")
    raise FetchError(Reason.CONNECTION, f"cannot connect to {faults[0]}")


def _open(address: str, port: int, seconds: float, deadline: Deadline) -> socket.socket:
    sock = socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET)
    try:
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        sock.setblocking(False)
        code = sock.connect_ex((address, port))
        if code in (errno.EINPROGRESS, errno.EWOULDBLOCK):
            answered = deadline.wait(partial(wait_for_write, sock), seconds)
            code = sock.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)
            if not answered:
                code = errno.ETIMEDOUT
        if code:
            raise OSError(code, os.strerror(code))
        sock.settimeout(TICK)
    except BaseException:
        sock.close()
        raise
    return sock


def shake_hands(
    sock: socket.socket, host: str, ca_bundle: str, deadline: Deadline
) -> ssl.SSLSocket:
    with _LOADING_AUTHORITIES:
        context = _tls_context(ca_bundle)
    name = host.strip("[]").removesuffix(".")
    try:
        secured = context.wrap_socket(sock, server_hostname=name, do_handshake_on_connect=False)
        try:
            deadline.persist(secured.do_handshake)
        except BaseException:
            secured.close()
            raise
    except ssl.SSLCertVerificationError as error:
        detail = (
            f"the certificate of {host} is not trusted: {error.verify_message.rstrip('.')}; "
            "for a private authority, set ca_bundle"
        )
        raise FetchError(Reason.TLS, detail) from None
    except (OSError, ValueError) as error:
        cause = getattr(error, "reason", None) or error
        raise FetchError(Reason.TLS, f"the TLS handshake with {host} failed: {cause}") from None
    return secured


@cache
def _tls_context(bundle: str) -> ssl.SSLContext:
    """One for the process: loading the authorities costs several handshakes."""
    try:
        if Path(bundle).is_dir():
            context = ssl.create_default_context(capath=bundle)
        else:
            context = ssl.create_default_context(cafile=bundle)
    except OSError:
        detail = f"{bundle} is no PEM file of certificates; correct ca_bundle or REQUESTS_CA_BUNDLE"
        raise FetchError(Reason.TLS, detail) from None
    context.set_alpn_protocols(["http/1.1"])
    return context
