"""Compute the classifier's features for each passage: its words, markup and surroundings.

The shipped weights depend on the order and the exact values of the features.
"""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import repeat
from typing import Any

import numpy as np

from nightcrawl.tasks.extract.html.learned.model import Array
from nightcrawl.tasks.extract.html.metadata import Metadata
from nightcrawl.tasks.extract.html.outline import Outline
from nightcrawl.tasks.extract.html.tree import BOXES

_NAME_WORD = re.compile(r"[A-Z]?[a-z]{2,}")
# The feature for a passage's tag is its position here.
_TAGS = ("button", "figcaption", "div", "li", "td", "h4", "h3", "h2", "h1", "p", "table", "pre")
_TAG = {tag: number for number, tag in enumerate(_TAGS)}
_TAG |= {"h5": _TAG["h4"], "h6": _TAG["h4"], "dd": _TAG["li"], "blockquote": _TAG["p"]}
_SENTENCE_ENDS = frozenset('.!?:”"。！？।')
_LEVELS = 4  # of enclosing blocks that a passage is compared with
TAG_TERMS = {tag: f"<{tag.upper()}>" for tag in BOXES}
FAMILIES = (0, 0, 1, 2, 2, 3, 4)  # for each page type, which table of term weights it uses


@lru_cache(maxsize=8192)
def name_words(names: str) -> tuple[str, ...]:
    """Split class names into terms. Upper case keeps them apart from the terms of the text."""
    return tuple(dict.fromkeys(map(str.upper, _NAME_WORD.findall(names, 0, 160))))


def family(odds: Array) -> int:
    """Choose the term weights: `review` means one thing in a shop and another in a forum."""
    return FAMILIES[int(odds.argmax())]


def heading_words(text: str) -> list[str]:
    return [f"#{word}" for word in text_words(text)]


def text_words(text: str) -> list[str]:
    return text[:70].lower().split()


class Layout:
    """How a page's passages are grouped. Each array has one column for each passage."""

    def __init__(self, outline: Outline, meta: Metadata, found: Array) -> None:
        """`found` says which passages trafilatura keeps."""
        self.outline, self.found = outline, found
        boxes, passages = outline.boxes, outline.passages
        self.texts = texts = [passage.text for passage in passages]
        self.boxes = np.array([passage.box for passage in passages])
        self.sizes = np.array([len(t) if t.isascii() else len(t.encode()) for t in texts])
        self.total, self.index = self.sizes.sum(), np.arange(len(passages))
        self.links = np.array([passage.linked / len(passage.text) for passage in passages])
        self.tags = np.array([_TAG.get(boxes[passage.box].tag, 2) for passage in passages])
        seen: dict[str, int] = {}
        self.first_copy = np.array([seen.setdefault(text, n) for n, text in enumerate(texts)])
        self.is_repeat = self.first_copy != self.index
        self.maybe_boilerplate = outline.within(box for box in boxes if box.maybe_boilerplate)
        is_heading = (self.tags >= _TAG["h4"]) & (self.tags <= _TAG["h1"])
        self.heads = np.maximum.accumulate(np.where(is_heading, self.index, 0))
        self._box_starts, self._box_ends, up, shapes, depths = _hierarchy(outline)
        self.shapes, self._depths = shapes[self.boxes], depths[self.boxes]
        self.alike_size = np.bincount(self.shapes, self.sizes)[self.shapes]
        around = [up[self.boxes]]
        for _ in range(_LEVELS - 1):
            around.append(up[around[-1]])
        self.parents = around[0]
        # A passage is compared with nine ranges of passages: its four enclosing blocks, its
        # section, the 1 and 4 passages before it, and the 1 and 4 after it.
        index, near = self.index, np.array([1, 4])[:, None]
        next_heads = np.searchsorted(self.heads, self.heads, side="right")
        before, after = np.maximum(index - near, 0), np.minimum(index + 1 + near, len(texts))
        self.starts = np.vstack([self._box_starts[around], self.heads, before, *[index + 1] * 2])
        self.ends = np.vstack([self._box_ends[around], next_heads, index, index, after])
        self.spans = self._sums(self.sizes)
        self.plain = np.vstack(list(self._structural_features(meta)), dtype=np.float32)

    def _structural_features(self, meta: Metadata) -> Iterator[Any]:
        """Yield the features that need no term weights, as single rows or groups of rows."""
        texts, sizes, tags, index = self.texts, self.sizes, self.tags, self.index
        total, count, first = self.total, len(texts), self.first_copy
        # The passage itself
        ended = np.array([text[-1] in _SENTENCE_ENDS for text in texts])
        yield from (sizes, self.links, tags, ended, [text.count(" ") for text in texts] / sizes)
        yield [text[0].isdigit() or text[-1].isdigit() for text in texts]
        yield [bool(passage.names) for passage in self.outline.passages]
        yield from (self._depths, np.bincount(first)[first], first == index)
        # Its position: in the page, from the <h1>, and from the block with the most prose
        before, headline = np.cumsum(sizes) - sizes, np.argmax(tags == _TAG["h1"])
        yield from (index / count, before / total)
        yield from (index - headline, (before - before[headline]) / total, count - index)
        prose = sizes * (1 - self.links) * (sizes > 80)
        by_parent = np.bincount(self.parents, prose)
        body = by_parent.argmax()
        yield from (index - self._box_starts[body], index - self._box_ends[body])
        yield by_parent[self.parents] / (by_parent[body] + 1)
        # Its neighbours, its heading, and the passages with the same shape
        yield from (tags[index - 1], tags[(index + 1) % count])
        yield from (index - self.heads, tags[self.heads])
        alike = np.bincount(self.shapes)[self.shapes]
        yield from (alike, self.alike_size / total, self.alike_size / alike)
        # Whether the title or the description quotes it, and its distance from the quoted lead
        title, summary = meta.title or "", meta.description or ""
        opening = summary[:25] if len(summary) > 25 else "\n"
        quoted = np.array([len(t) > 30 and (t[:25] in summary or opening in t) for t in texts])
        lead = quoted.argmax() if quoted.any() else -count
        yield [len(text) > 8 and text in title for text in texts]
        yield from (quoted, np.abs(index - lead) if lead >= 0 else np.full(count, -1))
        yield (self.starts[:3] <= lead) & (lead < self.ends[:3])
        # Its distance from the <h1>, in bytes and in sections
        sections = np.cumsum(tags == _TAG["h2"])
        yield from (before - before[headline], sections - sections[headline])
        # The ranges of passages around it
        members = self.ends - self.starts
        yield from (self.spans[:5] / total, self.spans / np.maximum(members, 1), members[:2])
        yield (self.starts[:_LEVELS] <= headline) & (headline < self.ends[:_LEVELS])
        # Its own flags, and averages over the ranges and over the passages with the same shape
        yield from (self.found, self.maybe_boilerplate)
        yield from (self.means(self.found), self.means(self.links))
        yield from (self.means(ended)[[0, 2, 9]], self.means(self.is_repeat)[[0, 2, 9]])
        # The whole page
        page = [total, count, by_parent[body] / total, prose.sum() / total]
        page += self.outline.boxes[0].tag == "html", sizes[self.found].sum() / total
        yield np.array(page)[:, None].repeat(count, axis=1)

    def means(self, values: Array) -> Array:
        """Average by size over each of the nine ranges, and over passages with the same shape."""
        weighted = values * self.sizes
        alike = np.bincount(self.shapes, weighted)[self.shapes] / self.alike_size
        return np.vstack([self._sums(weighted) / np.maximum(self.spans, 1), alike])

    def _sums(self, values: Array) -> Array:
        running = np.zeros(len(values) + 1)
        np.cumsum(values, out=running[1:])
        sums: Array = running[self.ends] - running[self.starts]
        return sums


