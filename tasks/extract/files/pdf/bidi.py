"""Convert a line from visual (left to right) order to logical (reading) order.

This undoes the Unicode Bidirectional Algorithm (UAX #9) for text with no explicit embeddings.
"""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

# The blocks of Hebrew, Arabic, Syriac, Thaana and N'Ko, with their presentation forms.
RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
GAP = "\t"  # separates cells or columns; no run of text crosses it

# One letter for each bidi class: A is an Arabic letter, 9 an Arabic digit, and a space is neutral.
_CLASSES = {"L": "L", "R": "R", "AL": "A", "EN": "1", "AN": "9", "CS": ",", "ES": "+", "ET": "%"}
_NUMBER = r"%*[19]+(?:[,+][19]+)*%*"
_LATIN = r"(?:[19]+(?:[,+][19]+)*\+?)?L(?:[^RA|]*[L19]%*)?"
# After Arabic letters, a sign before a number and a hyphen within one are not part of it (W2).
_ARABIC_NUMBER = r"[19]+(?:,[19]+)*%*"
_LEFT_TO_RIGHT_RUN = re.compile(rf"{_LATIN}|{_NUMBER}")
_LEFT_TO_RIGHT_RUN_IN_ARABIC = re.compile(rf"{_LATIN}|{_ARABIC_NUMBER}")
_RIGHT_TO_LEFT_RUN = re.compile(r"[RA](?:[^L|]*[RA])?")
_PAIRS = ("()", "[]", "{}", "«»")
_BRACKET = re.compile(f"[{re.escape(''.join(_PAIRS))}]")


def is_right_to_left(text: str) -> bool:
    """Whether most of the letters belong to a right-to-left script."""
    return 2 * len(RIGHT_TO_LEFT.findall(text)) > sum(map(str.isalpha, text))


def reading_order(pieces: Sequence[str], *, page_is_right_to_left: bool) -> str:
    """Join the pieces in reading order. A piece, such as a ligature, is never reversed inside."""
    classes = "".join(map(_class, pieces))
    if not re.search("[RA]", classes):
        cells = "".join(pieces).split(GAP)
        is_row_of_numbers = page_is_right_to_left and "L" not in classes
        return " ".join(reversed(cells) if is_row_of_numbers else cells)
    strong = re.sub("[^LRA]", "", classes).replace("A", "R")
    if strong[0] != strong[-1]:
        is_reversed = page_is_right_to_left
    else:
        is_reversed = strong[0] == "R" or 2 * strong.count("R") > len(strong)
    if is_reversed:
        ordered = _from_the_right(pieces, classes)
    else:
        ordered = list(pieces)
        for run in _RIGHT_TO_LEFT_RUN.finditer(classes):
            ordered[run.start() : run.end()] = _from_the_right(ordered[slice(*run.span())], run[0])
    return _face_brackets("".join(ordered).replace(GAP, " "))


def _from_the_right(pieces: Sequence[str], classes: str) -> list[str]:
    ordered = list(pieces)
    for stretch in re.finditer("[^RA]+", classes):
        follows_arabic = classes[stretch.end() : stretch.end() + 1] == "A"
        runs = _LEFT_TO_RIGHT_RUN_IN_ARABIC if follows_arabic else _LEFT_TO_RIGHT_RUN
        for run in runs.finditer(classes, *stretch.span()):
            start, end = run.span()
            # The closing bracket of `Act (2020)` belongs to the run (N0).
            opened = len(_BRACKET.findall("".join(pieces[start:end]))) % 2
            end += bool(opened and _BRACKET.fullmatch("".join(pieces[end : end + 1])))
            ordered[start:end] = reversed(ordered[start:end])
    return ordered[::-1]


@lru_cache(maxsize=4096)
def _class(piece: str) -> str:
    if piece == GAP:
        return "|"
    found = [_CLASSES.get(unicodedata.bidirectional(each), " ") for each in piece]
    return next((each for each in "ARL19,+%" if each in found), " ")


def _face_brackets(text: str) -> str:
    """Fix the direction of brackets: some PDFs give the mirrored shape, others the character.

    A bracket opens if it follows a space, and closes if it follows a word. In other cases it closes
    an open bracket, if there is one.
    """
    is_open = dict.fromkeys(_PAIRS, False)

    def face(bracket: re.Match[str]) -> str:
        at = bracket.start()
        pair = next(each for each in _PAIRS if bracket[0] in each)
        before, after = text[at - 1 : at].strip(), text[at + 1 : at + 2]
        if not before and after.isalnum():
            is_open[pair] = True
        elif before and (not after.strip() or after in ".,:;!?،؛؟۔"):
            is_open[pair] = False
        else:
            is_open[pair] = not is_open[pair]
        return pair[not is_open[pair]]

    return _BRACKET.sub(face, text)
