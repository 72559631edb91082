"""The passage of a page that best shows why it was found.

tantivy's own snippets would show the text as it is indexed, folded and cut into pairs.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Set
from dataclasses import dataclass
from functools import cache

from nightcrawl.fulltext.words import RUN, UNSPACED, terms

_WORD = re.compile(rf"(?i:c\+\+|[cf]#)|[^\x00-/:-@\[-`{{-¿\u2000-\u206f\u3000-\u303f{UNSPACED}]+")
_WIDTH = 200  # characters, and half as many of a wide script


@dataclass(frozen=True, slots=True)
class Snippet:
    text: str
    highlights: tuple[tuple[int, int], ...]  # the start and end of each match, in characters


def snippet(text: str, wanted: Set[str]) -> Snippet:
    text = " ".join(unicodedata.normalize("NFC", text).split())
    matches = sorted(_matches(text, wanted))
    width = _WIDTH // 2 if any(RUN.match(term) for term in wanted) else _WIDTH
    lead = width // 5
    first = _densest(matches, width - 2 * lead)
    start = max(min(first - lead, len(text) - width), 0)
    end = start + width
    if start and (space := text.find(" ", start - 1, first)) >= 0:
        start = space + 1
    if end < len(text) and (space := text.rfind(" ", end - lead, end + 1)) >= 0:
        end = space
    before, after = "…" if start else "", "…" if end < len(text) else ""
    shift = len(before) - start
    spans: list[tuple[int, int]] = []
    for left, right, _ in matches:
        if start <= left and right <= end:
            span = left + shift, right + shift
            if spans and span[0] <= spans[-1][1]:
                span = spans[-1][0], max(spans.pop()[1], span[1])
            spans.append(span)
    return Snippet(before + text[start:end] + after, tuple(spans))


def _matches(text: str, wanted: Set[str]) -> Iterator[tuple[int, int, str]]:
    @cache
    def term_in(word: str) -> str | None:
        return next((term for term in terms(word) if term in wanted), None)

    for word in _WORD.finditer(text):
        if term := term_in(word[0]):
            yield *word.span(), term
    for gram in filter(RUN.match, wanted):
        for found in re.finditer(re.escape(gram), text):
            yield *found.span(), gram


def _densest(matches: list[tuple[int, int, str]], width: int) -> int:
    """Where the first window with the most different terms starts."""
    window: Counter[str] = Counter()
    best = start = left = 0
    for position, _, term in matches:
        window[term] += 1
        while position - matches[left][0] > width:
            window -= Counter([matches[left][2]])
            left += 1
        if len(window) > best:
            best, start = len(window), matches[left][0]
    return start
