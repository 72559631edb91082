"""The handler for HTML: parse, read the metadata, clean, choose the main text, and write it."""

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
from nightcrawl.tasks.extract.html.choose.by_trafilatura import found_by_trafilatura
from nightcrawl.tasks.extract.html.choose.choice import cut_to_content
from nightcrawl.tasks.extract.html.choose.profile import profile_of
from nightcrawl.tasks.extract.html.clean.prune import main_region, strip_boilerplate
from nightcrawl.tasks.extract.html.clean.visible import keep_visible_text
from nightcrawl.tasks.extract.html.error_pages import error_label
from nightcrawl.tasks.extract.html.indexes import as_index
from nightcrawl.tasks.extract.html.learned.page_type import declared_terms
from nightcrawl.tasks.extract.html.metadata import read_metadata
from nightcrawl.tasks.extract.html.outline import mask_relative_times, outline_of
from nightcrawl.tasks.extract.html.tree import Element
from nightcrawl.tasks.extract.html.write.render import Options, render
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
    root, markup = tree.parse_or_flatten(markup)
    if root is None:
        return unreadable("too large to parse")
    meta = read_metadata(root, capture.url)
    base_url = _base_url(root, capture.url)
    selected = tree.select(markup, capture.selector) if capture.selector else None
    declared = declared_terms(root, capture.url)
    anchors.mark(root if selected is None else selected)
    keep_visible_text(root)
    region = main_region(root)
    outline = outline_of(region, strip_boilerplate(region))
    found = found_by_trafilatura(outline)
    mask_relative_times(outline)
    profile = profile_of(outline, found, meta, declared)
    if selected is None:
        own_content, is_whole = cut_to_content(outline, found, meta, profile)
        blocks = boilerplate.blocks_of(region, own_content)
    else:
        keep_visible_text(selected)
        region, is_whole, blocks = selected, True, []
    known = capture.boilerplate if isinstance(capture, SiteCapture) else ()
    dropped = boilerplate.drop(region, blocks, known)
    headings = anchors.anchors_of(region)
    links_from = base_url if capture.markdown_links else None
    body = render(region, Options(links_from, pictures_in_text=is_whole))
    # If the user's selector finds text, this is no error page, whatever its title says.
    expected = selected is not None and body.text
    error = None if expected else error_label(body.text, meta, markup)
    is_item = profile.is_post or meta.is_product or meta.is_thread or selected is not None
    index = None if is_item or error else as_index(region, capture.url, base_url, body.text)
    return PageContent(
        text=body.text,
        title=meta.title,
        markdown=body.markdown,
        language=detect_language(body.text, meta.language),
        published_at=meta.published_at,
        author=meta.author,
        description=meta.description,
        modified_at=meta.modified_at,
        quality=error or Quality.OK,
        page_type=profile.page_type if body.text and not error else None,
        blocks=[block.id for block in blocks],
        dropped=dropped,
        anchors=headings,
        index=index,
    )


def _is_binary(markup: bytes) -> bool:
    """Detect a download that is labelled as HTML, or a body in an unexpected compression."""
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
