"""Compute paragraph numbers, which Word displays but a DOCX does not store (ECMA-376, 17.9)."""

import re
from collections import defaultdict
from typing import NamedTuple

from lxml import etree

from nightcrawl.tasks.extract.files.docx.styles import Styles, W, index, integer, is_on, value
from nightcrawl.tasks.extract.html.write.lists import roman

_LEVELS = range(9)


class Label(NamedTuple):
    level: int
    text: str | None  # None for a bullet


class _List(NamedTuple):
    scheme: str  # Lists with the same scheme share their counters.
    levels: dict[str, etree._Element]
    overrides: dict[str, etree._Element]


class Numbering:
    """Counts numbered paragraphs. Call `next_label` for each paragraph, in document order."""

    def __init__(self, definitions: etree._Element, styles: Styles) -> None:
        self._styles = styles
        self._schemes = index(definitions, "abstractNum", "abstractNumId")
        self._instances = index(definitions, "num", "numId")
        self._lists: dict[str, _List] = {}
        self._counts: defaultdict[str, dict[int, int]] = defaultdict(dict)  # by scheme and level
        self._begun: set[tuple[str, int]] = set()

    def next_label(self, paragraph: etree._Element) -> Label | None:
        name = self._styles.of_paragraph(paragraph, "numPr", "numId")
        if name not in self._instances:
            return None
        if name not in self._lists:
            self._lists[name] = self._list(self._instances[name])
        scheme, levels, overrides = self._lists[name]
        style = value(paragraph, "pPr", "pStyle")
        of_style = (key for key, each in levels.items() if style and value(each, "pStyle") == style)
        given = self._styles.of_paragraph(paragraph, "numPr", "ilvl")
        depth = integer(given or next(of_style, ""), 0)
        if depth not in _LEVELS or str(depth) not in levels:
            return None

        def setting(level: int, key: str) -> str:
            return value(levels.get(str(level)), key)

        counts = self._counts[scheme]
        restart = value(overrides.get(str(depth)), "startOverride")
        if depth not in counts or (restart and (name, depth) not in self._begun):
            counts[depth] = integer(restart or setting(depth, "start"), 1) - 1
        self._begun.add((name, depth))
        counts[depth] += 1
        for deeper in _LEVELS[depth + 1 :]:
            if depth < integer(setting(deeper, "lvlRestart"), deeper):
                counts.pop(deeper, None)
        if setting(depth, "numFmt") == "bullet":
            return Label(depth, None)
        is_legal = is_on(levels[str(depth)].find(f"{W}isLgl"))  # 1.01 under Article I

        def numeral(slot: re.Match[str]) -> str:
            level = int(slot[1]) - 1
            number = counts.setdefault(level, integer(setting(level, "start"), 1))
            kind = setting(level, "numFmt")
            return _numeral(number, "decimal" if is_legal and kind != "decimalZero" else kind)

        text = re.sub(r"%([1-9])", numeral, setting(depth, "lvlText")[:100]).strip()
        return Label(depth, text) if text else None

    def _list(self, instance: etree._Element) -> _List:
        scheme = value(instance, "abstractNumId")
        # A scheme may just link to a list style. The levels are then in that style's scheme.
        if style := value(self._schemes.get(scheme), "numStyleLink"):
            named = self._instances.get(self._styles.inherited(style, "pPr", "numPr", "numId"))
            linked = (key for key, one in self._schemes.items() if value(one, "styleLink") == style)
            scheme = next(linked, value(named, "abstractNumId"))
        levels = index(self._schemes[scheme], "lvl", "ilvl") if scheme in self._schemes else {}
        overrides = index(instance, "lvlOverride", "ilvl")
        for override in overrides.values():
            levels |= index(override, "lvl", "ilvl")
        return _List(scheme, levels, overrides)


def _numeral(number: int, kind: str) -> str:
    numeral = ""
    if kind.endswith("Letter") and 0 < number < 800:
        numeral = chr(ord("a") + (number - 1) % 26) * ((number + 25) // 26)
    elif kind.endswith("Roman") and number < 4000:
        numeral = roman(number)
    elif kind == "none":
        return ""
    numeral = numeral.upper() if kind.startswith("upper") else numeral
    return numeral or str(number).zfill(2 if kind == "decimalZero" else 1)
