"""A Netscape cookie file. The standard library's reader refuses most that browsers export."""

from collections.abc import Collection
from http.cookiejar import Cookie
from pathlib import Path
from urllib.parse import urlsplit

from nightcrawl.storage.errors import InputError
from nightcrawl.tasks.web.http.cookies import is_for, new_cookie
from nightcrawl.tasks.web.text_files import read_text
from nightcrawl.tasks.web.urls.normalize import host_of

_HTTP_ONLY = "#HttpOnly_"
_REMEDY = "export it again in the Netscape format (cookies.txt), from a browser that is logged in."


def read_cookies(path: Path, seeds: Collection[str]) -> list[Cookie]:
    """The cookies for the seeds' hosts. No error message quotes a line, which holds a secret."""
    try:
        text = read_text(path.read_bytes(), str(path), _REMEDY)
    except OSError as error:
        raise InputError(f"Cannot read the cookie file {path}: {error.strerror}.") from None
    cookies = []
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if line.startswith(_HTTP_ONLY) or (line and not line.startswith("#")):
            try:
                cookies += _cookie(line, seeds)
            except (ValueError, OverflowError):
                raise InputError(f"Line {number} of {path} is not a cookie; {_REMEDY}") from None
    if live := [cookie for cookie in cookies if not cookie.is_expired()]:
        return live
    fault = "only expired cookies" if cookies else "no cookie"
    hosts = ", ".join(sorted({urlsplit(seed).netloc for seed in seeds}))
    raise InputError(f"{path} has {fault} for {hosts}; {_REMEDY}")


def _cookie(line: str, seeds: Collection[str]) -> list[Cookie]:
    """Parse one line. The list is empty if the cookie belongs to another site."""
    columns = line.split("\t", 6) if "\t" in line else line.split(None, 6)
    place, subdomains, path, secure, expires, name, *value = map(str.strip, columns)
    if not {subdomains.upper(), secure.upper()} <= {"TRUE", "FALSE"}:
        raise ValueError
    place = place.removeprefix(_HTTP_ONLY).lower()
    for seed in seeds:
        # wget adds the port, and neither it nor curl puts an IPv6 address in brackets.
        domain, host = place.lstrip(".").removesuffix(f":{urlsplit(seed).port}"), host_of(seed)
        cookie = new_cookie(
            name,
            "".join(value),
            domain=host if f"[{domain}]" == host else domain,
            path=path,
            subdomains=subdomains.upper() == "TRUE" or place.startswith("."),
            secure=secure.upper() == "TRUE",
            http_only=line.startswith(_HTTP_ONLY),
            expires=max(0, int(float(expires or 0))) or None,
        )
        if is_for(cookie, host):
            return [cookie]
    return []
