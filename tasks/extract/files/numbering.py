"""The numbers that Word puts before paragraphs, which a DOCX does not store (ECMA-376, 17.9)."""

import re
from collections import defaultdict

from lxml import etree

from nightcrawl.tasks.extract.files.office import parse_xml

W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_ROMAN = {"m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40}
_ROMAN |= {"x": 10, "ix": 9, "v": 5, "iv": 4, "i": 1}
_LEVELS = range(9)


class Numbering:
    """Counts the numbered paragraphs of a document, which it must be shown in order."""

    def __init__(self, numbering: bytes | None, styles: bytes | None) -> None:
        definitions = parse_xml(numbering or b"<none/>")
        self._schemes = _index(definitions, "abstractNum", "abstractNumId")
        self._lists = _index(definitions, "num", "numId")
        self._styles = _index(parse_xml(styles or b"<none/>"), "style", "styleId")
        self._counts: defaultdict[str, dict[int, int]] = defaultdict(dict)  # by scheme and level
        self._begun: set[tuple[str, int]] = set()

    def next_label(self, paragraph: etree._Element) -> str | None:
        name = self._inherited(paragraph, "numId")
        if name not in self._lists or paragraph.find(f"{W}pPr/{W}rPr/{W}del") is not None:
            return None
        depth, instance = _integer(self._inherited(paragraph, "ilvl"), 0), self._lists[name]
        scheme = _value(instance, "abstractNumId")
        if scheme not in self._schemes or depth not in _LEVELS:
            return None
        overrides = _index(instance, "lvlOverride", "ilvl")
        levels = _index(self._schemes[scheme], "lvl", "ilvl")
        for override in overrides.values():
            levels |= _index(override, "lvl", "ilvl")

        def setting(level: int, key: str) -> str:
            return _value(levels.get(str(level)), key)

        counts = self._counts[scheme]
        restart = _value(overrides.get(str(depth)), "startOverride")
        if depth not in counts or (restart and (name, depth) not in self._begun):
            counts[depth] = _integer(restart or setting(depth, "start"), 1) - 1
        self._begun.add((name, depth))
        counts[depth] += 1
        for deeper in _LEVELS[depth + 1 :]:
            counts.pop(deeper, None)
        if setting(depth, "numFmt") == "bullet":
            return None

        def numeral(slot: re.Match[str]) -> str:
            level = int(slot[1]) - 1
            number = counts.setdefault(level, _integer(setting(level, "start"), 1))
            return _numeral(number, setting(level, "numFmt"))

        return re.sub(r"%([1-9])", numeral, setting(depth, "lvlText")[:100]).strip()

    def _inherited(self, paragraph: etree._Element, key: str) -> str:
        holder, style = paragraph, _value(paragraph, "pPr", "pStyle")
        for _ in range(10):  # Styles may be based on each other in a ring.
            if value := _value(holder, "pPr", "numPr", key):
                return value
            if (holder := self._styles.get(style)) is None:
                break
            style = _value(holder, "basedOn")
        return ""


def _index(parent: etree._Element, tag: str, key: str) -> dict[str, etree._Element]:
    return {child.get(W + key): child for child in parent.iterchildren(W + tag)}


def _value(parent: etree._Element | None, *path: str) -> str:
    found = None if parent is None else parent.find("/".join(W + tag for tag in path))
    return "" if found is None else str(found.get(f"{W}val", ""))


def _integer(text: str, default: int) -> int:
    return int(text) if text.isdecimal() and len(text) < 7 else default


def _numeral(number: int, kind: str) -> str:
    numeral = ""
    if kind.endswith("Letter") and 0 < number < 800:
        numeral = chr(ord("a") + (number - 1) % 26) * ((number + 25) // 26)
    elif kind.endswith("Roman") and number < 4000:
        for letters, worth in _ROMAN.items():
            times, number = divmod(number, worth)
            numeral += letters * times
    elif kind == "none":
        return ""
    numeral = numeral.upper() if kind.startswith("upper") else numeral
    return numeral or str(number).zfill(2 if kind == "decimalZero" else 1)
