"""Read a page's metadata: its title, author, dates, language and declared type."""

import re
from dataclasses import dataclass
from datetime import datetime

from lxml import etree

from nightcrawl.tasks.extract.html.byline import Byline
from nightcrawl.tasks.extract.html.tree import Element, text_of, words_of

# JSON-LD is searched, not parsed: it is often invalid and sometimes huge.
_LD_ARTICLE = re.compile(r'"@type"\s*:[\s\[]*"\w*(?:Article|BlogPosting)"')
_LD_PRODUCT = re.compile(r'"@type"\s*:[\s\[]*"Product(?:Group)?"')
_LD_THREAD = re.compile(r'"@type"\s*:[\s\[]*"(?:DiscussionForumPosting|QAPage)"')
_MANUAL_GENERATOR = re.compile(
    r"antora|asciidoctor|docbook|docusaurus|docutils|doxygen|javadoc|mkdocs|publican|rustdoc|sphinx"
    r"|starlight|vitepress|vuepress|wiki\b",
    re.I,
)
# A post's microformats, WordPress's class for its page, and its microdata.
_POST_CLASSES = frozenset({"hentry", "h-entry", "single-post"})
_POST_TYPE = re.compile(r"Article|BlogPosting")
_MAYBE_POSTS = (
    etree.XPath("/descendant::*/@class[contains(., 'entry') or contains(., 'single-post')]/.."),
    etree.XPath("/descendant::*/@itemtype/.."),
)
_IS_TEASER = etree.XPath(
    "boolean(ancestor::aside or (.//h2 | .//h3 | .//h4)[1][a or parent::a] or not(.//p))"
)
_OPENING = etree.XPath("following::p[position() <= 2]")
_DESCRIPTION_NAMES = ("description", "og:description", "twitter:description", "dc.description")
_REPEATED_NAMES = ("citation_author", "dc.creator")  # once for each author
_MISSING = frozenset({"error404", "notFound"})  # WordPress and DokuWiki
_OUTER_CLASSES = etree.XPath("body/@class | body/div/@class | body/div/div/@class")
_MAX_HEADINGS = 12
_WORD = re.compile(r"\w+")


@dataclass(frozen=True, slots=True)
class Metadata:
    title: str | None
    heading: str | None
    author: str | None
    description: str | None
    published_at: datetime | None
    modified_at: datetime | None
    is_dated: bool  # It has a date in its markup, which is more reliable than a displayed one.
    language: str | None
    is_article: bool
    is_marked_post: bool  # by JSON-LD, microdata or a microformat
    is_open_graph_article: bool
    is_product: bool
    is_thread: bool
    is_manual: bool  # It was made by a documentation generator or a wiki.
    is_missing: bool  # It has the class that its theme gives to 404 pages, in any language.
    has_script: bool
    has_password: bool


def read_metadata(root: Element, url: str) -> Metadata:
    """Read all metadata in one pass. Call it before the tree is pruned."""
    meta: dict[str, str] = {}
    scripts: list[str] = []
    headings: list[Element] = []
    times: list[Element] = []
    title = None
    has_script = has_password = False
    articles = 0
    for element in root.iter("meta", "script", "title", "h1", "h2", "time", "input", "article"):
        match element.tag:
            case "meta":
                name = element.get("property") or element.get("itemprop") or element.get("name")
                if name and (content := element.get("content")):
                    name = name.lower()
                    if name in meta and name in _REPEATED_NAMES:
                        meta[name] += f"; {content}"
                    meta.setdefault(name, content)
            case "script" if element.get("type") == "application/ld+json":
                scripts.append(element.text or "")
            case "script":
                has_script = True
            case "title" if not title and next(element.iterancestors("svg"), None) is None:
                title = words_of(element)
            case "h1" | "h2":
                headings.append(element)
            case "time":
                times.append(element)
            case "input" if element.get("type", "").lower() == "password":
                has_password = True
            case "article":
                articles += 1
    tops = (words_of(each).rstrip("¶") for each in headings if each.tag == "h1")
    heading = next(filter(None, tops), None)
    linked_data = "".join(scripts)
    kind = meta.get("og:type", "").lower()
    is_ld_article = bool(_LD_ARTICLE.search(linked_data))
    declared = kind == "article" or is_ld_article
    is_index = articles > 2  # On such a page, the first date belongs to an entry.
    title = title or meta.get("og:title") or heading
    headline = _headline(headings, meta.get("og:title") or title or "")
    byline = Byline(root, url, meta, scripts, headline, times, is_index and not declared)
    is_product = "product" in kind or "price" in meta or bool(_LD_PRODUCT.search(linked_data))
    return Metadata(
        title=title,
        heading=heading,
        author=byline.author(),
        description=next((meta[name] for name in _DESCRIPTION_NAMES if name in meta), None),
        published_at=byline.published_at(),
        modified_at=byline.modified_at(),
        is_dated=byline.declared_at is not None,
        language=root.get("lang") or root.get("xml:lang"),
        # Blog software declares every page an article, even its archive pages.
        is_article=declared and not is_product and not (is_index and not byline.declared_at),
        is_marked_post=is_ld_article or _is_marked_post(root, headline),
        is_open_graph_article=kind == "article" or "article:published_time" in meta,
        is_product=is_product,
        is_thread=bool(_LD_THREAD.search(linked_data)),
        is_manual=bool(_MANUAL_GENERATOR.search(meta.get("generator", ""))),
        is_missing=not _MISSING.isdisjoint(" ".join(_OUTER_CLASSES(root)).split()),
        has_script=has_script,
        has_password=has_password,
    )


def _headline(headings: list[Element], title: str) -> Element | None:
    """The heading most like the title, or else the first <h1>, which may be the site's name."""
    words = set(_WORD.findall(title.lower()))

    def similarity(heading: Element) -> float:
        own = set(_WORD.findall(text_of(heading).lower()))
        if heading.tag == "h1":
            return len(own & words) + 0.5 * bool(own)
        return len(own) / 2 if len(own) > 2 and own <= words else 0

    scores = list(map(similarity, headings[:_MAX_HEADINGS]))
    return headings[scores.index(max(scores))] if any(scores) else None


def _is_marked_post(root: Element, headline: Element | None) -> bool:
    """Whether the markup declares the page itself a post, rather than a teaser in its sidebar."""
    if headline is not None and any(map(_is_post, headline.iterancestors())):
        return True
    posts = list({box for find in _MAYBE_POSTS for box in find(root) if _is_post(box)})
    if len(posts) != 1 or _IS_TEASER(posts[0]):
        return False
    # Some themes put the headline, and perhaps a summary, in a banner above the post.
    return headline is None or posts[0].find(".//p") in _OPENING(headline)


def _is_post(box: Element) -> bool:
    has_class = not _POST_CLASSES.isdisjoint(box.get("class", "").split())
    return has_class or bool(_POST_TYPE.search(box.get("itemtype", "")))
