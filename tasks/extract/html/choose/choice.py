"""Decide which passages are a page's main text, and remove the others from the tree.

trafilatura and the classifier make a first choice (`combine.py`). That is a guess, so rules about
the page's structure then add what belongs with it: the rest of an article's body, nearby sentences,
replies and labelled values. Manuals, short pages and pages with little markup keep everything but
their menus.
"""

import re
from typing import NamedTuple

import numpy as np

from nightcrawl.tasks.extract.html.choose import body, values
from nightcrawl.tasks.extract.html.choose.combine import CREDIBLE, LIKELY, combine
from nightcrawl.tasks.extract.html.choose.own_content import OwnContent, find_own_content
from nightcrawl.tasks.extract.html.choose.passage_table import PassageTable
from nightcrawl.tasks.extract.html.choose.profile import Profile
from nightcrawl.tasks.extract.html.choose.replies import readers_comments, replies
from nightcrawl.tasks.extract.html.clean.hidden import is_panel
from nightcrawl.tasks.extract.html.learned import model, passages
from nightcrawl.tasks.extract.html.learned.model import Array
from nightcrawl.tasks.extract.html.learned.page_type import LISTS
from nightcrawl.tasks.extract.html.metadata import Metadata
from nightcrawl.tasks.extract.html.outline import Outline, keep_only
from nightcrawl.tasks.extract.html.tree import Element

_MIN_TEXT = 600  # bytes; on a shorter page, dropping text risks more than it gains
# Unchosen text is "little" below this many bytes, or this share of the other text. Dropping so
# little is not worth the risk of losing content.
_LITTLE, _LITTLE_SHARE = 400, 0.12
_UNLIKELY, _DOUBTFUL = 0.1, 0.25  # classifier scores
_NOTICE_NAME = re.compile(r"warning|alert|caution|danger|notice|callout|admonition")


class Choice(NamedTuple):
    own_content: Element
    is_whole: bool  # Everything but the menus was kept.


class _Evidence(NamedTuple):
    """What is known before the rules add passages. The arrays have a value for each passage."""

    page: PassageTable
    profile: Profile
    own: OwnContent
    scores: Array  # from the classifier
    chosen: Array  # by the two extractors
    unwanted: Array  # readers' comments on a post, and second copies of the body
    allowed: Array  # neither unwanted, nor a menu, nor marked like boilerplate
    credible: Array  # scored high enough to be added without support from the markup


def cut_to_content(outline: Outline, found: Array, meta: Metadata, profile: Profile) -> Choice:
    """Remove from the tree the passages that are not main text."""
    if not outline.passages:
        return Choice(outline.boxes[0].element, is_whole=True)
    evidence = _evidence(passages.Layout(outline, meta, found), meta, profile)
    page, _, own, _, chosen, _, allowed, _ = evidence
    has_more = profile.page_type == "article" and page.sizes[allowed & ~chosen].sum() >= _LITTLE
    if meta.is_manual or (profile.is_plain and not has_more):
        kept, is_whole = allowed | (chosen & page.is_prose), True
        kept |= own.passages & meta.is_manual  # In a manual, a `sidebar` is a note in a box.
    else:
        evidence = evidence._replace(allowed=allowed & ~page.is_control)
        is_whole = page.sizes[~own.menus].sum() < _MIN_TEXT
        kept = _running_text(evidence, is_short=is_whole)
    keep_only(outline, _with_details(evidence, kept).tolist())
    return Choice(own.box.element, is_whole)


def _evidence(layout: passages.Layout, meta: Metadata, profile: Profile) -> _Evidence:
    page, weights = PassageTable(layout), model.load()
    terms = weights.terms[passages.family(profile.odds)]
    scores = weights.forest(passages.features(layout, profile.odds, terms))
    is_article = profile.page_type == "article"
    chosen = combine(page, scores, profile)
    unwanted = readers_comments(page, chosen) if profile.is_post else np.zeros_like(chosen)
    if is_article:
        unwanted |= body.repeated_bodies(page)
    chosen &= ~unwanted
    is_plain_page = profile.is_plain and not profile.is_post
    is_index = profile.page_type in LISTS or meta.is_manual or is_plain_page
    own = find_own_content(page, meta.title, chosen, may_be_index=is_index)
    allowed = ~(unwanted | page.maybe_boilerplate | own.menus)
    # News articles contain teasers and requests to subscribe, which the classifier recognises well.
    credible = scores > (0 if not is_article else CREDIBLE if profile.is_rich else _UNLIKELY)
    return _Evidence(page, profile, own, scores, chosen, unwanted, allowed, credible)


