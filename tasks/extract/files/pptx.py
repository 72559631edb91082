"""The handler for PPTX: each visible slide's title, its shapes from the top down, and its notes."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from html import escape
from typing import Any

from openpyxl.styles.numbers import is_date_format
from openpyxl.utils.datetime import from_excel
from pptx import Presentation
from pptx.enum.shapes import PP_PLACEHOLDER
from pptx.shapes.group import GroupShape

from nightcrawl.tasks.extract.content import Capture, Content
from nightcrawl.tasks.extract.files import markup
from nightcrawl.tasks.extract.files.number_formats import shown
from nightcrawl.tasks.extract.files.office import Parts, pack, parse_xml, read_office

_MAX_XML = 50_000_000
_A = "{http://schemas.openxmlformats.org/drawingml/2006/main}"
_R = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}"
_FURNITURE = (PP_PLACEHOLDER.SLIDE_NUMBER, PP_PLACEHOLDER.FOOTER, PP_PLACEHOLDER.DATE)
_BULLETED = (PP_PLACEHOLDER.BODY, PP_PLACEHOLDER.OBJECT)


def read_pptx(capture: Capture) -> Content:
    def read(parts: Parts) -> Content:
        deck = Presentation(pack(parts))
        slides = [slide for slide in deck.slides if slide.element.get("show") not in ("0", "false")]
        html = "".join(piece for slide in slides for piece in _slide(slide))
        content = markup.write(markup.parse_html(html), capture)
        return replace(content, metadata={"slides": len(slides)})

    return read_office(capture, _MAX_XML, read)


def _slide(slide: Any) -> Iterator[str]:
    title = slide.shapes.title
    if title is not None and title.has_text_frame:
        lines = (_line(paragraph, slide) for paragraph in title.element.iter(f"{_A}p"))
        yield f"<h2>{' '.join(lines)}</h2>"
    yield from _shapes((shape for shape in slide.shapes if shape != title), slide)
    if slide.has_notes_slide and (notes := slide.notes_slide.notes_placeholder) is not None:
        yield f"<blockquote>{_paragraphs(notes.element, slide.notes_slide)}</blockquote>"


def _shapes(shapes: Iterable[Any], slide: Any) -> Iterator[str]:
    for shape in sorted(shapes, key=lambda shape: (shape.top or 0, shape.left or 0)):
        role = shape.placeholder_format.type if shape.is_placeholder else None
        if role in _FURNITURE or shape.element.xpath("./*/p:cNvPr[@hidden = '1']"):
            continue
        if isinstance(shape, GroupShape):
            yield from _shapes(shape.shapes, slide)
        elif shape.has_text_frame:
            yield _paragraphs(shape.element, slide, bulleted=role in _BULLETED)
        elif getattr(shape, "has_table", False):
            yield from _table(shape.table, slide)
        elif getattr(shape, "has_chart", False):
            yield from _chart(shape.chart.element, slide)
        elif diagram := shape.element.xpath(".//@r:dm"):  # SmartArt
            yield _paragraphs(parse_xml(slide.part.related_part(diagram[0]).blob), slide)
        elif alt := shape.element.xpath("./p:nvPicPr/p:cNvPr/@descr"):
            yield f'<p><img alt="{escape(alt[0])}"></p>'


def _table(table: Any, slide: Any) -> Iterator[str]:
    yield "<table>"
    for row in table.rows:
        yield "<tr>"
        for cell in row.cells:
            if not cell.is_spanned:
                yield f"<td rowspan={cell.span_height} colspan={cell.span_width}>"
                yield f"{_paragraphs(cell._tc, slide)}</td>"
        yield "</tr>"
    yield "</table>"


def _chart(chart: Any, slide: Any) -> Iterator[str]:
    """Its titles, and the values that it caches, with a row for each category."""
    yield from (_paragraphs(title, slide) for title in chart.xpath(".//c:title"))
    series = chart.xpath(".//c:ser[c:val]")
    columns = [_points(each, "val") for each in series]
    names = ["".join(each.xpath("./c:tx//c:v/text()")) for each in series]
    categories = _points(series[0], "cat") if series else {}
    indexes = sorted({index for column in columns for index in column})
    rows = [["", *names], *([c.get(at, "") for c in (categories, *columns)] for at in indexes)]
    cells = ("".join(f"<td>{escape(cell)}</td>" for cell in row) for row in rows)
    yield f"<table>{''.join(f'<tr>{row}</tr>' for row in cells)}</table>"


def _points(series: Any, kind: str) -> dict[int, str]:
    points: dict[int, str] = {}
    code = "".join(series.xpath(f"./c:{kind}//c:numCache/c:formatCode/text()"))
    for point in series.xpath(f"./c:{kind}//c:pt"):
        value = point.findtext("{*}v") or ""
        points.setdefault(int(point.get("idx")), _cached(value, code) if code else value)
    return points


def _cached(value: str, code: str) -> str:
    try:
        return shown(from_excel(float(value)) if is_date_format(code) else float(value), code)
    except (ValueError, OverflowError):
        return value  # such as #N/A


def _paragraphs(holder: Any, slide: Any, *, bulleted: bool = False) -> str:
    html = ""
    lists: list[str] = []  # those that are open, outermost first
    for paragraph in holder.iter(f"{_A}p"):
        if not (line := _line(paragraph, slide)):
            continue
        style = next(paragraph.iterchildren(f"{_A}pPr"), paragraph)
        numbering = style.find(f"{_A}buAutoNum")
        is_item = numbering is not None or style.find(f"{_A}buChar") is not None
        is_item |= bulleted and style.find(f"{_A}buNone") is None
        depth = min(int(style.get("lvl", 0)), 8, len(lists)) + 1 if is_item else 0
        tag = "ul" if numbering is None else "ol"
        while len(lists) > depth or (is_item and lists[depth - 1 :] not in ([], [tag])):
            html += f"</li></{lists.pop()}>"
        if not is_item:
            html += f"<p>{line}</p>"
        elif len(lists) == depth:
            html += f"</li><li>{line}"
        else:
            start = 1 if numbering is None else int(numbering.get("startAt", 1))
            html += f"<{tag} start={start}><li>{line}"
            lists.append(tag)
    return html + "".join(f"</li></{tag}>" for tag in reversed(lists))


def _line(paragraph: Any, slide: Any) -> str:
    runs = paragraph.iterchildren(f"{_A}r", f"{_A}fld", f"{_A}br")
    return "".join("<br>" if run.tag == f"{_A}br" else _run(run, slide) for run in runs)


def _run(run: Any, slide: Any) -> str:
    html = escape(run.findtext(f"{_A}t") or "")
    if (style := run.find(f"{_A}rPr")) is None:
        return html
    if (baseline := style.get("baseline", "0")).strip("0%"):
        html = f"<sub>{html}</sub>" if baseline.startswith("-") else f"<sup>{html}</sup>"
    if style.get("strike", "noStrike") != "noStrike":
        html = f"<s>{html}</s>"
    link = style.find(f"{_A}hlinkClick")
    target = None if link is None else slide.part.rels.get(link.get(f"{_R}id"))
    if target is not None and target.is_external:
        html = f'<a href="{escape(target.target_ref)}">{html}</a>'
    return html
