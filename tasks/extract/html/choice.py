"""Cut a page down to its content.

The extractors' votes are guesses, so the page's structure then adds what belongs with their choice:
the rest of a body, statements beside it, replies, and labelled values. A manual, and a page that is
short or has little markup, keep all but their menus.
"""

import re
from typing import NamedTuple

import numpy as np

from nightcrawl.tasks.extract.html import values
from nightcrawl.tasks.extract.html.body import footnotes, repeated_bodies, whole_bodies, whole_lists
from nightcrawl.tasks.extract.html.facts import Facts
from nightcrawl.tasks.extract.html.hidden import is_panel
from nightcrawl.tasks.extract.html.kind import Kind
from nightcrawl.tasks.extract.html.learned import model, passages
from nightcrawl.tasks.extract.html.learned.model import Array
from nightcrawl.tasks.extract.html.learned.page_type import LISTS
from nightcrawl.tasks.extract.html.outline import Outline, keep_only
from nightcrawl.tasks.extract.html.own_content import OwnContent, find_own_content
from nightcrawl.tasks.extract.html.replies import readers_comments, replies
from nightcrawl.tasks.extract.html.traits import Traits
from nightcrawl.tasks.extract.html.tree import Element
from nightcrawl.tasks.extract.html.votes import CREDIBLE, LIKELY, extracted

_MIN_TEXT = 600  # bytes; a shorter page has little to gain and all to lose
_LITTLE, _LITTLE_SHARE = 400, 0.12  # bytes, or a share of the rest, not worth the risk of a loss
_UNLIKELY, _DOUBTFUL = 0.1, 0.25  # ratings
_NOTICE_NAME = re.compile(r"warning|alert|caution|danger|notice|callout|admonition", re.I)


class Choice(NamedTuple):
    own_content: Element
    is_whole: bool  # but for its menus


def cut_to_content(outline: Outline, found: Array, facts: Facts, kind: Kind) -> Choice:
    """Remove from the tree the passages that are no content."""
    if not outline.passages:
        return Choice(outline.boxes[0].element, is_whole=True)
    layout = passages.Layout(outline, facts, found)
    weights = model.load()
    terms = weights.terms[passages.family(kind.odds)]
    ratings = weights.forest(passages.features(layout, kind.odds, terms))
    kept, choice = choose(Traits(layout), facts, kind, ratings)
    keep_only(outline, kept.tolist())
    return choice


def choose(page: Traits, facts: Facts, kind: Kind, ratings: Array) -> tuple[Array, Choice]:
    """The passages to keep, given the classifier's rating of each."""
    is_article = kind.page_type == "article"
    chosen = extracted(page, ratings, kind)
    unwanted = readers_comments(page, chosen) if kind.is_post else np.zeros_like(chosen)
    if is_article:
        unwanted |= repeated_bodies(page)
    chosen &= ~unwanted
    is_index = kind.page_type in LISTS or facts.is_manual or (kind.is_plain and not kind.is_post)
    own = find_own_content(page, facts.title, chosen, may_be_index=is_index)
    allowed = ~(unwanted | page.is_suspect | own.menus)
    # News sites fill their articles with teasers and appeals, and the classifier knows those well.
    credible = ratings > (0 if not is_article else CREDIBLE if kind.is_rich else _UNLIKELY)

    has_more = is_article and page.sizes[allowed & ~chosen].sum() >= _LITTLE
    is_whole = facts.is_manual or (kind.is_plain and not has_more)
    if is_whole:
        kept = allowed | (chosen & page.is_prose)
        kept |= own.passages & facts.is_manual  # There a `sidebar` is a boxed note.
    else:
        allowed &= ~page.is_control
        kept = whole_bodies(page, chosen, allowed, credible, own.headline)
        kept |= allowed & whole_lists(page, kept)
        is_whole = page.sizes[~own.menus].sum() < _MIN_TEXT
        if is_whole:
            kept |= allowed & (own.passages | page.is_statement | (page.index > own.headline))
        elif kind.page_type == "documentation":
            kept |= allowed & own.passages
        else:
            kept |= _beside(page, own, kind, allowed & ~kept, ratings)
            kept &= chosen | ~page.is_heading | np.append(kept[1:], False)  # It heads nothing.

    panels = _closed_panels(page, kept) & (own.passages | (not kind.is_post))
    kept |= panels & allowed & ~page.is_link
    kept = (kept & ~own.menus) | (footnotes(page, kept) & ~unwanted)
    if not kind.is_post or kind.page_type == "forum":
        links = page.is_link & ~(unwanted | page.is_suspect)  # A short one looks like a menu.
        kept |= replies(page, kept, (allowed | links) & ~page.is_control, own.headline)
        kept |= values.labelled_values(page, own) & credible
        kept |= values.badges(page, kept, own.headline) & allowed & credible
    kept |= (page.index == own.headline) & (not is_article)
    kept |= values.labels(page, kept) & ~unwanted & credible
    kept |= values.offers(page, kept, kind.page_type, own.headline)
    return kept, Choice(own.box.element, is_whole)


def _beside(page: Traits, own: OwnContent, kind: Kind, left: Array, ratings: Array) -> Array:
    """What is `left` in the page's own content, if that is little; or else its statements."""
    left = left & own.passages & (page.index > own.headline) & ~page.is_link & ~page.is_caption
    little = max(_LITTLE, _LITTLE_SHARE * page.sizes[own.passages & ~left].sum())
    is_article = kind.page_type == "article"
    notices = page.outline.within(box for box in page.boxes if _NOTICE_NAME.search(box.names))
    wanted: Array
    if not (kind.is_post or (is_article and kind.is_rich)) and page.sizes[left].sum() < little:
        wanted = page.is_statement | (ratings > _DOUBTFUL) | (not kind.is_rich)
    else:
        if is_article:  # A lead stands above the body, and appeals and credits below it.
            is_lead = page.index < (page.is_prose & page.layout.found).argmax()
            wanted = ratings > np.where(is_lead & page.is_prose, _DOUBTFUL, LIKELY)
        else:
            wanted = (ratings > _DOUBTFUL) | (own.box.tag == "article")
        wanted &= page.is_statement
        wanted &= page.sizes[left & wanted].sum() < little
    beside: Array = left & (notices | wanted)
    return beside


def _closed_panels(page: Traits, kept: Array) -> Array:
    """The extractors pass over the tabs that are closed when the page loads."""
    panels = [box for box in page.boxes[1:] if box.start < box.end and is_panel(box.element)]
    holders = {n for n in {box.parent for box in panels} if kept[page.boxes[n].span].any()}
    return page.outline.within(box for box in panels if box.parent in holders)
