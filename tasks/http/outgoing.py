"""What a request says, and the cookies that go with it."""

import re
import urllib.request
from collections.abc import Mapping
from http.client import HTTPMessage
from http.cookiejar import CookieJar
from typing import Any, cast

from requests import PreparedRequest
from requests.cookies import MockResponse
from requests.structures import CaseInsensitiveDict

from nightcrawl.tasks.http.exchange import FetchError, Headers
from nightcrawl.tasks.web.reasons import Reason
from nightcrawl.tasks.web.urls import origin_of

_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_LINE_BREAK = re.compile(r"[\r\n\0]")


def prepare(url: str, headers: Mapping[str, str], cookies: CookieJar | None) -> PreparedRequest:
    """Filled in by hand, because `PreparedRequest.prepare` would re-quote the URL."""
    request = PreparedRequest()
    request.method, request.url = "GET", url
    fields: CaseInsensitiveDict[Any] = CaseInsensitiveDict(Host=origin_of(url).partition("//")[2])
    for name, value in headers.items():
        fields[name] = _encode(name, value)
    if cookies and (cookie := _cookie_header(url, cookies)):
        given = [fields["Cookie"]] if "Cookie" in fields else []
        fields["Cookie"] = b"; ".join([*given, _encode("Cookie", cookie)])
    request.headers = fields
    return request


def keep_cookies(url: str, headers: Headers, cookies: CookieJar) -> None:
    if offered := headers.getlist("set-cookie"):
        message = HTTPMessage()
        for cookie in offered:
            message["Set-Cookie"] = cookie
        cookies.extract_cookies(cast(Any, MockResponse(message)), urllib.request.Request(url))


def _cookie_header(url: str, cookies: CookieJar) -> str | None:
    request = urllib.request.Request(url)
    cookies.add_cookie_header(request)
    return request.get_header("Cookie")


def _encode(name: str, value: str) -> bytes:
    # Checked here, since the message of `http.client` would quote the value, perhaps a secret.
    if not _NAME.fullmatch(name):
        raise FetchError(Reason.CONNECTION, "not sent: a header's name is not one word; correct it")
    if _LINE_BREAK.search(value):
        raise FetchError(Reason.CONNECTION, f"not sent: put the header {name} on one line")
    try:
        return value.encode("latin-1")  # so that an ETag goes back as it came
    except UnicodeEncodeError:
        return value.encode(errors="replace")
