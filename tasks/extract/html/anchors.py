"""The fragments that lead to a page's headings."""

from collections.abc import Iterator
from itertools import chain, islice

from nightcrawl.tasks.extract.html.tree import HEADINGS, Element, text_of
from nightcrawl.tasks.extract.spacing import collapse

_MARK = "data-anchor"
_MAX_ANCHORS = 2000
_SECTIONS = ("section", "div", "header")
_MAX_OPENED = 5
_MAX_EMPTY = 50  # elements before the heading that opens a section


def mark(root: Element) -> None:
    """Call before anything is pruned: an anchor is often an empty element, or a link beside it."""
    for heading in root.iter(*HEADINGS):
        heading.set(_MARK, "%20".join(_fragment(heading).split()))


def anchors_of(region: Element) -> list[str] | None:
    """Each heading's fragment, a space, and its words."""
    found = [(one.get(_MARK, ""), text_of(one)) for one in region.iter(*HEADINGS)]
    anchors = [f"{name} {collapse(words)}" for name, words in found[:_MAX_ANCHORS]]
    return anchors if any(name for name, _ in found) else None


def _fragment(heading: Element) -> str:
    inside = list(heading.iter()) if len(heading) else [heading]
    names = [*map(_name, inside), *map(_name, islice(_opened_by(heading), _MAX_OPENED))]
    if (before := heading.getprevious()) is not None and _is_empty(before):
        names.append(_name(before))
    if not any(names):
        return ""
    # A permalink says which of them is meant to last.
    hrefs = (one.get("href", "") for one in inside if one.tag == "a")
    permalinks = (href[1:] for href in hrefs if href[:1] == "#" and href[1:] in names)
    return next(filter(None, chain(permalinks, names)))


def _opened_by(element: Element) -> Iterator[Element]:
    """The sections in which nothing comes before it, from the inside out."""
    while (parent := element.getparent()) is not None and parent.tag in _SECTIONS:
        before = element.getprevious()
        for _ in range(_MAX_EMPTY):
            if before is None or not _is_empty(before):
                break
            before = before.getprevious()
        if before is not None or (parent.text or "").strip():
            return
        yield (element := parent)


def _is_empty(element: Element) -> bool:
    return not (len(element) or element.text)


def _name(element: Element) -> str:
    return str(element.get("id") or (element.tag == "a" and element.get("name")) or "")
