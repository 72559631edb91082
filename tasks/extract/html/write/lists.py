"""Write a list, with the numbers that a browser gives its items."""

import re
from collections.abc import Callable, Iterable

from nightcrawl.tasks.extract import markdown
from nightcrawl.tasks.extract.html.tree import Element, has_loose_text
from nightcrawl.tasks.extract.html.write.inline import Block, Style, join

_NUMBER = re.compile(r"-?\d{1,6}")
_ROMAN = {"m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40}
_ROMAN |= {"x": 10, "ix": 9, "v": 5, "iv": 4, "i": 1}


def write_list(
    element: Element, style: Style, blocks_of: Callable[[Element, Style], list[Block]]
) -> list[Block] | None:
    """Return None if there is text outside the items. `blocks_of` renders an item's content."""
    if has_loose_text(element):
        return None
    step = -1 if "reversed" in element.attrib else 1
    number = _number(element.get("start"), len(element.findall("li")) if step < 0 else 1)
    items: list[tuple[int, list[Block]]] = []
    for child in element:
        if child.tag in ("ul", "ol") and items:  # A nested list belongs to the item before it.
            items[-1][1].extend(write_list(child, style, blocks_of) or blocks_of(child, style))
            continue
        struck = "line-through" in child.get("style", "")
        blocks = blocks_of(child, style._replace(struck=True) if struck else style)
        if blocks or child.tag == "li":
            number = _number(child.get("value"), number)
            items.append((number, blocks))
            number += step
    numbered = [(number, join(blocks, "\n\n")) for number, blocks in items if blocks]
    if element.tag == "ul":
        marked = [Block(text, markdown.list_item("- ", item)) for _, (text, item) in numbered]
    else:
        marked = list(_numbered(numbered, element.get("type", "1")))
    return [join(marked, "\n")]


def _numbered(items: list[tuple[int, Block]], kind: str) -> Iterable[Block]:
    """Markdown numbers items consecutively, so a jump starts a new list with another delimiter."""
    delimiter, expected = ".", None
    for number, (text, written) in items:
        if kind in ("a", "A", "i", "I") or number < 0:
            label = markdown.line(f"{_numeral(number, kind)}.")
            gap = "\n\n" if written[0] in "`|>#-" or written[0].isdigit() else " "
            yield Block(text, markdown.list_item("- ", label + gap + written))
            continue
        if expected not in (None, number):
            delimiter = ")" if delimiter == "." else "."
        expected = number + 1
        yield Block(text, markdown.list_item(f"{number}{delimiter} ", written))


def roman(number: int) -> str:
    numeral = ""
    for letters, worth in _ROMAN.items():
        times, number = divmod(number, worth)
        numeral += letters * times
    return numeral


def _numeral(number: int, kind: str) -> str:
    numeral = ""
    if kind in ("a", "A") and 0 < number <= 26:
        numeral = chr(ord("a") + number - 1)
    elif kind in ("i", "I") and 0 < number < 400:
        numeral = roman(number)
    return (numeral.upper() if kind.isupper() else numeral) or str(number)


def _number(attribute: str | None, default: int) -> int:
    return int(attribute) if attribute and _NUMBER.fullmatch(attribute) else default
