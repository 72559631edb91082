"""Read a listing of code line for line, however its highlighter marked it up."""

import re
from functools import lru_cache

from nightcrawl.tasks.extract.html.tree import Element, text_of

_LINE_TAGS = {"div", "p", "li", "tr"}
_LINE_NAME = re.compile(r"(?:^|[\s_-])(?:code)?[Ll]ine(?:$|\s)|codeLine")
_GUTTER_NAME = re.compile(
    r"line-?_?n(?:o|um|r)|gutter|(?:^|[\s-])(?:lnt?|gl|nums?)(?:$|[\s-])|user-select: ?none"
    r"|select-none",
    re.I,
)
_CODE_NAME = re.compile(r"code|highlight|hljs|syntax|source", re.I)
_PRESERVED = re.compile(r"white-space: ?pre(?![\w-])")
_NUMBERS = re.compile(r"\s*(?:\d+[.:|]?\s*)*+")
_LANGUAGE = re.compile(r"\b(?:language|lang|highlight)-([\w+#-]{1,20})")


def is_listing(element: Element) -> bool:
    """Whether a `code` or `div` that is in no `pre` is shown like one."""
    if element.tag == "code" and len(element):
        lines = [child for child in element if _is_line(child) or child.tag == "br"]
        if len(lines) > 1 or (lines and element.get("class")):
            return element.find(".//pre") is None
    style = element.get("style")
    return bool(style and _PRESERVED.search(style))


def numbered_code(table: Element) -> list[Element]:
    """The cells of code in a table that only sets line numbers beside them, or else nothing."""
    cells = []
    for row in table.iter("tr"):
        if len(row) != 2 or not _NUMBERS.fullmatch(numbers := text_of(row[0])):
            return []
        gutter, code = row
        named = _GUTTER_NAME.search(gutter.get("class", "")) and (
            _CODE_NAME.search(code.get("class", "") + table.get("class", ""))
            or next(code.iter("pre", "code"), None) is not None
        )
        counts = len(numbers.split()) > 1 or gutter.find(".//pre") is not None
        if not named and not (counts and code.find(".//pre") is not None):
            return []
        cells.append(code)
    return cells


def read_code(*parts: Element) -> str:
    """The lines of a listing, which may come in parts that each start a line."""
    lines = []
    for part in parts:
        pieces: list[str] = []
        inner = part.findall(".//pre") if part.tag == "td" else ()
        for each in inner or [part]:
            _gather(each, pieces)
        lines += "".join(pieces).splitlines() or [""]
    return "\n".join(lines).replace("\xa0", " ").strip("\n").rstrip()


def language_of(listing: Element) -> str:
    holders = [*listing.iterchildren("code"), listing, *list(listing.iterancestors())[:2]]
    hint = _LANGUAGE.search(" ".join(holder.get("class", "") for holder in holders))
    return hint[1] if hint else ""


def _gather(parent: Element, pieces: list[str]) -> None:
    if parent.text:
        pieces.append(parent.text)
    for element in parent[:]:
        tag, tail = element.tag, element.tail
        if tag == "span" and not len(element) and _is_token(*element.items()):
            if text := element.text:
                pieces.append(text)
        elif tag == "br":
            pieces.append("\n")
        elif _is_line(element):
            if pieces and not pieces[-1].endswith("\n") and (tag != "span" or pieces[-1].strip()):
                pieces.append("\n")
            start = len(pieces)
            _gather(element, pieces)
            ended = len(pieces) > start and pieces[-1].endswith("\n")
            if not ended and not (tail or "").startswith(("\n", "\r")):
                pieces.append("\n")
        elif tag == "sup" and text_of(element).strip():
            pieces.append(f"^{text_of(element)}")
        elif tag != "button" and not _is_gutter(element):
            _gather(element, pieces)
        if tail:
            pieces.append(tail)


@lru_cache(maxsize=1024)
def _is_token(*attributes: tuple[str, str]) -> bool:
    """Most spans only colour a word, and are known by attributes that have been seen before."""
    said = " ".join(map(" ".join, attributes))
    return "line" not in said.lower() and not _GUTTER_NAME.search(said)


def _is_line(element: Element) -> bool:
    if element.tag == "span":
        names = element.get("class", "")
        named = "ine" in names and _LINE_NAME.search(names)
        return bool(named or element.get("data-line") is not None) and not _is_gutter(element)
    in_cell = element.tag == "div" and element.getparent().tag == "td" and element.getnext() is None
    return element.tag in _LINE_TAGS and not in_cell and not _is_gutter(element)


def _is_gutter(element: Element) -> bool:
    names = element.get("class", "") + " " + element.get("style", "")
    if len(names) < 3 or not _GUTTER_NAME.search(names):
        return False
    # Some highlighters call a number in the code `num` too.
    return names.strip() != "num" and bool(_NUMBERS.fullmatch(text_of(element)))
