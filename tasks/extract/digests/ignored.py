"""Find what `ignore_text` matches in a page's text, and the same words in its Markdown.

Patterns are written for the text. `^Visitors: \\d+$` does not match `## Visitors: 7` or
`| Visitors: | 7 |`, so the two are aligned word by word.
"""

import re
from array import array
from bisect import bisect
from collections.abc import Sequence

GAP = "\0"  # stands for each ignored character; no stored text has one
_WORD = re.compile(r"[0-9]+|[A-Za-z]+|\S")
CONTAINERS = r"(?:[ >]|[-*+] |\d{1,9}[.)] |#{1,6} )+"  # starts a quotation, item or heading
# Markdown syntax, which the text lacks. Removing it makes the alignment faster.
_SYNTAX = re.compile(rf"^({CONTAINERS})|\]\([^()\s]*\)|[\[`|]|\\(\S)", re.MULTILINE)
_RUN = re.compile(rb"\x01+")


def without(text: str, patterns: Sequence[str]) -> str:
    """Remove the matches of each pattern in turn. `^` and `$` match at every line."""
    for pattern in patterns:
        text = re.sub(pattern, "", text, flags=re.MULTILINE)
    return text


def with_gaps(text: str, markdown: str, patterns: Sequence[str]) -> tuple[str, str]:
    """Return the text and the Markdown, with `GAP` in place of each ignored character."""
    if not patterns:
        return text, markdown
    bare = without_syntax(markdown)
    found = bytearray(len(markdown))
    if ignored := _ignored(text, patterns):
        found = _carried_over(ignored, text, bare)
        text = _blanked(text, ignored)
    # The Markdown also has words that the text lacks, such as alt text.
    for run in _RUN.finditer(_ignored(bare, patterns) or b""):
        for word in _WORD.finditer(bare, *run.span()):
            found[word.start() : word.end()] = b"\x01" * len(word[0])
    return text, _blanked(markdown, found)


def without_syntax(markdown: str) -> str:
    """Replace Markdown syntax and link targets with white space. Words keep their offsets."""
    return _SYNTAX.sub(_blank, markdown)


def _blank(sign: re.Match[str]) -> str:
    """White space of the same length. `## ` becomes newlines, so that `^` matches after it."""
    return (sign[2] or "").rjust(len(sign[0]), "\n" if sign[1] else " ")


def _ignored(text: str, patterns: Sequence[str]) -> bytearray | None:
    """Return 1 for each ignored character and 0 for the others, or None if nothing matches."""
    rest, cuts = text, []
    for pattern in patterns:
        if spans := [m.span() for m in re.finditer(pattern, rest, re.MULTILINE) if m[0]]:
            cuts.append(spans)
            rest = without(rest, [pattern])
    flags = bytearray(len(rest))
    for spans in reversed(cuts):  # Undo the removals in reverse order, flagging each one.
        restored, used = bytearray(), 0
        for start, end in spans:
            kept = start - len(restored)
            restored += flags[used : used + kept] + b"\x01" * (end - start)
            used += kept
        flags = restored + flags[used:]
    return flags if cuts else None


def _carried_over(ignored: bytearray, text: str, bare: str) -> bytearray:
    """Transfer the `ignored` flags from the text to the matching words of the Markdown."""
    from rapidfuzz.distance import Levenshtein  # imported late: most runs never need it

    (ours, starts), (theirs, places) = _words(text), _words(bare)
    found = bytearray(len(bare))
    for step in Levenshtein.opcodes(ours, theirs, score_hint=abs(len(ours) - len(theirs))):
        if step.tag != "equal":
            continue
        end = starts[step.src_end]
        for run in _RUN.finditer(ignored, starts[step.src_start], end):
            for number in range(bisect(starts, run.start()) - 1, bisect(starts, run.end() - 1)):
                start, place = starts[number], places[number - step.src_start + step.dest_start]
                size = len(text[start : starts[number + 1]].rstrip())
                found[place : place + size] = ignored[start : start + size]
    return found


def _words(text: str) -> tuple[Sequence[int], Sequence[int]]:
    """Return the words' hashes, and the words' offsets followed by the length of the text."""
    hashes, starts = array("q"), array("q")
    for word in _WORD.finditer(text):
        hashes.append(hash(word[0]))
        starts.append(word.start())
    starts.append(len(text))
    return hashes, starts


def _blanked(text: str, ignored: bytearray) -> str:
    """Replace flagged characters with `GAP`. Line breaks stay, to preserve indentation."""
    pieces: list[str] = []
    end = 0
    for run in _RUN.finditer(ignored):
        pieces += text[end : run.start()], re.sub(r"[^\n]", GAP, text[run.start() : run.end()])
        end = run.end()
    return "".join([*pieces, text[end:]])
