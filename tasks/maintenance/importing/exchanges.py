"""What the fetcher would have made of a capture: its decoded body, its type, and its role."""

import re
from dataclasses import replace

from nightcrawl.tasks.entry import Role
from nightcrawl.tasks.fetch.settings import FetchSettings
from nightcrawl.tasks.frontier.rules import may_be_page
from nightcrawl.tasks.maintenance.importing.captures import Capture, status_of
from nightcrawl.tasks.web.content_type import HTML_TYPES, VAGUE_TYPES, declared_type, identify
from nightcrawl.tasks.web.handlers import handles
from nightcrawl.tasks.web.http.exchange import Exchange, FetchError, Headers
from nightcrawl.tasks.web.http.head import parse_headers, split_message
from nightcrawl.tasks.web.http.replay import decoded, is_chunked
from nightcrawl.tasks.web.links.sitemaps import is_sitemap_or_feed
from nightcrawl.tasks.web.reasons import Reason, Refusal
from nightcrawl.tasks.web.urls.extensions import guess_binary_type
from nightcrawl.tasks.web.urls.normalize import origin_of

_CUT_OFF = Refusal(Reason.BAD_RESPONSE, "the imported record holds only the start of the body")
_LAST_CHUNK = re.compile(rb"(?:\A|\n)0+(?:;[^\n]*)?\r?\n(?:[^\n]*:[^\n]*\n)*\s*\Z")
_SITEMAP = re.compile(r"sitemap[^/]*\.xml(?:\.gz)?$")
_DOCUMENTS = None, "document", "frame", "iframe", "embed", "object"  # as in Sec-Fetch-Dest
_START = 2**16  # bytes that tell a body's type


def exchange_of(capture: Capture, settings: FetchSettings) -> Exchange:
    headers = parse_headers(capture.head)
    media_type = declared_type(headers.getlist("content-type"))
    exchange = Exchange(
        *(capture.url, capture.request, capture.head, capture.body),
        status=status_of(capture.head),
        headers=headers,
        media_type=media_type,
    )
    if capture.truncated or _is_cut_off(headers, capture.body):
        return replace(exchange, failure=_CUT_OFF)
    try:
        body = decoded(headers, capture.body, max(settings.max_html_size, settings.max_other_size))
    except FetchError as error:
        return replace(exchange, failure=error.refusal)
    if media_type in VAGUE_TYPES:
        disposition = headers.get("content-disposition") or ""
        media_type = identify(media_type, body[:_START], capture.url, disposition)
    setting = "max_html_size" if media_type in HTML_TYPES else "max_other_size"
    if len(body) > (limit := getattr(settings, setting)):
        detail = f"the body is over {limit:,} bytes, which is {setting}"
        return replace(exchange, media_type=media_type, failure=Refusal(Reason.TOO_LARGE, detail))
    return replace(exchange, body=body, media_type=media_type)


def role_of(exchange: Exchange) -> str:
    """A value of `fetches.role`. Only a page gets text."""
    url, media_type = exchange.url, exchange.media_type
    purpose = parse_headers(split_message(exchange.request)[0]).get("sec-fetch-dest")
    if url == f"{origin_of(url)}/robots.txt":
        return "robots"
    if exchange.request.startswith(b"POST ") or purpose == "empty":
        return "subresource"
    if purpose not in _DOCUMENTS:
        return Role.REQUISITE
    if _SITEMAP.search(url):
        return Role.SITEMAP
    named = guess_binary_type(url)
    is_named_as_page = not named or handles(named)
    if (exchange.status or 0) >= 300:  # the body is the server's notice, whatever was asked for
        return Role.PAGE if is_named_as_page or may_be_page(url, named or "") else Role.REQUISITE
    if is_sitemap_or_feed(media_type, exchange.body):
        return Role.FEED
    is_page = handles(media_type) and (is_named_as_page or media_type != "text/plain")
    return Role.PAGE if is_page else Role.REQUISITE


def _is_cut_off(headers: Headers, payload: bytes) -> bool:
    """Not every tool marks a response whose connection was lost."""
    if is_chunked(headers, payload):
        return not _LAST_CHUNK.search(payload[-4096:])
    # A tool that stores bodies decoded may leave the length that they had on the wire.
    is_encoded = any(name.endswith("-encoding") for name, _ in headers.items())
    length = headers.get("content-length") or ""
    return (
        not is_encoded and bool(re.fullmatch("[0-9]{1,18}", length)) and int(length) > len(payload)
    )
