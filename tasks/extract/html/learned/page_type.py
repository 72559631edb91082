"""Predict a page's type with a linear model over terms from its markup, text, title and URL."""

import re
from collections import Counter
from contextlib import suppress
from itertools import compress
from urllib.parse import urlsplit

import numpy as np

from nightcrawl.tasks.extract.html.learned.model import Array, Model
from nightcrawl.tasks.extract.html.learned.passages import name_words
from nightcrawl.tasks.extract.html.outline import Outline
from nightcrawl.tasks.extract.html.tree import Element

TYPES = ("article", "documentation", "service", "listing", "collection", "product", "forum")
LISTS = ("listing", "collection")  # page types whose content is links

_SCHEMA_TYPE = re.compile(r'"@type"\s*:[\s\[]*"(\w+)"')
_WORD = re.compile(r"[a-z]{2,}|[?|]")


def declared_terms(root: Element, url: str) -> set[str]:
    """Terms from meta tags, JSON-LD, <body> classes and the URL. Call it before pruning."""
    terms = {"page"}
    for element in root.iter("meta", "script", "link", "body"):
        tag = element.tag
        if tag == "meta":
            name = element.get("property") or element.get("name") or ""
            terms.add(f"meta:{name[:30]}")
            if name in ("og:type", "generator"):
                words = _WORD.findall(element.get("content", "").lower())
                terms.update(f"{name}:{word}" for word in words)
        elif tag == "link":
            if element.get("rel") == "canonical":
                url = element.get("href", url)
        elif tag == "body":
            terms.update(f"body:{word}" for word in name_words(element.get("class", "")))
        elif element.get("type") == "application/ld+json":
            terms.update(f"schema:{name}" for name in _SCHEMA_TYPE.findall(element.text or ""))
    with suppress(ValueError):
        *folders, last = urlsplit(url).path.lower().strip("/").split("/")
        terms.update(f"folder:{word}" for word in _WORD.findall(" ".join(folders)))
        terms.update(f"file:{word}" for word in _WORD.findall(last))
        terms.add(f"path:{min(len(folders), 3)}:{min(last.count('-'), 4)}")
    return terms


def content_terms(outline: Outline, title: str | None, found: Array) -> set[str]:
    """Terms from the title, classes, short texts and sizes. `found` flags trafilatura's choice."""
    boxes, passages = outline.boxes, outline.passages
    names = Counter([box.names for box in boxes] + [passage.names for passage in passages])
    terms = {f"title:{word}" for word in _WORD.findall((title or "")[:200].lower())}
    for each, count in names.items():
        terms.update(name_words(each))
        if count > 3:
            terms.update([f"many:{word}" for word in name_words(each)])
    short = [passage.text for passage in passages if len(passage.text) < 40]
    said = " ".join(short).lower()
    terms.update([f"says:{word}" for word in set(said.split())])
    sizes = [len(passage.text) for passage in passages]
    total = sum(sizes) + 1
    prose: Counter[int] = Counter()
    for passage, size in zip(passages, sizes, strict=True):
        if size > 100:
            prose[boxes[passage.box].parent] += size
    counts = Counter([box.tag for box in boxes])
    counts.update(size=total >> 8, prices=sum(map(said.count, "$£€¥₹")), parts=len(prose))
    counts.update(longest=max(prose.values(), default=0) >> 8, repeats=len(short) - len(set(short)))
    extracted = sum(compress(sizes, found))
    counts.update(found=extracted >> 8)
    for name, count in counts.items():
        terms.update([f"{name}>{power}" for power in range(count.bit_length())])
    linked = sum([passage.linked for passage in passages])
    shares = {"linked": linked, "prose": prose.total(), "body": max(prose.values(), default=0)}
    shares["found"] = extracted
    for name, part in shares.items():
        terms.update([f"{name}%{tenth}" for tenth in range(10 * part // total)])
    return terms


def type_odds(terms: set[str], model: Model) -> Array:
    """The probability of each of `TYPES`."""
    rows = sorted([row for row in map(model.page_terms.get, terms) if row is not None])
    scores = model.page_weights.take(rows, axis=0).sum(axis=0)
    odds: Array = np.exp(scores - scores.max())
    odds /= odds.sum()
    return odds