def _running_text(evidence: _Evidence, *, is_short: bool) -> Array:
    """The chosen passages, with the rest of their bodies and lists, and the text beside them."""
    page, profile, own, _, chosen, _, allowed, credible = evidence
    kept = body.whole_bodies(page, chosen, allowed, credible, own.headline)
    kept |= allowed & body.whole_lists(page, kept)
    if is_short:
        kept |= allowed & (own.passages | page.is_statement | (page.index > own.headline))
    elif profile.page_type == "documentation":
        kept |= allowed & own.passages
    else:
        kept |= _beside(evidence, allowed & ~kept)
        # Drop an added heading if the passage after it is dropped.
        kept &= chosen | ~page.is_heading | np.append(kept[1:], False)
    return kept


def _with_details(evidence: _Evidence, kept: Array) -> Array:
    """Remove menus. Add closed tabs, footnotes, replies, labelled values, headings and prices."""
    page, profile, own, _, _, unwanted, allowed, credible = evidence
    panels = _closed_panels(page, kept) & (own.passages | (not profile.is_post))
    kept |= panels & allowed & ~page.is_link
    kept = (kept & ~own.menus) | (body.footnotes(page, kept) & ~unwanted)
    if not profile.is_post or profile.page_type == "forum":
        # A short link in a reply looks like a menu item, so `allowed` may lack it.
        links = page.is_link & ~(unwanted | page.maybe_boilerplate)
        kept |= replies(page, kept, (allowed | links) & ~page.is_control, own.headline)
        kept |= values.labelled_values(page, own) & credible
        kept |= values.badges(page, kept, own.headline) & allowed & credible
    kept |= (page.index == own.headline) & (profile.page_type != "article")
    kept |= values.labels(page, kept) & ~unwanted & credible
    kept |= values.offers(page, kept, profile.page_type, own.headline)
    return kept


def _beside(evidence: _Evidence, left: Array) -> Array:
    """Choose among the passages that are `left` in the main content, below the headline.

    Notices are always kept. If little text is left, most of it is kept too. Otherwise, and on posts
    and articles with rich markup, only statements are, and only if they amount to little.
    """
    page, profile, own, scores, *_ = evidence
    left = left & own.passages & (page.index > own.headline) & ~page.is_link & ~page.is_caption
    little = max(_LITTLE, _LITTLE_SHARE * page.sizes[own.passages & ~left].sum())
    is_article = profile.page_type == "article"
    notices = page.outline.within(page.boxes[number] for number in page.named(_NOTICE_NAME))
    is_strict = profile.is_post or (is_article and profile.is_rich)
    wanted: Array
    if not is_strict and page.sizes[left].sum() < little:
        wanted = page.is_statement | (scores > _DOUBTFUL) | (not profile.is_rich)
    else:
        if is_article:  # Prose before the body is often the lead. After it come promotions.
            is_lead = page.index < (page.is_prose & page.layout.found).argmax()
            wanted = scores > np.where(is_lead & page.is_prose, _DOUBTFUL, LIKELY)
        else:
            wanted = (scores > _DOUBTFUL) | (own.box.tag == "article")
        wanted &= page.is_statement
        wanted &= page.sizes[left & wanted].sum() < little
    beside: Array = left & (notices | wanted)
    return beside


def _closed_panels(page: PassageTable, kept: Array) -> Array:
    """Flag the tab panels beside kept text. Both extractors tend to skip closed tabs."""
    panels = [box for box in page.boxes[1:] if box.start < box.end and is_panel(box.element)]
    holders = {n for n in {box.parent for box in panels} if kept[page.boxes[n].span].any()}
    return page.outline.within(box for box in panels if box.parent in holders)
