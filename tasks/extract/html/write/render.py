"""Render an HTML tree as plain text and as Markdown, in one traversal."""

import re
from typing import NamedTuple

from nightcrawl.tasks.extract import markdown
from nightcrawl.tasks.extract.html.tree import BOXES, HEADINGS, LABEL, Element, text_of
from nightcrawl.tasks.extract.html.write import code_blocks, formulas, inline, tables
from nightcrawl.tasks.extract.html.write.inline import PLAIN, Block, Run, Style, join
from nightcrawl.tasks.extract.html.write.lists import write_list
from nightcrawl.tasks.extract.html.write.superscripts import write_shifted
from nightcrawl.tasks.web.urls.normalize import resolve

_CODE = {"code", "kbd", "samp", "tt"}
_STRUCK = {"del", "s", "strike"}
_STRUCTURES = {*HEADINGS, "pre", "ul", "ol", "blockquote", "table"}
_LABELS = {"a", "span", "label", "time"}
_SHIFTED = re.compile(r"vertical-align: ?(sup|sub)")
_STRUCK_NAME = re.compile(r"line-through|strike-?(?:through|out)")
_FILE_NAME = re.compile(r"\S+\.(?:jpe?g|png|gif|webp|svg)", re.I)
_MAX_URL = 2000  # characters; the URL is repeated on each line that its link spans
_MAX_DEPTH = 30  # of nested lists, tables and quotations; each level uses several stack frames


class Options(NamedTuple):
    base_url: str | None = None  # Links and images are written only if this is set.
    pictures_in_text: bool = True  # whether the text gets the alt text of a lone, unlinked image
    depth: int = 0


def render(root: Element, options: Options) -> Block:
    return join(_Writer(options).blocks_of(root, PLAIN), "\n\n")


