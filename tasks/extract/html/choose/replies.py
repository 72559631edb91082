"""Find what readers have added to a page: comments, answers, reviews and the notes on a ticket."""

import re
from collections import Counter

import numpy as np

from nightcrawl.tasks.extract.html.choose.passage_table import PassageTable
from nightcrawl.tasks.extract.html.learned.model import Array
from nightcrawl.tasks.extract.html.outline import Box

_COMMENTS_NAME = re.compile(
    r"(?<![a-z])(?:comment(?:s|list)?|kommentare?|commentaires?|comentarios?|respond)(?![a-z])"
)
_REPLY_NAME = re.compile(
    r"(?:^|[\s_-])(?:comment|reply|answer|review|message|note|post)"
    r"(?:[-_]*(?:body|text|content|copy|item|card)|$|\s|[-_]?\d)"
)
_REPLY_TYPE = re.compile(r"schema\.org/(?:Comment|Answer|Review)\b")
_DAY_OR_TIME = re.compile(r"\d:\d\d|\d([./-])\d\d?\1\d|\d[月월]")
_RECORD_TAGS = {"div", "li", "article", "section", "tr", "table"}
_MIN_BODY = 1000  # bytes
_MAX_BRIEF, _MAX_RECORD = 3, 12  # passages


def readers_comments(page: PassageTable, chosen: Array) -> Array:
    """Flag the comments under a post, unless they are its only text, as in a live blog."""
    named = [page.boxes[number] for number in page.named(_COMMENTS_NAME) if number]
    comments = page.outline.within(box for box in named if not _is_section(page, box))
    if not (chosen & page.is_statement & ~comments).any():
        return np.zeros_like(comments)
    # trafilatura keeps comments only if the page has little else. Then we keep them too.
    found = page.sizes[page.layout.found & comments].sum()
    unwanted: Array = comments & (found <= max(page.sizes[chosen & ~comments].sum(), _MIN_BODY))
    return unwanted


def _is_section(page: PassageTable, box: Box) -> bool:
    """Whether it belongs to the post: it has the <h1>, or a heading like the previous section's."""
    if box.start == box.end or "h1" in page.tags[box.span]:
        return True
    before = box.element.getprevious()
    is_like = before is not None and before.tag == box.tag and len(before) and len(box.element)
    if not (is_like and page.is_heading[box.start] and before[0].tag == box.element[0].tag):
        return False
    return not (page.is_dated[box.span] | page.is_control[box.span]).any()


def replies(page: PassageTable, kept: Array, allowed: Array, headline: int) -> Array:
    """Flag the text of each reply below the headline, however short it is."""
    # Links in a reply are buttons or the author's name, unless they are in a paragraph.
    is_address = np.array([each.text.startswith(("http", "www.")) for each in page.passages])
    links = allowed & page.is_link & (page.has_tag("p", "blockquote") | is_address)
    allowed = allowed & ~page.is_link
    is_text = allowed & (page.has_tag("p", "pre", "blockquote") | page.is_sentence | page.is_prose)
    siblings = Counter(map(_sibling_key, page.boxes))
    first_words = (kept & page.is_prose).argmax()
    threads: set[int] = set()
    found, end = np.zeros_like(kept), headline + 1
    for box in page.boxes[1:]:
        if not end <= box.start < box.end:
            continue
        span = box.span
        is_repeated = siblings[_sibling_key(box)] > 1
        may_be_byline = box.start <= first_words and not is_repeated
        if _is_named(box) or (not may_be_byline and _is_record(page, box, is_repeated, links)):
            threads.add(box.parent)
            # A long reply has badges and counts too. Leave them out if its text is recognisable.
            is_clear = (is_text[span] & ~page.is_dated[span]).any() or kept[span].any()
            is_long = box.end - box.start > _MAX_BRIEF
            found[span] = (is_text if is_clear and is_long else allowed)[span] | links[span]
            end = box.end
    # Add short replies that are marked up like the long ones, and dated events such as "closed on".
    shapes = page.layout.shapes
    is_alike = np.isin(shapes, shapes[found & page.is_prose])
    is_event = page.is_dated & page.outline.within(page.boxes[thread] for thread in threads)
    all_replies: Array = found | (allowed & (is_alike | (is_event & (page.index > first_words))))
    return all_replies


def _sibling_key(box: Box) -> tuple[int, str, str]:
    return box.parent, box.tag, box.element.get("class", "").partition(" ")[0]


def _is_named(box: Box) -> bool:
    named = _REPLY_NAME.search(box.names.lower())
    return bool(named or _REPLY_TYPE.search(box.element.get("itemtype", "")))


def _is_record(page: PassageTable, box: Box, is_repeated: bool, quoted_links: Array) -> bool:
    """Whether it looks like a reply: text with one date, or with a link to itself."""
    span = box.span
    if box.tag not in _RECORD_TAGS or not 1 < box.end - box.start <= _MAX_RECORD:
        return False
    if name := box.element.get("id"):
        hrefs = (link.get("href", "") for link in box.element.iter("a"))
        if any(href.endswith(f"#{name}") for href in hrefs) and name[-1].isdigit():
            return True
    # A teaser has a date too, but also a linked heading.
    if page.is_dated[span].sum() != 1 or (page.is_heading[span] & page.is_link[span]).any():
        return False
    linked = page.layout.links[span] * ~(quoted_links[span] & is_repeated)
    if linked @ page.sizes[span] > 0.4 * page.sizes[span].sum():
        return False
    # With no similar siblings, require a day or a time. A year alone may be a copyright line.
    byline = page.passages[box.start + page.is_dated[span].argmax()].text
    has_time = _DAY_OR_TIME.search(byline) or box.element.find(".//time") is not None
    return is_repeated or bool(has_time)
