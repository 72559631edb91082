"""Split a document's Markdown along its structure, so that an edit moves few of the cuts.

No chunk crosses a heading, or the edge of an entry that has an anchor, such as a function in an API
manual. A section that is too long is cut at the boundary whose next words have the lowest hash, and
so is each half. Filling chunks from the top would be tighter, but one added sentence would then
change every chunk below it.
"""

import re
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple
from zlib import crc32

from markdown_it import MarkdownIt
from markdown_it.token import Token

from nightcrawl.storage.export.anchors import Anchors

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
_CODE_SPAN = re.compile(r"\\.|`[^`]*`")  # or an escape, which may be of a backtick
_MARKER = re.compile(r" *(?:[-+*]|\d+[.)]) ")
_MAX_DEPTH = 8  # of lists and quotations; what lies deeper is cut as plain lines


class Chunk(NamedTuple):
    headings: tuple[str, ...]
    text: str
    fragment: str  # of the URL that leads to its section or entry; may be empty


class _Block(NamedTuple):
    token: Token
    text: str
    title: str


class _Section:
    """The pieces that have been read since the last heading or entry began."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._pieces: list[str] = []
        self._glued: set[int] = set()  # indexes of the pieces that follow a title
        self._titles: list[str] = []  # titles whose text has not come yet
        self.title_kinds: set[str] = set()

    def add_title(self, block: _Block, kind: str) -> None:
        self._titles += _cut(block.text, self._size)
        self.title_kinds.add(kind)

    def add_text(self, block: _Block) -> None:
        """Leave room for the titles. For a heading alone, only in a block that is cut anyway."""
        size = self._size
        room = size - sum(len(title) + 2 for title in self._titles)
        if self.title_kinds - {"heading"}:
            makes_room = room >= size // 5
        else:
            makes_room = room >= size // 2 and len(block.text) > size
        self.place_titles()
        self._pieces += _pieces(block, room if makes_room else size, 0)

    def place_titles(self) -> None:
        first = len(self._pieces) + 1
        self._glued.update(range(first, first + len(self._titles)))
        self._pieces += self._titles
        self._titles, self.title_kinds = [], set()

    def end(self) -> list[str]:
        """Return the section's chunks. Titles with no text yet are left for the next section."""
        texts = _pack(self._pieces, self._size, "\n\n", self._glued)
        self._pieces, self._glued = [], set()
        return texts


def chunks_of(markdown: str, size: int, stored_anchors: Iterable[str] = ()) -> Iterator[Chunk]:
    """A heading, a signature or a label stays with the text after it, where that fits."""
    anchors, section = Anchors(stored_anchors), _Section(size)
    path: list[tuple[str, str]] = []
    fragment = latest = ""  # They differ where several entries share one description.

    def end_section() -> list[Chunk]:
        return [Chunk(tuple(title for _, title in path), text, fragment) for text in section.end()]

    for block in _blocks(markdown):
        if block.token.type == "heading_open":
            if not section.title_kinds <= {"heading", "label"}:
                section.place_titles()  # These terms have no description.
            yield from end_section()
            path = [above for above in path if above[0] < block.token.tag]
            path.append((block.token.tag, title := _plain(block.title)))
            fragment = latest = anchors.of_heading(title).fragment
            section.add_title(block, "heading")
            continue
        anchor = anchors.of_block(block.text, is_paragraph=block.token.type == "paragraph_open")
        opens = anchor is not None and anchor.fragment != latest
        if anchor and opens:
            yield from end_section()
            latest = anchor.fragment
            fragment = fragment if "entry" in section.title_kinds else latest
        if anchor and anchor.kind != "text":
            section.add_title(block, "entry" if opens and anchor.kind == "term" else anchor.kind)
        else:
            section.add_text(block)
    section.place_titles()
    yield from end_section()


def _blocks(markdown: str) -> Iterator[_Block]:
    """The top-level blocks. Each item of a list is a block."""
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
    """The block's pieces, with room left for the list or quotation prefix of each line."""
    for room in (size - len(wrap("", True)), size * 3 // 4, size // 2):
        pieces = [wrap(one, first and not n) for n, one in enumerate(_pieces(block, room, depth))]
        if all(len(piece) <= size for piece in pieces):
            return pieces
    return _pieces(block, size, depth)


def _framed(opening: str, lines: list[str], closing: str, size: int) -> list[str]:
    """Pieces that each have the opening and the closing, or none if those leave no room."""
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
    smaller = (_parts(part, size, level + 1) for part in _split(text, _BREAKS[level], size) if part)
    return _pack([part for parts in smaller for part in parts], size, "")


def _split(text: str, breaks: re.Pattern[str], size: int) -> list[str]:
    """Split at `breaks`, but not inside a code span that fits: its halves would not be code."""
    spans = (span for span in _CODE_SPAN.finditer(text) if len(span[0]) <= size)
    inside = {place for span in spans for place in range(span.start() + 1, span.end())}
    cuts = [found.start() for found in breaks.finditer(text) if found.start() not in inside]
    return [text[start:stop] for start, stop in pairwise([0, *cuts, len(text)])]


def _pack(parts: Sequence[str], size: int, joiner: str, glued: Container[int] = ()) -> list[str]:
    """Join parts into pieces of at most `size`. Avoid cuts before the indexes in `glued`."""
    ends = list(accumulate((len(part) + len(joiner) for part in parts), initial=0))
    ranks = [
        (n in glued, crc32(part[:24].encode(errors="replace"))) for n, part in enumerate(parts)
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