class _Writer:
    """Gathers inline text into lines, and lines into blocks."""

    def __init__(self, options: Options, *, is_flat: bool = False, in_cell: bool = False) -> None:
        self._options = options
        self._is_flat = is_flat  # true in a heading or a cell, which cannot hold blocks
        self._in_cell = in_cell
        self._blocks: list[Block] = []
        self._lines: list[Block] = []
        self._runs: list[Run] = []
        self._alts = 0  # how many runs are alt texts that the plain text omits if they stand alone

    def blocks_of(self, parent: Element, style: Style) -> list[Block]:
        self._read(parent, style)
        self._end_block()
        blocks, self._blocks = self._blocks, []
        return blocks

    def _read(self, parent: Element, style: Style) -> None:
        runs = self._runs
        if (text := parent.text) and (runs or not text.isspace()):
            runs.append((text, style))
        touching = None
        for element in parent[:]:
            tag = element.tag
            if tag in BOXES:
                if runs or self._lines:
                    self._end_block()
                if len(element) or element.text:
                    self._read_box(element, tag, style)
                    if runs or self._lines:
                        self._end_block()
            else:
                if touching is not None and tag in _LABELS and _set_apart(touching, element):
                    runs.append((" ", style))
                self._read_inline(element, tag, style)
            if (tail := element.tail) and (runs or not tail.isspace()):
                runs.append((tail, style))
            touching = element if not tail and tag in _LABELS and not style.code else None

    def _read_box(self, element: Element, tag: str, style: Style) -> None:
        if css := element.get("style"):
            if "line-through" in css:
                style = style._replace(struck=True)
            if tag == "div" and code_blocks.is_code_block(element):
                tag = "pre"
        if tag == "div" and not len(element) and formulas.holds_tex(element, element.text):
            style = inline.as_code(element.text, style)
        structured = tag in _STRUCTURES and not self._is_flat and element.get(LABEL) is None
        if (blocks := self._structure(element, tag, style) if structured else None) is None:
            self._read(element, style)
        else:
            self._blocks += [block for block in blocks if block.markdown]

    def _read_inline(self, element: Element, tag: str, style: Style) -> None:
        if tag == "span" and (css := element.get("style", "") + element.get("class", "")):
            if shifted := "vertical" in css and _SHIFTED.search(css):
                tag = shifted[1]
            elif ("strike" in css or "through" in css) and _STRUCK_NAME.search(css):
                tag = "del"
            elif (text := element.text) and not len(element) and formulas.holds_tex(element, text):
                style = inline.as_code(text, style)
        if tag == "a":
            if url := self._options.base_url and self._url(element.get("href")):
                style = Style(style.struck, url, None, style.code)
        elif tag == "br":
            self._end_line()
        elif tag == "img":
            return self._add_image(element, style)
        elif tag == "math":
            return self._add_formula(element, style)
        elif tag in _STRUCK:
            style = style._replace(struck=True)
        elif tag == "sup" or tag == "sub":
            return self._add_shifted(element, tag, style)
        elif tag == "q":
            self._runs.append(("“", style))
            self._read(element, style)
            return self._runs.append(("”", style))
        elif tag in _CODE:
            if not self._is_flat and code_blocks.is_code_block(element):
                self._end_block()
                return self._read_box(element, "pre", style)
            # No code span in a link with `]`: at a line's start, `[x]:` is a link definition.
            linked = style.link or (self._options.base_url and element.find(".//a") is not None)
            if not (linked and "]" in text_of(element)):
                style = Style(style.struck, style.link, None, True)
        return self._read(element, style)

    def _add_shifted(self, element: Element, tag: str, style: Style) -> None:
        if not (words := text_of(element).strip()):
            return self._read(element, style)
        if len(element) and self._options.depth < _MAX_DEPTH:
            words = _one_line(element, Options(depth=self._options.depth + 1), PLAIN).text or words
        before = self._runs[-1][0][-20:] if self._runs else ""
        words = write_shifted(element, before, words, raised=tag == "sup")
        spaced = " " if (element.text or "")[-1:].isspace() else ""
        return self._runs.append((words + spaced, style))

    def _add_formula(self, math: Element, style: Style) -> None:
        if math.get("display") == "block":
            self._end_block()
        apart = " " if self._runs and self._runs[-1][0][-1].isalnum() else ""
        written, is_notation = formulas.formula(math)
        if written:
            self._runs.append(
                (apart + written, inline.as_code(written, style) if is_notation else style)
            )
        if math.get("display") == "block":
            self._end_block()

    def _add_image(self, image: Element, style: Style) -> None:
        alt = image.get("alt", "").strip()
        if alt and formulas.holds_tex(image, alt):
            self._runs.append((f" {alt} ", inline.as_code(alt, style)))
            return
        if _FILE_NAME.fullmatch(alt):
            alt = ""
        url = None
        if self._options.base_url and image.get("width") not in ("0", "1"):
            url = self._url(image.get("data-src")) or self._url(image.get("src"))
        if url or alt:
            run = (f" {alt} ", Style(style.struck, style.link, url))
            is_button = image.getparent().tag == "a"
            self._alts += bool(alt) and (is_button or not self._options.pictures_in_text)
            self._runs += (run, (" ", style))

    def _url(self, href: str | None) -> str | None:
        url = resolve(href, self._options.base_url) if href else None
        if url and href and "#" in href:
            url += href[href.index("#") :].strip()
        return url if url and len(url) <= _MAX_URL else None

    def _end_line(self) -> None:
        if not self._runs:
            return
        line = inline.write_line(self._runs, in_cell=self._in_cell)
        if self._alts and not self._is_flat:
            alone = self._alts == sum(not words.isspace() for words, _ in self._runs)
            line = Block("", line.markdown) if alone else line
        self._runs.clear()
        self._alts = 0
        if line.markdown:
            self._lines.append(line)

    def _end_block(self) -> None:
        if self._runs:
            self._end_line()
        if lines := self._lines:
            whole = " ".join(text for text, _ in lines) if len(lines) > 1 else ""
            if whole and formulas.is_one_formula(whole):
                lines = [inline.write_line([(whole, PLAIN)], in_cell=self._in_cell)]
            self._blocks.append(join(lines, "  \n"))
            self._lines = []

    def _structure(self, element: Element, tag: str, style: Style) -> list[Block] | None:
        """Render a heading, code block, list, quotation or table. None: read it as a plain box."""
        if self._options.depth >= _MAX_DEPTH:
            return None
        options = Options(*self._options[:2], self._options.depth + 1)
        match tag:
            case "pre":
                return [_code_block(element)]
            case "ul" | "ol":
                return write_list(element, style, _Writer(options).blocks_of)
            case "table" if cells := code_blocks.numbered_code(element):
                return [_code_block(*cells)]
            case "table":
                return _table(element, options, style)
            case "blockquote" if element.find(".//dt[@id]") is not None:
                return None  # It only indents the entries of a manual.
            case "blockquote":
                text, written = join(_Writer(options).blocks_of(element, style), "\n\n")
                return [Block(text, written and markdown.quotation(written))]
        text, written = _one_line(element, options, style)
        return [Block(text, written and markdown.heading(HEADINGS[tag], written))]


def _set_apart(first: Element, second: Element) -> bool:
    """Whether two adjacent inline elements are separate words, which only CSS puts apart."""
    nameless = first.tag == second.tag == "span" and not (first.get("class") or second.get("class"))
    if nameless and (first.get("style") or second.get("style")):
        return False  # HTML editors may split a single word into such spans.
    end, start = text_of(first)[-1:], text_of(second)[:1]
    return end.isalnum() and (
        start.isdigit()
        or start in tuple("$£€")
        or (start.isupper() and (second.tag == "a" or not end.isupper()))
        or (end.isdigit() and start.isalpha())
    )


def _one_line(element: Element, options: Options, style: Style, *, in_cell: bool = False) -> Block:
    if style is PLAIN and not len(element):  # a fast path for most cells
        text, written = inline.write_line([(element.text or "", style)], in_cell=in_cell)
    else:
        writer = _Writer(options, is_flat=True, in_cell=in_cell)
        text, written = join(writer.blocks_of(element, style), " ")
    return Block(text.replace("\n", " "), written.replace("  \n", " "))


def _code_block(*parts: Element) -> Block:
    code = code_blocks.read_code(*parts)
    return Block(code, code and markdown.code_block(code, code_blocks.language_of(parts[0])))


def _table(table: Element, options: Options, style: Style) -> list[Block] | None:
    grid = tables.grid_of(table)
    if grid is None:
        return None
    writer = _Writer(options)
    captions = [
        block for each in tables.captions_of(table) for block in writer.blocks_of(each, style)
    ]
    rows = tables.write_grid(grid, lambda cell: _one_line(cell, options, style, in_cell=True))
    return [*captions, rows]
