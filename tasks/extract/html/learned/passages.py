"""Describe each passage by numbers: of its words, its boxes, its neighbours and those like it."""

import re
from collections.abc import Mapping
from functools import lru_cache
from itertools import repeat

import numpy as np

from nightcrawl.tasks.extract.html.facts import Facts
from nightcrawl.tasks.extract.html.learned.model import Array
from nightcrawl.tasks.extract.html.outline import Outline
from nightcrawl.tasks.extract.html.tree import BOXES

_NAME_WORD = re.compile(r"[A-Z]?[a-z]{2,}")
_KINDS = ("button", "figcaption", "div", "li", "td", "h4", "h3", "h2", "h1", "p", "table", "pre")
_KIND = {tag: number for number, tag in enumerate(_KINDS)}
_KIND |= {"h5": _KIND["h4"], "h6": _KIND["h4"], "dd": _KIND["li"], "blockquote": _KIND["p"]}
_SENTENCE_ENDS = frozenset('.!?:”"。！？।')
_LEVELS = 4
TAG_TERMS = {tag: f"<{tag.upper()}>" for tag in BOXES}
FAMILIES = (0, 0, 1, 2, 2, 3, 4)  # of each page type


@lru_cache(maxsize=8192)
def name_words(names: str) -> tuple[str, ...]:
    """Terms are told apart by case: these are in upper case, and those of the text in lower."""
    return tuple(dict.fromkeys(map(str.upper, _NAME_WORD.findall(names, 0, 160))))


def family(odds: Array) -> int:
    """A word such as `review` means one thing on a product's page and another in a thread."""
    return FAMILIES[int(odds.argmax())]


def heading_words(text: str) -> list[str]:
    return [f"#{word}" for word in text_words(text)]


def text_words(text: str) -> list[str]:
    return text[:70].lower().split()


class Layout:
    """Which passages belong together. Values are arrays with a column for each passage."""

    def __init__(self, outline: Outline, facts: Facts, found: Array) -> None:
        """`found` says which passages trafilatura keeps."""
        self.outline, self.found = outline, found
        boxes, passages = outline.boxes, outline.passages
        count = len(passages)
        # A box that only wraps another says nothing new, so `wider` skips it.
        wider, shapes, depths = [0], [0], [0]
        known: dict[tuple[int, str, str], int] = {}
        for box in boxes[1:]:
            parent = boxes[box.parent]
            same = parent.start == box.start and parent.end == box.end
            wider.append(wider[box.parent] if same else box.parent)
            depths.append(depths[box.parent] + (not same))
            shape = (shapes[box.parent], box.tag, box.names.partition(" ")[0][:12])
            shapes.append(known.setdefault(shape, len(known) + 1))
        self.boxes = np.array([passage.box for passage in passages])
        starts, ends, up, shape_of, depth = np.array(
            [[box.start for box in boxes], [box.end for box in boxes], wider, shapes, depths]
        )
        around = [up[self.boxes]]
        for _ in range(_LEVELS - 1):
            around.append(up[around[-1]])
        self.parents = around[0]
        self.shapes = shape_of[self.boxes]
        texts = [passage.text for passage in passages]
        seen: dict[str, int] = {}
        self.sizes, linked, kinds, ended, first, spaces, digit, inline = np.array(
            [
                [len(text) if text.isascii() else len(text.encode()) for text in texts],
                [passage.linked for passage in passages],
                [_KIND.get(boxes[passage.box].tag, 2) for passage in passages],
                [text[-1] in _SENTENCE_ENDS for text in texts],
                [seen.setdefault(text, number) for number, text in enumerate(texts)],
                [text.count(" ") for text in texts],
                [text[0].isdigit() or text[-1].isdigit() for text in texts],
                [bool(passage.names) for passage in passages],
            ]
        )
        sizes, index = self.sizes, np.arange(count)
        self.is_repeat = first != index
        self.is_suspect = outline.within(box for box in boxes if box.is_suspect)
        self.total = total = sizes.sum()
        self.heads = np.maximum.accumulate(np.where((kinds > 4) & (kinds < 9), index, 0))
        next_heads = np.searchsorted(self.heads, self.heads, side="right")
        near = np.array([1, 4])[:, None]
        # The runs that a passage is judged by: its boxes, its section, what is before and after.
        self.starts = np.vstack(
            [starts[around], self.heads, np.maximum(index - near, 0), index + 1, index + 1]
        )
        self.ends = np.vstack(
            [ends[around], next_heads, index, index, np.minimum(index + 1 + near, count)]
        )
        self.spans = self._sums(sizes)
        self.links = linked / np.array(list(map(len, texts)))
        before = np.cumsum(sizes) - sizes
        prose = sizes * (1 - self.links) * (sizes > 80)
        by_parent = np.bincount(self.parents, prose)
        body = by_parent.argmax()
        headline = np.argmax(kinds == _KIND["h1"])
        title, summary = facts.title or "", facts.description or ""
        opening = summary[:25] if len(summary) > 25 else "\n"
        summed_up = np.array([len(t) > 30 and (t[:25] in summary or opening in t) for t in texts])
        lead = summed_up.argmax() if summed_up.any() else -count
        sections = np.cumsum(kinds == _KIND["h2"])
        members = self.ends - self.starts
        alike = np.bincount(self.shapes)[self.shapes]
        self.alike_size = np.bincount(self.shapes, sizes)[self.shapes]
        page = np.array(
            [
                *(total, count, by_parent[body] / total, prose.sum() / total),
                *(boxes[0].tag == "html", sizes[found].sum() / total),
            ]
        )
        self.plain = np.vstack(
            [
                *(
                    sizes,
                    self.links,
                    kinds,
                    ended,
                    spaces / sizes,
                    digit,
                    inline,
                    depth[self.boxes],
                ),
                *(np.bincount(first)[first], first == index, index / count, before / total),
                *(index - headline, (before - before[headline]) / total, count - index),
                *(
                    index - starts[body],
                    index - ends[body],
                    by_parent[self.parents] / (by_parent[body] + 1),
                ),
                *(
                    kinds[index - 1],
                    kinds[(index + 1) % count],
                    index - self.heads,
                    kinds[self.heads],
                ),
                *(alike, self.alike_size / total, self.alike_size / alike),
                [len(text) > 8 and text in title for text in texts],
                *(summed_up, np.abs(index - lead) if lead >= 0 else np.full(count, -1)),
                (self.starts[:3] <= lead) & (lead < self.ends[:3]),
                *(before - before[headline], sections - sections[headline]),
                self.spans[:5] / total,
                self.spans / np.maximum(members, 1),
                members[:2],
                (self.starts[:_LEVELS] <= headline) & (headline < self.ends[:_LEVELS]),
                *(found, self.is_suspect),
                self.means(found),
                self.means(self.links),
                self.means(ended)[[0, 2, 9]],
                self.means(self.is_repeat)[[0, 2, 9]],
                page[:, None].repeat(count, axis=1),
            ],
            dtype=np.float32,
        )

    def means(self, values: Array) -> Array:
        """Over each run that a passage is judged by, and over the passages marked up like it."""
        weighted = values * self.sizes
        alike = np.bincount(self.shapes, weighted)[self.shapes] / self.alike_size
        return np.vstack([self._sums(weighted) / np.maximum(self.spans, 1), alike])

    def _sums(self, values: Array) -> Array:
        running = np.zeros(len(values) + 1)
        np.cumsum(values, out=running[1:])
        sums: Array = running[self.ends] - running[self.starts]
        return sums


