"""Decide what type a page is, and cut it down to its content.

Rules have removed the plain furniture by now. A manual keeps all the rest, and so does a page with
little markup unless trafilatura finds an article in it. On any other page a classifier rates each
passage, and trafilatura settles an article that leaves it in doubt.
"""

from typing import NamedTuple

import numpy as np

from nightcrawl.tasks.extract.html import article
from nightcrawl.tasks.extract.html.facts import Facts
from nightcrawl.tasks.extract.html.learned import model, passages
from nightcrawl.tasks.extract.html.learned.model import Array
from nightcrawl.tasks.extract.html.learned.page_type import TYPES, content_terms, type_odds
from nightcrawl.tasks.extract.html.outline import Outline, keep_only, outline_of
from nightcrawl.tasks.extract.html.prose import plain_body
from nightcrawl.tasks.extract.html.prune import drop, strip_furniture
from nightcrawl.tasks.extract.html.tree import HEADINGS, Element
from nightcrawl.tasks.web.prices import PRICE, STOCK

_MIN_NAMES = 12  # different classes and ids; the classifier knows no page that has fewer
_MIN_TEXT = 600  # characters; a shorter page has little to gain and all to lose
_SURE = 0.87  # the F1 that the classifier must expect of itself to spare trafilatura's search
_AGREE = 0.5  # of the chosen text; if trafilatura keeps less, it has missed the body
_DOUBT = 20  # how many times less likely a passage is when trafilatura leaves it out
_ARTICLE_SCHEMAS = {"schema:NewsArticle", "schema:BlogPosting"}  # no forum declares these
_SHORT = 60  # characters of a label, a price or a badge
_WHOLE = {"ul", "ol", "dl", "table", "pre", "blockquote"}


class Choice(NamedTuple):
    content: Element
    page_type: str
    is_whole: bool  # as the rules left it


def cut_to_content(region: Element, facts: Facts, declared: set[str]) -> Choice:
    is_wiki = any(term.startswith("generator:") and term.endswith("wiki") for term in declared)
    if facts.is_manual or is_wiki:
        strip_furniture(region, is_manual=True)
        return Choice(region, "documentation", is_whole=True)
    is_post = facts.is_article and facts.is_dated and not facts.is_thread
    if is_post and (body := plain_body(region)) is not None:
        return Choice(body, "article", is_whole=False)
    comments = strip_furniture(region, is_manual=False)
    if is_post and not _ARTICLE_SCHEMAS.isdisjoint(declared):
        drop(region, comments)
        comments = []
    outline = outline_of(region)
    is_plain = len({box.names for box in outline.boxes}) < _MIN_NAMES
    weights = model.load()
    odds = type_odds(declared | content_terms(outline, facts.title), weights)
    page_type = _page_type(odds, facts, outline if is_plain else None)
    if comments and page_type != "forum":
        drop(region, comments)
        outline = outline_of(region)
    kept = None
    if is_plain:
        kept = article.plain_article(outline, facts)
    elif page_type != "documentation" and sum(len(p.text) for p in outline.passages) > _MIN_TEXT:
        layout = passages.Layout(outline, facts)
        features = passages.features(layout, odds, weights.terms[passages.family(odds)])
        kept = choose(layout, weights.forest(features), page_type)
    if kept is not None:
        keep_only(outline, kept)
    return Choice(region, page_type, kept is None)


