"""A Netscape cookie file. The standard library's reader refuses most that browsers export."""

import time
from collections.abc import Collection
from http.cookiejar import Cookie
from pathlib import Path

from requests.cookies import create_cookie

from nightcrawl.storage.errors import InputError
from nightcrawl.tasks.web.text_files import read_text

_REMEDY = "export it again in the Netscape format (cookies.txt), from a browser that is logged in."


def read_cookies(path: Path, hosts: Collection[str]) -> list[Cookie]:
    """Those for these hosts. No message quotes a line, which holds a secret."""
    try:
        text = read_text(path.read_bytes(), str(path), _REMEDY)
    except OSError as error:
        raise InputError(f"Cannot read the cookie file {path}: {error.strerror}.") from None
    lines = (line.strip().removeprefix("#HttpOnly_") for line in text.split("\n"))
    cookies = []
    for number, line in enumerate(lines, 1):
        if line and not line.startswith("#"):
            try:
                cookies += _cookie(line, hosts)
            except (ValueError, OverflowError):
                raise InputError(f"Line {number} of {path} is not a cookie; {_REMEDY}") from None
    if live := [cookie for cookie in cookies if not cookie.is_expired(int(time.time()))]:
        return live
    fault = "only expired cookies" if cookies else "no cookie"
    raise InputError(f"{path} has {fault} for {', '.join(sorted(hosts))}; {_REMEDY}")


def _cookie(line: str, hosts: Collection[str]) -> list[Cookie]:
    columns = line.split("\t", 6) if "\t" in line else line.split(None, 6)
    domain, subdomains, path, secure, expires, name, *value = map(str.strip, columns)
    if not {subdomains.upper(), secure.upper()} <= {"TRUE", "FALSE"}:
        raise ValueError
    wide, domain = subdomains.upper() == "TRUE" or domain[:1] == ".", domain.lstrip(".").lower()
    return [
        create_cookie(  # type: ignore[no-untyped-call]
            name,
            "".join(value),
            domain=host if "." in host else f"{host}.local",  # as a jar files such a name
            path=path,
            secure=secure.upper() == "TRUE",
            expires=max(0, int(float(expires or 0))) or None,
        )
        for host in hosts
        if host == domain or (wide and host.endswith(f".{domain}"))
    ]