def features(layout: Layout, odds: Array, terms: Mapping[str, float]) -> Array:
    boxes, passages = layout.outline.boxes, layout.outline.passages
    count, zeros = len(passages), repeat(0.0)
    named = {box.names for box in boxes} | {passage.names for passage in passages}
    scores = {each: sum(map(terms.get, name_words(each), zeros)) for each in named}
    paths, worsts = [0.0], [0.0]
    for box in boxes[1:]:
        own = (
            scores[box.names] + terms.get(TAG_TERMS.get(box.tag, ""), 0)
            if box.end - box.start < count
            else 0
        )
        paths.append(paths[box.parent] + own)
        worst = worsts[box.parent]
        worsts.append(own if own < worst else worst)
    inline = np.array([scores[passage.names] for passage in passages])
    said = np.array([sum(map(terms.get, text_words(each.text), zeros)) for each in passages])
    headed = np.zeros(count)
    for head in set(layout.heads.tolist()):
        headed[head] = sum(map(terms.get, heading_words(passages[head].text), zeros))
    path = np.array(paths)
    own = path[layout.boxes] + inline
    return np.vstack(
        [
            layout.plain,
            *(own, own - path[layout.parents], own - own @ layout.sizes / layout.total),
            *(np.array(worsts)[layout.boxes], said, said[layout.heads], said[layout.starts[1]]),
            *(
                headed[layout.heads],
                headed[layout.heads[layout.starts[1]]],
                np.minimum.accumulate(headed),
            ),
            layout.means(said),
            layout.means(own)[[0, 5, 7]],
            odds[:, None].repeat(count, axis=1),
        ],
        dtype=np.float32,
    )


def likeliest(probabilities: Array, sizes: Array) -> Array:
    """The choice of passages with the highest expected F1."""
    order = np.argsort(-probabilities, kind="stable")
    right = np.cumsum((probabilities * sizes)[order])
    expected = 2 * right / (np.cumsum(sizes[order]) + right[-1])
    chosen: Array = probabilities >= probabilities[order[expected.argmax()]]
    return chosen
