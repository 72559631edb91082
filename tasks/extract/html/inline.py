"""Write a line's words, with its code, links, images and struck text, as text and as Markdown."""

import re
from itertools import groupby
from typing import NamedTuple

from nightcrawl.tasks.extract import markdown

_ORDINAL = re.compile(r"st|nd|rd|th|e|er|re|ère|ème|es|o|a|º|ª")
_ABBREVIATION_END = re.compile(r"(?:^|\W)(?:M|Mr|Dr|St|[Nn]|[IVX]+)$")
_ABBREVIATION = re.compile(r"me|lle|gr|r|te|o|e|er|ème")
_MARK = re.compile(r"[^\w+−-]+|TM|SM|MD|MC|\[.*\]|\(.*\)")
_WHOLE_PRICE = re.compile(r"[$£€¥₹] ?\d[\d,]*$")
_TERM = re.compile(r"[+−-]?(?:\d+(?:\.\d+)?|[^\W\d_]+)|\d*[+−-]")
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


class Block(NamedTuple):
    text: str
    markdown: str


class Style(NamedTuple):
    """What holds of a run of words. Each field is written around those that follow it."""

    struck: bool = False
    link: str | None = None
    image: str | None = None
    code: bool = False


PLAIN = Style()
_ALL_PLAIN = {PLAIN}
Run = tuple[str, Style]


def write_line(runs: list[Run], *, in_cell: bool) -> Block:
    if {style for _, style in runs} == _ALL_PLAIN:
        text = " ".join("".join([words for words, _ in runs]).split())
        return Block(text, markdown.line(markdown.escape(text)))
    text, written = _write(runs, 0, in_cell)
    return Block(" ".join(text.split()), markdown.line(" ".join(written.split())))


def superscript(before: str, words: str, after: str) -> str:
    """Raised words as they are written in plain text: 2^31, but 1st, ™ and $19.99."""
    if (
        _MARK.fullmatch(words)
        or (before[-1:].isdigit() and _ORDINAL.fullmatch(words))
        or (_ABBREVIATION.fullmatch(words) and _ABBREVIATION_END.search(before))
    ):
        return f"^{words}" if words[0] == "(" and before[-1:].isalnum() else words
    if len(words) == 2 and words.isdecimal() and _WHOLE_PRICE.search(before):
        return f".{words}"
    return f"^{_bracketed(words, after)}"


def subscript(words: str, after: str) -> str:
    if words.isascii() and words.isdecimal():
        return words.translate(_SUBSCRIPTS)
    return f"_{_bracketed(words, after)}"


def _bracketed(words: str, after: str) -> str:
    return words if _TERM.fullmatch(words) and not after[:1].isalnum() else f"({words})"


def _write(runs: list[Run], field: int, in_cell: bool) -> Block:
    if field == len(PLAIN) or all(style is PLAIN for _, style in runs):
        text = "".join([words for words, _ in runs])
        return Block(text, markdown.escape(text))
    texts: list[str] = []
    pieces: list[str] = []
    for value, same in groupby(runs, lambda run: run[1][field]):
        group = list(same)
        text, written = _write(group, field + 1, in_cell)
        name, style, bare = Style._fields[field], group[0][1], written.strip()
        if value and name == "image":
            written = f" {markdown.image(bare, style.image or '')} "
        elif value and bare:
            before, _, after = written.partition(bare)
            if name == "code":
                code = text.strip()
                bare = markdown.code_span(code.replace("|", "\\|") if in_cell else code)
            elif name == "link":
                bare = markdown.link(bare, style.link or "")
                if not before and pieces and pieces[-1].endswith("!"):
                    pieces[-1] = f"{pieces[-1][:-1]}\\!"  # or the link would become an image
            else:
                text = f" ~~{text.strip()}~~ " if text.strip() else text
                bare = f" ~~{bare}~~ "
            written = before + bare + after
        texts.append(text)
        pieces.append(written)
    return Block("".join(texts), "".join(pieces))
