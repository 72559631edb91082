"""What kind of page it is, by what it declares and by the classifier's odds."""

from typing import NamedTuple

from nightcrawl.tasks.extract.html.facts import Facts
from nightcrawl.tasks.extract.html.learned import model
from nightcrawl.tasks.extract.html.learned.model import Array
from nightcrawl.tasks.extract.html.learned.page_type import TYPES, content_terms, type_odds
from nightcrawl.tasks.extract.html.outline import Outline

# Different classes and ids on a page. The classifiers have seen few pages with plain markup.
_PLAIN_MARKUP, _RICH_MARKUP = 12, 30
_MAYBE_THREAD = 0.3  # odds


class Kind(NamedTuple):
    page_type: str
    odds: Array  # of each of `TYPES`
    is_post: bool  # It declares an article or a post, so readers' comments are not its content.
    is_plain: bool  # in its markup
    is_rich: bool


def kind_of(outline: Outline, found: Array, facts: Facts, declared: set[str]) -> Kind:
    """`found` says which passages trafilatura keeps."""
    odds = type_odds(declared | content_terms(outline, facts.title, found), model.load())
    names = len({box.names for box in outline.boxes})
    is_plain = names < _PLAIN_MARKUP
    page_type = _page_type(outline, facts, TYPES[odds.argmax()], is_plain)
    # Forums and shops call their pages articles in OpenGraph too.
    may_be_thread = not is_plain and odds[TYPES.index("forum")] > _MAYBE_THREAD
    is_post = facts.is_marked_post or (facts.is_open_graph_article and not may_be_thread)
    is_post = is_post and not (facts.is_thread or facts.is_product or page_type == "product")
    return Kind(page_type, odds, is_post, is_plain, names >= _RICH_MARKUP)


def _page_type(outline: Outline, facts: Facts, likeliest: str, is_plain: bool) -> str:
    if facts.is_manual:
        return "documentation"
    if facts.is_thread:
        return "forum"
    if not is_plain:
        return likeliest
    if facts.is_article or facts.is_product:
        return "article" if facts.is_article else "product"
    # The plainest pages that the classifier has seen are lists of links, and manuals.
    is_unlinked = sum(len(each.text) - 5 * each.linked for each in outline.passages) > 0
    is_prose = is_unlinked and not any(box.tag == "pre" for box in outline.boxes)
    return "article" if likeliest in ("listing", "documentation") and is_prose else likeliest
