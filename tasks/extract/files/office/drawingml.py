"""Convert DrawingML to HTML: the text, tables, charts and SmartArt of slides and documents."""

from collections.abc import Iterator
from html import escape

from lxml import etree

from nightcrawl.tasks.extract.files.markup import Item, Span, join_blocks, join_spans
from nightcrawl.tasks.extract.files.office.charts import C, chart
from nightcrawl.tasks.extract.files.office.equations import M, linear
from nightcrawl.tasks.extract.files.office.package import Part, R

A = "{http://schemas.openxmlformats.org/drawingml/2006/main}"
_DIAGRAM = "{http://schemas.openxmlformats.org/drawingml/2006/diagram}relIds"
GRAPHICS = (f"{A}tbl", f"{C}chart", _DIAGRAM)


def graphic(element: etree._Element, part: Part) -> str:
    """Convert an element that has one of the tags in `GRAPHICS`."""
    if element.tag == _DIAGRAM:
        return paragraphs(part.tree(element.get(f"{R}dm")), part)
    if element.tag == f"{C}chart":
        root = part.tree(element.get(f"{R}id"))
        return "".join(paragraphs(title, part) for title in root.iter(f"{C}title")) + chart(root)
    return "".join(_table(element, part))


def paragraphs(holder: etree._Element, part: Part, *, bulleted: bool = False) -> str:
    """`bulleted` says that a paragraph has a bullet unless it turns that off."""
    return join_blocks(_blocks(holder, part, bulleted))


def line(paragraph: etree._Element, part: Part) -> str:
    return join_spans(_span(child, part) for child in paragraph)


def _blocks(holder: etree._Element, part: Part, bulleted: bool) -> Iterator[str | Item]:
    numbers: dict[int, int] = {}  # the latest at each level
    for paragraph in holder.iter(f"{A}p"):
        if not (html := line(paragraph, part)):
            continue
        style = next(paragraph.iterchildren(f"{A}pPr"), paragraph)
        level = min(int(style.get("lvl", 0)), 8)
        previous = numbers.get(level)
        numbers = {above: number for above, number in numbers.items() if above < level}
        if (numbering := style.find(f"{A}buAutoNum")) is not None:
            numbers[level] = previous + 1 if previous else int(numbering.get("startAt", 1))
            yield Item(html, level, numbers[level])
        elif style.find(f"{A}buChar") is not None or (
            bulleted and style.find(f"{A}buNone") is None
        ):
            yield Item(html, level)
        else:
            yield f"<p>{html}</p>"


def _span(run: etree._Element, part: Part) -> Span:
    if run.tag == f"{A}br":
        return Span("<br>")
    if run.tag not in (f"{A}r", f"{A}fld"):
        return Span(escape(" ".join(map(linear, run.iter(f"{M}oMath")))))
    html = escape(run.findtext(f"{A}t") or "")
    if (style := run.find(f"{A}rPr")) is None:
        return Span(html)
    tags = []
    if (baseline := style.get("baseline", "0")).strip("0%"):
        tags.append("sub" if baseline.startswith("-") else "sup")
    if style.get("strike", "noStrike") != "noStrike":
        tags.append("s")
    link = style.find(f"{A}hlinkClick")
    return Span(html, tuple(tags), "" if link is None else part.url(link.get(f"{R}id")))


def _table(table: etree._Element, part: Part) -> Iterator[str]:
    yield "<table>"
    for row in table.iterchildren(f"{A}tr"):
        yield "<tr>"
        for cell in row.iterchildren(f"{A}tc"):
            if not {cell.get("hMerge"), cell.get("vMerge")} & {"1", "true"}:
                height, width = (int(cell.get(name, 1)) for name in ("rowSpan", "gridSpan"))
                yield f"<td rowspan={height} colspan={width}>{paragraphs(cell, part)}</td>"
        yield "</tr>"
    yield "</table>"
