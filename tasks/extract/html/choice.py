"""Decide what type a page is, and cut it down to its content.

The extractors' votes are guesses, so the page's structure then adds what belongs with their choice:
the rest of a body, statements beside it, replies, and labelled values. A manual, and a page that is
short or has little markup, keep all but their menus.
"""

import re
from typing import NamedTuple

import numpy as np

from nightcrawl.tasks.extract.html import values
from nightcrawl.tasks.extract.html.body import repeated_bodies, whole_bodies
from nightcrawl.tasks.extract.html.facts import Facts
from nightcrawl.tasks.extract.html.hidden import is_panel
from nightcrawl.tasks.extract.html.learned import model, passages
from nightcrawl.tasks.extract.html.learned.model import Array
from nightcrawl.tasks.extract.html.learned.page_type import LISTS, TYPES, content_terms, type_odds
from nightcrawl.tasks.extract.html.main_text import found_by_trafilatura
from nightcrawl.tasks.extract.html.outline import keep_only, outline_of
from nightcrawl.tasks.extract.html.own_content import OwnContent, find_own_content
from nightcrawl.tasks.extract.html.prune import strip_boilerplate
from nightcrawl.tasks.extract.html.replies import readers_comments, replies
from nightcrawl.tasks.extract.html.traits import Traits
from nightcrawl.tasks.extract.html.tree import Element
from nightcrawl.tasks.extract.html.votes import LIKELY, extracted

# Different classes and ids on a page. The classifier has seen few pages with plain markup.
_PLAIN_MARKUP, _RICH_MARKUP = 12, 30
_MIN_TEXT = 600  # bytes; a shorter page has little to gain and all to lose
_MAYBE_THREAD = 0.3  # odds at which a page that calls itself an article keeps its replies
_LITTLE, _LITTLE_SHARE = 400, 0.12  # bytes, or a share of the chosen text, not worth the risk
_DOUBTFUL = 0.25  # a rating
_NOTICE_NAME = re.compile(r"warning|alert|caution|danger|notice|callout|admonition", re.I)


class Choice(NamedTuple):
    page_type: str
    own_content: Element
    is_whole: bool  # but for its menus


def cut_to_content(region: Element, facts: Facts, declared: set[str]) -> Choice:
    outline = outline_of(region, strip_boilerplate(region))
    if not outline.passages:
        return Choice("article", region, is_whole=True)
    layout = passages.Layout(outline, facts, found_by_trafilatura(outline))
    weights = model.load()
    odds = type_odds(declared | content_terms(outline, facts.title, layout.found), weights)
    ratings = weights.forest(passages.features(layout, odds, weights.terms[passages.family(odds)]))
    kept, choice = choose(Traits(layout), facts, odds, ratings)
    keep_only(outline, kept.tolist())
    return choice


