"""Turn the icons and check boxes that carry information into text: ✓, ✗, [x] and [ ].

Most icons are decoration. Icons in links and buttons are left out, and so are ticks that serve as
the bullets of a whole list.
"""

import re
from collections import Counter, defaultdict
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from nightcrawl.tasks.extract.html import generators
from nightcrawl.tasks.extract.html.clean.icon_shapes import shape_of
from nightcrawl.tasks.extract.html.tree import BOXES, Element, storable, text_of

_TICK, _CROSS, _EMPTY_BOX = "✓", "✗", "☐"
_SIGNS = {"tick": _TICK, "cross": _CROSS, None: ""}
_CONTROLS = {"a", "button", "label", "summary", "svg", "pre", "select"}
_CONTROL_ROLES = {"button", "link", "tab", "menuitem", "option"}
_CELLS = {"td", "th", "dd"}
_MAX_LEVELS = 6  # from an icon up to its cell or item
_MAX_NAME = 40  # characters
_WORD = re.compile(r"[a-z\d]+")
_CAPITAL = re.compile(r"(?<=[a-z])(?=[A-Z])")


class _Icon(NamedTuple):
    element: Element
    sign: str  # a tick, cross or empty box, or else the icon's accessible name
    box: Element  # the enclosing cell or list item, or else the nearest block element


def write_icons(root: Element) -> None:
    """Call while the tree still has its `svg` and `input` elements."""
    peers = defaultdict[tuple[str, str], list[_Icon]](list)
    checked: dict[Element, bool] = {}
    for element in list(root.iter("svg", "i", "span", "img", "input", *generators.ICON_ELEMENTS)):
        tag = element.tag
        if tag == "input":
            if element.get("type") == "checkbox" and (box := _task_of(element)) is not None:
                checked.setdefault(box, element.get("checked") is not None)
        elif _is_wordless(element, tag) and (icon := _read_icon(element)):
            peers[icon.box.tag, icon.box.getparent().get("class", "")].append(icon)
    for box, is_checked in checked.items():
        _open_with("[x] " if is_checked else "[ ] ", box)
    for icons in peers.values():
        for icon in _informative(icons):
            _replace(icon.element, icon.sign)


def _is_wordless(element: Element, tag: str) -> bool:
    if tag == "img":
        return not element.get("alt")
    return tag == "svg" or not (len(element) or (element.text or "").strip())


def _read_icon(element: Element) -> _Icon | None:
    is_svg = element.tag == "svg"
    if is_svg and element.getparent().tag in _CONTROLS:  # fast path: most SVGs are in controls
        return None
    sign, name = _named_sign(element), _accessible_name(element)
    if is_svg and _is_wrapped(element):
        sign = sign or _named_sign(element.getparent())
        name = name or _accessible_name(element.getparent())
    if not (sign or name or is_svg) or (box := _box_of(element)) is None:
        return None
    if name and not _sign_of(name) and box.tag in _CELLS and _is_alone(element, box):
        return _Icon(element, name, box)
    sign = sign or _sign_of(name) or _SIGNS[shape_of(element)]
    return _Icon(element, sign, box) if sign else None


def _is_wrapped(svg: Element) -> bool:
    holder = svg.getparent()
    return holder.tag in ("span", "i") and svg.getnext() is None and _is_alone(svg, holder)


def _informative(icons: list[_Icon]) -> list[_Icon]:
    """From the icons in similar elements, select those that mean yes or no."""
    signs = {icon.sign for icon in icons}
    if _TICK in signs and len(signs) > 1:
        return icons
    icons = [icon for icon in icons if icon.sign != _EMPTY_BOX]
    kind = icons[0].box.tag if icons else None
    if kind in _CELLS:
        return icons
    if kind not in ("li", "p"):
        return []
    counts = Counter(icon.box.getparent() for icon in icons)
    partly_ticked = {each for each, count in counts.items() if count < len(each.findall("li"))}
    return [
        icon
        for icon in icons
        if not _is_first(icon.element, icon.box)
        or icon.sign == _CROSS
        or icon.box.getparent() in partly_ticked
    ]


def _task_of(check_box: Element) -> Element | None:
    """The item or cell whose state the check box shows, if it is disabled or in a task list."""
    around = islice(check_box.iterancestors(), _MAX_LEVELS)
    boxes = [each for each in around if each.tag in ("li", "td", "p")]
    box = next((each for each in boxes if each.tag != "p"), boxes[0] if boxes else None)
    if box is None or not _is_first(check_box, box):
        return None
    holders = (check_box, box, box.getparent())
    names = " ".join(each.get("class", "") + each.get("data-type", "") for each in holders)
    is_fixed = check_box.get("disabled") is not None and not check_box.get("name")
    return box if is_fixed or generators.TASK_LIST.search(names) else None


