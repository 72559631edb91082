"""The difference between two texts, word by word."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

from rapidfuzz.distance import Indel, Levenshtein

from nightcrawl.explore.output.terminal import plain

# Scripts that put no space between words are compared a character at a time.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3000-\u30ff\u3400-\u9fff\uf900-\ufaff"
_UNSPACED += "\uff00-\uff65\U00020000-\U0003ffff"
_MARKS = "\u0e31\u0e34-\u0e3a\u0e47-\u0e4e\u3099\u309a"  # which sit on the letter before
# Not \w, which would break Hindi at each vowel sign.
_LETTER = rf"[^\s!-/:-@\[-`{{-~\u2010-\u205e{_UNSPACED}]"
_BARE_WORD = rf"{_LETTER}+(?:[.,:'’-]{_LETTER}+)*|\S[{_MARKS}]*"
# A line's indentation is a word of its own. Other white space goes with the word before it.
_WORD = re.compile(rf"^[ \t]+(?=\S)|(?:{_BARE_WORD})(?:\s*\n|\s*)", re.MULTILINE)
_WORD_OR_SPACE = re.compile(rf"{_BARE_WORD}|\s+")
_VISIBLE = str.maketrans({" ": "·", "\t": "→", "\n": "↵\n"})
_LARGEST_MATRIX = 400_000_000  # bits
_CHANCE_MATCH = 3  # characters that two rewritten passages may well share by accident
_BRACKETS = {"removed": ("[-", "-]", 31), "added": ("{+", "+}", 32)}


@dataclass(frozen=True, slots=True)
class Piece:
    kind: Literal["same", "removed", "added"]
    text: str

    @property
    def shown(self) -> str:
        """Its text, with signs for the white space if that is all that has changed."""
        is_blank = self.kind != "same" and self.text.isspace()
        return self.text.translate(_VISIBLE) if is_blank else self.text


def compare(old: str, new: str, *, exact: bool = False) -> list[Piece]:
    """Lines are matched first, so the cost of matching words follows the size of the change.

    Of white space only indentation counts, unless `exact`.
    """
    pieces: list[Piece] = []
    lines = ((text.rstrip() + "\n").splitlines(keepends=True) for text in (old, new))
    for same, before, after in _runs(*lines):
        if same:
            pieces.append(Piece("same", after))
        else:
            pieces += _reworded(before, after, _WORD_OR_SPACE if exact else _WORD)
    runs = groupby(pieces, lambda piece: piece.kind)
    return [Piece(kind, "".join(piece.text for piece in run)) for kind, run in runs]


def abridged(pieces: Sequence[Piece], context: int) -> list[list[Piece]]:
    """The passages that changed, each with about `context` characters on either side."""
    passages: list[list[Piece]] = [[]]
    for number, piece in enumerate(pieces):
        first, last = number == 0, number == len(pieces) - 1
        if piece.kind != "same" or len(piece.text) <= (2 if first or last else 3) * context:
            passages[-1].append(piece)
            continue
        if not first:
            passages[-1].append(opening(piece, context))
        if not last:
            end = re.sub(r"^\S{0,20}\s+", "", piece.text[-context:])
            passages.append([Piece("same", f"… {end}")])
    return [passage for passage in passages if any(piece.kind != "same" for piece in passage)]


def opening(piece: Piece, length: int) -> Piece:
    """About its first `length` characters."""
    if len(piece.text) <= 1.5 * length:
        return piece
    return Piece(piece.kind, re.sub(r"\s+\S{0,20}$", "", piece.text[:length]) + " …")


def marked(pieces: Sequence[Piece], *, colour: bool = False) -> str:
    """For a terminal: [-removed-] and {+added+}, which need no colour to be read."""
    parts = []
    for piece in pieces:
        text = plain(piece.shown)
        if piece.kind != "same" and (words := text.rstrip()):
            opening, closing, hue = _BRACKETS[piece.kind]
            shown = opening + words + closing
            text = (f"\x1b[{hue}m{shown}\x1b[0m" if colour else shown) + text[len(words) :]
        parts.append(text)
    return "".join(parts).strip()


def _reworded(old: str, new: str, word: re.Pattern[str]) -> Iterator[Piece]:
    runs = list(_runs(word.findall(old), word.findall(new)))
    removed = added = ""
    for number, (same, before, after) in enumerate(runs):
        inside = 0 < number < len(runs) - 1
        if same and not (inside and _is_chance(after, runs[number - 1], runs[number + 1])):
            yield from _replacement(removed, added)
            yield Piece("same", after)
            removed = added = ""
        else:
            removed, added = removed + before, added + after
    yield from _replacement(removed, added)


def _is_chance(shared: str, *neighbours: tuple[bool, str, str]) -> bool:
    """A lone "the" between two longer changes reads better as part of one change."""
    size = len(shared.strip())
    longer = all(max(len(old), len(new)) > size for _, old, new in neighbours)
    return size <= _CHANCE_MATCH and longer


def _replacement(removed: str, added: str) -> Iterator[Piece]:
    if removed:
        yield Piece("removed", (added and removed.rstrip()) or removed)
    if added:
        yield Piece("added", added)


def _runs(old: list[str], new: list[str]) -> Iterator[tuple[bool, str, str]]:
    """Alternate stretches that match and that do not, with each side's text."""
    codes: dict[str, int] = {}
    sides = ((item.rstrip() or item for item in side) for side in (old, new))
    a, b = ([codes.setdefault(item, len(codes)) for item in side] for side in sides)
    # A common subsequence reads best, but only the edit distance is found in linear memory.
    metric = Indel if len(a) * len(b) <= _LARGEST_MATRIX else Levenshtein
    for same, group in groupby(metric.opcodes(a, b), lambda step: step.tag == "equal"):
        steps = list(group)
        before = old[steps[0].src_start : steps[-1].src_end]
        yield same, "".join(before), "".join(new[steps[0].dest_start : steps[-1].dest_end])