def choose(layout: passages.Layout, probabilities: Array, page_type: str) -> list[bool]:
    outline = layout.outline
    if page_type in ("collection", "listing"):
        # A badge kept on some cards and not on others would seem to belong to the card before.
        probabilities = np.where(
            layout.sizes < _SHORT, layout.means(probabilities)[-1], probabilities
        )
    # Doubtful passages come in runs, so they are a worse bet than each one seems.
    probabilities = probabilities ** (2.25 if page_type == "article" else 1.25)
    kept, expected = passages.likeliest(probabilities, layout.sizes)
    if page_type == "article" and expected < _SURE:
        first, last = np.flatnonzero(kept)[[0, -1]].tolist()
        around = [box for box in outline.boxes if box.start <= first and last < box.end]
        found = np.array(article.chosen_by_trafilatura(outline, around[-1].element))
        if layout.sizes[kept & found].sum() > _AGREE * layout.sizes[kept].sum():
            doubted = probabilities / (probabilities + _DOUBT * (1 - probabilities))
            kept, _ = passages.likeliest(np.where(found, probabilities, doubted), layout.sizes)
    chosen: list[bool] = kept.tolist()
    _fill_gaps(outline, chosen)
    _keep_labels(outline, chosen)
    if page_type != "article":
        _keep_offer(outline, chosen, page_type)
    return chosen


def _page_type(odds: Array, facts: Facts, plain: Outline | None) -> str:
    if facts.is_thread:
        return "forum"
    likeliest = TYPES[odds.argmax()]
    if plain is None:
        return likeliest
    if facts.is_article or facts.is_product:
        return "article" if facts.is_article else "product"
    # The plainest pages that the classifier has seen are lists of links.
    unlinked = sum(len(each.text) - 5 * each.linked for each in plain.passages) > 0
    return "article" if likeliest == "listing" and unlinked else likeliest


def _fill_gaps(outline: Outline, kept: list[bool]) -> None:
    """A list is whole, and a run of paragraphs keeps what its author put among them."""
    boxes, own = outline.boxes, outline.passages
    runs: dict[int, list[int]] = {}
    for number, passage in enumerate(own):
        if kept[number] and boxes[passage.box].tag == "p":
            runs.setdefault(boxes[passage.box].parent, []).append(number)
    for box in boxes[1:]:
        tag, start, end = box.tag, box.start, box.end
        if start == end or not (tag in _WHOLE or tag == "p" or tag in HEADINGS):
            continue
        if (count := sum(kept[start:end])) == end - start:
            continue
        run = runs.get(box.parent, [-2])
        among = run[0] < start < run[-1]
        if tag in _WHOLE:
            announced = run[0] < start <= run[-1] + 1 and own[start - 1].text.endswith(":")
            placed = (among or announced) and not (tag == "ul" and box.names and not announced)
            wanted = placed or 2 * count > end - start
        else:
            wanted = among and not box.names and 2 * own[start].linked < len(own[start].text)
        if wanted:
            kept[start:end] = [True] * (end - start)


def _keep_labels(outline: Outline, kept: list[bool]) -> None:
    """Without its heading or label, a passage would seem to belong to the one before."""
    own, first = outline.passages, kept.index(True)
    for box in outline.boxes:
        start, end = box.start, box.end
        if start <= first or start == end:
            continue
        if box.tag in HEADINGS or box.tag == "dt":
            if end < len(kept) and kept[end]:
                kept[start:end] = [True] * (end - start)
        elif end - start == 2 and kept[start + 1] and len(own[start].text) < _SHORT / 2:
            kept[start] |= not own[start].linked and len(own[start + 1].text) < _SHORT


def _keep_offer(outline: Outline, kept: list[bool], page_type: str) -> None:
    """What a page is about, and what its goods cost, are the last things to go without."""
    own = outline.passages
    headline = next((n for n, each in enumerate(own) if outline.boxes[each.box].tag == "h1"), None)
    near = range(0)
    if page_type == "collection":
        near = range(kept.index(True), len(kept) - kept[::-1].index(True) + 3)
    if headline is not None:
        kept[headline] = True
        near = range(headline, headline + 15) if page_type == "product" else near
    short = [n for n in near if n < len(own) and len(own[n].text) < _SHORT]
    prices = [n for n in short if PRICE.search(own[n].text)]
    if page_type == "product" and prices:  # The first may be the price before a sale.
        beside = (n for n in short if prices[0] <= n < prices[0] + 4)
        prices = [n for n in beside if n in prices or STOCK.search(own[n].text)]
    for number in prices:
        kept[number] |= page_type == "product" or any(kept[max(number - 4, 0) : number])
