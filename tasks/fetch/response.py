"""Parse a response for what the fetcher needs: links and robots directives, but no main text."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from xxhash import xxh3_128

from nightcrawl.tasks.entry import Role
from nightcrawl.tasks.fetch.settings import FetchSettings
from nightcrawl.tasks.web.content_type import HTML_TYPES
from nightcrawl.tasks.web.http.exchange import Exchange
from nightcrawl.tasks.web.links.page import Link, PageLinks, extract_links, read_refresh
from nightcrawl.tasks.web.links.requisites.files import requisites_of
from nightcrawl.tasks.web.links.sitemaps import (
    SitemapError,
    is_sitemap_or_feed,
    read_sitemap_or_feed,
)
from nightcrawl.tasks.web.reasons import Reason, Refusal
from nightcrawl.tasks.web.robots.directives import header_directives
from nightcrawl.tasks.web.robots.tdmrep import reservation
from nightcrawl.tasks.web.urls.normalize import from_location

OWN = "own:"  # starts the digest of a body that was read under `own_site`
_NOARCHIVE = Refusal(Reason.NOARCHIVE, "the page says noarchive, so its body is not kept")
_NOAI = Refusal(Reason.AI_OPT_OUT, "purpose is ai, and the page says noai or tdm-reservation")


@dataclass(frozen=True)
class ParsedResponse(PageLinks):
    shortfall: Refusal | None = None  # why some links are missing

    def redacted(self, redact: Callable[[str], str]) -> "ParsedResponse":
        """With `redact` applied to those of its strings that are stored."""
        fault = self.shortfall
        return replace(
            self,
            links=[
                one._replace(url=redact(one.url), anchor=redact(one.anchor)) for one in self.links
            ],
            canonical=self.canonical and redact(self.canonical),
            shortfall=fault and replace(fault, detail=redact(fault.detail)),
        )


def read_body(
    exchange: Exchange, role: Role, settings: FetchSettings, *, requisites: bool, own: bool = False
) -> ParsedResponse:
    """`own` says that the user runs the site, so that nofollow is set aside."""
    try:
        parsed = _read(exchange, role, settings, requisites)
    except SitemapError as error:
        parsed = ParsedResponse(shortfall=Refusal(Reason.TOO_LARGE, str(error)))
    except Exception as error:  # noqa: BLE001 - one strange page loses only its links
        detail = f"its links could not be read ({type(error).__name__})"
        parsed = ParsedResponse(shortfall=Refusal(Reason.BAD_RESPONSE, detail))
    if role is Role.PAGE:
        parsed = _with_refresh_header(parsed, exchange)
    directives = parsed.directives | header_directives(exchange.headers.getlist("x-robots-tag"))
    reserves = parsed.reserves_tdm  # a meta tag supersedes the header
    if reservation(exchange.headers.get("tdm-reservation")) if reserves is None else reserves:
        directives |= {"noai"}
    links = parsed.links
    if own:
        links = [link._replace(nofollow=False) for link in links]
    elif "nofollow" in directives:
        links = [link._replace(nofollow=link.role != Role.REQUISITE) for link in links]
    return replace(parsed, links=links, directives=directives)


def withheld_by(directives: frozenset[str], settings: FetchSettings) -> Refusal | None:
    """Why the body may not be archived."""
    if "noarchive" in directives:
        return _NOARCHIVE
    return _NOAI if "noai" in directives and settings.purpose == "ai" else None


def body_digest(exchange: Exchange, *, own: bool) -> str:
    """Headers that change how the body is treated count as part of it."""
    tags, hashed = exchange.headers.getlist("x-robots-tag"), xxh3_128(exchange.body)
    others = (exchange.headers.get(name) or "" for name in ("refresh", "tdm-reservation"))
    hashed.update((repr(tags) + "".join(others)).encode())
    return with_directives(OWN * own + hashed.hexdigest(), tags)


def with_directives(hashed: str, tags: list[str]) -> str:
    """Append the X-Robots-Tag directives to a body's digest, to compare them with a 304's."""
    return f"{hashed} {' '.join(sorted(header_directives(tags)))}" if tags else hashed


def _read(
    exchange: Exchange, role: Role, settings: FetchSettings, requisites: bool
) -> ParsedResponse:
    body, url, media_type = exchange.body, exchange.url, exchange.media_type
    if role is Role.REQUISITE:
        urls = requisites_of(body, media_type, url)
        links = [Link(one, role=Role.REQUISITE) for one in urls[: settings.max_links]]
        return _noting_dropped(PageLinks(links, dropped=len(urls) - len(links)), settings)
    if role is not Role.PAGE or is_sitemap_or_feed(media_type, body):
        listed = read_sitemap_or_feed(body, url, max_size=settings.max_sitemap_size)
        if listed is not None or role is not Role.PAGE:
            return ParsedResponse(listed or [], text=lambda: _start_of(body))
    if media_type not in HTML_TYPES:
        return ParsedResponse(text=lambda: _start_of(body))
    page = extract_links(
        body,
        exchange.headers.get("content-type"),
        url,
        max_links=settings.max_links,
        requisites=requisites,
    )
    return _noting_dropped(page, settings)


def _noting_dropped(page: PageLinks, settings: FetchSettings) -> ParsedResponse:
    detail = f"{page.dropped:,} links were left out; max_links is {settings.max_links:,}"
    shortfall = Refusal(Reason.TOO_MANY_LINKS, detail) if page.dropped else None
    return ParsedResponse(**vars(page), shortfall=shortfall)


def _with_refresh_header(parsed: ParsedResponse, exchange: Exchange) -> ParsedResponse:
    """A Refresh header overrides a meta refresh. A file, such as a PDF, is kept despite one."""
    href, immediate = read_refresh(exchange.headers.get("refresh") or "")
    target = from_location(href.encode("latin-1"), exchange.url)
    if target is None or target == exchange.url:
        return parsed
    if immediate and (exchange.media_type in HTML_TYPES or not exchange.body.strip()):
        return replace(parsed, refresh=target)
    if any(link.url == target for link in parsed.links):
        return parsed
    return replace(parsed, links=[*parsed.links, Link(target)])


def _start_of(body: bytes) -> str:
    """Enough of a file that is not HTML to compare it with similar URLs."""
    return body[:16384].decode(errors="replace")
