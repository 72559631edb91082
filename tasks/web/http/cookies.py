"""Keep and send cookies by RFC 6265, sections 5.2 to 5.4.

A `CookieJar` only holds them. Its own rules are Netscape's: it drops `Domain=localhost` and any
cookie with a malformed attribute, and sends a host's cookies to its subdomains.
"""

import re
import time
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from http.cookiejar import Cookie, CookieJar
from typing import Any
from urllib.parse import urlsplit

from requests.cookies import create_cookie

from nightcrawl.tasks.web.urls.normalize import host_of, is_public_suffix

_BLANK = " \t"
_SECONDS = re.compile(r"-?[0-9]{1,18}")
_ADDRESS = re.compile(r"[\d.]+|\[.*\]")


def new_cookie(
    name: str, value: str, *, subdomains: bool, http_only: bool, **fields: Any
) -> Cookie:
    """`fields` are `domain`, `path`, `secure` and `expires`."""
    rest = {"HttpOnly": None} if http_only else {}
    cookie: Cookie = create_cookie(name, value, rest=rest, **fields)  # type: ignore[no-untyped-call]
    cookie.domain_specified = subdomains
    return cookie


def keep_cookie(jar: CookieJar, url: str, line: str) -> None:
    """`line` is the value of a Set-Cookie header in the response from `url`."""
    (name, sign, value), *attributes = (part.partition("=") for part in line.split(";"))
    if not (sign and name.strip(_BLANK)):
        return
    # Of each attribute, the last that is well-formed counts.
    given: dict[str, list[str]] = {}
    for key, _, text in attributes:
        given.setdefault(key.strip(_BLANK).lower(), []).insert(0, text.strip(_BLANK))
    host, path = host_of(url), given.get("path", [""])[0]
    domain = next(filter(None, given.get("domain", ())), "").removeprefix(".").lower()
    if domain == host and is_public_suffix(domain):
        domain = ""
    if domain and (is_public_suffix(domain) or not is_within(host, domain)):
        return
    cookie = new_cookie(
        name.strip(_BLANK),
        value.strip(_BLANK),
        domain=domain or host,
        path=path if path.startswith("/") else urlsplit(url).path.rpartition("/")[0] or "/",
        subdomains=bool(domain),
        secure="secure" in given,
        http_only="httponly" in given,
        expires=_expiry(given.get("max-age", []), given.get("expires", [])),
    )
    jar.set_cookie(cookie)
    jar.clear_expired_cookies()


def cookies_for(jar: CookieJar, url: str) -> list[Cookie]:
    """The cookies to send with a request, the longest path first."""
    host, path = host_of(url), urlsplit(url).path
    found = [
        cookie
        for cookie in jar
        if is_for(cookie, host) and not cookie.is_expired()
        if path == cookie.path or path.startswith(cookie.path.removesuffix("/") + "/")
        if url.startswith("https:") or not cookie.secure
    ]
    return sorted(found, key=lambda cookie: -len(cookie.path))


def is_for(cookie: Cookie, host: str) -> bool:
    return is_within(host, cookie.domain) if cookie.domain_specified else host == cookie.domain


def is_within(host: str, domain: str) -> bool:
    return host == domain or (host.endswith(f".{domain}") and not _ADDRESS.fullmatch(host))


def _expiry(ages: list[str], dates: list[str]) -> int | None:
    if age := next(filter(_SECONDS.fullmatch, ages), None):
        return int(time.time()) + int(age)
    for date in filter(None, map(parsedate_tz, dates)):
        with suppress(ValueError, OverflowError):
            return mktime_tz((*date[:9], 0))  # A cookie's date is in UTC, whatever zone it names.
    return None
