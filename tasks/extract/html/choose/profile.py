"""Classify a page, from its metadata and from the page type classifier."""

from typing import NamedTuple

from nightcrawl.tasks.extract.html.learned import model
from nightcrawl.tasks.extract.html.learned.model import Array
from nightcrawl.tasks.extract.html.learned.page_type import TYPES, content_terms, type_odds
from nightcrawl.tasks.extract.html.metadata import Metadata
from nightcrawl.tasks.extract.html.outline import Outline

# Counts of distinct classes and ids. The classifiers were trained on few pages with plain markup.
_PLAIN_MARKUP, _RICH_MARKUP = 12, 30
_MAYBE_THREAD = 0.3  # a probability


class Profile(NamedTuple):
    page_type: str
    odds: Array  # the probability of each of `TYPES`
    is_post: bool  # It declares an article or a post, so readers' comments are not its content.
    is_plain: bool  # It has few distinct classes and ids.
    is_rich: bool  # It has many.


def profile_of(outline: Outline, found: Array, meta: Metadata, declared: set[str]) -> Profile:
    """`found` says which passages trafilatura keeps."""
    odds = type_odds(declared | content_terms(outline, meta.title, found), model.load())
    names = len({box.names for box in outline.boxes})
    is_plain = names < _PLAIN_MARKUP
    page_type = _page_type(outline, meta, TYPES[odds.argmax()], is_plain)
    # Forums and shops also declare their pages as articles in OpenGraph.
    may_be_thread = not is_plain and odds[TYPES.index("forum")] > _MAYBE_THREAD
    is_post = meta.is_marked_post or (meta.is_open_graph_article and not may_be_thread)
    is_post = is_post and not (meta.is_thread or meta.is_product or page_type == "product")
    return Profile(page_type, odds, is_post, is_plain, names >= _RICH_MARKUP)


def _page_type(outline: Outline, meta: Metadata, likeliest: str, is_plain: bool) -> str:
    if meta.is_manual:
        return "documentation"
    if meta.is_thread:
        return "forum"
    if not is_plain:
        return likeliest
    if meta.is_article or meta.is_product:
        return "article" if meta.is_article else "product"
    # The plainest pages in the training data are index pages and manuals, so the classifier may
    # mistake plain prose for one of those.
    is_unlinked = sum(len(each.text) - 5 * each.linked for each in outline.passages) > 0
    is_prose = is_unlinked and not any(box.tag == "pre" for box in outline.boxes)
    return "article" if likeliest in ("listing", "documentation") and is_prose else likeliest
