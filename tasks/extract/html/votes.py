"""Combine what trafilatura finds on a page with the classifier's rating of each passage.

trafilatura chooses the text of an article. The classifier chooses on threads, shops, listings and
service pages, where trafilatura is poor. Where the other one has much more, both are kept.
"""

import numpy as np

from nightcrawl.tasks.extract.html.kind import Kind
from nightcrawl.tasks.extract.html.learned.model import Array
from nightcrawl.tasks.extract.html.learned.page_type import LISTS
from nightcrawl.tasks.extract.html.learned.passages import likeliest
from nightcrawl.tasks.extract.html.traits import Traits
from nightcrawl.tasks.extract.html.values import SHORT

CREDIBLE = 0.4  # the rating that a passage needs where the markup does not speak for it
LIKELY = 0.6  # the rating that a byline, a heading or a link needs as well as trafilatura's vote
_SURE = 0.8  # the rating that adds a passage to trafilatura's article
_STRAY_SHARE = 0.15  # of trafilatura's text
_WIDE = 0.5  # of the other one's text; if more is missing, they disagree widely


def extracted(page: Traits, ratings: Array, kind: Kind) -> Array:
    found, sizes = page.layout.found, page.sizes
    if kind.page_type in LISTS:
        # A badge kept on some cards and not on others would seem to belong to the card before.
        ratings = np.where(sizes < SHORT, page.layout.means(ratings)[-1], ratings)
    rated = likeliest(ratings, sizes)
    if kind.page_type == "article":
        is_text = (page.is_prose | (page.is_statement & page.has_tag("p"))) & ~page.is_caption
        is_text &= ~(_strays(page, ratings) & kind.is_rich)
        is_text |= page.has_tag("table", "pre")
        chosen = (found & (is_text | (ratings > LIKELY))) | (rated & (ratings > _SURE))
        other, missing = rated, rated & ~chosen
    else:
        chosen, other, missing = rated, found, found & ~rated & page.is_prose
    kept: Array = chosen | other if sizes[missing].sum() > _WIDE * sizes[other].sum() else chosen
    return kept


def _strays(page: Traits, ratings: Array) -> Array:
    """A few lines that trafilatura takes from outside the body, such as an author's biography."""
    layout = page.layout
    found = page.sizes * layout.found
    is_apart = np.bincount(layout.parents, found)[layout.parents] < _STRAY_SHARE * found.sum()
    strays = is_apart & (ratings < CREDIBLE)
    few: Array = strays & (found[strays].sum() < _STRAY_SHARE * found.sum())
    return few
