"""Recognise a page that only lists others: by tag, by date, by author, or its own revisions.

Its URL or its theme must say so, and its markup must agree. A shop's or a board's listing is the
site's content, and is never one.
"""

import re
from typing import TYPE_CHECKING

from nightcrawl.tasks.web.prices import PRICE
from nightcrawl.tasks.web.urls import origin_of

if TYPE_CHECKING:
    from lxml.html import HtmlElement

_INDEX_URL = re.compile(
    r"/(?:tags?|tagged|labels?|archives?|authors?)(?:[/.?]|$)|/(?:19|20)\d\d(?:/[01]?\d){0,2}/?$"
    r"|[?&;](?:tag|author|m|idx)=|[?&;](?:do|action|a)=(?:index|tags)\b|(?:Category|Tag)(?::|%3A)"
    r"|/site-?map(?:\.html?|/)?$",
    re.I,
)
_HISTORY_URL = re.compile(r"[/=](?:history|revisions|recent|log|shortlog)(?:[/&;?]|$)", re.I)
# Shops, boards and directories have these too, so the page must also look like a blog's.
_BLOG_URL = re.compile(r"/categor(?:y|ies)(?:/|$)|/page/\d+/?$|[?&](?:cat|paged?)=\d", re.I)
_INDEX_THEME = re.compile(
    rb"<body\b[^<>]{0,200}class=[\"'](?:[^\"'<>]{0,500} )?"
    rb"(?:archive|paged|tag-template|author-template)[ \"']"
)
_CONTENT_MARKUP = re.compile(
    rb"schema\.org/(?:Product|Offer|JobPosting)|\"(?:Product|Offer|JobPosting)\""
    rb"|<body\b[^<>]{0,600}(?:post-type-archive|tax-product|forum)"
)
_BOARD = re.compile(r"\b(?:replies|threads|topics|answers|views|last post)\b", re.I)
_TIME_OF_DAY = re.compile(r"\d\d:\d\d|\d{4}-\d\d-\d\d")
_CHROME = re.compile(r"nav|menu|sidebar|footer|header|widget|breadcrumb|pagination", re.I)
_HEADINGS = ("h2", "h3", "h4")
_MAX_SIZE = 2**20
_MAX_OWN = 400  # characters outside its entries


def is_index(url: str, body: bytes) -> bool:
    path = url[len(origin_of(url)) :]
    themed = bool(_INDEX_THEME.search(body, 0, 200_000))
    named, history, blog = (one.search(path) for one in (_INDEX_URL, _HISTORY_URL, _BLOG_URL))
    if not (themed or named or history or blog) or path == "/":
        return False
    if len(body) > _MAX_SIZE or _CONTENT_MARKUP.search(body) or (region := _region(body)) is None:
        return False
    entries = _entries(region)
    texts = [" ".join(entry.text_content().split()) for entry in entries]
    own = len(" ".join(region.text_content().split())) - sum(map(len, texts)) - len(texts)
    if not entries or own > min(_MAX_OWN, 120 + sum(map(len, texts))):
        return False
    heads = " ".join(cell.text_content() for cell in region.iter("th"))
    if _BOARD.search(heads) or _most(PRICE, texts) or _most(_BOARD, texts):
        return False
    dated_posts = all(e.tag == "article" and e.find(".//time") is not None for e in entries)
    return bool(
        themed or named or (history and _most(_TIME_OF_DAY, texts)) or (blog and dated_posts)
    )


def _region(body: bytes) -> "HtmlElement | None":
    """The page's main part, without what its site puts around it."""
    from lxml import etree, html  # most leases never get this far

    root = etree.fromstring(body, html.HTMLParser(remove_comments=True))
    if root is None:
        return None
    region = next(iter(root.xpath("//main | //*[@role='main']")), root)
    chrome = [
        element
        for element in region.iterdescendants("div", "ul", "header", "footer")
        if element.tag in ("header", "footer")
        or _CHROME.search(f"{element.get('class')} {element.get('id')}")
        if not element.xpath("boolean(ancestor::article | .//article | .//h1)")
    ]
    for element in chrome:
        element.tag = "nav"
    etree.strip_elements(region, "head", "script", "style", "nav", "aside", with_tail=False)
    return region


def _entries(region: "HtmlElement") -> "list[HtmlElement]":
    """The outermost items that stand for another page: by a heading, or by a link."""
    found: dict[HtmlElement, None] = {}
    for link in region.iterfind(".//a[@href]"):
        above = list(link.iterancestors())
        if link.get("href", "")[:1] == "#" or not found.keys().isdisjoint(above):
            continue
        if heading := [e for e in (*above[:2], *link) if e.tag in _HEADINGS]:
            found |= dict.fromkeys(_teaser(heading[0], region))
            continue
        items = [e for e in above[:4] if e.tag in ("li", "tr", "dt")]
        if items and len(items[0].text_content()) < 200 + 2 * len(link.text_content()):
            found[items[0]] = None
    return [entry for entry in found if found.keys().isdisjoint(entry.iterancestors())]


def _teaser(heading: "HtmlElement", region: "HtmlElement") -> "list[HtmlElement]":
    """The largest box that this is the only title of, or else the paragraph after it too."""
    box = heading
    for above in heading.iterancestors():
        titles = above.xpath(f"count(.//h1 | .//{heading.tag}[.//a or parent::a])")
        if above is region or titles > 1:
            break
        box = above
    following = box.getnext()
    return [box, following] if following is not None and following.tag == "p" else [box]


def _most(pattern: re.Pattern[str], texts: list[str]) -> bool:
    return 2 * sum(bool(pattern.search(text)) for text in texts) >= len(texts)
