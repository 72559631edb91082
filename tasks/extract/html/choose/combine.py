"""Combine trafilatura's choice of passages with the classifier's scores.

trafilatura chooses on articles. The classifier chooses on all other pages, since trafilatura does
poorly on forums, shops, index pages and service pages. If the other extractor finds much more text,
both choices are kept.
"""

import numpy as np

from nightcrawl.tasks.extract.html.choose.passage_table import PassageTable
from nightcrawl.tasks.extract.html.choose.profile import Profile
from nightcrawl.tasks.extract.html.choose.values import SHORT
from nightcrawl.tasks.extract.html.learned.model import Array
from nightcrawl.tasks.extract.html.learned.page_type import LISTS
from nightcrawl.tasks.extract.html.learned.passages import likeliest

CREDIBLE = 0.4  # the score that a passage needs if nothing in its markup supports it
LIKELY = 0.6  # the score that a byline, heading or link needs, even if trafilatura keeps it
_SURE = 0.8  # the score that adds a passage to trafilatura's choice
_STRAY_SHARE = 0.15  # of trafilatura's text
_WIDE = 0.5  # if more than this share of the other extractor's text is missing, keep both choices


def combine(page: PassageTable, scores: Array, profile: Profile) -> Array:
    found, sizes = page.layout.found, page.sizes
    if profile.page_type in LISTS:
        # Give short passages with the same markup the same score. If a badge such as "New" were
        # kept on some cards only, it could seem to belong to the card before.
        scores = np.where(sizes < SHORT, page.layout.means(scores)[-1], scores)
    predicted = likeliest(scores, sizes)
    if profile.page_type == "article":
        is_text = (page.is_prose | (page.is_statement & page.has_tag("p"))) & ~page.is_caption
        is_text &= ~(_strays(page, scores) & profile.is_rich)
        is_text |= page.has_tag("table", "pre")
        chosen = (found & (is_text | (scores > LIKELY))) | (predicted & (scores > _SURE))
        other, missing = predicted, predicted & ~chosen
    else:
        chosen, other, missing = predicted, found, found & ~predicted & page.is_prose
    kept: Array = chosen | other if sizes[missing].sum() > _WIDE * sizes[other].sum() else chosen
    return kept


def _strays(page: PassageTable, scores: Array) -> Array:
    """Flag a few lines that trafilatura takes from outside the body, such as "About the author"."""
    layout = page.layout
    found = page.sizes * layout.found
    is_apart = np.bincount(layout.parents, found)[layout.parents] < _STRAY_SHARE * found.sum()
    strays = is_apart & (scores < CREDIBLE)
    few: Array = strays & (found[strays].sum() < _STRAY_SHARE * found.sum())
    return few
