"""Match a document's stored anchors (URL fragments) to the blocks of its Markdown.

An anchor has a fragment, and the first words of the block where that fragment starts to apply. It
is stored as `fragment words` for a heading, and as `fragment<TAB>kind<TAB>words` for other kinds:

- `term`: a term or a signature, which its description follows
- `label`: the label of a tab or the title of a note
- `text`: the block that comes after an entry has ended
"""

import re
import unicodedata
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

# What Markdown adds to a block's words: a fence, an item's number, and a link's destination
_MARKUP = re.compile(r"\A`{3,}[^`\n]*\n|\A[> ]*\d+[.)] |(?<!\\)\]\([^()\s]*\)")
_KEY_LENGTH = 50  # letters and digits


class Anchor(NamedTuple):
    fragment: str
    kind: str
    key: str


class Anchors:
    """Call it for each block in document order, since the same words may occur many times."""

    def __init__(self, stored: Iterable[str]) -> None:
        self._all = list(map(_parse, stored))
        self._places = defaultdict[tuple[bool, str], list[int]](list)
        self._headings = [n for n, each in enumerate(self._all) if each.kind == "heading"]
        self._next = 0
        for number, anchor in enumerate(self._all):
            if anchor.kind != "text":
                self._places[anchor.kind == "heading", anchor.key].append(number)

    def of_heading(self, title: str) -> Anchor:
        number = self._first(self._places.get((True, _key(title)), []))
        return self._take(number) if number < len(self._all) else Anchor("", "heading", "")

    def of_block(self, markdown: str, *, is_paragraph: bool) -> Anchor | None:
        """The block's anchor, if any. An anchor that matches no block is skipped."""
        section_end = self._first(self._headings)
        if self._next == section_end:
            return None
        key, expected = _key(_MARKUP.sub("", markdown[:5000])), self._all[self._next]
        if expected.kind == "text" and key.startswith(expected.key):
            return self._take(self._next)
        number = self._first(self._places.get((False, key), []))
        return self._take(number) if is_paragraph and number < section_end else None

    def _first(self, numbers: list[int]) -> int:
        """The first of these anchor numbers that is still unused, or the number of anchors."""
        index = bisect_left(numbers, self._next)
        return numbers[index] if index < len(numbers) else len(self._all)

    def _take(self, number: int) -> Anchor:
        self._next = number + 1
        return self._all[number]


def _parse(stored: str) -> Anchor:
    if "\t" in stored:
        fragment, kind, words = stored.split("\t", 2)
    else:
        (fragment, _, words), kind = stored.partition(" "), "heading"
    return Anchor(fragment, kind, _key(words))


def _key(words: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", words[:200])))[:_KEY_LENGTH]
