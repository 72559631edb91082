"""The handler for DOCX: its paragraphs, tables and notes, with tracked changes accepted."""

import email.policy
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from html import escape

from lxml import etree

from nightcrawl.tasks.extract.content import Capture, Content, Quality
from nightcrawl.tasks.extract.files import markup
from nightcrawl.tasks.extract.files.docx.numbering import Label, Numbering
from nightcrawl.tasks.extract.files.docx.runs import TEXT_BOX, UNREAD, Notes, Runs
from nightcrawl.tasks.extract.files.docx.styles import Styles, W, index, integer, value
from nightcrawl.tasks.extract.files.markup import Item, Span, join_blocks, join_spans
from nightcrawl.tasks.extract.files.office.drawingml import graphic
from nightcrawl.tasks.extract.files.office.package import MissingPartError, Package, Part, R
from nightcrawl.tasks.extract.files.office.unpack import RefusedError, read_office
from nightcrawl.tasks.web.charset import decode

_MAX_XML = 20_000_000
_MAX_ELEMENTS = 300_000
_FORMAT = ("b", "bCs", "i", "iCs", "rFonts", "sz", "szCs", "color", "lang", "spacing", "ind", "jc")
_UNUSED = [W + tag for tag in (*_FORMAT, "proofErr", "tcBorders", "tcMar", "tcW", "shd", "sectPr")]
_PLAIN_NUMBER = re.compile(r"[1-9]\d{0,5}\.")


def read_docx(capture: Capture) -> Content:
    def read(package: Package) -> Content:
        document = _Document(package)
        content = markup.write(markup.parse_html(document.html()), capture)
        if document.is_whole:
            return content
        problem = "the file includes another in a format that is not read, such as RTF"
        return replace(content, quality=Quality.THIN, metadata={"problem": problem})

    return read_office(capture, _MAX_XML, read)


@dataclass(slots=True)
class _Cell:
    html: str
    width: int
    height: int = 1


class _Document:
    def __init__(self, package: Package) -> None:
        self._part = Part(package, main := package.main("word/document.xml"))
        self._styles = Styles(package.tree(package.related(main, "styles")))
        self._numbering = Numbering(package.tree(package.related(main, "numbering")), self._styles)
        self._notes: Notes = {}
        self.is_whole = True

    def html(self) -> str:
        package, main = self._part
        if (body := self._tree(self._part).find(f"{W}body")) is None:
            raise MissingPartError(main)
        blocks = [*self._blocks(body, self._part), ""]
        items = []
        for kind in "footnote", "endnote":
            part = Part(package, package.related(main, f"{kind}s"))
            for name, note in index(self._tree(part), kind, "id").items():
                if number := self._notes.get((kind, name)):
                    items.append(Item(join_blocks(self._blocks(note, part)), 0, number))
        blocks += sorted(items, key=lambda item: item.number or 0)
        return join_blocks(blocks).replace("</pre><pre>", "\n")

    def _tree(self, part: Part) -> etree._Element:
        root = part.package.tree(part.name)
        etree.strip_elements(root, *_UNUSED)
        if root.xpath("count(//*)") > _MAX_ELEMENTS:
            raise RefusedError(f"the file's text has more than {_MAX_ELEMENTS:,} XML elements")
        return root

    def _blocks(
        self, parent: etree._Element, part: Part, *, in_cell: bool = False
    ) -> Iterator[str | Item]:
        spans: list[Span] = []
        for element in _within(parent, f"{W}p", f"{W}tbl", f"{W}altChunk"):
            if element.tag != f"{W}p":
                write = self._table if element.tag == f"{W}tbl" else self._included
                yield f"<p>{join_spans(spans)}</p>{write(element, part)}"
                spans = []
                continue
            style = self._styles.name_of(element)
            runs = Runs(part, self._styles, style, self._notes)
            spans += runs.read(element, (), "")
            mark = element.find(f"{W}pPr/{W}rPr")
            # If a tracked change deletes the paragraph mark, the text joins the next paragraph.
            if mark is None or not any(each.tag in UNREAD for each in mark):
                html, spans = join_spans(spans), []
                if html or self._styles.tags_of(mark, style) is not None:
                    label = self._numbering.next_label(element)
                    yield _block(html, self._styles.tag_of(style), label, in_cell)
            for floating in runs.floating:
                if floating.tag == TEXT_BOX:
                    yield join_blocks(self._blocks(floating, part, in_cell=in_cell))
                else:
                    yield graphic(floating, part)
        if spans:
            yield f"<p>{join_spans(spans)}</p>"

    def _included(self, chunk: etree._Element, part: Part) -> str:
        """Read an altChunk: an embedded web page or text file, which Word converts on opening."""
        name = part.target(chunk.get(f"{R}id"))
        data, content_type = part.package.read(name), None
        if name.endswith(".mht"):
            page = email.message_from_bytes(data, policy=email.policy.default).get_body(("html",))
            payload = page.get_payload(decode=True) if page else None
            data = payload if isinstance(payload, bytes) else b""
            content_type = page["Content-Type"] if page else None
        if not data or name.endswith(".xml"):
            self.is_whole = False
            return ""
        text, _ = decode(data, content_type)
        if name.endswith(".txt"):
            return "".join(f"<p>{escape(line)}</p>" for line in text.splitlines())
        root = markup.parse_html(text)
        etree.strip_elements(root, "head")
        etree.strip_tags(root, "body")
        root.tag = "div"
        return str(etree.tostring(root, method="html", encoding=str))

    def _table(self, table: etree._Element, part: Part) -> str:
        rows: list[list[_Cell]] = []
        above: dict[int, _Cell] = {}  # the cells that reach the previous row, by first column
        for row in _within(table, f"{W}tr"):
            if row.find(f"{W}trPr/{W}del") is not None:
                continue
            column = integer(value(row, "trPr", "gridBefore"), 0)
            rows.append([_Cell("", column)] if column else [])
            reaching = {}
            for element in _within(row, f"{W}tc"):
                html = join_blocks(self._blocks(element, part, in_cell=True))
                cell = _Cell(html, integer(value(element, "tcPr", "gridSpan"), 1) or 1)
                merge = element.find(f"{W}tcPr/{W}vMerge")
                if merge is not None and merge.get(f"{W}val") != "restart" and column in above:
                    reaching[column] = above[column]
                    above[column].height += 1
                else:
                    rows[-1].append(reaching.setdefault(column, cell))
                column += cell.width
            above = reaching
        cells = (
            "".join(f"<td rowspan={c.height} colspan={c.width}>{c.html}</td>" for c in row)
            for row in rows
        )
        return f"<table>{''.join(f'<tr>{row}</tr>' for row in cells)}</table>"


def _within(parent: etree._Element, *tags: str) -> Iterator[etree._Element]:
    """The outermost elements with these tags, whatever they are wrapped in."""
    for child in parent:
        if child.tag in tags:
            yield child
        elif child.tag not in UNREAD:
            yield from _within(child, *tags)


def _block(html: str, tag: str, label: Label | None, in_cell: bool) -> str | Item:
    """A plain `3.` becomes a list item's number. Other labels, such as `2.1`, become text."""
    is_item = tag == "p" and not in_cell
    if label and label.text:
        if is_item and html and _PLAIN_NUMBER.fullmatch(label.text):
            return Item(html, label.level, int(label.text[:-1]))
        html = f"{escape(label.text)} {html}"
    return Item(html, label.level) if label and is_item else f"<{tag}>{html}</{tag}>"