def _open_with(mark: str, box: Element) -> None:
    """Put `mark` before the first words, even if the check box is in a separate block."""
    while not (box.text or "").strip():
        worded = (each for each in box if text_of(each).strip() or (each.tail or "").strip())
        first = next(worded, None)
        if first is None or first.tag not in ("p", "div") or not text_of(first).strip():
            break
        box = first
    box.text = mark + storable(box.text)


def _box_of(icon: Element) -> Element | None:
    """The cell, list item or block around an icon. None in a link, a button or another control."""
    box = None
    for above in (icon, *islice(icon.iterancestors(), _MAX_LEVELS)):
        tag = above.tag
        if (tag in _CONTROLS and above is not icon) or above.get("role") in _CONTROL_ROLES:
            return None
        if above.get("onclick"):
            return None
        if tag in _CELLS or tag == "li":
            return above
        if box is None and tag in BOXES:
            box = above
    return box


def _is_first(element: Element, box: Element) -> bool:
    """Whether no text comes before `element` within `box`."""
    while element is not box:
        before = list(islice(element.itersiblings(preceding=True), _MAX_LEVELS))
        element = element.getparent()
        if len(before) == _MAX_LEVELS or (element.text or "").strip():
            return False
        if any(text_of(each).strip() or (each.tail or "").strip() for each in before):
            return False
    return True


def _is_alone(icon: Element, box: Element) -> bool:
    return _is_first(icon, box) and text_of(box).strip() == text_of(icon).strip()


def _accessible_name(icon: Element) -> str:
    name: str = icon.get("aria-label") or icon.get("title") or ""
    if not name and icon.tag == "svg":
        name = icon.findtext("title") or ""
    return storable(name).strip() if len(name) <= _MAX_NAME else ""


def _named_sign(icon: Element) -> str:
    if state := icon.get("aria-checked"):
        return _TICK if state == "true" else _EMPTY_BOX
    names = icon.get("class", "")
    # A flag's file may be named "no", for Norway.
    if icon.tag == "img" and "flag" not in (address := icon.get("src", "")[-100:]):
        names += " " + address.rpartition("/")[2].partition(".")[0]
    elif icon.tag == "svg":
        names += f" {icon.get('data-icon', '')} {icon.get('data-testid', '')}"
        for use in icon.iterchildren("use"):
            names += " " + (use.get("href") or use.get("xlink:href", "")).rpartition("#")[2]
    elif icon.tag in generators.ICON_ELEMENTS:
        names = icon.get("icon") or icon.get("name", "")
    return _sign_among(names[:500])


@lru_cache(maxsize=2048)
def _sign_among(names: str) -> str:
    """Prefer the icon set's own class: in `fa-star checked`, `checked` is not a tick."""
    of_set = [name for name in names.split() if name.partition("-")[0] in generators.ICON_SET_WORDS]
    is_named = any("-" in name for name in of_set)
    return next(filter(None, map(_sign_of, reversed(of_set if is_named else names.split()))), "")


def _sign_of(name: str) -> str:
    """The sign for a name such as `fa-circle-check` or `CloseIcon`. `calendar-check` has none."""
    words = _WORD.findall(_CAPITAL.sub("-", name).lower())
    prefixes = [n for n, word in enumerate(words[:-1]) if word.endswith(("icon", "icons"))]
    said = set(words[prefixes[-1] + 1 :] if prefixes else words) - {"icon"}
    said -= generators.ICON_SET_WORDS
    meant = said - generators.ICON_STYLE_WORDS
    if not (meant or said).isdisjoint(generators.EMPTY_BOX_WORDS):
        return _EMPTY_BOX if meant <= generators.EMPTY_BOX_WORDS | generators.TICK_WORDS else ""
    if (meant and meant <= generators.TICK_WORDS) or (not meant and "marked" in said):
        return _TICK
    return _CROSS if meant and meant <= generators.CROSS_WORDS else ""


def _replace(icon: Element, words: str) -> None:
    icon.clear(keep_tail=True)
    ends_clause = (icon.tail or " ")[0] in ".,;:!?)"
    icon.tag, icon.text = "span", f" {words}" if ends_clause else f" {words} "
