"""The handler for HTML."""

from codecs import BOM_UTF8

from nightcrawl.tasks.extract.content import (
    Capture,
    Content,
    PageContent,
    Quality,
    SiteCapture,
    unreadable,
)
from nightcrawl.tasks.extract.html import anchors, boilerplate, tree
from nightcrawl.tasks.extract.html.choice import cut_to_content
from nightcrawl.tasks.extract.html.facts import read_facts
from nightcrawl.tasks.extract.html.indexes import as_index
from nightcrawl.tasks.extract.html.kind import kind_of
from nightcrawl.tasks.extract.html.learned.page_type import declared_terms
from nightcrawl.tasks.extract.html.main_text import found_by_trafilatura
from nightcrawl.tasks.extract.html.obstacles import find_obstacle
from nightcrawl.tasks.extract.html.outline import level_ages, outline_of
from nightcrawl.tasks.extract.html.prune import main_region, strip_boilerplate
from nightcrawl.tasks.extract.html.render import Options, render
from nightcrawl.tasks.extract.html.shown import strip_unread
from nightcrawl.tasks.extract.html.tree import Element
from nightcrawl.tasks.extract.language import detect_language
from nightcrawl.tasks.web.charset import decode
from nightcrawl.tasks.web.content_type import is_mostly_text
from nightcrawl.tasks.web.urls.normalize import resolve


def read_html(capture: Capture) -> Content:
    markup = _as_utf8(capture)
    if _is_binary(markup):
        return unreadable("binary data")
    markup = tree.repair(markup)
    if capture.remove:
        markup = tree.remove(markup, capture.remove)
    root = tree.parse(markup)
    if root is None:
        markup = tree.flatten(markup)
        root = tree.parse(markup)
    if root is None:
        return unreadable("too large to parse")
    facts = read_facts(root, capture.url)
    base_url = _base_url(root, capture.url)
    selected = tree.select(markup, capture.selector) if capture.selector else None
    declared = declared_terms(root, capture.url)
    anchors.mark(root if selected is None else selected)
    strip_unread(root)
    region = main_region(root)
    outline = outline_of(region, strip_boilerplate(region))
    found = found_by_trafilatura(outline)
    level_ages(outline)
    kind = kind_of(outline, found, facts, declared)
    if selected is None:
        own_content, is_whole = cut_to_content(outline, found, facts, kind)
        blocks = boilerplate.blocks_of(region, own_content)
    else:
        strip_unread(selected)
        region, is_whole, blocks = selected, True, []
    known = capture.boilerplate if isinstance(capture, SiteCapture) else ()
    dropped = boilerplate.drop(region, blocks, known)
    headings = anchors.anchors_of(region)
    body = render(
        region, Options(base_url if capture.markdown_links else None, pictures_in_text=is_whole)
    )
    # What a selector finds is the page that the user expects, whatever its title says.
    expected = selected is not None and body.text
    obstacle = None if expected else find_obstacle(body.text, facts, markup)
    is_item = kind.is_post or facts.is_product or facts.is_thread or selected is not None
    index = None if is_item or obstacle else as_index(region, capture.url, base_url, body.text)
    return PageContent(
        text=body.text,
        title=facts.title,
        markdown=body.markdown,
        language=detect_language(body.text, facts.language),
        published_at=facts.published_at,
        author=facts.author,
        description=facts.description,
        modified_at=facts.modified_at,
        quality=obstacle or Quality.OK,
        page_type=kind.page_type if body.text and not obstacle else None,
        blocks=[block.id for block in blocks],
        dropped=dropped,
        anchors=headings,
        index=index,
    )


def _is_binary(markup: bytes) -> bool:
    """A download that its server calls HTML, or a body in a compression that was not asked for."""
    opening = markup[:4096].strip(b"\0\t\r\n ")
    return bool(opening) and not (opening.startswith(b"<") or is_mostly_text(opening))


def _as_utf8(capture: Capture) -> bytes:
    text, codec = decode(capture.body, capture.content_type)
    as_sent = codec == "utf-8" and "\ufffd" not in text
    markup = capture.body if as_sent else text.encode(errors="replace")
    return markup.removeprefix(BOM_UTF8)


def _base_url(root: Element, url: str) -> str:
    declared = root.find(".//base[@href]")
    return url if declared is None else resolve(declared.get("href"), url) or url
