"""Combine what trafilatura finds on a page with the classifier's rating of each passage.

trafilatura chooses the text of an article. The classifier chooses on threads, shops, listings and
service pages, where trafilatura is poor. Where the other one has much more, both are kept.
"""

import numpy as np

from nightcrawl.tasks.extract.html.learned.model import Array
from nightcrawl.tasks.extract.html.learned.page_type import LISTS
from nightcrawl.tasks.extract.html.learned.passages import likeliest
from nightcrawl.tasks.extract.html.traits import Traits
from nightcrawl.tasks.extract.html.values import SHORT

_CAUTION = 1.25  # Doubtful passages come in runs, so they are a worse bet than each one seems.
LIKELY = 0.6  # the rating that a byline, a heading or a link needs as well as trafilatura's vote
_SURE = 0.8  # the rating that adds a passage to trafilatura's article
_WIDE = 0.5  # of the other one's text; if more is missing, they disagree widely


def extracted(page: Traits, ratings: Array, page_type: str) -> Array:
    found, sizes = page.layout.found, page.sizes
    if page_type in LISTS:
        # A badge kept on some cards and not on others would seem to belong to the card before.
        ratings = np.where(sizes < SHORT, page.layout.means(ratings)[-1], ratings)
    rated = likeliest(ratings**_CAUTION, sizes)
    if page_type == "article":
        is_text = (page.is_prose | (page.is_statement & page.has_tag("p"))) & ~page.is_caption
        chosen = (found & (is_text | (ratings > LIKELY))) | (rated & (ratings > _SURE))
        other, missing = rated, rated & ~chosen
    else:
        chosen, other, missing = rated, found, found & ~rated & page.is_prose
    kept: Array = chosen | other if sizes[missing].sum() > _WIDE * sizes[other].sum() else chosen
    return kept
