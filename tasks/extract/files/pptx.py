"""The handler for PPTX: each visible slide's title, its shapes from the top down, and its notes."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from html import escape
from typing import Any

from pptx import Presentation
from pptx.enum.shapes import PP_PLACEHOLDER
from pptx.shapes.group import GroupShape

from nightcrawl.tasks.extract.content import Capture, Content
from nightcrawl.tasks.extract.files import markup
from nightcrawl.tasks.extract.files.office.drawingml import GRAPHICS, A, graphic, line, paragraphs
from nightcrawl.tasks.extract.files.office.package import Package, Part, R
from nightcrawl.tasks.extract.files.office.unpack import read_office

_MAX_XML = 50_000_000
_BOILERPLATE = (PP_PLACEHOLDER.SLIDE_NUMBER, PP_PLACEHOLDER.FOOTER, PP_PLACEHOLDER.DATE)
_BULLETED = (PP_PLACEHOLDER.BODY, PP_PLACEHOLDER.OBJECT)


def read_pptx(capture: Capture) -> Content:
    def read(package: Package) -> Content:
        main = package.main("ppt/presentation.xml")
        deck = Presentation(package.zipped())
        # python-pptx renames the slides' parts, so their names are taken from the package.
        listed = package.tree(main).iterfind("{*}sldIdLst/{*}sldId")
        names = (package.relationships(main)[each.get(f"{R}id")].target for each in listed)
        slides = [
            (slide, Part(package, name))
            for slide, name in zip(deck.slides, names, strict=True)
            if slide.element.get("show") not in ("0", "false")
        ]
        html = "".join(piece for slide, part in slides for piece in _slide(slide, part))
        content = markup.write(markup.parse_html(html), capture)
        return replace(content, metadata={"slides": len(slides)})

    return read_office(capture, _MAX_XML, read)


def _slide(slide: Any, part: Part) -> Iterator[str]:
    title = slide.shapes.title
    if title is not None and title.has_text_frame:
        yield f"<h2>{' '.join(line(each, part) for each in title.element.iter(f'{A}p'))}</h2>"
    else:
        title = None
    yield from _shapes((shape for shape in slide.shapes if shape != title), part)
    if slide.has_notes_slide and (notes := slide.notes_slide.notes_placeholder) is not None:
        own = Part(part.package, part.package.related(part.name, "notesSlide"))
        yield f"<blockquote>{paragraphs(notes.element, own)}</blockquote>"


def _shapes(shapes: Iterable[Any], part: Part) -> Iterator[str]:
    placed = (shape for shape in shapes if not shape.element.tag.endswith("}contentPart"))  # ink
    for shape in sorted(placed, key=lambda shape: (shape.top or 0, shape.left or 0)):
        role = shape.placeholder_format.type if shape.is_placeholder else None
        if role in _BOILERPLATE or shape.element.xpath("./*/p:cNvPr[@hidden = '1']"):
            continue
        if isinstance(shape, GroupShape):
            yield from _shapes(shape.shapes, part)
        elif shape.has_text_frame:
            yield paragraphs(shape.element, part, bulleted=role in _BULLETED)
        elif (found := next(shape.element.iter(*GRAPHICS), None)) is not None:
            yield graphic(found, part)
        elif alt := shape.element.xpath("./p:nvPicPr/p:cNvPr/@descr"):
            yield f'<p><img alt="{escape(alt[0])}"></p>'
