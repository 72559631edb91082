"""What a page says about itself: its title, date, language and kind."""

import re
from dataclasses import dataclass
from datetime import datetime

from nightcrawl.tasks.extract.dates import parse_date
from nightcrawl.tasks.extract.html.tree import Element

# Meta names, properties and itemprops, in lower case, most trusted first.
_DATE_NAMES = (
    "article:published_time",
    "datepublished",
    "og:published_time",
    "article:published",
    "citation_publication_date",
    "citation_date",
    "dcterms.issued",
    "dc.date.issued",
    "parsely-pub-date",
    "sailthru.date",
    "pubdate",
    "publishdate",
    "publish-date",
    "publish_date",
    "dcterms.created",
    "dcterms.date",
    "dc.date",
    "date",
)
# JSON-LD is searched, not parsed: it is often invalid and sometimes huge.
_LD_DATE = re.compile(r'"datePublished"\s*:\s*"([^"]{4,60})"')
_LD_ARTICLE = re.compile(r'"@type"\s*:[\s\[]*"\w*(?:Article|BlogPosting)"')
_LD_PRODUCT = re.compile(r'"@type"\s*:[\s\[]*"Product(?:Group)?"')
_LD_THREAD = re.compile(r'"@type"\s*:[\s\[]*"(?:DiscussionForumPosting|QAPage)"')
_MANUAL_GENERATOR = re.compile(
    r"asciidoctor|docbook|docusaurus|docutils|doxygen|javadoc|mkdocs|publican|rustdoc|sphinx", re.I
)
_URL_DATE = re.compile(r"/((?:19|20)\d\d/\d\d/\d\d)/")


@dataclass(frozen=True, slots=True)
class Facts:
    title: str | None
    heading: str | None
    published_at: datetime | None
    language: str | None
    is_article: bool
    is_product: bool
    is_thread: bool
    is_manual: bool
    has_script: bool
    has_password: bool


def read_facts(root: Element, url: str) -> Facts:
    """Read the facts in one pass. Call it before the tree is pruned."""
    meta: dict[str, str] = {}
    linked_data = ""
    title = heading = time = None
    has_script = has_password = False
    articles = 0
    for element in root.iter("meta", "script", "title", "h1", "time", "input", "article"):
        match element.tag:
            case "meta":
                name = element.get("property") or element.get("itemprop") or element.get("name")
                if name and (content := element.get("content")):
                    meta.setdefault(name.lower(), content)
            case "script" if element.get("type") == "application/ld+json":
                linked_data += element.text or ""
            case "script":
                has_script = True
            case "title" if not title and next(element.iterancestors("svg"), None) is None:
                title = _words(element)
            case "h1" if not heading:
                heading = _words(element).rstrip("¶")
            case "time" if not time and _marks_publication(element):
                time = element.get("datetime") or element.text
            case "input" if element.get("type", "").lower() == "password":
                has_password = True
            case "article":
                articles += 1
    kind = meta.get("og:type", "").lower()
    declared = kind == "article" or bool(_LD_ARTICLE.search(linked_data))
    listing = articles > 2  # whose first date is that of an entry
    dates = [
        *_LD_DATE.findall(linked_data)[:1],
        *(meta[name] for name in _DATE_NAMES if name in meta),
        time if time and (declared or not listing) else "",
        *_URL_DATE.findall(url),
    ]
    published_at = next(filter(None, map(parse_date, dates)), None)
    is_product = "product" in kind or "price" in meta or bool(_LD_PRODUCT.search(linked_data))
    return Facts(
        title=title or meta.get("og:title") or heading,
        heading=heading,
        published_at=published_at,
        language=root.get("lang") or root.get("xml:lang"),
        # Blog software calls every page an article, its archives too.
        is_article=declared and not is_product and not (listing and not published_at),
        is_product=is_product,
        is_thread=bool(_LD_THREAD.search(linked_data)),
        is_manual=bool(_MANUAL_GENERATOR.search(meta.get("generator", ""))),
        has_script=has_script,
        has_password=has_password,
    )


def _marks_publication(time: Element) -> bool:
    """A bare <time> may be an event, a comment or a clock, unless it is an article's own."""
    hints = time.get("itemprop", "") + time.get("class", "")
    return (
        "publish" in hints.lower()
        or "pubdate" in time.attrib
        or next(time.iterancestors("article"), None) is not None
    )


def _words(element: Element) -> str:
    return " ".join(element.text_content().split())
