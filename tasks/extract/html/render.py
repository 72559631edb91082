"""Write an HTML tree as plain text and as Markdown, in one walk."""

import re
from itertools import islice
from typing import NamedTuple

from nightcrawl.tasks.extract import markdown
from nightcrawl.tasks.extract.html.tree import Element

_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_CODE = {"code", "kbd", "samp", "tt"}
_BOXES = {
    *("address", "article", "aside", "body", "button", "caption", "center", "dd", "details", "div"),
    *("dl", "dt", "fieldset", "figcaption", "figure", "footer", "form", "header", "hr", "legend"),
    *("li", "main", "nav", "p", "section", "summary", "table", "td", "th", "tr"),
}
_STRUCTURES = {*_HEADINGS, "pre", "ul", "ol", "blockquote", "table"}
_GRID = {"thead", "tbody", "tfoot", "tr"}
_LANGUAGE = re.compile(r"\b(?:language|lang|highlight)-([\w+#-]{1,20})")
_CODE_MARK = "\0"  # Brackets inline code. No text from libxml2 can hold it.
_MAX_COLSPAN = 20
_MAX_DEPTH = 100  # A structure costs several stack frames a level.


class Block(NamedTuple):
    text: str
    markdown: str


def render(root: Element) -> Block:
    return _join(_blocks(root), "\n\n")


class _Flow:
    """Gathers inline text into lines, and lines into blocks."""

    def __init__(self, in_cell: bool) -> None:
        self.blocks: list[Block] = []
        self._lines: list[Block] = []
        self._words: list[str] = []
        self._in_cell = in_cell

    def read(self, parent: Element) -> None:
        self._words.append(parent.text or "")
        for element in parent:
            tag = element.tag
            if tag in _STRUCTURES and not self._in_cell and (block := _structure(element)):
                self.end_block()
                if block.text:
                    self.blocks.append(block)
            elif tag in _BOXES or tag in _STRUCTURES:
                self.end_block()
                self.read(element)
                self.end_block()
            elif tag == "br":
                self._end_line()
                self.read(element)
            elif tag in _CODE and next(element.iter("pre", "br", "p", "div"), None) is None:
                self._add_code("".join(element.itertext()))
            else:
                self.read(element)
            self._words.append(element.tail or "")

    def end_block(self) -> None:
        self._end_line()
        if self._lines:
            self.blocks.append(_join(self._lines, "  \n"))
            self._lines = []

    def _add_code(self, code: str) -> None:
        if bare := code.strip():
            before, _, after = code.partition(bare)
            self._words += (before, _CODE_MARK, bare, _CODE_MARK, after)

    def _end_line(self) -> None:
        words = " ".join("".join(self._words).split())
        self._words.clear()
        if not words:
            return
        pieces = words.replace(_CODE_MARK * 2, "").split(_CODE_MARK)
        text = "".join(pieces)
        pieces[::2] = map(markdown.escape, pieces[::2])
        pieces[1::2] = map(self._code_span, pieces[1::2])
        self._lines.append(Block(text, markdown.line("".join(pieces))))

    def _code_span(self, code: str) -> str:
        return markdown.code_span(code.replace("|", "\\|") if self._in_cell else code)


def _blocks(parent: Element, *, in_cell: bool = False) -> list[Block]:
    flow = _Flow(in_cell)
    flow.read(parent)
    flow.end_block()
    return flow.blocks


def _join(blocks: list[Block], separator: str) -> Block:
    return Block("\n".join(b.text for b in blocks), separator.join(b.markdown for b in blocks))


def _one_line(element: Element) -> Block:
    text, written = _join(_blocks(element, in_cell=True), " ")
    return Block(text.replace("\n", " "), written.replace("  \n", " "))


def _structure(element: Element) -> Block | None:
    """A heading, listing, list, quotation or table; None if it is only a box for other blocks."""
    if next(islice(element.iterancestors(), _MAX_DEPTH, None), None) is not None:
        return None
    match element.tag:
        case "pre":
            return _listing(element)
        case "ul" | "ol":
            return _list(element)
        case "table":
            return _table(element)
        case "blockquote":
            text, written = render(element)
            return Block(text, markdown.quotation(written))
    text, written = _one_line(element)
    return Block(text, markdown.heading(_HEADINGS[element.tag], written))


def _listing(pre: Element) -> Block:
    code = "\n".join(_verbatim(pre).splitlines()).strip("\n").rstrip()
    holders = [*pre.iterchildren("code"), pre, *list(pre.iterancestors())[:2]]
    hint = _LANGUAGE.search(" ".join(holder.get("class", "") for holder in holders))
    return Block(code, markdown.code_block(code, hint[1] if hint else ""))


def _verbatim(element: Element) -> str:
    if next(element.iter("br"), None) is None:
        return "".join(element.itertext())
    inner = [_verbatim(child) + (child.tail or "") for child in element]
    return ("\n" if element.tag == "br" else "") + (element.text or "") + "".join(inner)


def _list(element: Element) -> Block | None:
    if _has_loose_text(element):
        return None
    start = element.get("start", "")
    number = int(start) if start.isdecimal() and len(start) < 7 else 1
    items: list[Block] = []
    for child in element:
        text, written = render(child)
        if text:
            marker = f"{number + len(items)}. " if element.tag == "ol" else "- "
            items.append(Block(text, markdown.list_item(marker, written)))
    return _join(items, "\n")


def _table(table: Element) -> Block | None:
    """Only a plain grid is data. Any other table lays out a page, or is too broken to trust."""
    if next(table.iterdescendants("table", "pre", "h1", "h2", "h3"), None) is not None:
        return None
    groups = [table, *table.iterchildren("thead", "tbody", "tfoot")]
    rows = [row for group in groups for row in group.iterchildren("tr")]
    grid = [list(row.iterchildren("td", "th")) for row in rows]
    if (
        len(grid) < 2
        or max(map(len, grid)) < 2
        or sum(map(len, grid)) != sum(map(len, rows))
        or len(rows) != len(list(table.iter("tr")))
        or any(map(_has_loose_text, groups + rows))
    ):
        return None
    cells = [[block for cell in row for block in _cell(cell)] for row in grid if row]
    text = "\n".join("\t".join(cell.text for cell in row).strip() for row in cells).strip()
    written = markdown.table([[cell.markdown for cell in row] for row in cells])
    others = [child for group in groups for child in group if child.tag not in _GRID]
    captions = [caption for child in others for caption in _blocks(child)]
    return _join([*captions, Block(text, written)], "\n\n")


def _cell(cell: Element) -> list[Block]:
    span = cell.get("colspan", "")[:4]
    width = min(int(span), _MAX_COLSPAN) if span.isdecimal() else 1
    return [_one_line(cell), *[Block("", "")] * (width - 1)]


def _has_loose_text(element: Element) -> bool:
    return any(text and not text.isspace() for text in (element.text, *(c.tail for c in element)))
