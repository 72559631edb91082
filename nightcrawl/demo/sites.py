"""The demo's four sites: what each answers at a path on a given night."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from email.utils import format_datetime
from http import HTTPStatus

from jinja2 import Environment, PackageLoader

from nightcrawl.demo.content import Moment, Story, articles, posts, products

_PER_PAGE = 4
_SECTIONS = ("Council", "Harbour", "Nature")
_ADVERTS = (
    "Two kippers for the price of one at the smokehouse.",
    "Learn to sail this spring. First lesson free.",
    "Winter berths available now at the marina.",
    "Fresh sourdough on the quay from seven.",
)
_TIDES = (
    "High water is at 06:12 and 18:37, and low water at 12:24. Heights are measured at the harbour "
    "mouth; allow twenty minutes more at the railway bridge, and more again in a westerly wind."
)

_TEMPLATES = Environment(loader=PackageLoader("nightcrawl.demo"), autoescape=True, trim_blocks=True)
_TEMPLATES.filters["rfc822"] = format_datetime


@dataclass(frozen=True, slots=True)
class Response:
    body: bytes
    content_type: str
    status: HTTPStatus = HTTPStatus.OK


@dataclass(frozen=True, slots=True)
class Site:
    key: str  # its host is KEY.localhost
    name: str
    footer: str
    route: Callable[["Site", str, str, Moment], Response | None]
    menu: tuple[tuple[str, str], ...] = ()
    robots: str = "User-agent: *\nAllow: /\n"
    language: str = "en"
    charset: str = "utf-8"

    def respond(self, origin: str, path: str, now: Moment) -> Response:
        if path == "/robots.txt":
            return Response(self.robots.format(origin=origin).encode(), "text/plain")
        if path == "/style.css":
            return self.render("style.css", "text/css")
        return self.route(self, origin, path, now) or self.error(HTTPStatus.NOT_FOUND)

    def render(self, template: str, media_type: str = "text/html", **values: object) -> Response:
        text = _TEMPLATES.get_template(template).render(site=self, **values)
        codec = "cp949" if self.charset == "euc-kr" else self.charset
        return Response(text.encode(codec), f"{media_type}; charset={self.charset}")

    def story(self, story: Story, *, source: str = "", advert: str = "") -> Response:
        return self.render(
            "article.html",
            title=story.title,
            text=story.text + (" (Syndicated.)" if source else ""),
            canonical=source,
            published=story.published,
            advert=advert,
        )

    def error(self, status: HTTPStatus) -> Response:
        page = self.render("article.html", title=status.phrase, text=status.description)
        return Response(page.body, page.content_type, status)


def _news(site: Site, origin: str, path: str, now: Moment) -> Response | None:
    everything = articles(now)
    for story in everything:
        if story.path == path and story.withdrawn:
            return site.error(HTTPStatus.GONE)
        if story.path == path:
            # One section carries an advert, which changes its bytes every night but not its text.
            advert = _ADVERTS[now.night % len(_ADVERTS)] if story.section == "Nature" else ""
            return site.story(story, advert=advert)
    stories = [story for story in everything if not story.withdrawn]
    for section in _SECTIONS:
        if path == f"/{section.lower()}/":
            chosen = [story for story in stories if story.section == section]
            return site.render("index.html", title=f"{section} news", stories=chosen)
    if re.fullmatch(r"(/tides)+/", path):
        # The trap: a link that lacks its leading slash, on a page that answers at any depth.
        return site.render("article.html", title="Tides", text=_TIDES, onward=("Later", "tides/"))
    match path:
        case "/":
            return site.render("index.html", title="Latest news", stories=stories[:6])
        case "/sitemap.xml":
            return site.render("sitemap.xml", "application/xml", origin=origin, stories=stories)
        case "/feed.xml":
            return site.render(
                "feed.xml", "application/rss+xml", origin=origin, stories=stories[:5]
            )
        case "/subscribers/":
            return site.render("article.html", title="Subscribers", text="Robots are barred here.")
    return None


def _mirror(site: Site, origin: str, path: str, now: Moment) -> Response | None:
    stories = [story for story in articles(now) if story.mirrored]
    if path == "/":
        return site.render("index.html", title="From around the coast", stories=stories)
    source = origin.replace("//mirror.", "//news.") + path
    return next((site.story(story, source=source) for story in stories if story.path == path), None)


def _shop(site: Site, origin: str, path: str, now: Moment) -> Response | None:
    stock = products(now)
    if path == "/":
        welcome = (
            "We have fitted out working boats and weekend sailors from the same shed on the quay "
            "for three generations. Everything we sell has been tried at sea first."
        )
        onward = ("Browse the catalogue", "/catalogue")
        return site.render(
            "article.html", title="Gear for small boats", text=welcome, onward=onward
        )
    for page, start in enumerate(range(0, len(stock), _PER_PAGE), start=1):
        if path == f"/catalogue?page={page}" or (path, page) == ("/catalogue", 1):
            return site.render(
                "catalogue.html",
                title=f"Catalogue, page {page}",
                products=stock[start : start + _PER_PAGE],
                first=start + 1,
                total=len(stock),
                next_page=f"/catalogue?page={page + 1}" if stock[start + _PER_PAGE :] else None,
            )
    for product in stock:
        if product.path == path:
            return site.render("product.html", title=product.name, product=product)
    return None


def _blog(site: Site, origin: str, path: str, now: Moment) -> Response | None:
    stories = posts(now)
    if path == "/":
        return site.render("index.html", title="최근 글", stories=stories)
    return next((site.story(story) for story in stories if story.path == path), None)


SITES = (
    Site(
        "news",
        "The Harbour Gazette",
        "News of an imaginary town, written for the nightcrawl demo.",
        _news,
        menu=(
            *((section, f"/{section.lower()}/") for section in _SECTIONS),
            ("Tides", "/tides/"),
            ("Subscribers", "/subscribers/"),
        ),
        robots="User-agent: *\nDisallow: /subscribers/\n\nSitemap: {origin}/sitemap.xml\n",
    ),
    Site("mirror", "Coastal Wire", "Stories reprinted from imaginary local papers.", _mirror),
    Site(
        "shop",
        "Tern Chandlery",
        "An imaginary shop. Nothing here is for sale.",
        _shop,
        menu=(("Catalogue", "/catalogue"),),
    ),
    Site(
        "blog",
        "바닷가 일기",
        "데모를 위해 지어낸 블로그입니다.",
        _blog,
        language="ko",
        charset="euc-kr",
    ),
)
