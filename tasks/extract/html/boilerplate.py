"""The blocks of a page that may belong to its site's template. `extract.template` says which do.

A block has a place, which is where it stands in the markup, and a wording. Inside the page's own
content only a stamp such as "last modified" is one: a warning on every product is still content.
Outside it, headings and what they announce, lists, tables, code, prices and short values are none.
"""

import re
from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from nightcrawl.tasks.extract.digests.blocks import block_id
from nightcrawl.tasks.extract.html.tree import BOXES, HEADINGS, Element, length, text_of
from nightcrawl.tasks.extract.spacing import collapse
from nightcrawl.tasks.web.text.dates import without_dates, without_times
from nightcrawl.tasks.web.text.prices import PRICE, STOCK

_MAX_BLOCKS = 24
_MAX_DEPTH = 24
_MAX_LENGTH = 1200  # characters
_MIN_PROSE = 30  # bytes; anything shorter is a value, such as a status or a brand
_EDGE = 2  # boxes at each end of a run of like ones
_WRAPPERS = {"body", "main", "article", "section", "div", "header", "footer", "form", "center"}
_PLAIN = {"p", "div", "section", "header", "footer", "aside", "form", "center", "address", "button"}
_ITEMS = ("li", "td", "dd", "blockquote", "figcaption")
_LINKS = {"ul", "table"}  # blocks only if they are mostly links
_DIGITS = re.compile(r"\d+")
_LETTERS = re.compile(r"[^\W\d]+")
_URL = re.compile(r"https?://\S+")
# What a site stamps on each page, with a date, a name or a count that is different every time.
_STAMP = re.compile(
    r"^\W*(?:(?:this )?(?:page|article|document|file)(?: was| has been)? )?"
    r"(?:generated|rendered|served) (?:in [\d.,]+ ?m?s|(?:on|at) (?=.*\d{4}|.*:\d\d:))"
    r"|(?:^|[^\w ] ?|\b(?:page|article|document|file)(?: was)? )"
    r"last (?:modified|edited|updated|changed|reviewed)"
    r"|(?:viewed|accessed) [\d,.]+ times|zuletzt (?:\w+ )?(?:geändert|bearbeitet|aktualisiert)"
    r"|dernière (?:modification|mise à jour)|última (?:modificación|actualización|modificação)"
    r"|ultima modifica|laatst (?:gewijzigd|bewerkt)|последнее изменение|最終更新|最后(?:更新|修改)"
    r"|마지막 ?(?:수정|편집)"
)
_MAX_STAMP = 200  # characters
_MAX_OWN_STAMP = 70  # In the page's own content, a longer line says something besides.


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
            wording = _stamp(box, is_own=is_own)
            if wording is None and not is_own and box not in holders:
                wording = _wording(box, boxes[number - 1] if number else None)
            if wording is not None:
                found.append(Block(block_id(place, wording), box))
            if box.tag in _WRAPPERS and depth < _MAX_DEPTH:
                queue.append((box, place, depth + 1, is_own or box is own_content))
        if len(found) >= _MAX_BLOCKS:
            break
    return found[:_MAX_BLOCKS]


def drop(region: Element, blocks: list[Block], furniture: Collection[int]) -> list[str]:
    """Remove the blocks that are furniture, unless no text would be left. Returns their words."""
    chosen = [block.element for block in blocks if block.id in furniture]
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


def _kind(box: Element) -> str:
    """Alike for the boxes of one run. A section's id names its topic, and not its use."""
    names = box.get("class", "").split()[:1]
    if not names and not (len(box) and box[0].tag in HEADINGS):
        names = box.get("id", "").split()[:1]
    return _DIGITS.sub("#", ".".join([box.tag, *names]))


def _places(boxes: list[Element], name: str) -> dict[int, str]:
    """Of each box that is the only one of its kind, or at an end of a run."""
    runs = defaultdict[str, list[int]](list)
    for number, box in enumerate(boxes):
        runs[_kind(box)].append(number)
    places = {}
    for kind, run in runs.items():
        if len(run) == 1 and kind != "p":
            places[run[0]] = kind if kind != boxes[run[0]].tag else f"{name}>{kind}"
        elif boxes[run[0]].tag in ("p", "div"):
            for side, inward in (("first", run), ("last", run[::-1])):
                places |= {n: f"{name}>{kind} {side} {i}" for i, n in enumerate(inward[:_EDGE])}
    return places


def _stamp(box: Element, *, is_own: bool) -> str | None:
    """The words of a stamp that are the same on every page.

    In the page's own content these are all its words, and only a date or a time may differ.
    """
    longest = _MAX_OWN_STAMP if is_own else _MAX_STAMP
    if box.tag not in _PLAIN or not _is_one_block(box) or len(text_of(box)) > 4 * longest:
        return None
    text = _text(box).lower()
    stamp = len(text) <= longest and _DIGITS.search(text) and _STAMP.search(text)
    if not stamp:
        return None
    rest = without_dates(without_times(text.replace(stamp[0], " "))) if is_own else ""
    return None if _DIGITS.search(rest) else " ".join(_LETTERS.findall(f"{stamp[0]} {rest}"))


def _wording(box: Element, before: Element | None) -> str | None:
    """What it says, less what a template fills in. None if it cannot be furniture."""
    if box.tag not in _PLAIN and box.tag not in _LINKS:
        return None
    if before is not None and (before.tag in HEADINGS and before.tag != "h1"):
        return None
    if next(box.iter("h1", "pre", "math"), None) is not None:
        return None
    if not 0 < (size := length(box)) <= _MAX_LENGTH:
        return None
    text = _text(box).lower()
    is_links = 2 * sum(map(length, box.iter("a", "button"))) > size
    if not is_links and (
        len(text.encode()) < _MIN_PROSE or next(box.iter(*_ITEMS), None) is not None
    ):
        return None
    is_offer = size <= _MAX_STAMP // 2 and (PRICE.search(text.upper()) or STOCK.search(text))
    if is_offer or text.endswith(":"):
        return None
    return _URL.sub("", text) if len(_URL.findall(text)) == 1 and " " in text else text


def _is_one_block(box: Element) -> bool:
    return next(box.iterdescendants(*BOXES), None) is None


def _text(element: Element) -> str:
    return collapse(" ".join(element.itertext()))
