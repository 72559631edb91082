"""Read the runs of text in a DOCX paragraph.

Unknown elements are searched for text too, so that no wrapper element can cause a loss.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from html import escape

from lxml import etree

from nightcrawl.tasks.extract.files.docx.styles import Styles, W, integer, is_on, value
from nightcrawl.tasks.extract.files.docx.symbol_fonts import symbol
from nightcrawl.tasks.extract.files.markup import Span
from nightcrawl.tasks.extract.files.office.drawingml import GRAPHICS
from nightcrawl.tasks.extract.files.office.equations import M, linear
from nightcrawl.tasks.extract.files.office.package import Part, R

# Properties, text that a tracked change removes, and phonetic guides (ruby).
UNREAD = frozenset(W + tag for tag in ("pPr", "rPr", "sdtPr", "del", "moveFrom", "rt"))
TEXT_BOX = f"{W}txbxContent"
_CHARACTERS = {
    **dict.fromkeys((f"{W}br", f"{W}cr"), "<br>"),
    **dict.fromkeys((f"{W}tab", f"{W}ptab"), "\t"),
    f"{W}noBreakHyphen": "\u2011",
}
_NOTES = {f"{W}footnoteReference": "footnote", f"{W}endnoteReference": "endnote"}
_PICTURE = "{http://schemas.openxmlformats.org/drawingml/2006/picture}pic"
_WORD_ART = "{urn:schemas-microsoft-com:vml}textpath"
_HYPERLINK = re.compile(r'\s*HYPERLINK\s+"?([^"\s\\][^"\s]*)')

Notes = dict[tuple[str, str], int]  # the number of each referenced note, by its kind and id


@dataclass(slots=True)
class _Field:
    """A field is written as its instruction, a separator, and the result that Word shows."""

    instruction: str = ""
    has_result: bool = False


class Runs:
    """Reads one paragraph. Its text boxes, charts and diagrams are collected in `floating`."""

    def __init__(self, part: Part, styles: Styles, style: str, notes: Notes) -> None:
        self._part, self._styles, self._style, self._notes = part, styles, style, notes
        self._fields: list[_Field] = []
        self.floating: list[etree._Element] = []

    def read(self, parent: etree._Element, tags: tuple[str, ...], url: str) -> Iterator[Span]:
        for element in parent:
            tag = element.tag
            if tag in UNREAD:
                continue
            if tag == f"{W}r":
                properties = next(element.iterchildren(f"{W}rPr"), None)
                if (own := self._styles.tags_of(properties, self._style)) is not None:
                    yield from self.read(element, own, url)
                else:  # A hidden run may still begin or end a field.
                    for mark in element.iterchildren(f"{W}fldChar"):
                        self._field(mark)
            elif tag == f"{W}hyperlink":
                target, anchor = self._part.url(element.get(f"{R}id")), element.get(f"{W}anchor")
                target = f"{target.partition('#')[0]}#{anchor}" if anchor else target
                yield from self.read(element, tags, target)
            elif tag == f"{W}fldSimple":
                yield from self.read(element, tags, _link(element.get(f"{W}instr", "")) or url)
            elif tag == f"{W}fldChar":
                yield Span(self._field(element))
            elif tag == f"{W}instrText" and self._fields:
                self._fields[-1].instruction += element.text or ""
            elif tag in _NOTES:
                note = (_NOTES[tag], element.get(f"{W}id"))
                yield Span(f"[{self._notes.setdefault(note, len(self._notes) + 1)}]")
            elif tag == TEXT_BOX or tag in GRAPHICS:
                self.floating.append(element)
            elif (html := _html(element)) is None:
                yield from self.read(element, tags, url)
            elif not self._fields:
                yield Span(html, tags, url)
            elif self._fields[-1].has_result and self._fields[0].has_result:
                yield Span(html, tags, _link(self._fields[0].instruction) or url)

    def _field(self, mark: etree._Element) -> str:
        """Track a field's begin, separate and end marks. Return a check box's or list's value."""
        match mark.get(f"{W}fldCharType"):
            case "begin":
                self._fields.append(_Field())
            case "separate" if self._fields:
                self._fields[-1].has_result = True
            case "end" if self._fields:
                self._fields.pop()
        if (box := mark.find(f"{W}ffData/{W}checkBox")) is not None:
            state = next(box.iterchildren(f"{W}checked"), box.find(f"{W}default"))
            return " [x] " if is_on(state) else " [ ] "
        if (choice := mark.find(f"{W}ffData/{W}ddList")) is not None:
            chosen = integer(value(choice, "result") or value(choice, "default"), 0)
            entries = choice.findall(f"{W}listEntry")[chosen : chosen + 1]
            return "".join(escape(entry.get(f"{W}val", "")) for entry in entries)
        return ""


def _html(element: etree._Element) -> str | None:
    """The element as HTML, or None if its children have to be read."""
    tag = element.tag
    if tag == f"{W}t":
        return escape(element.text or "")
    if tag == f"{W}sym":
        return escape(symbol(element.get(f"{W}font", ""), element.get(f"{W}char", "")))
    if tag == f"{M}oMath":
        return escape(linear(element)) + (" " if element.getparent().tag == f"{M}oMathPara" else "")
    if tag == _WORD_ART:
        return f" {escape(element.get('string', ''))} "
    if tag == _PICTURE:
        frame = next(element.iterancestors("{*}inline", "{*}anchor"), element)
        about = frame.find("{*}docPr")
        alt = "" if about is None else about.get("descr") or about.get("title", "")
        return f'<img alt="{escape(alt)}">'
    return _CHARACTERS.get(tag)


def _link(instruction: str) -> str:
    return found[1] if (found := _HYPERLINK.match(instruction)) else ""