def _hierarchy(outline: Outline) -> Array:
    """Five rows, with each box's start, end, enclosing block, shape and depth.

    Boxes have the same shape if the same tags and classes lead to them from the root. A box that
    only wraps another one counts neither as an enclosing block nor for the depth.
    """
    boxes, wider, shapes, depths = outline.boxes, [0], [0], [0]
    known: dict[tuple[int, str, str], int] = {}
    for box in boxes[1:]:
        parent = boxes[box.parent]
        same = parent.start == box.start and parent.end == box.end
        wider.append(wider[box.parent] if same else box.parent)
        depths.append(depths[box.parent] + (not same))
        shape = (shapes[box.parent], box.tag, box.names.partition(" ")[0][:12])
        shapes.append(known.setdefault(shape, len(known) + 1))
    starts, ends = [box.start for box in boxes], [box.end for box in boxes]
    return np.array([starts, ends, wider, shapes, depths])


def features(layout: Layout, odds: Array, terms: Mapping[str, float]) -> Array:
    """Return a row for each feature: `layout.plain`, and then those that use term weights."""
    boxes, passages = layout.outline.boxes, layout.outline.passages
    count, zeros = len(passages), repeat(0.0)
    named = {box.names for box in boxes} | {passage.names for passage in passages}
    scores = {each: sum(map(terms.get, name_words(each), zeros)) for each in named}
    paths, worsts = [0.0], [0.0]
    for box in boxes[1:]:
        score = 0.0  # for a box around the whole page, which distinguishes no passage
        if box.end - box.start < count:
            score = scores[box.names] + terms.get(TAG_TERMS.get(box.tag, ""), 0)
        paths.append(paths[box.parent] + score)
        worsts.append(min(score, worsts[box.parent]))
    inline = np.array([scores[passage.names] for passage in passages])
    said = np.array([sum(map(terms.get, text_words(each.text), zeros)) for each in passages])
    headed = np.zeros(count)
    for head in set(layout.heads.tolist()):
        headed[head] = sum(map(terms.get, heading_words(passages[head].text), zeros))
    path = np.array(paths)
    own = path[layout.boxes] + inline
    rows = [layout.plain, own, own - path[layout.parents], own - own @ layout.sizes / layout.total]
    heads, outer = layout.heads, layout.starts[1]
    rows += np.array(worsts)[layout.boxes], said, said[heads], said[outer]
    rows += headed[heads], headed[heads[outer]], np.minimum.accumulate(headed)
    rows += layout.means(said), layout.means(own)[[0, 5, 7]], odds[:, None].repeat(count, axis=1)
    return np.vstack(rows, dtype=np.float32)


def likeliest(probabilities: Array, sizes: Array) -> Array:
    """Choose the set of passages that has the highest expected F1 score."""
    order = np.argsort(-probabilities, kind="stable")
    right = np.cumsum((probabilities * sizes)[order])
    expected = 2 * right / (np.cumsum(sizes[order]) + right[-1])
    chosen: Array = probabilities >= probabilities[order[expected.argmax()]]
    return chosen