def choose(page: Traits, facts: Facts, odds: Array, ratings: Array) -> tuple[Array, Choice]:
    """The passages to keep, given the odds of each type of page and the rating of each passage."""
    names = len({box.names for box in page.boxes})
    is_plain = names < _PLAIN_MARKUP
    page_type = _page_type(page, facts, odds, is_plain)
    is_article, is_post = page_type == "article", _is_post(facts, page_type, odds, is_plain)
    chosen = extracted(page, ratings, page_type)
    unwanted = readers_comments(page, chosen) if is_post else np.zeros_like(chosen)
    if is_article:
        unwanted |= repeated_bodies(page)
    chosen &= ~unwanted
    may_be_index = page_type in LISTS or facts.is_manual or (is_plain and not is_post)
    own = find_own_content(page, facts.title, chosen, may_be_index=may_be_index)
    allowed = ~(unwanted | page.is_suspect | own.menus)
    # News sites fill their articles with teasers and appeals, and the classifier knows those well.
    is_credible = (ratings > _DOUBTFUL) | (not is_article or names < _RICH_MARKUP)

    is_little = page.sizes[allowed & ~chosen].sum() < _LITTLE
    is_whole = facts.is_manual or (is_plain and (is_little or not is_article))
    if is_whole:
        kept = allowed | (chosen & page.is_prose)
        kept |= own.passages & facts.is_manual  # There a `sidebar` is a boxed note.
    else:
        allowed &= ~page.is_control
        kept = whole_bodies(page, chosen, allowed, is_credible, own.headline)
        is_whole = page.sizes[~own.menus].sum() < _MIN_TEXT
        if is_whole:
            kept |= allowed & (own.passages | page.is_statement | (page.index > own.headline))
        elif page_type == "documentation":
            kept |= allowed & own.passages
        else:
            kept |= _beside(page, own, allowed & ~kept, ratings, page_type, is_post)
            kept &= chosen | ~page.is_heading | np.append(kept[1:], False)  # It heads nothing.
    kept |= allowed & _closed_panels(page, kept) & (own.passages | (not is_post))
    kept &= ~own.menus
    if not is_post or page_type == "forum":
        kept |= replies(page, kept, allowed & ~page.is_control, own.headline)
        kept |= values.labelled_values(page, own) & is_credible
    kept |= (page.index == own.headline) & (not is_article)
    kept |= values.labels(page, kept) & ~unwanted & is_credible
    kept |= values.offers(page, kept, page_type, own.headline)
    return kept, Choice(page_type, own.box.element, is_whole)


def _is_post(facts: Facts, page_type: str, odds: Array, is_plain: bool) -> bool:
    """Whether the page declares an article or a post. Forums and shops use OpenGraph's word too."""
    if facts.is_thread or facts.is_product or page_type == "product":
        return False
    may_be_thread = not is_plain and odds[TYPES.index("forum")] > _MAYBE_THREAD
    return facts.is_marked_post or (facts.is_open_graph_article and not may_be_thread)


def _page_type(page: Traits, facts: Facts, odds: Array, is_plain: bool) -> str:
    if facts.is_manual:
        return "documentation"
    if facts.is_thread:
        return "forum"
    likeliest = TYPES[odds.argmax()]
    if not is_plain:
        return likeliest
    if facts.is_article or facts.is_product:
        return "article" if facts.is_article else "product"
    # The plainest pages that the classifier has seen are lists of links, and manuals.
    is_prose = page.sizes @ (1 - 5 * page.layout.links) > 0 and not page.has_tag("pre").any()
    return "article" if likeliest in ("listing", "documentation") and is_prose else likeliest


def _beside(
    page: Traits, own: OwnContent, left: Array, ratings: Array, page_type: str, is_post: bool
) -> Array:
    """What is `left` in the page's own content, if that is little; or else its statements."""
    left = left & own.passages & (page.index > own.headline) & ~page.is_link & ~page.is_caption
    little = max(_LITTLE, _LITTLE_SHARE * page.sizes[own.passages & ~left].sum())
    if page_type != "article" and not is_post and page.sizes[left].sum() < little:
        return left
    notices = page.outline.within(box for box in page.boxes if _NOTICE_NAME.search(box.names))
    if page_type == "article":  # A lead stands above the body, and appeals and credits below it.
        is_lead = page.index < (page.is_prose & page.layout.found).argmax()
        is_likely = ratings > np.where(is_lead & page.is_prose, _DOUBTFUL, LIKELY)
    else:
        is_likely = (ratings > _DOUBTFUL) | (own.box.tag == "article")
    said = left & page.is_statement & is_likely
    kept: Array = (left & notices) | (said & (page.sizes[said].sum() < little))
    return kept


def _closed_panels(page: Traits, kept: Array) -> Array:
    """The extractors pass over the tabs that are closed when the page loads."""
    panels = (box for box in page.boxes[1:] if box.start < box.end and is_panel(box.element))
    beside_kept = (box for box in panels if kept[page.boxes[box.parent].span].any())
    closed: Array = page.outline.within(beside_kept) & ~page.is_link
    return closed
