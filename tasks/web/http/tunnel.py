"""Ask a proxy for a tunnel to a host: by HTTP's CONNECT, or by SOCKS5 (RFC 1928 and RFC 1929)."""

from nightcrawl.tasks.web.http.exchange import FetchError
from nightcrawl.tasks.web.http.head import read_head
from nightcrawl.tasks.web.http.proxy import Proxy
from nightcrawl.tasks.web.http.recording_socket import RecordingSocket
from nightcrawl.tasks.web.reasons import Reason

_CHECK_CREDENTIALS = "check its user name and password"
_ADDRESS_BYTES = {b"\x01": 4, b"\x04": 16}  # by type; a name comes after its length
_OF_THE_HOST = ("NETWORK_UNREACHABLE", "HOST_UNREACHABLE", "CONNECTION_REFUSED", "TTL_EXPIRED")


def open_tunnel(recorder: RecordingSocket, proxy: Proxy, host: str, port: int) -> None:
    try:
        refusal = (_by_socks if proxy.is_socks else _by_connect)(recorder, proxy, host, port)
    except FetchError as error:
        if error.refusal.reason in (Reason.INTERRUPTED, Reason.TIMEOUT):
            raise
        raise FetchError(Reason.PROXY, f"{proxy} opened no tunnel: {error}") from None
    if refusal:
        raise refusal


def proxy_refusal(proxy: Proxy, status: int) -> FetchError:
    remedy = f"; {_CHECK_CREDENTIALS}" if status == 407 else ""
    return FetchError(Reason.PROXY, f"{proxy} answered {status}{remedy}")


def _by_connect(recorder: RecordingSocket, proxy: Proxy, host: str, port: int) -> FetchError | None:
    lines = [f"CONNECT {host}:{port} HTTP/1.1", f"Host: {host}:{port}"]
    if proxy.authorization:
        lines.append(f"Proxy-Authorization: {proxy.authorization}")
    recorder.sendall("\r\n".join([*lines, "", ""]).encode())
    status = read_head(recorder).status
    return proxy_refusal(proxy, status) if status >= 300 else None


def _by_socks(recorder: RecordingSocket, proxy: Proxy, host: str, port: int) -> FetchError | None:
    from socksio import ProtocolError, socks5  # an extra

    method, command = socks5.SOCKS5AuthMethod, socks5.SOCKS5Command.CONNECT
    offered = [method.NO_AUTH_REQUIRED, *[method.USERNAME_PASSWORD] * bool(proxy.credentials)]
    try:
        recorder.sendall(socks5.SOCKS5AuthMethodsRequest(offered).dumps())
        chosen = socks5.SOCKS5AuthReply.loads(recorder.read(2)).method
        is_admitted = chosen is method.NO_AUTH_REQUIRED
        if chosen is method.USERNAME_PASSWORD and proxy.credentials:
            recorder.sendall(socks5.SOCKS5UsernamePasswordRequest(*proxy.credentials).dumps())
            is_admitted = socks5.SOCKS5UsernamePasswordReply.loads(recorder.read(2)).success
        if not is_admitted:
            return FetchError(Reason.PROXY, f"{proxy} refused the login; {_CHECK_CREDENTIALS}")
        request = socks5.SOCKS5CommandRequest.from_address(command, (host.strip("[]"), port))
        recorder.sendall(request.dumps())
        reply = recorder.read(4)
        size = _ADDRESS_BYTES.get(reply[3:]) or int.from_bytes(recorder.read(1))
        code = socks5.SOCKS5Reply.loads(reply + recorder.read(size + 2)).reply_code
    except (ProtocolError, OSError):  # the latter for an address that is cut short
        raise FetchError(Reason.PROXY, "its answer is not SOCKS5") from None
    if code is socks5.SOCKS5ReplyCode.SUCCEEDED:
        return None
    reason = Reason.CONNECTION if code.name in _OF_THE_HOST else Reason.PROXY
    cause = code.name.lower().replace("_", " ")
    return FetchError(reason, f"{proxy} did not connect to {host} port {port}: {cause}")
