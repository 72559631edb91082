"""List the blocks of a page that may be boilerplate. `tasks/changes/templates.py` says which are.

A block is identified by its place in the markup and by its text. Inside the page's main content,
only a dateline such as "last modified" is a candidate, since a warning on every product is still
content. Outside it, these are never candidates: headings and the block after each, lists, tables,
code, prices and short values.
"""

import re
from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from nightcrawl.tasks.extract.digests.blocks import block_id
from nightcrawl.tasks.extract.html.tree import BOXES, HEADINGS, Element, contains, length, text_of
from nightcrawl.tasks.extract.spacing import collapse
from nightcrawl.tasks.web.text.dates import without_dates, without_times
from nightcrawl.tasks.web.text.prices import PRICE, STOCK

_MAX_BLOCKS = 24
_MAX_DEPTH = 24
_MAX_LENGTH = 1200  # characters
_MIN_PROSE = 30  # bytes; anything shorter is a value, such as a status or a brand
_EDGE = 2  # candidates at each end of a run of siblings with the same `_name`
_WRAPPERS = {"body", "main", "article", "section", "div", "header", "footer", "form", "center"}
_PLAIN = {"p", "div", "section", "header", "footer", "aside", "form", "center", "address", "button"}
_ITEMS = ("li", "td", "dd", "blockquote", "figcaption")
_LINKS = {"ul", "table"}  # candidates only if they are mostly links
_DIGITS = re.compile(r"\d+")
_LETTERS = re.compile(r"[^\W\d]+")
_URL = re.compile(r"https?://\S+")
# A line that a site adds to every page, each time with another date, name or count.
_DATELINE = re.compile(
    r"^\W*(?:(?:this )?(?:page|article|document|file)(?: was| has been)? )?"
    r"(?:generated|rendered|served) (?:in [\d.,]+ ?m?s|(?:on|at) (?=.*\d{4}|.*:\d\d:))"
    r"|(?:^|[^\w ] ?|\b(?:page|article|document|file)(?: was)? )"
    r"last (?:modified|edited|updated|changed|reviewed)"
    r"|(?:viewed|accessed) [\d,.]+ times|zuletzt (?:\w+ )?(?:geändert|bearbeitet|aktualisiert)"
    r"|dernière (?:modification|mise à jour)|última (?:modificación|actualización|modificação)"
    r"|ultima modifica|laatst (?:gewijzigd|bewerkt)|последнее изменение|最終更新|最后(?:更新|修改)"
    r"|마지막 ?(?:수정|편집)"
)
_MAX_DATELINE = 200  # characters
_MAX_OWN_DATELINE = 70  # In the main content, a longer line probably says something else too.


class Block(NamedTuple):
    id: int
    element: Element


def blocks_of(region: Element, own_content: Element) -> list[Block]:
    found: list[Block] = []
    holders = {own_content, *own_content.iterancestors()}
    queue = [(region, "", 0, region is own_content)]
    for parent, name, depth, is_own in queue:
        boxes = [e for e in parent[:] if e.tag in BOXES and (len(e) or (e.text or "").strip())]
        for number, place in _places(boxes, name).items():
            box = boxes[number]
            wording = _dateline(box, is_own=is_own)
            if wording is None and not is_own and box not in holders:
                wording = _block_text(box, boxes[number - 1] if number else None)
            if wording is not None:
                found.append(Block(block_id(place, wording), box))
            if box.tag in _WRAPPERS and depth < _MAX_DEPTH:
                queue.append((box, place, depth + 1, is_own or box is own_content))
        if len(found) >= _MAX_BLOCKS:
            break
    return found[:_MAX_BLOCKS]


def drop(region: Element, blocks: list[Block], boilerplate: Collection[int]) -> list[str]:
    """Remove and return the text of the `boilerplate` blocks, unless no text would remain."""
    chosen = [block.element for block in blocks if block.id in boilerplate]
    chosen = [e for e in chosen if not any(above in chosen for above in e.iterancestors())]
    if not chosen:
        return []
    headings = (h for h in region.iter(*HEADINGS) if not set(h.iterancestors()) & set(chosen))
    if length(region) <= sum(length(element) + 2 for element in (*chosen, *headings)):
        return []
    words = [_text(element) for element in chosen]
    for element in chosen:
        element.clear(keep_tail=True)
    return words


def _name(box: Element) -> str:
    """The tag and first class or id. A section's id is skipped, since it names the topic."""
    names = box.get("class", "").split()[:1]
    if not names and not (len(box) and box[0].tag in HEADINGS):
        names = box.get("id", "").split()[:1]
    return _DIGITS.sub("#", ".".join([box.tag, *names]))


def _places(boxes: list[Element], name: str) -> dict[int, str]:
    """Map index to place, for each box with a unique `_name` or at an end of those sharing one."""
    runs = defaultdict[str, list[int]](list)
    for number, box in enumerate(boxes):
        runs[_name(box)].append(number)
    places = {}
    for kind, run in runs.items():
        if len(run) == 1 and kind != "p":
            places[run[0]] = kind if kind != boxes[run[0]].tag else f"{name}>{kind}"
        elif boxes[run[0]].tag in ("p", "div"):
            for side, inward in (("first", run), ("last", run[::-1])):
                places |= {n: f"{name}>{kind} {side} {i}" for i, n in enumerate(inward[:_EDGE])}
    return places


def _dateline(box: Element, *, is_own: bool) -> str | None:
    """If the element is a dateline, return the words that are the same on every page.

    In the main content, only a date or a time may differ between pages.
    """
    longest = _MAX_OWN_DATELINE if is_own else _MAX_DATELINE
    if box.tag not in _PLAIN or not _is_one_block(box) or len(text_of(box)) > 4 * longest:
        return None
    text = _text(box).lower()
    dateline = len(text) <= longest and _DIGITS.search(text) and _DATELINE.search(text)
    if not dateline:
        return None
    rest = without_dates(without_times(text.replace(dateline[0], " "))) if is_own else ""
    return None if _DIGITS.search(rest) else " ".join(_LETTERS.findall(f"{dateline[0]} {rest}"))


def _block_text(box: Element, before: Element | None) -> str | None:
    """The element's text without a URL that a template fills in. None if it is no candidate."""
    if box.tag not in _PLAIN and box.tag not in _LINKS:
        return None
    if before is not None and (before.tag in HEADINGS and before.tag != "h1"):
        return None
    if contains(box, "h1", "pre", "math"):
        return None
    if not 0 < (size := length(box)) <= _MAX_LENGTH:
        return None
    text = _text(box).lower()
    is_links = 2 * sum(map(length, box.iter("a", "button"))) > size
    if not is_links and (len(text.encode()) < _MIN_PROSE or contains(box, *_ITEMS)):
        return None
    is_offer = size <= _MAX_DATELINE // 2 and (PRICE.search(text.upper()) or STOCK.search(text))
    if is_offer or text.endswith(":"):
        return None
    return _URL.sub("", text) if len(_URL.findall(text)) == 1 and " " in text else text


def _is_one_block(box: Element) -> bool:
    return not any(inner.tag in BOXES for inner in box.iterdescendants())


def _text(element: Element) -> str:
    return collapse(" ".join(element.itertext()))
