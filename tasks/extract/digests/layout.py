"""Normalise the white space of text and Markdown, so that two captures can be compared.

White space in prose is removed. Indentation and Markdown structure are kept.
"""

import re
from collections.abc import Callable

from nightcrawl.tasks.extract.digests.ignored import CONTAINERS, GAP
from nightcrawl.tasks.extract.spacing import squeeze

_INDENTED = re.compile(r"^([ \t]+)(\S.*)", re.MULTILINE)
_CONTAINERS = re.compile(f"^{CONTAINERS}")
_FENCE = re.compile(r"(`{3,})[^`]*")
_NOT_QUOTE = re.compile(r"[^>]")
_LINK = re.compile(r"(?:!\[([^\[\]]*))?\]\(([^()\s]*)\)")
_IGNORED_SPAN = re.compile(rf"!?\[[ \\`]*{GAP}[{GAP} \\`]*\]\([^()\s]*\)|`+ ?{GAP}[{GAP} ]*`+")


def of_text(text: str) -> str:
    """Only indented lines keep their line breaks, so that rewrapping prose is not a change."""
    pieces = iter(_INDENTED.split(text))  # in turn: unindented text, an indent, the indented line
    found = [_squeezed(next(pieces))]
    for indent, line, between in zip(pieces, pieces, pieces, strict=True):
        words = _squeezed(line)
        found += f"\n{indent}{words}\n" if words else "", _squeezed(between)
    return "".join(found)


def of_markdown(markdown: str, link: Callable[[str, str], str]) -> str:
    """`link` takes a link's target and an image's alt text, and returns their replacement."""
    found: list[str] = []
    fence = opening = ""  # of the open code block; `opening` is cleared once it has been written
    inside = ""  # the prefix of a line that continues the current block
    for line in markdown.split("\n"):
        if fence:
            if (code := line.lstrip(" >").rstrip()).startswith(fence) and not code.strip("`"):
                fence = ""
            elif GAP not in code or _squeezed(code):
                found.append(f"{opening}\n{line.replace(GAP, '').rstrip()}")
                opening, inside = "", fence
            continue
        words = _CONTAINERS.sub("", line, count=1)
        containers = line[: len(line) - len(words)]
        if opened := _FENCE.fullmatch(words):
            fence, opening = opened[1], f"\n{line}"
            continue
        if GAP in words and not (words := _IGNORED_SPAN.sub(GAP, words)).strip(f"{GAP} \\|"):
            continue
        if "](" in words:
            words = _LINK.sub(lambda match: f"]({link(match[2], match[1] or '')})", words)
        if words := _squeezed(words.replace("\\", "")):
            if containers != inside:
                found.append(f"\n{containers}")
                inside = _NOT_QUOTE.sub(" ", containers)
            found.append(words)
    return "".join(found)


def _squeezed(text: str) -> str:
    return squeeze(text.replace(GAP, ""))
