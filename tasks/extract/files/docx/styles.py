"""Resolve the style properties of a DOCX paragraph or run (ECMA-376 part 1, 17.7)."""

import re
from functools import cache

from lxml import etree

W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_OFF = ("0", "false", "off")
_MAX_ANCESTORS = 20  # Styles may be based on each other in a cycle.
_HEADING = re.compile(r"heading ?([1-9])")
# The names that Word, LibreOffice and pandoc store, which are English in every locale.
_TAGS = {
    "title": "h1",
    **dict.fromkeys(("quote", "intense quote", "quotations", "block quotation"), "blockquote"),
    **dict.fromkeys(("source code", "html preformatted", "preformatted text"), "pre"),
}
_SHIFTS = {"superscript": "sup", "subscript": "sub"}


class Styles:
    def __init__(self, definitions: etree._Element) -> None:
        self._styles = index(definitions, "style", "styleId")
        defaults = (
            name
            for name, style in self._styles.items()
            if style.get(f"{W}type") == "paragraph" and style.get(f"{W}default", "0") not in _OFF
        )
        self._default = next(defaults, "")
        self.inherited = cache(self._inherited)

    def of_paragraph(self, paragraph: etree._Element, *path: str) -> str:
        """A property that is set on the paragraph, or else inherited from its style."""
        own = value(paragraph, "pPr", *path)
        return own or self.inherited(self.name_of(paragraph), "pPr", *path)

    def name_of(self, paragraph: etree._Element) -> str:
        return value(paragraph, "pPr", "pStyle") or self._default

    def tag_of(self, style: str) -> str:
        """The HTML element for a paragraph in this style."""
        name = (self.inherited(style, "name") or style).lower()
        if name in _TAGS:
            return _TAGS[name]
        outline = integer(self.inherited(style, "pPr", "outlineLvl"), 9) + 1
        level = int(heading[1]) if (heading := _HEADING.fullmatch(name)) else outline
        return f"h{min(level, 6)}" if level < 10 else "p"

    def tags_of(self, props: etree._Element | None, style: str) -> tuple[str, ...] | None:
        """The HTML elements for a run with these properties in a paragraph of this style.

        None if the run is hidden.
        """
        own = {} if props is None else {each.tag: each.get(f"{W}val", "1") for each in props}
        run_style = own.get(f"{W}rStyle", "")

        def toggled(name: str) -> bool:
            if W + name in own:
                return own[W + name] not in _OFF
            # A toggle that both styles set is off (17.7.3).
            settings = (self.inherited(each, "rPr", name) for each in (style, run_style))
            return sum(each not in ("", *_OFF) for each in settings) == 1

        if toggled("vanish"):
            return None
        shift = own.get(f"{W}vertAlign") or self.inherited(run_style, "rPr", "vertAlign")
        tags = (_SHIFTS[shift],) if shift in _SHIFTS else ()
        return (*tags, "s") if toggled("strike") or toggled("dstrike") else tags

    def _inherited(self, name: str, *path: str) -> str:
        """A property of a style, or of its nearest base style. `inherited` is the cached form."""
        for _ in range(_MAX_ANCESTORS):
            if (style := self._styles.get(name)) is None:
                break
            if (found := _find(style, path)) is not None:
                return str(found.get(f"{W}val", "1"))
            name = value(style, "basedOn")
        return ""


def index(parent: etree._Element, tag: str, key: str) -> dict[str, etree._Element]:
    return {child.get(W + key, ""): child for child in parent.iterchildren(W + tag)}


def value(parent: etree._Element | None, *path: str) -> str:
    found = _find(parent, path)
    return "" if found is None else str(found.get(f"{W}val", ""))


def is_on(switch: etree._Element | None) -> bool:
    return switch is not None and switch.get(f"{W}val") not in _OFF


def integer(text: str, default: int) -> int:
    return int(text) if text.isdecimal() and len(text) < 7 else default


def _find(element: etree._Element | None, path: tuple[str, ...]) -> etree._Element | None:
    for tag in path:
        if element is not None:
            element = next(element.iterchildren(W + tag), None)
    return element
