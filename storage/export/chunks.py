"""Split a document's Markdown along its structure, so that an edit moves few of the cuts.

No chunk crosses a heading. Within a section, what is too long is cut at the boundary whose next
words have the least hash, and so on in each half. Filling chunks from the top would be tighter,
but one added sentence would then change every chunk below it.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple
from zlib import crc32

from markdown_it import MarkdownIt
from markdown_it.token import Token

_READER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_BLOCKS = MarkdownIt("commonmark", {"html": False}).enable("table").disable(["inline", "reference"])
# Places to cut a paragraph, best first: lines, sentences, clauses and words.
_BREAKS = (
    re.compile(r"(?<=\n)"),
    re.compile(
        r"(?<=[.!?…।؟] )|(?<=[.!?][\"”’)] )|(?<=[。！？])(?![」』”）。！？])|(?<=[。！？][」』”）])"
    ),
    re.compile(r"(?<=[，；、])|(?<=[;:] )"),
    re.compile(r"(?<= )"),
)
_MARKER = re.compile(r" *(?:[-+*]|\d+[.)]) ")
_MAX_DEPTH = 8  # of lists and quotations; what lies deeper is cut as plain lines


class Chunk(NamedTuple):
    headings: tuple[str, ...]
    text: str
    section: int  # how many headings come before its end


class _Block(NamedTuple):
    token: Token
    text: str
    title: str


def chunks_of(markdown: str, size: int) -> Iterator[Chunk]:
    """A heading opens its section's first chunk. One with no text of its own joins the next."""
    path: list[tuple[str, str]] = []
    leading, pieces, count = list[str](), list[str](), 0

    def section() -> Iterator[Chunk]:
        texts = _pack([*leading, *pieces], size, "\n\n", glued=len(leading))
        return (Chunk(tuple(title for _, title in path), text, count) for text in texts)

    for block in _blocks(markdown):
        if block.token.type != "heading_open":
            room = size if pieces else size - sum(len(one) + 2 for one in leading)
            is_whole = len(block.text) <= size
            pieces += _pieces(block, size if is_whole or room < size // 2 else room, 0)
            continue
        if pieces:
            yield from section()
            leading, pieces = [], []
        path = [*(above for above in path if above[0] < block.token.tag)]
        path.append((block.token.tag, _plain(block.title)))
        leading, count = leading + _cut(block.text, size), count + 1
    yield from section()


def headings_of(markdown: str) -> list[str]:
    return [_plain(one.title) for one in _blocks(markdown) if one.token.type == "heading_open"]


def _blocks(markdown: str) -> Iterator[_Block]:
    """A list comes as its items."""
    lines, tokens = re.split(r"\r\n?|\n", markdown), _BLOCKS.parse(markdown)
    starts = [
        (token, token.map[0], following.content)
        for token, following in zip(tokens, [*tokens[1:], *tokens[:1]], strict=True)
        if token.map and not token.type.endswith("list_open")
        if token.level == (token.type == "list_item_open")
    ]
    ends = [*(start for _, start, _ in starts[1:]), len(lines)]
    for (token, start, title), end in zip(starts, ends, strict=False):
        yield _Block(token, "\n".join(lines[start:end]).rstrip(), title)


def _pieces(block: _Block, size: int, depth: int) -> list[str]:
    kind, text = block.token.type, block.text
    if len(text) <= size:
        return [text]
    lines = text.split("\n")
    if kind == "fence":
        fence = block.token.markup
        body = lines[1:-1] if lines[-1].strip().startswith(fence) and lines[1:] else lines[1:]
        return _framed(f"{lines[0]}\n", body, f"\n{fence}", size) or _cut(text, size)
    if kind == "table_open":
        return _framed(f"{lines[0]}\n{lines[1]}\n", lines[2:], "", size) or _cut(text, size)
    marker = "> " if kind == "blockquote_open" else (found := _MARKER.match(text)) and found[0]
    is_nest = kind in ("blockquote_open", "list_item_open") and depth < _MAX_DEPTH
    if not (marker and is_nest and len(marker) < size // 2):
        return _cut(text, size)
    indent = marker if kind == "blockquote_open" else " " * len(marker)
    inner = [lines[0].removeprefix(marker)]
    inner += (
        "" if line.rstrip() == indent.rstrip() else line.removeprefix(indent) for line in lines[1:]
    )

    def wrap(piece: str, first: bool) -> str:
        if not first and kind == "list_item_open":
            return piece
        return marker + piece.replace("\n", "\n" + indent)

    pieces: list[str] = []
    for part in _blocks("\n".join(inner)):
        pieces += _fitting(part, size, depth + 1, wrap, first=not pieces)
    return pieces


def _fitting(
    block: _Block, size: int, depth: int, wrap: Callable[[str, bool], str], *, first: bool
) -> list[str]:
    """Its pieces, with room left for what their container puts before each line."""
    for room in (size - len(wrap("", True)), size * 3 // 4, size // 2):
        pieces = [wrap(one, first and not n) for n, one in enumerate(_pieces(block, room, depth))]
        if all(len(piece) <= size for piece in pieces):
            return pieces
    return _pieces(block, size, depth)


def _framed(opening: str, lines: list[str], closing: str, size: int) -> list[str]:
    """Each piece has the opening and the closing. There are none if those leave no room."""
    if (room := size - len(opening) - len(closing)) < size // 5 or not lines:
        return []
    parts = [part for line in lines for part in (_cut(line, room) if len(line) > room else [line])]
    return [opening + piece + closing for piece in _pack(parts, room, "\n")]


def _cut(text: str, size: int) -> list[str]:
    return [piece for part in _parts(text, size, 0) if (piece := part.rstrip().lstrip("\n"))]


def _parts(text: str, size: int, level: int) -> list[str]:
    if len(text) <= size:
        return [text]
    if level == len(_BREAKS):
        return re.findall(rf"(?s).{{1,{size}}}(?<!\\)|.{{1,{size}}}", text)
    smaller = (_parts(part, size, level + 1) for part in _BREAKS[level].split(text) if part)
    return _pack([part for parts in smaller for part in parts], size, "")


def _pack(parts: Sequence[str], size: int, joiner: str, glued: int = 0) -> list[str]:
    """The first `glued` parts stay with the one after them if they can."""
    ends = list(accumulate((len(part) + len(joiner) for part in parts), initial=0))
    ranks = [
        (n <= glued, crc32(part[:24].encode(errors="replace"))) for n, part in enumerate(parts)
    ]
    cuts, spans = [0], [(0, len(parts))] if parts else []
    while spans:
        start, stop = spans.pop()
        if stop - start == 1 or ends[stop] - ends[start] - len(joiner) <= size:
            cuts.append(stop)
            continue
        least = min(ranks[start + 1 : stop])
        ties = [n for n in range(start + 1, stop) if ranks[n] == least]
        spans += [(middle := ties[len(ties) // 2], stop), (start, middle)]
    return [joiner.join(parts[start:stop]) for start, stop in pairwise(cuts)]


def _plain(title: str) -> str:
    words = (token for inline in _READER.parseInline(title) for token in inline.children or ())
    return "".join(token.content for token in words).strip()
